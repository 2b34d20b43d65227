//! The server's HTTP side. Every route is a line in one table, from which the router and the OpenAPI description are
//! both made.
//!
//! Connections are asynchronous, and handlers are plain functions that run once their request has been admitted and
//! read. The log never has a token, a body or a signed URL.

#![recursion_limit = "256"]

mod body;
mod call;
mod check;
mod document;
mod listener;
mod metrics;
mod news;
mod openapi;
mod pages;
mod pipeline;
mod rate;
mod relay;
mod reply;
mod resources;
mod route;
mod routes;
mod start;
mod table;
mod tls;
mod visit;

pub use check::{Finding, check, check_address};
pub use pages::review_html;
pub use start::{Config, Log, RequestLog, Running, Tls, start};
