//! The nouns that every other part of the engine shares, and the traits at its borders.
//!
//! Nothing here reads a file, starts a process or evaluates an expression.

pub mod addr;
pub mod check;
mod dialect;
pub mod event;
pub mod explanation;
pub mod plan;
pub mod provider;
pub mod provisioner;
pub mod schema;
pub mod state;
pub mod store;
mod stored_type;
pub mod timeline;
pub mod version;

pub use craton_value::Name;
pub use dialect::Dialect;
