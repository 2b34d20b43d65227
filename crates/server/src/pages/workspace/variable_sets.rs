//! Variables that several workspaces share.

use craton_platform::links::Link;
use craton_platform::variable_sets::VariableSet;
use craton_platform::variables::Holder;
use craton_platform::{Allowed, Error, Result, Rights};
use maud::{Markup, html};
use serde_json::{Value, json};

use super::calls::workspace_ids;
use super::choices::{self, ALL};
use super::links::linked_workspaces;
use super::variables::Editor;
use crate::call::Call;
use crate::pages::form::Form;
use crate::pages::frame::Page;
use crate::pages::parts::{Tone, badge, count, empty, section, segment, table};
use crate::pages::view::{View, page, page_with};
use crate::reply::Reply;
use crate::route::Route;

fn list_path(organization: &str) -> String {
    format!("/app/{organization}/settings/variable-sets")
}

pub fn link(set: &Allowed<VariableSet>) -> Markup {
    html! { a href={ (list_path(set.organization_name())) "/" (set.id) } { (set.name) } }
}

fn reach(view: &View, set: &Allowed<VariableSet>) -> Result<String> {
    let linked = |link| view.session.linked(set, link).map(|it| it.len());
    Ok(match (linked(Link::VariableSetProject)?, linked(Link::VariableSetWorkspace)?) {
        _ if set.is_global => "Every workspace".into(),
        (0, 0) => "Nothing yet".into(),
        (0, workspaces) => count(workspaces, "workspace"),
        (projects, 0) => count(projects, "project"),
        (projects, workspaces) => format!("{} and {}", count(projects, "project"), count(workspaces, "workspace")),
    })
}

pub fn summaries(view: &View, sets: &[Allowed<VariableSet>], otherwise: Markup) -> Result<Markup> {
    let row = |it: &Allowed<VariableSet>| -> Result<_> {
        let name = html! {
            (link(it)) @if it.has_priority { " " (badge(Tone::Plain, "Priority")) }
            @if !it.description.is_empty() { small { (format!("{:.160}", it.description)) } }
        };
        Ok([name, html! { (reach(view, it)?) }])
    };
    Ok(table(["Set", "Applies to"], sets.iter().map(row).collect::<Result<Vec<_>>>()?, otherwise))
}

fn fields<'a>(form: Form<'a>, set: Option<&VariableSet>, may_be_global: bool) -> Form<'a> {
    let mut form = form.text("name", "Name", set.map_or("", |it| &it.name)).required().text(
        "description",
        "Description",
        set.map_or("", |it| &it.description),
    );
    if may_be_global {
        form = form.check("global", "Apply it to every workspace", set.is_some_and(|it| it.is_global));
    }
    form.check("priority", "Give it priority", set.is_some_and(|it| it.has_priority))
        .hint("Its variables override those of a workspace, and those of a run.")
}

fn list(view: &View) -> Result<Page> {
    let organization = view.organization(Rights::empty())?;
    let (name, search) = (&organization.name, view.call.get("q"));
    let sets = view.session.variable_sets(name, search, view.paging())?;
    let (is_keeper, mut owners) =
        (organization.can(Rights::MANAGE_VARIABLE_SETS), choices::projects(view, Rights::MANAGE_VARIABLE_SETS)?);
    owners.iter_mut().for_each(|(_, label)| *label = format!("The project {label}"));
    owners.splice(..0, is_keeper.then(|| (name.clone(), "The organization".into())));
    let nothing = match search {
        Some(_) => empty("No set matches", "Try a part of its name."),
        None if owners.is_empty() => {
            empty("No variable sets", "An owner, or a project's administrator, can create one.")
        }
        None => empty("No variable sets", "Create one below, such as for a cloud's credentials."),
    };
    let create = fields(view.form("Create the set", "POST", format!("organizations/{name}/varsets")), None, is_keeper)
        .select("parent", "Owner", owners.clone(), "")
        .hint("A project's own set can apply only within that project.")
        .then(format!("{}/{{id}}", list_path(name)))
        .news("The set is created. Add its variables, and choose where it applies.");
    let body = html! {
        @if sets.total > 10 || search.is_some() { (view.filters(Some("Search by name"), &[])) }
        (summaries(view, &sets.items, nothing)?)
        (view.pager(&sets))
        @if !owners.is_empty() { (section("New variable set", create)) }
    };
    Ok(Page::of_organization(&organization, "Variable sets", body).lead("Variables that several workspaces share."))
}

