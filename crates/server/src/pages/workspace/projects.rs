//! Projects: groups of workspaces that share team access, tags and a place to run.

use craton_platform::grants::Target;
use craton_platform::projects::{Project, ProjectSearch};
use craton_platform::workspaces::WorkspaceSearch;
use craton_platform::{Allowed, Error, Page as Paging, Result, Rights};
use maud::{Markup, html};
use serde_json::{Value, json};

use super::settings::{tag_field, typed_tags};
use super::{access, list, placement};
use crate::call::Call;
use crate::pages::frame::Page;
use crate::pages::parts::{Tone, badge, count, empty, section, segment, table};
use crate::pages::view::{View, page, page_with};
use crate::reply::Reply;
use crate::route::Route;

fn workspaces(view: &View, project: &Allowed<Project>) -> Result<Markup> {
    let (organization, search) =
        (project.organization_name(), WorkspaceSearch { project: Some(&project.id), ..Default::default() });
    let total = view.session.workspaces(organization, &search, Paging { number: 1, size: 0 })?.total;
    Ok(html! { a href={ "/app/" (organization) "/workspaces?project=" (project.id) } { (count(total, "workspace")) } })
}

fn all(view: &View) -> Result<Page> {
    let organization = view.organization(Rights::empty())?;
    let (name, text) = (&organization.name, view.call.get("q"));
    let search = ProjectSearch { text, names: Vec::new(), right: Rights::empty(), is_reversed: false };
    let (projects, base) =
        (view.session.projects(name, &search, view.paging())?, format!("/app/{name}/settings/projects"));
    let row = |it: &Allowed<Project>| -> Result<_> {
        let about = html! {
            a href={ (base) "/" (it.id) } { (it.name) } @if it.is_default { " " (badge(Tone::Plain, "Default")) }
            @if !it.description.is_empty() { small { (format!("{:.160}", it.description)) } }
        };
        Ok([about, workspaces(view, it)?, list::tags(name, &view.session.project_tags(it)?)])
    };
    let rows = projects.items.iter().map(row).collect::<Result<Vec<_>>>()?;
    let create = view
        .form("Create the project", "POST", format!("organizations/{name}/projects"))
        .text("name", "Name", "")
        .required()
        .text("description", "Description", "")
        .then(format!("{base}/{{id}}"))
        .news("The project is created. Give teams access to it below.");
    let next =
        if text.is_some() { "Try a part of its name." } else { "An owner can give one of your teams access to one." };
    let body = html! {
        @if projects.total > 10 || text.is_some() { (view.filters(Some("Search by name"), &[])) }
        (table(["Project", "Workspaces", "Tags"], rows, empty("No projects", next)))
        (view.pager(&projects))
        @if organization.can(Rights::CREATE_PROJECT) { (section("New project", create)) }
    };
    Ok(Page::of_organization(&organization, "Projects", body)
        .lead("A project groups workspaces, and gives teams access to all of them."))
}

fn settings(view: &View, project: &Allowed<Project>) -> Result<Markup> {
    let form =
        |verb| view.form(verb, "PATCH", format!("projects/{}", project.id)).news("The project is saved.").quiet();
    let names = form("Save the project").text("name", "Name", &project.name).required();
    let placement = (project.execution, project.pool_id.as_ref());
    let running =
        placement::field(view, form("Save where it runs"), ("default-", "As the organization has it"), placement)?;
    let tags = tag_field(view.own_form("Save the tags"), &view.session.project_tags(project)?)
        .hint("One a line, as key=value. Its workspaces inherit them.");
    Ok(html! {
        (section("Settings", names.text("description", "Description", &project.description)))
        (section("For its workspaces", html! { (running) div.later { (tags) } }))
    })
}

fn one(view: &View) -> Result<Page> {
    let organization = view.organization(Rights::empty())?;
    let project =
        Some(view.session.find::<Project>(view.call.part(1))?).filter(|it| it.organization_id == organization.id);
    let project = project.ok_or(Error::NotFound)?;
    let body = html! {
        h2 { "Team access" }
        (access::teams(view, Target::Project, &project.id, project.can(Rights::MANAGE_PROJECT_TEAMS))?)
        @if project.can(Rights::UPDATE_PROJECT) { (settings(view, &project)?) }
    };
    let delete = view
        .form("Delete the project", "DELETE", format!("projects/{}", project.id))
        .confirm(format!(
            "{} is deleted, with its teams' access. It must have no workspaces or variable sets.",
            project.name
        ))
        .then(format!("/app/{}/settings/projects", organization.name))
        .news("The project is deleted.");
    let actions = html! {
        @if project.can(Rights::CREATE_WORKSPACE) {
            a.button href={ "/app/" (organization.name) "/new-workspace?project=" (project.id) } { "New workspace" }
        }
        @if project.can(Rights::DELETE_PROJECT) && !project.is_default { (delete) }
    };
    let lead = html! { "A project of " (workspaces(view, &project)?) ". " (project.description) };
    Ok(Page::of_organization(&organization, &project.name, body).lead(lead).actions(actions))
}

fn save_tags(call: &Call, form: Value) -> Result<Reply> {
    let (plain, pairs) = typed_tags(&form);
    if let Some(tag) = plain.first() {
        return Err(Error::Invalid(format!("A project's tag is key=value, and {tag:.100?} has no value.")));
    }
    Ok(call.api("PATCH", &format!("projects/{}", segment(call.part(1))), &json!({ "tag-bindings": pairs })))
}

pub fn routes() -> Vec<Route> {
    let pages = [
        page("/app/{organization}/settings/projects", "Projects", all),
        page_with("/app/{organization}/settings/projects/{id}", "A project", one, save_tags),
    ];
    pages.into_iter().flatten().collect()
}
