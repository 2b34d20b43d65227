//! The pieces that pages are made of. None tells by colour alone.

use craton_http::{Url, form_urlencoded};
use craton_platform::runs::{Run, Status};
use craton_platform::workspaces::Workspace;
use craton_platform::{Allowed, Guarded, Listing, Result, Time};
use maud::{Markup, Render, html};

use super::view::View;

/// Each has a sign of its own, beside its colour.
#[derive(Clone, Copy, PartialEq)]
pub enum Tone {
    Plain,
    Good,
    /// Someone has to act.
    Waiting,
    Busy,
    Bad,
}

impl Tone {
    fn class(self) -> &'static str {
        match self {
            Tone::Plain => "plain",
            Tone::Good => "good",
            Tone::Waiting => "waiting",
            Tone::Busy => "busy",
            Tone::Bad => "bad",
        }
    }
}

pub fn badge(tone: Tone, text: impl Render) -> Markup {
    html! { span class={ "badge " (tone.class()) } { (text) } }
}

pub fn notice(tone: Tone, content: impl Render) -> Markup {
    html! { div class={ "notice " (tone.class()) } { (content) } }
}

pub fn run_status(run: &Run) -> Markup {
    let (tone, text) = match run.status {
        Status::Pending => (Tone::Plain, "Waiting for its turn"),
        Status::PlanQueued | Status::Confirmed | Status::ApplyQueued => (Tone::Plain, "Queued"),
        Status::PrePlanRunning | Status::PostPlanRunning => (Tone::Busy, "Running tasks"),
        Status::Planning => (Tone::Busy, "Planning"),
        Status::CostEstimating => (Tone::Busy, "Estimating cost"),
        Status::PolicyChecking => (Tone::Busy, "Checking policies"),
        Status::Applying => (Tone::Busy, "Applying"),
        Status::Planned | Status::CostEstimated | Status::PolicyChecked | Status::PlannedAndSaved => {
            (Tone::Waiting, "Needs approval")
        }
        Status::PolicyOverride => (Tone::Waiting, "Needs an override"),
        Status::Applied => (Tone::Good, "Applied"),
        Status::PlannedAndFinished if run.has_changes => (Tone::Good, "Planned"),
        Status::PlannedAndFinished => (Tone::Good, "No changes"),
        Status::PolicySoftFailed => (Tone::Bad, "Policy failed"),
        Status::Errored => (Tone::Bad, "Failed"),
        Status::Discarded => (Tone::Plain, "Discarded"),
        Status::Canceled => (Tone::Plain, "Canceled"),
    };
    badge(tone, text)
}

/// One part of a path.
pub fn segment(text: &str) -> String {
    String::from_iter(form_urlencoded::byte_serialize(text.as_bytes())).replace('+', "%20")
}

pub fn workspace_path(workspace: &Allowed<Workspace>) -> String {
    format!("/app/{}/workspaces/{}", workspace.organization_name(), workspace.name)
}

pub fn workspace_link(workspace: &Allowed<Workspace>) -> Markup {
    html! { a href=(workspace_path(workspace)) { (workspace.name) } }
}

pub fn run_path(workspace: &Allowed<Workspace>, run: &str) -> String {
    format!("{}/runs/{run}", workspace_path(workspace))
}

/// A link that saves what a route of the API gives.
pub fn download(path: &str, file: &str, label: &str) -> Markup {
    html! { a.button href={ "/download/" (path) "?as=" (segment(file)) } download { (label) } }
}

/// For an address that a user or another service has supplied. Any but a web address stays text.
pub fn outside_link(url: &str, label: impl Render) -> Markup {
    match Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https")) {
        Some(url) => html! { a href=(url) rel="noreferrer" { (label) } },
        None => label.render(),
    }
}

