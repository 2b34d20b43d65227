//! Lists of runs, and the forms that start one.

use craton_api::jobs::Engine;
use craton_platform::jobs::{JobStatus, Phase};
use craton_platform::runs::{Operation, Run, RunSearch};
use craton_platform::workspaces::{Execution, Workspace};
use craton_platform::{Allowed, Listing, Result, Rights};
use maud::{Markup, html};
use serde_json::json;

use super::choices::{BODY, Choices, pairs};
use super::configuration;
use crate::pages::form::Form;
use crate::pages::frame::Page;
use crate::pages::parts::{Tone, empty, notice, run_path, run_status, section, table, time, workspace_path};
use crate::pages::view::{View, page};
use crate::route::Route;

pub const WAITING: &[&str] = &["planned", "cost_estimated", "policy_checked", "planned_and_saved", "policy_override"];
pub const FAILED: &[&str] = &["errored", "policy_soft_failed"];
pub const BUSY: &[&str] = &[
    "pending",
    "pre_plan_running",
    "plan_queued",
    "planning",
    "post_plan_running",
    "cost_estimating",
    "policy_checking",
    "confirmed",
    "apply_queued",
    "applying",
];

/// A word of the query, its label, and the statuses that it stands for.
const GROUPS: [(&str, &str, &[&str]); 7] = [
    ("", "Any status", &[]),
    ("waiting", "Needs a decision", WAITING),
    ("busy", "Running or queued", BUSY),
    ("failed", "Failed", FAILED),
    ("applied", "Applied", &["applied"]),
    ("planned", "Only planned", &["planned_and_finished"]),
    ("stopped", "Stopped", &["discarded", "canceled"]),
];

/// What all the runs of a list have in common.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Workspace,
    Organization,
    Anywhere,
}

pub fn status_choices() -> Choices {
    pairs(GROUPS.map(|(word, label, _)| (word, label)))
}

/// Those that the query asks for. A word that is no group's is a status itself.
pub fn statuses<'a>(view: &View<'a>) -> Vec<&'a str> {
    let word = view.call.get("status").unwrap_or_default();
    GROUPS.iter().find(|(it, ..)| *it == word).map_or(vec![word], |(.., statuses)| statuses.to_vec())
}

fn label(operation: Operation) -> &'static str {
    match operation {
        Operation::PlanAndApply => "Plan and apply",
        Operation::PlanOnly => "Plan only",
        Operation::SavePlan => "Saved plan",
        Operation::RefreshOnly => "Refresh only",
        Operation::Destroy => "Destroy",
        Operation::Assessment => "Assessment",
    }
}

pub fn title(run: &Run) -> String {
    format!("{:.120}", run.message.lines().find(|it| !it.trim().is_empty()).unwrap_or(label(run.operation)))
}

pub fn counts(view: &View, run: &Allowed<Run>) -> Result<Markup> {
    let jobs = view.session.phases(run)?;
    let plan = jobs.iter().find(|it| it.phase == Phase::Plan && it.status == JobStatus::Finished && run.has_changes);
    Ok(html! { @if let Some(it) = plan.map(|plan| plan.findings.counts) {
        span.tally {
            @for (number, sign, class, verb) in
                [(it.additions, "+", "good", "add"), (it.changes, "~", "waiting", "change"), (it.destructions, "−", "bad", "destroy")]
            {
                span class=(if number > 0 { class } else { "plain" }) { (sign) (number) span.unseen { " to " (verb) } } " "
            }
        }
    } })
}

pub fn list(view: &View, runs: &[Allowed<Run>], place: Place, otherwise: Markup) -> Result<Markup> {
    let row = |run: &Allowed<Run>| -> Result<_> {
        let workspace = view.session.find::<Workspace>(&run.workspace_id)?;
        let about = html! {
            a href=(run_path(&workspace, &run.id)) { (title(run)) }
            small {
                @if place == Place::Anywhere { (workspace.organization_name()) " / " }
                @if place != Place::Workspace { strong { (workspace.name) } " · " }
                (if run.message.trim().is_empty() { "Started" } else { label(run.operation) }) " by " (run.created_by.name)
            }
        };
        Ok([about, run_status(run), counts(view, run)?, time(run.created_at)])
    };
    let rows = runs.iter().map(row).collect::<Result<Vec<_>>>()?;
    Ok(html! { div.runs { (table(["Run", "Status", "Changes", "Started"], rows, otherwise)) } })
}

fn search<'a>(view: &View<'a>) -> RunSearch<'a> {
    let (operations, text) = (view.call.values("operation"), view.call.get("q").map(str::trim));
    RunSearch { statuses: statuses(view), operations, text, ..RunSearch::default() }
}

fn filtered(view: &View, runs: &Listing<Allowed<Run>>, place: Place, first: Markup) -> Result<Markup> {
    if runs.total == 0 && view.call.query.is_empty() {
        return Ok(empty("No runs yet", first));
    }
    let kinds = Operation::ALL.iter().filter(|it| **it != Operation::Assessment).map(|it| (it.word(), label(*it)));
    let filters = [
        ("status", "Status", status_choices()),
        ("operation", "Kind", pairs([("", "Any kind")].into_iter().chain(kinds))),
    ];
    let nothing = empty("No run matches", html! { a href=(view.call.path) { "Show all runs" } });
    Ok(html! {
        (view.filters(Some("Search by message or id"), &filters))
        (list(view, &runs.items, place, nothing)?)
        (view.pager(runs))
    })
}

fn of_organization(view: &View) -> Result<Page> {
    let organization = view.organization(Rights::empty())?;
    let runs = view.session.runs_of_organization(&organization.name, &search(view), view.paging())?;
    let first = html! { "Start one in " a href={ "/app/" (organization.name) "/workspaces" } { "a workspace" } "." };
    Ok(Page::of_organization(&organization, "Runs", filtered(view, &runs, Place::Organization, first)?))
}

