//! A review's changes, by module and with the most dangerous first. It needs nothing but the review.

use std::collections::{BTreeMap, HashMap, HashSet};

use craton_review::{Action, Resource, Review};
use maud::{Markup, html};

use super::Tab;
use crate::pages::lines::lines;
use crate::pages::parts::{count, empty, section, segment};

/// Of all the diffs in a page. A resource past them has a link to its own.
const MAX_LINES: usize = 6000;

/// A diff is unfolded if it is this short, until so many lines are in sight.
const MAX_OPEN_DIFF: usize = 40;
const MAX_OPEN_LINES: usize = 400;

/// With more changes than this, what is only created or destroyed stays folded.
const FEW: usize = 3;

const MAX_DRIFT: usize = 100;

/// Of one change, in a list of them.
const MAX_CAUSES: usize = 16;

/// Where a review is shown.
#[derive(Clone, Copy, PartialEq)]
pub enum Medium {
    Page,
    /// One file with all of it, and no server to ask.
    File,
}

impl Medium {
    pub fn link(self, address: &str) -> String {
        match self {
            Medium::Page => link(address),
            Medium::File => format!("#change-{}", segment(address)),
        }
    }
}

/// Badges, by the address of their resource.
pub type Notes<'a> = HashMap<&'a str, Vec<Markup>>;

/// How an action is shown: its class and name in a query, its sign, and its verb.
#[derive(Clone, Copy, PartialEq)]
pub struct Look {
    pub name: &'static str,
    pub sign: &'static str,
    pub verb: &'static str,
}

impl Look {
    pub fn of(action: Action) -> Look {
        let (name, sign, verb) = match action {
            Action::Delete => ("destroy", "−", "destroy"),
            Action::Replace | Action::CreateThenDelete => ("replace", "±", "replace"),
            Action::Forget | Action::CreateThenForget => ("forget", "×", "forget"),
            Action::Update => ("update", "~", "change"),
            Action::Create => ("create", "+", "add"),
            Action::Read => ("read", "≤", "read"),
            Action::Keep => ("move", "→", "move or import"),
        };
        Look { name, sign, verb }
    }

    /// The words beside it say the same.
    pub fn sign(self) -> Markup {
        html! { span class={ "sign " (self.name) } aria-hidden="true" { (self.sign) } }
    }
}

/// How many changes there are of each look, the most dangerous first.
pub fn tally<'a>(changes: impl IntoIterator<Item = &'a Resource>) -> Vec<(Look, usize)> {
    let mut actions = Vec::from_iter(changes.into_iter().map(|it| it.action));
    actions.sort();
    actions.chunk_by(|a, b| Look::of(*a) == Look::of(*b)).map(|same| (Look::of(same[0]), same.len())).collect()
}

/// To that resource alone, relative to the run's page.
pub fn link(address: &str) -> String {
    format!("?view=changes&resource={}#details", segment(address))
}

/// Why it is replaced, destroyed or read, as a clause.
pub fn cause(it: &Resource) -> Option<Markup> {
    let forcing = &it.forced_by;
    let words = match it.reason.as_deref().unwrap_or_default() {
        "replace_because_tainted" => "it is tainted",
        "replace_by_request" => "the run asks for that",
        "replace_by_triggers" => "its replace_triggered_by has changed",
        _ if !forcing.is_empty() => {
            return Some(html! {
                @for (index, name) in forcing.iter().take(5).enumerate() { @if index > 0 { ", " } code { (name) } }
                @if forcing.len() > 5 { " and others" }
                " cannot be changed in place"
            });
        }
        "replace_because_cannot_update" => "its provider cannot change it in place",
        "delete_because_no_resource_config" => "it is no longer in the configuration",
        "delete_because_no_module" => "its module is no longer in the configuration",
        "delete_because_wrong_repetition" => "its count or for_each was added or removed",
        "delete_because_count_index" => "its index is past the count",
        "delete_because_each_key" => "its key is no longer in for_each",
        "delete_because_no_move_target" => "it was moved to an address that is not in the configuration",
        "read_because_config_unknown" => "its arguments are not known yet",
        "read_because_dependency_pending" => "it depends on something that changes",
        _ if it.deposed.is_some() => "it is left over from an earlier replacement",
        _ => return None,
    };
    Some(html! { (words) })
}

