//! A run's page: what it changes, what is dangerous and why, what it costs, and whether it is allowed.
//!
//! The script draws nothing of the run itself. It hears that the run has changed, fetches this page again, and swaps
//! the [`live`] regions that differ. So a button and the plan that it names always come from one transaction.

mod activity;
mod ansi;
mod brief;
mod changes;
mod checks;
mod cost;
mod decisions;
mod dossier;
mod events;
mod file;
mod graph;
mod log;
mod overview;
mod progress;

use std::hash::{DefaultHasher, Hash, Hasher};

use craton_platform::jobs::{JobStatus, Phase};
use craton_platform::{Page as Paging, Result};
use maud::{Markup, html};

use self::changes::Medium;
use self::dossier::{Dossier, Standing};
pub use self::file::review_html;
use super::frame::{self, Page};
use super::parts::{empty, run_path};
use super::view::{View, page};
use crate::call::Call;
use crate::reply::Reply;
use crate::route::page::redirect;
use crate::route::{Credential, Route};

const CHANGES_PER_PAGE: u32 = 200;

#[derive(Clone, Copy, PartialEq)]
enum Tab {
    Changes,
    Graph,
    Timeline,
    Cost,
    Checks,
    Log(Phase),
}

impl Tab {
    /// Its name in the query, and its label.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Tab::Changes => ("changes", "Changes"),
            Tab::Graph => ("graph", "Graph"),
            Tab::Timeline => ("timeline", "Timeline"),
            Tab::Cost => ("cost", "Cost"),
            Tab::Checks => ("checks", "Policies and checks"),
            Tab::Log(Phase::Apply) => ("apply-log", "Apply log"),
            Tab::Log(_) => ("plan-log", "Plan log"),
        }
    }

    /// Relative to the run's page.
    fn link(self) -> String {
        format!("?view={}#details", self.names().0)
    }

    fn offered(it: &Dossier) -> Vec<Tab> {
        let has_checks = it.review.as_ref().is_some_and(|review| !review.checks.is_empty());
        let all = [
            (Tab::Changes, it.review.is_some()),
            (Tab::Graph, it.review.as_ref().is_some_and(|review| !review.changes.is_empty())),
            (Tab::Timeline, it.progress.is_some()),
            (Tab::Cost, it.cost.is_some()),
            (Tab::Checks, has_checks || it.policies.is_some() || !it.tasks.is_empty()),
            (Tab::Log(Phase::Plan), true),
            (Tab::Log(Phase::Apply), it.job(Phase::Apply).is_some_and(|job| job.attempt > 0 || job.log_length > 0)),
        ];
        all.into_iter().filter_map(|(tab, is_offered)| is_offered.then_some(tab)).collect()
    }

    /// The one that the query names, or else the one that matters most just now.
    fn chosen(call: &Call, it: &Dossier, offered: &[Tab]) -> Tab {
        let named = offered.iter().copied().find(|tab| Some(tab.names().0) == call.get("view"));
        let likely = match it.job(Phase::Apply).map(|job| job.status) {
            Some(JobStatus::Running) if offered.contains(&Tab::Graph) => Tab::Graph,
            Some(JobStatus::Running | JobStatus::Errored) => Tab::Log(Phase::Apply),
            _ => Tab::Changes,
        };
        named.or(offered.contains(&likely).then_some(likely)).unwrap_or(Tab::Log(Phase::Plan))
    }
}

/// A part of the page that the script replaces when its contents change.
fn live(id: &str, content: Markup) -> Markup {
    let mut hasher = DefaultHasher::new();
    content.0.hash(&mut hasher);
    html! { div id=(id) data-live=(hasher.finish()) { (content) } }
}

fn changes(view: &View, it: &Dossier, review: &craton_review::Review) -> Markup {
    let get = |name| view.call.get(name);
    let search = changes::Search { text: get("q"), action: get("action"), resource: get("resource") };
    let listing = Paging { size: CHANGES_PER_PAGE, ..view.paging() }.of(search.select(&review.changes));
    let notes = it.notes();
    html! {
        @if search.resource.is_none() && review.changes.len() > 1 { (search.form(review)) }
        (live("found", html! { (changes::list(review, &search, &listing.items, &notes, Medium::Page)) (view.pager(&listing)) }))
    }
}

fn panel(view: &View, it: &Dossier, tab: Tab) -> Result<Markup> {
    Ok(match (tab, &it.review) {
        (Tab::Changes, Some(review)) => changes(view, it, review),
        (Tab::Graph, Some(review)) => graph::draw(review, it.progress.as_ref(), Medium::Page),
        (Tab::Timeline, _) => live("timeline", it.progress.as_ref().map(|it| it.timeline()).unwrap_or_default()),
        (Tab::Cost, _) => live("costs", it.cost.as_ref().map(|report| report.draw(view)).unwrap_or_default()),
        (Tab::Checks, _) => live("checks", checks::draw(it)),
        (Tab::Log(phase), _) => log::draw(view, it, phase)?,
        (_, None) => empty("There is no plan", "The plan's log says why."),
    })
}

fn draw(view: &View) -> Result<Page> {
    let it = Dossier::read(view.session, view.call)?;
    let offered = Tab::offered(&it);
    let tab = Tab::chosen(view.call, &it, &offered);
    let tabs = html! { nav.tabs aria-label="Details of the run" { @for other in offered {
        a href=(other.link()) aria-current=[(other == tab).then_some("page")] { (other.names().1) }
    } } };
    let events = format!("{}/events", it.path());
    let body = html! { div #run data-events=(events) {
        div #stamp hidden data-live=(it.stamp()) data-final[it.run.is_final] {}
        (live("status", overview::status(&it)))
        (live("overview", overview::draw(&it)))
        (decisions::draw(view, &it))
        (live("details", tabs))
        div #panel data-live=(tab.names().0) { (panel(view, &it, tab)?) }
        (activity::draw(view, &it))
    } };
    let title = it.run.message.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or(&it.run.id);
    let page = Page::of_workspace(&it.workspace, &format!("{title:.200}"), body);
    Ok(page.lead(overview::origin(view.session, &it)?).script("run.js"))
}

fn from_cli(call: &mut Call) -> Result<Reply> {
    let path = call.platform.read(call.actor()?, |session| Standing::read(session, call).map(|it| it.path()));
    Ok(path.map_or_else(|error| frame::refusal(error.into()), |path| redirect(&path)))
}

impl Standing {
    fn path(&self) -> String {
        run_path(&self.workspace, &self.run.id)
    }
}

pub fn routes() -> Vec<Route> {
    let browser = |line, summary, handler: fn(&mut Call) -> Result<Reply>| {
        Route::new(line, summary, Credential::Browser, handler)
    };
    let mut routes = Vec::from(page("/app/{organization}/workspaces/{name}/runs/{id}", "A run", draw));
    routes.extend([
        browser("GET /app/{organization}/{name}/runs/{id}", "Go to a run, by the link that a CLI prints", from_cli),
        browser("GET /app/{organization}/workspaces/{name}/runs/{id}/events", "What is new of a run", events::answer)
            .quiet(),
        browser("GET /app/{organization}/workspaces/{name}/runs/{id}/plan-log", "A plan's log, as a file", |call| {
            log::download(call, Phase::Plan)
        }),
        browser("GET /app/{organization}/workspaces/{name}/runs/{id}/apply-log", "An apply's log, as a file", |call| {
            log::download(call, Phase::Apply)
        }),
    ]);
    routes
}
