//! A blocking HTTP client that any number of threads can share.
//!
//! It trusts the system's certificates, honours the proxy variables and retries what may pass. A credential never
//! follows a redirect to another origin, and no error shows a URL's password or query.

mod client;
mod error;
mod message;
mod proxy;
mod reach;
mod retry;
mod tls;
mod trust;

pub use client::Client;
pub use error::Error;
pub use message::{Request, Response, shown};
pub use percent_encoding::percent_decode_str;
pub use retry::back_off;
pub use trust::TlsSettings;
pub use ureq::http::Method;
pub use url::{Url, form_urlencoded};
