//! Real provider binaries as child processes, behind the model's blocking traits.
//!
//! A provider is launched only when a call needs it, and none outlives this process. Schemas come from a cache on
//! disk whenever it has them, one type at a time.

mod codec;
mod connection;
mod error;
mod factory;
mod instance;
mod output;
mod process;
mod reattach;
mod schema;
mod spawn;
mod wire;

pub use factory::{Package, Plugins};
pub use process::kill_providers;
pub use reattach::{REATTACH_VARIABLE, Running};
