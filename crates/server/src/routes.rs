//! The table of routes, by topic.

mod agents;
mod identity;
mod login;
mod organizations;
mod policies;
mod registry;
mod runs;
mod site;
mod states;
mod tags;
mod teams;
mod tokens;
mod variables;
mod vcs;
mod watching;
mod workspaces;

use craton_platform::links::{Edit, Link};
use craton_platform::{Allowed, Guarded};

use crate::resources::Resource;
use crate::route::{Route, change, done, read};

pub fn all() -> Vec<Route> {
    let topics = [
        site::routes,
        login::routes,
        organizations::routes,
        teams::routes,
        tokens::routes,
        workspaces::routes,
        variables::routes,
        states::routes,
        runs::routes,
        policies::routes,
        agents::routes,
        identity::routes,
        vcs::routes,
        registry::routes,
        watching::routes,
        crate::pages::routes,
    ];
    topics.into_iter().flat_map(|routes| routes()).collect()
}

/// Reads the record whose id is in the path.
fn show<T: Guarded>(line: &'static str, summary: &'static str) -> Route
where
    Allowed<T>: Resource,
{
    read(line, summary, |session, call| call.one(session, &session.find::<T>(call.id())?))
}

/// Edits a list of links of the record whose id is in the path, in the way that the method says.
fn link(line: &'static str, action: &'static str, summary: &'static str, link: Link) -> Route {
    let edit = match line.split(' ').next() {
        Some("POST") => Edit::Add,
        Some("DELETE") => Edit::Remove,
        _ => Edit::Replace,
    };
    change(line, action, summary, move |session, call, ids: Vec<String>| {
        session.edit_links(link, call.id(), edit, &ids).map(done)
    })
}
