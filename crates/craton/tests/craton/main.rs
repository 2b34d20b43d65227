//! Tests through the real binary, with real providers and beside the real engines.
//!
//! Most are the files under `tests/scenarios`, whose format [`scenario`] describes. A test that needs signals, a
//! terminal or timing is written in Rust, on a [`sandbox::Sandbox`].

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used, reason = "a failure is what a test reports")]

mod backends;
mod deploying;
mod encryption;
mod examples;
mod explaining;
mod installing;
mod locking;
mod other_servers;
mod policies;
mod providers;
mod recovery;
mod reference;
mod rest_api;
mod rollouts;
mod sandbox;
mod scenario;
mod server;
mod signals;
mod steady;
mod streams;
mod terminal;
mod terragrunt;
mod throttling;