/// Whether the caller can start a run of the code that it has.
pub fn can_start(view: &View, workspace: &Allowed<Workspace>) -> Result<bool> {
    Ok(workspace.can(Rights::PLAN)
        && workspace.configuration_id.is_some()
        && view.session.placement(workspace)?.0 != Execution::Local)
}

pub fn start_button(view: &View, workspace: &Allowed<Workspace>) -> Result<Markup> {
    Ok(html! { @if can_start(view, workspace)? {
        a.button.primary href={ (workspace_path(workspace)) "/runs/new" } { "New run" }
    } })
}

fn of_workspace(view: &View) -> Result<Page> {
    let workspace = view.workspace(Rights::READ_RUNS)?;
    let runs = view.session.runs(&workspace.id, &search(view), view.paging())?;
    let first = html! { a href=(workspace_path(&workspace)) { "The overview" } " says how to start the first." };
    Ok(Page::of_workspace(&workspace, "Runs", filtered(view, &runs, Place::Workspace, first)?)
        .actions(start_button(view, &workspace)?))
}

/// Whatever the workspace's setting is, its plan waits for approval.
pub fn destroy_form<'a>(view: &'a View, workspace: &Allowed<Workspace>) -> Form<'a> {
    let warning = format!(
        "This plans to destroy everything that {} manages. Nothing is destroyed until the plan is approved.",
        workspace.name
    );
    view.form("Plan to destroy", "POST", "runs")
        .fixed("", json!({ "workspace": workspace.id, "is-destroy": true, "auto-apply": false }))
        .confirm_by_typing(warning, &workspace.name)
        .then(run_path(workspace, "{id}"))
}

fn with_extensions<'a>(form: Form<'a>, workspace: &Allowed<Workspace>) -> Form<'a> {
    let form = form
        .lines("exclude-addrs", "Leave out these resources", &[])
        .example("aws_instance.web[prod-*]")
        .hint("Optional. What depends on them is left out too. In each of these lists, * is a wildcard.")
        .check("converge", "Apply in rounds", false)
        .hint("What cannot be planned yet is deferred to another run, which follows at once.")
        .check("minimal-refresh", "Refresh only what changes", false)
        .hint("It is quicker, and outside changes to the rest do not show.")
        .lines("immutable-addrs", "Replace these rather than update them", &[])
        .example("aws_instance.web")
        .hint("Optional. Each new object is created before its old one goes.")
        .text("rollout", "Replace in waves", "")
        .example("1,25%,100%")
        .hint("Optional. How many instances are new after each wave.")
        .check("rollout-approve", "Ask before each wave's old objects go", false);
    match workspace.can(Rights::APPLY) {
        true => form.text("rollout-health", "Health command", "").hint("Optional. It must succeed for each wave."),
        false => form,
    }
}

fn start_form<'a>(view: &'a View, workspace: &Allowed<Workspace>) -> Form<'a> {
    let body = |flag: &str, is_on| json!({ "workspace": workspace.id, flag: is_on }).to_string();
    let kinds = [
        (body("plan-only", false), label(Operation::PlanAndApply)),
        (body("plan-only", true), label(Operation::PlanOnly)),
        (body("refresh-only", true), label(Operation::RefreshOnly)),
    ];
    let replaced = Vec::from_iter(view.call.get("replace").map(String::from));
    let form = view
        .form("Start the run", "POST", "runs")
        .select(BODY, "Kind of run", kinds, "")
        .hint("“Plan only” can never be applied. “Refresh only” brings the state up to date, and changes no resource.")
        .text("message", "Message", "")
        .hint("Optional. Why you are starting it.")
        .lines("target-addrs", "Only these resources", &[])
        .example("module.network")
        .hint("Optional. One address a line. What they depend on is planned too.")
        .lines("replace-addrs", "Replace these resources", &replaced)
        .example("aws_instance.web[0]")
        .hint("Optional. One address a line. Each is destroyed and made anew, even if it has not changed.")
        .then(run_path(workspace, "{id}"));
    let form = if workspace.settings.engine == Engine::Craton { with_extensions(form, workspace) } else { form };
    match workspace.settings.auto_apply && workspace.can(Rights::APPLY) {
        true => form.check("auto-apply", "Apply without asking", false).hint("Otherwise you review the plan first."),
        false => form.fixed("auto-apply", false),
    }
}

fn start(view: &View) -> Result<Page> {
    let workspace = view.workspace(Rights::PLAN)?;
    if !can_start(view, &workspace)? {
        return Ok(Page::of_workspace(&workspace, "New run", configuration::ways_to_begin(view, &workspace)?));
    }
    let body = html! {
        @if workspace.lock.is_some() {
            (notice(Tone::Plain, html! { a href=(workspace_path(&workspace)) { "The workspace is locked" } ", so a run that can be applied waits its turn." }))
        }
        div.card { (start_form(view, &workspace)) }
        @if workspace.settings.allows_destroy {
            (section("Destroy", html! { p { "Plans the removal of all that the workspace manages." } (destroy_form(view, &workspace)) }))
        }
    };
    Ok(Page::of_workspace(&workspace, "New run", body)
        .lead("It plans the latest configuration, and shows what would change."))
}

pub fn routes() -> Vec<Route> {
    let pages = [
        page("/app/{organization}/runs", "An organization's runs", of_organization),
        page("/app/{organization}/workspaces/{name}/runs", "A workspace's runs", of_workspace),
        page("/app/{organization}/workspaces/{name}/runs/new", "Start a run", start),
    ];
    pages.into_iter().flatten().collect()
}
