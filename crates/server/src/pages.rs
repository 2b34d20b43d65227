//! The web interface. A page reads through the same checks as the API, in one transaction, and its forms are calls of
//! the API itself, so a browser can do just what its user's token could.
//!
//! Markup is escaped by construction. A page works without script, and loads nothing from another host.

mod assets;
mod choices;
mod form;
mod frame;
mod lines;
mod money;
mod organization;
mod parts;
mod run;
mod submit;
mod view;
mod workspace;

pub use frame::{document, refusal};
pub use run::review_html;

use crate::route::page::redirect;
use crate::route::{Credential, Route};

pub fn routes() -> Vec<Route> {
    let front = Route::new("GET /", "Go to the home page", Credential::None, |_| Ok(redirect("/app")));
    let topics = [assets::routes, submit::routes, run::routes, workspace::routes, organization::routes];
    topics.into_iter().flat_map(|routes| routes()).chain([front]).collect()
}
