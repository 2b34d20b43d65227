//! A workspace at a glance, with what stands in its way at the top.

use craton_platform::projects::Project;
use craton_platform::runs::RunSearch;
use craton_platform::vcs::Stage;
use craton_platform::workspaces::Workspace;
use craton_platform::{Allowed, Kind, Page as Paging, Result, Rights};
use maud::{Markup, html};

use super::placement::execution_label;
use super::settings::engine_label;
use super::{configuration, cost, drift, list, resources, runs};
use crate::pages::frame::Page;
use crate::pages::parts::{
    Tone, badge, count, empty, facts, notice, outside_link, run_path, section, table, time, workspace_path,
};
use crate::pages::view::{View, page, seen};
use crate::route::Route;

const RUNS: Paging = Paging { number: 1, size: 5 };
const OUTPUTS: usize = 10;

fn lock(view: &View, workspace: &Allowed<Workspace>) -> Markup {
    let Some(lock) = &workspace.lock else { return html! {} };
    let form = |verb, action| view.form(verb, "POST", format!("workspaces/{}/actions/{action}", workspace.id));
    let (is_own, is_run) = (lock.holder.id == view.session.actor.identity.id, lock.holder.kind == Kind::Run);
    let warning = match is_run {
        true => "The run that holds the lock ends, and its plan can no longer be applied.".into(),
        false => format!("If {} is still changing the state, that work cannot be saved.", lock.holder.name),
    };
    notice(
        if is_run { Tone::Plain } else { Tone::Waiting },
        html! { div.beside {
            div {
                @if is_run { a href=(run_path(workspace, &lock.holder.id)) { "A run" } " took the lock " }
                @else { strong { (if is_own { "You" } else { &lock.holder.name }) } " locked it " }
                (time(lock.taken_at)) ". Other runs wait their turn."
                @if !is_run && !lock.reason.is_empty() { " The reason: " q { (format!("{:.500}", lock.reason)) } }
            }
            @if is_own && workspace.can(Rights::LOCK) {
                (form("Unlock", "unlock").quiet().news("The workspace is unlocked."))
            } @else if workspace.can(Rights::ADMINISTER_WORKSPACE) {
                (form("Force unlock", "force-unlock").fixed("locked-at", lock.taken_at.to_string()).confirm(warning).news("The lock is broken."))
            }
        } },
    )
}

fn obstacles(view: &View, workspace: &Allowed<Workspace>) -> Result<Markup> {
    Ok(html! {
        @if let Some(run) = &workspace.lost_run_id { (notice(Tone::Bad, html! {
            "An apply was lost, so the state may lack some of its results. Nothing is applied until someone acknowledges "
            a href=(run_path(workspace, run)) { "that run" } "."
        })) }
        (view.troubles(workspace)?)
        @if let Some(due) = workspace.destruction_time() {
            (notice(Tone::Waiting, html! { "All that it manages is scheduled to be destroyed " (time(due)) "." }))
        }
        (lock(view, workspace))
    })
}

fn summary(view: &View, workspace: &Allowed<Workspace>) -> Result<Markup> {
    let (session, base, settings) = (view.session, workspace_path(workspace), &workspace.settings);
    let link = |tab: &str, content: Markup| html! { a href={ (base) (tab) } { (content) } };
    let resources = html! { (count(session.resource_count(workspace)?, "resource")) };
    let mut all =
        vec![("Manages", if workspace.can(Rights::READ_OUTPUTS) { link("/resources", resources) } else { resources })];
    if workspace.can(Rights::READ_RUNS) {
        let health = match session.current_assessment(workspace)? {
            Some(it) if session.is_current(&it)? => drift::verdict(&it),
            Some(_) => html! { "Changed since assessed" },
            None => html! { "Not assessed" },
        };
        all.push(("Health", link("/drift", health)));
        all.extend(cost::current(view, workspace)?.map(|it| ("Monthly cost", link("/cost", html! { (it) }))));
    }
    if let Some(it) = session.followed(workspace)? {
        let branch = html! { @if !it.branch.is_empty() { " at " code { (it.branch) } } };
        all.push(("Repository", html! { (outside_link(&it.url, &it.identifier)) (branch) }));
    }
    if let Some(project) = seen(session.find::<Project>(&workspace.project_id))? {
        let target = format!("/app/{}/workspaces?project={}", workspace.organization_name(), project.id);
        all.push(("Project", html! { a href=(target) { (project.name) } }));
    }
    let version = Some(&settings.engine_version).filter(|it| *it != "latest");
    all.push(("Engine", html! { (engine_label(settings.engine)) @if let Some(version) = version { " " (version) } }));
    all.push(("Runs", html! { (execution_label(session.placement(workspace)?.0)) }));
    all.push(("Applies", html! { (if settings.auto_apply { "Without asking" } else { "After approval" }) }));
    let tags = session.workspace_tags(workspace)?;
    all.extend((!tags.is_empty()).then(|| ("Tags", list::tags(workspace.organization_name(), &tags))));
    all.push(("Id", html! { code { (workspace.id) } }));
    Ok(html! { div.card { (facts(all)) } })
}

