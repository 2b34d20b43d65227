//! An organization's own pages, the account's and the site's.

mod account;
mod admin;
mod agents;
mod audit;
mod general;
mod members;
mod policies;
mod policy_sets;
mod registry;
mod selection;
mod ssh_keys;
mod tasks;
mod team;
mod teams;
mod tokens;
mod vcs;

use craton_platform::organizations::Organization;
use craton_platform::{Allowed, Error, Guarded, Result, Rights};
use maud::{Markup, Render, html};

use super::parts::section;
use super::view::View;
use crate::route::Route;

/// The path of one of the settings of the record's organization.
fn settings<T>(of: &Allowed<T>, below: &str) -> String {
    format!("/app/{}/settings/{below}", of.organization_name())
}

/// The organization that the path names first, and the record of it that the path names second.
fn record<T: Guarded>(view: &View) -> Result<(Allowed<Organization>, Allowed<T>)> {
    let (organization, record) = (view.organization(Rights::empty())?, view.session.find::<T>(view.call.part(1))?);
    if record.organization_name() == organization.name { Ok((organization, record)) } else { Err(Error::NotFound) }
}

/// The last section of a record's page.
fn deleting(title: &str, consequence: &str, form: impl Render) -> Markup {
    section(title, html! { p.muted { (consequence) } (form) })
}

/// Links to the parts of one thing. Each has its label, and whether it is the one that is shown.
fn tabs<T: Render>(label: &str, all: impl IntoIterator<Item = (String, T, bool)>) -> Markup {
    html! { nav.subtabs aria-label=(label) {
        @for (link, label, is_current) in all { a href=(link) aria-current=[is_current.then_some("page")] { (label) } }
    } }
}

/// What an empty list says: what to do, or who can.
fn next_step(may_change: bool, advice: &str) -> &str {
    if may_change { advice } else { "An owner of the organization can add one." }
}

pub fn routes() -> Vec<Route> {
    let topics = [
        account::routes,
        admin::routes,
        agents::routes,
        audit::routes,
        general::routes,
        members::routes,
        policies::routes,
        policy_sets::routes,
        registry::routes,
        ssh_keys::routes,
        tasks::routes,
        team::routes,
        teams::routes,
        tokens::routes,
        vcs::routes,
    ];
    topics.into_iter().flat_map(|routes| routes()).collect()
}
