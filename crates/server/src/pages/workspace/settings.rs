//! A workspace's general settings and its teams. Each form changes only what it shows.

mod destruction;
mod notifications;
mod tasks;
mod triggers;
pub mod vcs;

use craton_api::jobs::Engine;
use craton_platform::grants::Target;
use craton_platform::links::Link;
use craton_platform::tags::Tag;
use craton_platform::workspaces::Workspace;
use craton_platform::{Allowed, Result, Rights};
use maud::{Markup, html};
use serde_json::{Value, json};

use super::calls::{self, send, text, workspace_ids};
use super::list::tag_text;
use super::{access, choices, links, placement};
use crate::call::Call;
use crate::pages::form::Form;
use crate::pages::frame::Page;
use crate::pages::parts::section;
use crate::pages::view::{View, page, page_with};
use crate::reply::Reply;
use crate::route::{Route, done};

const ENGINES: [(&str, Engine); 3] =
    [("craton", Engine::Craton), ("tofu", Engine::Tofu), ("terraform", Engine::Terraform)];

pub fn engine_label(engine: Engine) -> &'static str {
    match engine {
        Engine::Craton => "Craton",
        Engine::Tofu => "OpenTofu",
        Engine::Terraform => "Terraform",
    }
}

/// A form that changes some of its attributes.
fn change<'a>(view: &'a View, workspace: &Workspace, verb: &str) -> Form<'a> {
    view.form(verb, "PATCH", format!("workspaces/{}", workspace.id)).news("The settings are saved.")
}

pub fn tag_field<'a>(form: Form<'a>, tags: &[Tag]) -> Form<'a> {
    let lines: Vec<_> = tags.iter().map(|it| tag_text(&it.name, it.value.as_deref())).collect();
    form.lines("tags", "Tags", &lines).example("team=platform").quiet().news("The tags are saved.")
}

/// What that field holds: the plain tags, and the pairs as the API takes them.
pub fn typed_tags(form: &Value) -> (Vec<String>, Vec<Value>) {
    let lines = || form["tags"].as_array().into_iter().flatten().map(text);
    let pair = |(key, value): (&str, &str)| json!({ "key": key.trim(), "value": value.trim() });
    let plain = lines().filter(|it| !it.contains('=')).map(str::to_ascii_lowercase);
    (plain.collect(), lines().filter_map(|it| it.split_once('=')).map(pair).collect())
}

fn identity<'a>(view: &'a View, workspace: &Allowed<Workspace>) -> Result<Form<'a>> {
    let form = change(view, workspace, "Save")
        .text("name", "Name", &workspace.name)
        .hint("Folders that name it in their cloud block, and cloud roles that trust it, need the new name too.")
        .required()
        .area("description", "Description", &workspace.settings.description)
        .then(format!("/app/{}/workspaces/{{name}}/settings", workspace.organization_name()));
    let projects = choices::projects(view, Rights::MOVE_WORKSPACE)?;
    Ok(match projects.iter().any(|(id, _)| *id == workspace.project_id) {
        true => form
            .select("project", "Project", projects, &workspace.project_id)
            .hint("It gets that project's team access, tags and variable sets, and loses those of the old one."),
        false => form,
    })
}

fn running<'a>(view: &'a View, workspace: &Allowed<Workspace>) -> Result<Form<'a>> {
    let (settings, placement) = (&workspace.settings, (workspace.execution, workspace.pool_id.as_ref()));
    let engine = ENGINES.iter().find(|(_, it)| *it == settings.engine).map_or("", |(word, _)| word);
    Ok(placement::field(view, change(view, workspace, "Save how it runs"), ("", "As the project has it"), placement)?
        .select("engine", "Engine", ENGINES.map(|(word, it)| (word, engine_label(it))), engine)
        .text("terraform-version", "Engine version", &settings.engine_version)
        .hint("For OpenTofu and Terraform: latest, a version or a constraint, among those that the agent has.")
        .required()
        .text("working-directory", "Working directory", &settings.working_directory)
        .hint("The folder of the root module, if it is not at the top.")
        .check("auto-apply", "Apply without asking", settings.auto_apply)
        .hint("A plan that passes its policies is applied at once.")
        .check("assessments-enabled", "Look for drift regularly", settings.is_assessed)
        .check("production", "This is production", settings.is_production)
        .hint("Its jobs go before those of other workspaces.")
        .quiet())
}

