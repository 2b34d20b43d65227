//! Policy sets: which runs they check, and with what.

mod parameters;
mod source;

use craton_platform::links::Link;
use craton_platform::policies::Language;
use craton_platform::policy_sets::PolicySet;
use craton_platform::{Allowed, Error, Result, Rights};
use maud::{Markup, html};

use super::policies::{self, language};
use super::selection::{self, Selection};
use super::{deleting, next_step, record, settings, tabs};
use crate::pages::frame::Page;
use crate::pages::parts::{Tone, badge, count, empty, facts, notice, section, table, time};
use crate::pages::view::{View, page, page_with};
use crate::route::Route;

type Part = fn(&View, &Allowed<PolicySet>) -> Result<Markup>;

/// `None` if it checks no run.
fn reach(view: &View, set: &Allowed<PolicySet>) -> Result<Option<String>> {
    let size = |link| view.session.linked(set, link).map(|ids| ids.len());
    let mut parts = vec!["Every workspace".to_owned()];
    if !set.is_global {
        let sizes = [(size(Link::PolicySetProject)?, "project"), (size(Link::PolicySetWorkspace)?, "workspace")];
        parts = sizes.into_iter().filter(|(size, _)| *size > 0).map(|(size, noun)| count(size, noun)).collect();
    }
    let but =
        Some(size(Link::PolicySetExclusion)?).filter(|size| *size > 0).map(|size| format!(", with {size} excluded"));
    Ok((!parts.is_empty()).then(|| parts.join(" and ") + &but.unwrap_or_default()))
}

fn row(view: &View, set: &Allowed<PolicySet>) -> Result<[Markup; 4]> {
    let name = html! {
        a href=(settings(set, &format!("policy-sets/{}", set.id))) { (set.name) }
        @if !view.session.troubles(set)?.is_empty() { " " (badge(Tone::Bad, "Repository failing")) }
        small { (set.description) }
    };
    let reach = reach(view, set)?.map_or(badge(Tone::Waiting, "No workspace"), |reach| html! { (reach) });
    Ok([name, html! { (language(set.language)) }, reach, time(set.updated_at)])
}

fn list(view: &View) -> Result<Page> {
    let it = view.organization(Rights::empty())?;
    let (search, may_change) = (view.call.get("q"), it.can(Rights::MANAGE_POLICIES));
    let sets = view.session.policy_sets(&it.name, search, None, None, view.paging())?;
    let rows = sets.items.iter().map(|set| row(view, set)).collect::<Result<Vec<_>>>()?;
    let create = view
        .form("Create the set", "POST", format!("organizations/{}/policy-sets", it.name))
        .text("name", "Name", "")
        .example("guardrails")
        .required()
        .text("description", "Description", "")
        .select("kind", "Language", Language::ALL.iter().map(|it| (it.word(), language(*it))), "")
        .check("global", "Check every workspace", true)
        .hint("Or else choose its projects and workspaces afterwards.")
        .then(settings(&it, "policy-sets/{id}"))
        .news("The set is created. Now write a policy, or connect a repository.");
    let none = match search {
        Some(_) => empty("No set matches", "Try a shorter search."),
        None => empty("No policy sets", next_step(may_change, "Create one below, and then add its policies.")),
    };
    let body = html! {
        (policies::kinds(&it, true))
        @if sets.total > 0 || search.is_some() { (view.filters(Some("Find a set"), &[])) }
        (table(["Set", "Language", "Checks", "Changed"], rows, none))
        (view.pager(&sets))
        @if may_change { (section("Create a set", create)) }
    };
    Ok(Page::of_organization(&it, "Policy sets", body)
        .lead("Rules in Sentinel or Rego that a plan must pass before it is applied."))
}