#[derive(Default)]
pub struct Search<'a> {
    pub text: Option<&'a str>,
    pub action: Option<&'a str>,
    /// An exact address.
    pub resource: Option<&'a str>,
}

impl Search<'_> {
    fn is_narrow(&self) -> bool {
        self.text.or(self.action).or(self.resource).is_some()
    }

    /// In the order in which they are shown. Each word of the text may be in the address or in the diff.
    pub fn select<'a>(&self, all: &'a [Resource]) -> Vec<&'a Resource> {
        let words = Vec::from_iter(self.text.unwrap_or_default().split_whitespace().take(8).map(str::to_lowercase));
        let has = |it: &Resource, word: &str| {
            let mut texts = [&it.address].into_iter().chain(&it.moved_from).chain(it.lines.iter().map(|it| &it.text));
            texts.any(|text| text.to_lowercase().contains(word))
        };
        let found = all.iter().filter(|it| {
            self.resource.is_none_or(|address| it.address == address)
                && self.action.is_none_or(|name| Look::of(it.action).name == name)
                && words.iter().all(|word| has(it, word))
        });
        let (mut found, mut worst) = (Vec::from_iter(found), BTreeMap::new());
        for it in &found {
            worst.entry(&it.module).and_modify(|worst| *worst = it.action.min(*worst)).or_insert(it.action);
        }
        found.sort_by_cached_key(|it| (worst[&it.module], &it.module, it.action));
        found
    }

    pub fn form(&self, review: &Review) -> Markup {
        let label = "Search addresses and values";
        html! { form.filters #search method="get" action="#details" role="search" {
            input type="hidden" name="view" value="changes";
            input type="search" name="q" value=[self.text] placeholder=(label) aria-label=(label);
            select name="action" aria-label="Action" {
                option value="" { "All actions (" (review.changes.len()) ")" }
                @for (look, number) in tally(&review.changes) {
                    option value=(look.name) selected[self.action == Some(look.name)] { "To " (look.verb) " (" (number) ")" }
                }
            }
            button { "Filter" }
        } }
    }
}

/// Decides which diffs are in the page, and which of those are unfolded.
struct Folder<'a> {
    review: &'a Review,
    medium: Medium,
    lines: usize,
    open_lines: usize,
    is_few: bool,
    is_alone: bool,
}