/// Such as `3 resources`, for a noun whose plural adds an `s`.
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or_default();
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// How long ago, or how far ahead, with the exact time on hover.
pub fn time(time: Time) -> Markup {
    let (seconds, exact) = ((Time::now().0 - time.0) / 1_000_000, time.to_string());
    let span = match seconds.unsigned_abs() {
        0..60 => None,
        seconds @ 60..3600 => Some(count(seconds / 60, "minute")),
        seconds @ 3600..172_800 => Some(count(seconds / 3600, "hour")),
        seconds => Some(count(seconds / 86_400, "day")),
    };
    html! { time datetime=(exact) title=(exact) { @match span {
        None if seconds >= 0 => "just now",
        None => "in a moment",
        Some(_) if seconds.abs() > 60 * 86_400 => (exact.split('T').next().unwrap_or_default()),
        Some(span) if seconds > 0 => { (span) " ago" },
        Some(span) => { "in " (span) },
    } } }
}

pub fn section(title: impl Render, content: impl Render) -> Markup {
    html! { section.card { h2 { (title) } (content) } }
}

/// In the place of a list that has nothing. `next` says what to do about it.
pub fn empty(title: &str, next: impl Render) -> Markup {
    html! { div.empty { p { strong { (title) } } div { (next) } } }
}

/// Text to copy. The script adds its button.
pub fn snippet(text: &str) -> Markup {
    html! { div.snippet { pre { code { (text) } } } }
}

pub fn facts<'a>(pairs: impl IntoIterator<Item = (&'a str, Markup)>) -> Markup {
    html! { dl.facts { @for (label, value) in pairs { div { dt { (label) } dd { (value) } } } } }
}

/// On a narrow screen each row is a block. A column with no heading is for buttons. With no rows, it is `otherwise`.
pub fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [Markup; N]>,
    otherwise: Markup,
) -> Markup {
    let rows: Vec<_> = rows.into_iter().collect();
    if rows.is_empty() {
        return otherwise;
    }
    html! { table.list {
        thead { tr { @for heading in headings { th scope="col" { @if heading.is_empty() { span.unseen { "Actions" } } (heading) } } } }
        tbody { @for row in rows { tr {
            @for (heading, cell) in headings.iter().zip(row) { td.buttons[heading.is_empty()] data-label=(heading) { (cell) } }
        } } }
    } }
}

/// A filter of a list: its name in the query, its label, and its choices as values with labels. The first is for all.
pub type Filter<'a> = (&'a str, &'a str, Vec<(String, String)>);

impl View<'_> {
    /// This page's address with one parameter changed. A change of any other goes back to the first page.
    pub fn with_query(&self, name: &str, value: &str) -> String {
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(self.call.query.iter().filter(|(it, _)| it != name && it != "page"));
        query.extend_pairs((!value.is_empty()).then_some((name, value)));
        format!("{}?{}", self.call.path, query.finish())
    }

    pub fn pager<T>(&self, listing: &Listing<T>) -> Markup {
        let (current, last) = (u64::from(listing.page.number), crate::document::pages(listing));
        let link =
            |number: u64, label| html! { a.button href=(self.with_query("page", &number.to_string())) { (label) } };
        html! { @if last > 1 || current > 1 { nav.pager aria-label="Pages of the list" {
            @if current > 1 { (link((current - 1).min(last), "Previous")) }
            span { "Page " (current) " of " (last) ", " (listing.total) " in all" }
            @if current < last { (link(current + 1, "Next")) }
        } } }
    }

    /// A search for `q` with that label, and filters.
    pub fn filters(&self, search: Option<&str>, filters: &[Filter]) -> Markup {
        html! { form.filters method="get" role="search" {
            @if let Some(label) = search { input type="search" name="q" value=[self.call.get("q")] placeholder=(label) aria-label=(label); }
            @for (name, label, choices) in filters {
                select name=(name) aria-label=(label) {
                    @for (value, label) in choices { option value=(value) selected[self.call.get(name) == Some(value)] { (label) } }
                }
            }
            button { "Filter" }
        } }
    }

    /// The outside services that are failing it.
    pub fn troubles<T: Guarded>(&self, owner: &Allowed<T>) -> Result<Markup> {
        Ok(html! { @for trouble in self.session.troubles(owner)? {
            (notice(Tone::Bad, html! { (trouble.cause) " " span.muted { "It began " (time(trouble.began_at)) "." } }))
        } })
    }
}
