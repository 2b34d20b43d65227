//! The repository that a workspace follows, and the key with which it fetches modules.

use craton_platform::vcs::Followed;
use craton_platform::workspaces::Workspace;
use craton_platform::{Allowed, Result, Rights};
use maud::{Markup, html};
use serde_json::Value;

use super::change;
use crate::pages::choices::{self, ALL, Choices, pairs};
use crate::pages::form::Form;
use crate::pages::frame::Page;
use crate::pages::parts::{empty, outside_link, section};
use crate::pages::view::{View, page};
use crate::route::Route;

pub fn no_connection(view: &View) -> Result<Markup> {
    let organization = view.organization(Rights::empty())?;
    Ok(empty(
        "No version control service is connected",
        html! {
            p { "The organization connects once to GitHub, GitLab, Gitea or any Git host." }
            @if organization.can(Rights::MANAGE_VCS) {
                a.button.primary href={ "/app/" (organization.name) "/settings/vcs" } { "Connect a service" }
            } @else { "Ask an owner to do that." }
        },
    ))
}

pub fn repository_fields<'a>(form: Form<'a>, connections: Choices, it: Option<&Followed>, folder: &str) -> Form<'a> {
    form.select(
        "vcs-repo.oauth-token-id",
        "Service",
        connections,
        it.and_then(|it| it.token_id.as_deref()).unwrap_or_default(),
    )
    .text("vcs-repo.identifier", "Repository", it.map_or("", |it| &it.identifier))
    .example("team/infrastructure")
    .hint("Its path on the service, or its whole address.")
    .required()
    .text("vcs-repo.branch", "Branch", it.map_or("", |it| &it.branch))
    .hint("Leave it empty for the default branch.")
    .text("working-directory", "Working directory", folder)
    .hint("The folder of the root module, if it is not at the top.")
}

fn repository(view: &View, workspace: &Allowed<Workspace>, followed: Option<&Followed>) -> Result<Markup> {
    let (connections, settings) = (choices::connections(view)?, &workspace.settings);
    if connections.is_empty() {
        return no_connection(view);
    }
    let form = change(view, workspace, if followed.is_some() { "Save" } else { "Connect the repository" });
    let form = repository_fields(form, connections, followed, &settings.working_directory)
        .check("vcs-repo.ingress-submodules", "Fetch submodules too", followed.is_some_and(|it| it.with_submodules))
        .markup(html! { h2.later { "What starts a run" } })
        .check("speculative-enabled", "Plan pull requests", settings.speculative_enabled)
        .hint("One from a fork waits until someone allows it.")
        .check("file-triggers-enabled", "Only commits that change its files", settings.file_triggers_enabled)
        .hint("Those are the files that the patterns match, or else those in the working directory and the other folders.")
        .lines("trigger-patterns", "Patterns", &settings.trigger_patterns)
        .example("modules/**/*.tf")
        .lines("trigger-prefixes", "Other folders", &settings.trigger_prefixes)
        .hint("One a line. Give either patterns or folders.")
        .text("vcs-repo.tags-regex:null", "Tags instead of the branch", followed.and_then(|it| it.tags_regex.as_deref()).unwrap_or_default())
        .example(r"^v\d+\.\d+\.\d+$")
        .hint("A regular expression. With one, only a tag that matches it starts a run.");
    Ok(html! { div.card { (form) } })
}

fn ssh_key(view: &View, workspace: &Allowed<Workspace>) -> Result<Markup> {
    let organization = workspace.organization_name();
    let keys = view.session.ssh_keys(organization, ALL)?.items;
    let all = pairs([("", "None")].into_iter().chain(keys.iter().map(|it| (&*it.id, &*it.name))));
    let about = html! {
        "Plans fetch private modules over SSH with it. Keys are added in "
        a href={ "/app/" (organization) "/settings/ssh-keys" } { "the organization's settings" } "."
    };
    let form = view.form("Save the key", "PATCH", format!("workspaces/{}/relationships/ssh-key", workspace.id));
    let form = form.select("id:null", "Key", all, &view.session.ssh_key_of(workspace)?.unwrap_or_default());
    Ok(section(
        "SSH key",
        html! { p.muted { (about) } @if !keys.is_empty() { (form.quiet().news("The key is saved.")) } },
    ))
}

fn draw(view: &View) -> Result<Page> {
    let workspace = view.workspace(Rights::ADMINISTER_WORKSPACE)?;
    let followed = view.session.followed(&workspace)?;
    let body = html! { (view.troubles(&workspace)?) (repository(view, &workspace, followed.as_ref())?) (ssh_key(view, &workspace)?) };
    let page = Page::of_workspace(&workspace, "Version control", body);
    let Some(followed) = followed else {
        return Ok(page.lead("With a repository, each push starts a run and each pull request gets a plan."));
    };
    let fetch = view.form("Fetch now", "POST", format!("workspaces/{}/actions/fetch", workspace.id)).quiet();
    let disconnect = change(view, &workspace, "Disconnect")
        .fixed("vcs-repo", Value::Null)
        .confirm("Pushes and pull requests will no longer start runs. The workspace keeps the code that it has.");
    Ok(page
        .lead(html! { "It follows " (outside_link(&followed.url, &followed.identifier)) "." })
        .actions(html! { (fetch.news("The latest code is being fetched.")) (disconnect.news("The repository is disconnected.")) }))
}

pub fn routes() -> Vec<Route> {
    page("/app/{organization}/workspaces/{name}/settings/vcs", "Its repository", draw).into()
}