impl Folder<'_> {
    fn entry(&mut self, prefix: &str, it: &Resource, words: Markup, notes: &[Markup]) -> Markup {
        let (size, is_whole_object) =
            (it.lines.len(), matches!(it.action, Action::Create | Action::Delete | Action::Read));
        let fits = self.is_alone || self.medium == Medium::File || self.lines + size <= MAX_LINES;
        let is_short = size <= MAX_OPEN_DIFF && self.open_lines < MAX_OPEN_LINES;
        let is_open = self.is_alone || fits && is_short && (self.is_few || !is_whole_object);
        self.lines += if fits { size } else { 0 };
        self.open_lines += if is_open { size } else { 0 };
        let id = format!("{prefix}{}{}", segment(&it.address), it.deposed.as_deref().map(segment).unwrap_or_default());
        html! { li.resource {
            details id=(id) open[is_open] {
                summary {
                    (Look::of(it.action).sign())
                    span { code { (it.address) } " " span.muted { (words) } @for note in notes { " " (note) } }
                }
                @if let Some(from) = &it.moved_from { p { "It was " code { (from) } "." } }
                @if fits { (self.causes(it)) }
                @if !fits { p { a href=(link(&it.address)) { "Show its " (count(size, "line")) } } }
                @else if size == 0 { p.muted { "No attribute changes." } }
                @else { (lines(&it.lines)) }
            }
            a href=(self.medium.link(&it.address)) aria-label={ "Link to " (it.address) } { "Link" }
        } }
    }

    /// The chain of its causes, unless that is only the new block.
    fn causes(&self, it: &Resource) -> Markup {
        let root = self.review.explained(it).filter(|_| it.action != Action::Create || self.is_few);
        let most = if self.is_alone { MAX_LINES } else { MAX_CAUSES };
        let visits = Vec::from_iter(
            root.into_iter().flat_map(|it| self.review.explanation.tree(it.fact).skip(1)).take(most + 1),
        );
        html! { @if !visits.is_empty() { ol.causes aria-label="Why" {
            @for visit in visits.iter().take(most) { li data-depth=(visit.depth.min(3)) { "because " (visit.fact.to_string()) } }
            @if visits.len() > most { li { "and so on" } }
        } } }
    }

    fn module(&mut self, changes: &[&Resource], notes: &Notes) -> Markup {
        let module = changes.first().map_or("", |it| &it.module);
        html! { details.bundle id={ "module-" (segment(module)) } open {
            summary {
                strong { @if module.is_empty() { "Root module" } @else { code { (module) } } }
                @for (look, number) in tally(changes.iter().copied()) { " " span.muted { (number) " to " (look.verb) } }
            }
            ul { @for it in changes {
                @let words = html! { (it.fate()) @if let Some(cause) = cause(it) { ", because " (cause) } };
                (self.entry("change-", it, words, notes.get(&*it.address).map_or(&[], Vec::as_slice)))
            } }
        } }
    }

    /// What the plan undoes comes first.
    fn drift(&mut self, review: &Review, mut drift: Vec<&Resource>, is_open: bool) -> Markup {
        let undone: HashSet<_> = review.conflicts().into_iter().map(|(drift, _)| &drift.address).collect();
        let most = if self.medium == Medium::File { drift.len() } else { MAX_DRIFT };
        drift.sort_by_key(|it| !undone.contains(&it.address));
        html! { details.bundle.drift #drift open[is_open || !undone.is_empty()] {
            summary {
                strong { "Drift" } " "
                span.muted { (count(drift.len(), "resource")) " changed outside, since the last apply" }
            }
            ul { @for it in drift.iter().take(most) {
                @let words = html! {
                    @if it.action == Action::Delete { "is gone" } @else { "has changed" }
                    @if undone.contains(&it.address) { ", and this plan undoes that" }
                };
                (self.entry("drift-", it, words, &[]))
            } }
            @if drift.len() > most { p.muted { "Search to see the other " (drift.len() - most) "." } }
        } }
    }
}

/// `changes` are those of the selected that are on this page.
pub fn list(review: &Review, search: &Search, changes: &[&Resource], notes: &Notes, medium: Medium) -> Markup {
    let mut folder = Folder {
        review,
        medium,
        lines: 0,
        open_lines: 0,
        is_few: changes.len() <= FEW,
        is_alone: search.resource.is_some(),
    };
    let drift = if search.action.is_some() { Vec::new() } else { search.select(&review.drift) };
    let all = html! { a href=(Tab::Changes.link()) { "Show all " (count(review.changes.len(), "change")) } };
    html! {
        @if search.resource.is_some() && !changes.is_empty() { p { (all) } }
        @for module in changes.chunk_by(|a, b| a.module == b.module) { (folder.module(module, notes)) }
        @if changes.is_empty() {
            @if search.is_narrow() { (empty("No change matches", &all)) }
            @else { (empty("No resource changes", "The plan leaves every resource as it is.")) }
        }
        @if !drift.is_empty() { (folder.drift(review, drift, changes.is_empty() || search.is_narrow())) }
        @if !search.is_narrow() && !review.outputs.is_empty() { (section("Outputs", lines(&review.outputs))) }
    }
}
