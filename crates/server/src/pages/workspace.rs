//! The home page, and workspaces with all that belongs to them: projects, variables, states and settings.

mod access;
mod calls;
mod configuration;
mod cost;
mod create;
mod drift;
mod home;
mod links;
mod list;
mod organizations;
mod overview;
mod placement;
mod projects;
mod resources;
mod runs;
mod settings;
mod states;
mod variable_sets;
mod variables;

use super::choices;
use crate::route::Route;

pub fn routes() -> Vec<Route> {
    let topics = [
        home::routes,
        organizations::routes,
        list::routes,
        create::routes,
        configuration::routes,
        overview::routes,
        runs::routes,
        variables::routes,
        resources::routes,
        states::routes,
        drift::routes,
        cost::routes,
        settings::routes,
        projects::routes,
        variable_sets::routes,
    ];
    topics.into_iter().flat_map(|routes| routes()).collect()
}
