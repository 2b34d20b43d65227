//! An organization's name and defaults, and its end.

use craton_platform::organizations::Organization;
use craton_platform::workspaces::Execution;
use craton_platform::{Allowed, Result, Rights};
use maud::{Markup, html};
use serde_json::{Value, json};

use super::deleting;
use crate::call::Call;
use crate::pages::choices::OFFERED;
use crate::pages::frame::Page;
use crate::pages::parts::{count, facts, section, segment, time};
use crate::pages::view::{View, page_with};
use crate::reply::Reply;
use crate::route::Route;

/// Where runs can happen: an execution mode or a pool's id, with its label.
fn places(view: &View, it: &Allowed<Organization>) -> Result<Vec<(String, String)>> {
    let mut pools = view.session.pools(&it.name, None, OFFERED)?.items;
    if let Some(id) = it.pool_id.as_ref().filter(|id| pools.iter().all(|pool| pool.id != **id)) {
        pools.push(view.session.find(id)?);
    }
    let pools = pools.iter().filter(|pool| pool.serves_all || it.pool_id.as_ref() == Some(&pool.id));
    let modes = [(Execution::Remote, "On this server's agents"), (Execution::Local, "On each person's own machine")];
    let modes = modes.into_iter().map(|(mode, label)| (mode.word().into(), label.into()));
    Ok(modes.chain(pools.map(|pool| (pool.id.clone(), format!("On the agent pool {}", pool.name)))).collect())
}

fn show(view: &View) -> Result<Page> {
    let it = view.organization(Rights::empty())?;
    let (places, place) = (places(view, &it)?, it.pool_id.as_deref().unwrap_or(it.execution.word()));
    let limit = it.run_limit.unwrap_or(view.call.platform.settings.run_limit.into());
    let mut known = vec![
        ("ID", html! { code { (it.id) } }),
        ("Created", time(it.created_at)),
        ("Run limit", html! { (count(limit, "job")) " at once" }),
    ];
    let mut forms = html! {};
    if it.can(Rights::OWN) {
        forms = changes(view, &it, places, place);
    } else {
        known.extend([
            ("Email address", html! { (it.email) }),
            ("Runs happen", html! { @for (id, label) in &places { @if id == place { (label) } } }),
            ("Cost estimates", html! { @if it.estimates_cost { "On" } @else { "Off" } }),
            (
                "Drift checks",
                html! { @if it.assesses_all { "In every workspace" } @else { "As each workspace chooses" } },
            ),
        ]);
    }
    Ok(Page::of_organization(&it, "General", html! { div.card { (facts(known)) } (forms) }))
}

fn changes(view: &View, it: &Allowed<Organization>, places: Vec<(String, String)>, place: &str) -> Markup {
    let save = view
        .own_form("Save the settings")
        .text("name", "Name", &it.name)
        .hint("Cloud blocks, module sources and the subjects of identity tokens have it, and must change with it.")
        .required()
        .email("email", "Email address", &it.email)
        .required()
        .select("place", "Where runs happen", places, place)
        .hint("A project or a workspace can choose otherwise.")
        .check("cost-estimation-enabled", "Estimate the cost of each plan", it.estimates_cost)
        .check("assessments-enforced", "Check every workspace for drift", it.assesses_all)
        .hint("Whatever the workspace's own setting is.")
        .then("/app/{name}/settings")
        .news("The settings are saved.");
    let consequence = "Its workspaces, states, variables and registry are deleted for good, and its name can never be \
                       used again. The infrastructure itself is left running.";
    let delete = view
        .form("Delete the organization", "DELETE", format!("organizations/{}", it.name))
        .confirm_by_typing(consequence, &it.name)
        .then("/app")
        .news("The organization is deleted.");
    html! { (section("Settings", save)) (deleting("Delete this organization", consequence, delete)) }
}

/// The form has one choice where the API has two attributes.
fn save(call: &Call, mut attributes: Value) -> Result<Reply> {
    if let Some(fields) = attributes.as_object_mut()
        && let Some(place) = fields.remove("place")
    {
        let is_mode = Execution::ALL.iter().any(|mode| place == mode.word());
        let (mode, pool) = if is_mode { (place, Value::Null) } else { (json!(Execution::Agent), place) };
        fields.extend([("default-execution-mode".into(), mode), ("default-agent-pool".into(), pool)]);
    }
    Ok(call.api("PATCH", &format!("organizations/{}", segment(call.id())), &attributes))
}

pub fn routes() -> Vec<Route> {
    page_with("/app/{organization}/settings", "An organization's settings", show, save).into()
}