fn scope(view: &View, set: &Allowed<VariableSet>) -> Result<Markup> {
    let (may_change, path) = (set.can(Rights::MANAGE_VARIABLE_SETS), format!("varsets/{}", set.id));
    if set.is_global || !may_change {
        return Ok(html! { p { (reach(view, set)?) "." } });
    }
    let mut projects = choices::projects(view, Rights::empty())?;
    projects.retain(|(id, _)| set.project_id.as_ref().is_none_or(|owner| owner == id));
    let chosen = view.session.linked(set, Link::VariableSetProject)?;
    // Saving replaces the list, and would drop those that are not on the form.
    let sees_all = chosen.iter().all(|id| projects.iter().any(|(it, _)| it == id));
    let form = view.form("Save the projects", "PATCH", &path).several(
        "projects",
        "Every workspace of these projects",
        projects,
        &chosen,
    );
    let (ids, loss) =
        (view.session.linked(set, Link::VariableSetWorkspace)?, "will no longer get this set's variables.");
    Ok(html! {
        @if sees_all { (form.quiet().news("The projects are saved.")) }
        @else { p { "It applies to projects that you cannot see, so someone who can has to change them." } }
        h3.later { "Single workspaces" }
        (linked_workspaces(view, ids, &format!("{path}/relationships/workspaces"), loss, may_change)?)
    })
}

fn one(view: &View) -> Result<Page> {
    let organization = view.organization(Rights::empty())?;
    let set =
        Some(view.session.find::<VariableSet>(view.call.part(1))?).filter(|it| it.organization_id == organization.id);
    let set = set.ok_or(Error::NotFound)?;
    let (may_change, path) = (set.can(Rights::MANAGE_VARIABLE_SETS), format!("varsets/{}", set.id));
    let variables = view.session.variables(Holder::Set, &set.id, ALL)?.items;
    let editor = Editor { view, path: format!("{path}/relationships/vars"), may_change };
    if let Some(form) = editor.editing(&variables)? {
        return Ok(Page::of_organization(&organization, &set.name, form));
    }
    let rows = variables.iter().map(|it| editor.cells(it)).collect::<Result<Vec<_>>>()?;
    let next = if may_change { "Add the first below." } else { "Those who manage the set can add them." };
    let save = fields(view.form("Save the set", "PATCH", &path), Some(&set), set.project_id.is_none());
    let delete = view
        .form("Delete the set", "DELETE", &path)
        .confirm_by_typing("Its variables are deleted with it, and no workspace gets them any more.", set.name.trim())
        .then(list_path(&organization.name))
        .news("The set is deleted.");
    let body = html! {
        (table(["Key", "Value", ""], rows, empty("No variables", next)))
        (editor.adding()?)
        (section("Where it applies", scope(view, &set)?))
        @if may_change { (section("Settings", save.quiet().news("The set is saved."))) }
    };
    Ok(Page::of_organization(&organization, &set.name, body)
        .lead(if set.description.is_empty() { "A variable set." } else { &set.description })
        .actions(html! { @if may_change { (delete) } }))
}

fn attach(call: &Call, form: Value) -> Result<Reply> {
    let path = format!("varsets/{}/relationships/workspaces", segment(call.part(1)));
    Ok(call.api("POST", &path, &json!(workspace_ids(call, &form["workspaces"])?)))
}

pub fn routes() -> Vec<Route> {
    let pages = [
        page("/app/{organization}/settings/variable-sets", "Variable sets", list),
        page_with("/app/{organization}/settings/variable-sets/{id}", "A variable set", one, attach),
    ];
    pages.into_iter().flatten().collect()
}
