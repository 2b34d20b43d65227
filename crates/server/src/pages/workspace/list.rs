//! An organization's workspaces, by project. The database searches, sorts and pages them.

use craton_platform::tags::Tag;
use craton_platform::workspaces::{Concern, Workspace, WorkspaceSearch};
use craton_platform::{Allowed, Listing, Result, Rights};
use maud::{Markup, html};

use super::choices::{self, Choices, pairs};
use super::{drift, runs};
use crate::pages::frame::Page;
use crate::pages::parts::{
    Filter, Tone, badge, count, empty, run_path, run_status, section, segment, table, time, workspace_link,
};
use crate::pages::view::{View, page};
use crate::route::Route;

/// In the filter. Any other is reached by a click on it.
const MAX_TAG_CHOICES: usize = 300;

/// In a row.
const MAX_TAGS: usize = 6;

const ORDERS: [(&str, &str); 4] = [
    ("", "Sort by project"),
    ("name", "Sort by name"),
    ("-current-run.created-at", "Latest run first"),
    ("-latest-change-at", "Latest change first"),
];

/// As it is typed and searched for.
pub fn tag_text(name: &str, value: Option<&str>) -> String {
    value.map_or(name.into(), |value| format!("{name}={value}"))
}

/// Each leads to the workspaces that have it.
pub fn tags(organization: &str, tags: &[Tag]) -> Markup {
    html! { @for text in tags.iter().map(|it| tag_text(&it.name, it.value.as_deref())) {
        a.tag href={ "/app/" (organization) "/workspaces?tag=" (segment(&text)) } { (text) } " "
    } }
}

fn concern_label(concern: Concern) -> &'static str {
    match concern {
        Concern::Drifted => "Drifted",
        Concern::FailingChecks => "Failing checks",
        Concern::LostApply => "Lost apply",
        Concern::Troubled => "In trouble",
        Concern::Locked => "Locked",
    }
}

fn filters(view: &View, projects: &Choices) -> Result<Vec<Filter<'static>>> {
    let any = |label: &str, rest: Choices| [pairs([("", label)]), rest].concat();
    let all = view.session.distinct_tags(view.call.part(0))?;
    let mut tags: Vec<_> =
        all.iter().take(MAX_TAG_CHOICES).map(|(name, value)| tag_text(name, value.as_deref())).collect();
    tags.extend(view.call.get("tag").map(String::from).filter(|it| !tags.contains(it)));
    let tags = tags.into_iter().map(|it| (it.clone(), format!("{it:.40}"))).collect();
    let mut filters = vec![
        ("project", "Project", any("Any project", projects.clone())),
        ("status", "Status", runs::status_choices()),
        ("concern", "Health", any("Any health", pairs(Concern::ALL.iter().map(|it| (it.word(), concern_label(*it)))))),
        ("tag", "Tag", any("Any tag", tags)),
        ("sort", "Order", pairs(ORDERS)),
    ];
    filters.retain(|(.., choices)| choices.len() > 1);
    Ok(filters)
}

fn find(view: &View) -> Result<Listing<Allowed<Workspace>>> {
    let (call, tag) = (view.call, view.call.get("tag"));
    let binding = tag.and_then(|it| it.split_once('='));
    let search = WorkspaceSearch {
        name: call.get("q").map(str::trim),
        tags: tag.filter(|_| binding.is_none()).into_iter().collect(),
        bindings: binding.map(|(key, value)| (key, Some(value))).into_iter().collect(),
        project: call.get("project"),
        run_statuses: runs::statuses(view),
        concern: Concern::ALL.iter().copied().find(|it| Some(it.word()) == call.get("concern")),
        sort: call.get("sort").or(Some("project")),
        ..WorkspaceSearch::default()
    };
    view.session.workspaces(call.part(0), &search, view.paging())
}

fn row(view: &View, it: &Allowed<Workspace>) -> Result<[Markup; 5]> {
    let (session, mut own_tags) = (view.session, view.session.workspace_tags(it)?);
    own_tags.truncate(MAX_TAGS);
    let name = html! {
        (workspace_link(it)) " " (tags(it.organization_name(), &own_tags))
        @if !it.settings.description.is_empty() { small { (format!("{:.160}", it.settings.description)) } }
    };
    let run = html! { @match session.current_run(it)? {
        Some(run) => a href=(run_path(it, &run.id)) { (run_status(&run)) },
        None if it.can(Rights::READ_RUNS) => span.muted { "None yet" },
        None => {},
    } };
    let health = html! {
        @if it.lost_run_id.is_some() { (badge(Tone::Bad, concern_label(Concern::LostApply))) " " }
        @if !session.troubles(it)?.is_empty() { (badge(Tone::Bad, concern_label(Concern::Troubled))) " " }
        @if it.lock.as_ref().is_some_and(|lock| lock.holder.is_person()) { (badge(Tone::Plain, "Locked")) " " }
        @if let Some(assessment) = session.current_assessment(it)? {
            @if session.is_current(&assessment)? { (drift::verdict(&assessment)) }
        }
    };
    Ok([name, run, health, html! { (session.resource_count(it)?) }, time(it.changed_at)])
}

fn rows(view: &View, workspaces: &[Allowed<Workspace>]) -> Result<Markup> {
    let rows = workspaces.iter().map(|it| row(view, it)).collect::<Result<Vec<_>>>()?;
    Ok(
        html! { div.workspaces { (table(["Workspace", "Latest run", "Health", "Resources", "Changed"], rows, html! {})) } },
    )
}

fn list(view: &View) -> Result<Page> {
    let organization = view.organization(Rights::empty())?;
    let (found, projects) = (find(view)?, choices::projects(view, Rights::empty())?);
    let project = |it: &Allowed<Workspace>| projects.iter().find(|(id, _)| *id == it.project_id).map(|(_, name)| name);
    let may_create = !choices::projects(view, Rights::CREATE_WORKSPACE)?.is_empty();
    let within = view.call.get("project").map(|id| format!("?project={}", segment(id))).unwrap_or_default();
    let create = html! { @if may_create {
        a.button.primary href={ "/app/" (organization.name) "/new-workspace" (within) } { "New workspace" }
    } };
    if found.total == 0 && view.call.query.is_empty() {
        let next = html! {
            p { "A workspace has one configuration, with its variables, its runs and its state." }
            @if may_create { (create) } @else { "Ask an owner to give one of your teams access to some." }
        };
        return Ok(Page::of_organization(&organization, "Workspaces", empty("No workspaces yet", next)));
    }
    let body = html! {
        (view.filters(Some("Search by name"), &filters(view, &projects)?))
        @if found.items.is_empty() {
            (empty("No workspace matches", html! { a href=(view.call.path) { "Show all workspaces" } }))
        } @else if view.call.get("sort").is_some() {
            (rows(view, &found.items)?)
        } @else {
            @for group in found.items.chunk_by(|a, b| project(a) == project(b)) {
                (section(group.first().and_then(project).map_or("Shared with you", String::as_str), rows(view, group)?))
            }
        }
        (view.pager(&found))
    };
    Ok(Page::of_organization(&organization, "Workspaces", body).lead(count(found.total, "workspace")).actions(create))
}

pub fn routes() -> Vec<Route> {
    page("/app/{organization}/workspaces", "An organization's workspaces", list).into()
}