fn consumers(workspace: &Workspace) -> String {
    format!("workspaces/{}/relationships/remote-state-consumers", workspace.id)
}

fn sharing(view: &View, workspace: &Allowed<Workspace>) -> Result<Markup> {
    let form = change(view, workspace, "Save the sharing").quiet();
    let form = form.check(
        "global-remote-state",
        "Share it with every workspace of the organization",
        workspace.settings.shares_state,
    );
    let ids = view.session.linked(workspace, Link::StateConsumer)?;
    Ok(html! {
        p.muted { "The runs of a workspace that it is shared with can read its whole state, with the sensitive values." }
        (form)
        @if !workspace.settings.shares_state {
            h3.later { "Or only with these" }
            (links::linked_workspaces(view, ids, &consumers(workspace), "will no longer be able to read this state.", true)?)
        }
    })
}

fn general(view: &View) -> Result<Page> {
    let workspace = view.workspace(Rights::ADMINISTER_WORKSPACE)?;
    let mut tags = view.session.workspace_tags(&workspace)?;
    tags.retain(|it| it.owner_id == workspace.id);
    let tags = tag_field(view.own_form("Save the tags"), &tags)
        .hint("One a line: a word, or key=value. It has its project's tags too.");
    let body = html! {
        div.card { (identity(view, &workspace)?) }
        (section("How it runs", running(view, &workspace)?))
        div.card { (tags) }
        (section("Sharing its state", sharing(view, &workspace)?))
    };
    Ok(Page::of_workspace(&workspace, "General settings", body))
}

/// The new tags are put first, so a refusal takes none away.
fn save_tags(call: &Call, workspace: &Workspace, form: &Value) -> Result {
    let ((plain, pairs), path) = (typed_tags(form), format!("workspaces/{}", workspace.id));
    let saved = send(call, "PATCH", &path, &json!({ "tag-names": plain, "tag-bindings": pairs }))?;
    let all = saved["attributes"]["tag-names"].as_array().into_iter().flatten().map(text);
    let gone: Vec<_> =
        all.filter(|it| !plain.iter().any(|kept| kept == it)).map(|name| json!({ "name": name })).collect();
    if !gone.is_empty() {
        send(call, "DELETE", &format!("{path}/relationships/tags"), &gone.into())?;
    }
    Ok(())
}

fn tag_or_share(call: &Call, form: Value) -> Result<Reply> {
    let workspace = calls::workspace(call)?;
    match form.get("tags") {
        Some(_) => save_tags(call, &workspace, &form).map(done),
        None => Ok(call.api("POST", &consumers(&workspace), &json!(workspace_ids(call, &form["workspaces"])?))),
    }
}

fn teams(view: &View) -> Result<Page> {
    let workspace = view.workspace(Rights::ADMINISTER_WORKSPACE)?;
    Ok(Page::of_workspace(&workspace, "Team access", access::teams(view, Target::Workspace, &workspace.id, true)?)
        .lead("It adds to the access that teams have through the project and the organization."))
}

pub fn routes() -> Vec<Route> {
    let pages = [
        page_with("/app/{organization}/workspaces/{name}/settings", "A workspace's settings", general, tag_or_share),
        page("/app/{organization}/workspaces/{name}/settings/access", "Its teams", teams),
    ];
    let topics = [vcs::routes, triggers::routes, tasks::routes, notifications::routes, destruction::routes];
    pages.into_iter().flatten().chain(topics.into_iter().flat_map(|routes| routes())).collect()
}