/// `None` until it has a run, or could have one.
fn latest_runs(view: &View, workspace: &Allowed<Workspace>) -> Result<Option<Markup>> {
    let mut latest = view.session.runs(&workspace.id, &RunSearch::default(), RUNS)?.items;
    // The others may all be waiting for it.
    let current = view.session.current_run(workspace)?.filter(|it| !it.is_final);
    latest.extend(current.filter(|current| !latest.iter().any(|it| it.id == current.id)));
    let has_begun = !latest.is_empty() || runs::can_start(view, workspace)?;
    let first = empty("No runs yet", "Set the variables that its configuration needs, and then choose New run.");
    let list = runs::list(view, &latest, runs::Place::Workspace, first)?;
    Ok(has_begun.then(|| section("Latest runs", list)))
}

fn pull_requests(view: &View, workspace: &Allowed<Workspace>) -> Result<Markup> {
    let all = view.session.proposals(&workspace.id, view.paging())?;
    let rows = all.items.iter().map(|it| {
        let (pull, path) = (&it.pull, format!("workspaces/{}/pull-requests/{}/actions/allow", workspace.id, it.number));
        let warning = format!(
            "The plan runs the code of {}, at commit {}, with this workspace's variables. Read that commit first.",
            pull.author, pull.commit
        );
        let allow = view.form("Allow its plan", "POST", path).fixed("commit-sha", &*pull.commit).confirm(warning);
        let stage = match (it.stage, &it.run_id) {
            (Stage::Awaiting, _) => badge(Tone::Waiting, "Waits to be allowed"),
            (Stage::Refused, _) => badge(Tone::Bad, "Cannot be planned"),
            (Stage::Unaffected, _) => badge(Tone::Plain, "Changes nothing here"),
            (Stage::Planned, Some(run)) => html! { a href=(run_path(workspace, run)) { "Its plan" } },
            (Stage::Allowed | Stage::Planned, _) => badge(Tone::Busy, "About to be planned"),
        };
        [
            html! {
                (outside_link(&pull.url, format!("#{} {}", it.number, pull.title)))
                small { "By " (pull.author) @if pull.is_from_fork { ", from a fork" } " · " code { (format!("{:.10}", pull.commit)) } }
            },
            html! { (stage) @if let Some(problem) = &it.problem { small { (problem) } } },
            html! { @if it.stage == Stage::Awaiting && workspace.can(Rights::PLAN) { (allow.news("Its plan is on its way.")) } },
        ]
    });
    let content = html! { (table(["Pull request", "Status", ""], rows, html! {})) (view.pager(&all)) };
    Ok(html! { @if all.total > 0 { (section("Open pull requests", content)) } })
}

fn overview(view: &View) -> Result<Page> {
    let workspace = view.workspace(Rights::empty())?;
    let (base, outputs) = (workspace_path(&workspace), resources::outputs_of(view, &workspace)?);
    let (reads_runs, is_editable) = (workspace.can(Rights::READ_RUNS), configuration::is_editable(view, &workspace)?);
    let latest = if reads_runs { latest_runs(view, &workspace)? } else { None };
    let is_typed = is_editable && configuration::typed(view.session, &workspace)?.is_some();
    let body = html! {
        (obstacles(view, &workspace)?)
        (summary(view, &workspace)?)
        @if let Some(latest) = &latest { (latest) } @else if reads_runs { (configuration::ways_to_begin(view, &workspace)?) }
        @if reads_runs { (pull_requests(view, &workspace)?) }
        @if !outputs.is_empty() { (section("Outputs", html! {
            (resources::outputs(&outputs[..outputs.len().min(OUTPUTS)]))
            @if outputs.len() > OUTPUTS { p.more { a href={ (base) "/resources#outputs" } { "All " (outputs.len()) " outputs" } } }
        })) }
        @if latest.is_some() && workspace.can(Rights::PLAN) { details.card {
            summary { "Use it from the command line" }
            (configuration::command_line(view, &workspace))
            @if is_editable && !is_typed { a href={ (base) "/configuration" } { "Or paste a configuration" } }
        } }
    };
    let lock = view.form("Lock the workspace", "POST", format!("workspaces/{}/actions/lock", workspace.id));
    let lock =
        lock.text("reason", "Reason", "").hint("No run starts, and no one else writes the state, until you unlock it.");
    let actions = html! {
        @if workspace.lock.is_none() && workspace.can(Rights::LOCK) { (lock.folded("Lock").news("The workspace is locked.")) }
        @if is_typed { a.button href={ (base) "/configuration" } { "Edit the configuration" } }
        (runs::start_button(view, &workspace)?)
    };
    let page = Page::of_workspace(&workspace, "Overview", body).actions(actions);
    Ok(if workspace.settings.description.is_empty() { page } else { page.lead(&workspace.settings.description) })
}

pub fn routes() -> Vec<Route> {
    page("/app/{organization}/workspaces/{name}", "A workspace", overview).into()
}
