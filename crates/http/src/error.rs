//! Why a request failed, in words that are safe to show.

use std::fmt::{self, Display};
use std::io::{self, ErrorKind};

use url::Url;

use crate::shown;

/// Reads as a clause: `https://example.com/a answered 403 Forbidden`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    address: String,
    predicate: String,
    /// Set if the server answered, but not with success.
    pub status: Option<u16>,
    pub(crate) may_pass: bool,
}

impl Error {
    /// A fault that another try would not mend. `predicate` follows the URL.
    pub fn new(url: &Url, predicate: impl Display) -> Error {
        Error { address: shown(url).into(), predicate: predicate.to_string(), status: None, may_pass: false }
    }

    /// What went wrong, without the address: for a caller whose addresses are credentials.
    pub fn predicate(&self) -> &str {
        &self.predicate
    }

    /// Whether another try might succeed. The request may have reached the server.
    pub fn may_pass(&self) -> bool {
        self.may_pass
    }

    pub(crate) fn broke_off(url: &Url, cause: impl Display) -> Error {
        Error { may_pass: true, ..Error::new(url, format_args!("was cut off before its end ({cause})")) }
    }

    pub(crate) fn unreachable(url: &Url, error: ureq::Error) -> Error {
        let (cause, may_pass) = match error {
            ureq::Error::Io(error) => io_cause(&error),
            ureq::Error::Timeout(_) => ("it took too long to answer".into(), true),
            ureq::Error::HostNotFound => ("its host name is not known".into(), false),
            ureq::Error::ConnectionFailed => ("no connection could be made".into(), true),
            ureq::Error::ConnectProxyFailed(reason) => (format!("the proxy refused ({reason})"), false),
            // These would quote the URL or a header.
            ureq::Error::BadUri(_) | ureq::Error::Http(_) => ("the address or a header is malformed".into(), false),
            other => (other.to_string(), false),
        };
        Error { may_pass, ..Error::new(url, format_args!("cannot be reached: {cause}")) }
    }
}

fn io_cause(error: &io::Error) -> (String, bool) {
    use ErrorKind::*;
    match error.get_ref().and_then(|inner| inner.downcast_ref()) {
        Some(tls) => (tls_cause(tls), false),
        None => {
            let passing = [ConnectionRefused, ConnectionReset, ConnectionAborted, BrokenPipe, UnexpectedEof, TimedOut];
            (error.to_string(), passing.contains(&error.kind()))
        }
    }
}

fn tls_cause(error: &rustls::Error) -> String {
    match error {
        rustls::Error::InvalidCertificate(rustls::CertificateError::UnknownIssuer) => {
            "its certificate is from an authority that is not trusted here (SSL_CERT_FILE can name one)".into()
        }
        rustls::Error::InvalidMessage(rustls::InvalidMessage::InvalidContentType) => "it does not speak TLS".into(),
        other => other.to_string(),
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.address, self.predicate)
    }
}

impl std::error::Error for Error {}