fn scope(view: &View, set: &Allowed<PolicySet>) -> Result<Markup> {
    let linked = |link| view.session.linked(set, link);
    let projects = Selection::projects(view, linked(Link::PolicySetProject)?)?;
    let workspaces = Selection::workspaces(view, linked(Link::PolicySetWorkspace)?)?;
    let excluded = Selection::workspaces(view, linked(Link::PolicySetExclusion)?)?;
    if !set.can(Rights::MANAGE_POLICIES) {
        let all = [("Every workspace", html! { @if set.is_global { "Yes" } @else { "No" } })].into_iter();
        let lists = [("Projects", &projects), ("Workspaces", &workspaces), ("Excluded", &excluded)];
        return Ok(html! { div.card { (facts(all.chain(lists.map(|(label, list)| (label, list.names()))))) } });
    }
    let save = view.form("Save the scope", "PATCH", format!("policy-sets/{}", set.id)).news("The scope is saved.");
    let save = projects.add_to(
        save.check("global", "Check every workspace", set.is_global),
        "projects",
        "Or else these projects",
    );
    let save = workspaces.add_to(save, "workspaces", "And these workspaces");
    let save = excluded.add_to(save, "workspace-exclusions", "But never these workspaces");
    Ok(html! { div.card { (selection::search(view, &[&projects, &workspaces])) (save) } })
}

fn changes(view: &View, set: &Allowed<PolicySet>) -> Result<Markup> {
    let path = format!("policy-sets/{}", set.id);
    let save = view
        .form("Save the settings", "PATCH", &path)
        .text("name", "Name", &set.name)
        .required()
        .text("description", "Description", &set.description)
        .check("overridable", "Its policies at the level mandatory can be overridden", set.is_overridable)
        .news("The settings are saved.");
    let consequence = "It checks no more runs, and its parameters are lost. Its single policies stay.";
    let delete = view.form("Delete the set", "DELETE", path).confirm_by_typing(consequence, &set.name);
    let delete = delete.then(settings(set, "policy-sets")).news("The set is deleted.");
    Ok(html! { (section("Settings", save)) (deleting("Delete this set", consequence, delete)) })
}

fn show(view: &View, below: &str) -> Result<Page> {
    let (organization, set) = record::<PolicySet>(view)?;
    let (base, may_change) = (settings(&set, &format!("policy-sets/{}", set.id)), set.can(Rights::MANAGE_POLICIES));
    let parts: [(&str, &str, Part); 4] = [
        ("", "Policies", source::show),
        ("/scope", "Scope", scope),
        ("/parameters", "Parameters", parameters::show),
        ("/settings", "Settings", changes),
    ];
    let offered = parts.iter().take(if may_change { 4 } else { 2 });
    let (draw, reach) = (offered.clone().find(|part| part.0 == below).ok_or(Error::NotFound)?.2, reach(view, &set)?);
    let body = html! {
        (view.troubles(&set)?)
        @if reach.is_none() { (notice(Tone::Waiting, "Its scope has no workspace, so it checks no run.")) }
        (tabs("Pages of the set", offered.map(|(path, label, _)| (format!("{base}{path}"), *label, *path == below))))
        (draw(view, &set)?)
    };
    let lead = [Some(language(set.language)), reach.as_deref(), Some(&*set.description).filter(|it| !it.is_empty())];
    let lead = Vec::from_iter(lead.into_iter().flatten()).join(" · ");
    Ok(Page::of_organization(&organization, &format!("Policy set {}", set.name), body).lead(lead))
}

pub fn routes() -> Vec<Route> {
    [
        page("/app/{organization}/settings/policy-sets", "An organization's policy sets", list),
        page_with(
            "/app/{organization}/settings/policy-sets/{id}",
            "A set's policies",
            |view| show(view, ""),
            policies::create,
        ),
        page("/app/{organization}/settings/policy-sets/{id}/scope", "A set's scope", |view| show(view, "/scope")),
        page("/app/{organization}/settings/policy-sets/{id}/parameters", "A set's parameters", |view| {
            show(view, "/parameters")
        }),
        page("/app/{organization}/settings/policy-sets/{id}/settings", "A set's settings", |view| {
            show(view, "/settings")
        }),
    ]
    .into_iter()
    .flatten()
    .collect()
}
