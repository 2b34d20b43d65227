//! The dependency graph, as a list that the script draws. It needs only the review, and an apply's progress.
//!
//! A node is a declaration with all its instances. Of those that do not change, it has the ones that depend on a
//! change, and the ones that a change needs directly.

use std::collections::{BTreeMap, BTreeSet};

use craton_review::graph::{declaration, split_module};
use craton_review::{Resource, Review};
use maud::{Markup, html};

use super::changes::{Look, Medium, tally};
use super::live;
use super::progress::{Progress, State};
use crate::pages::parts::{Tone, badge, count, notice, segment};

/// Of a node's neighbours, in its sentence.
const MAX_NAMED: usize = 5;

type Edges<'a> = BTreeMap<&'a str, Vec<&'a str>>;

/// What each node needs, and what needs it.
fn edges(review: &Review) -> (Edges<'_>, Edges<'_>) {
    let (mut needs, mut dependents) = (Edges::new(), Edges::new());
    for (node, needed) in review.graph.iter().flat_map(|graph| &graph.0) {
        needs.insert(node, needed.iter().map(String::as_str).collect());
        needed.iter().for_each(|it| dependents.entry(it).or_default().push(node));
    }
    (needs, dependents)
}

fn with_dependents<'a>(nodes: &[&'a str], dependents: &Edges<'a>) -> BTreeSet<&'a str> {
    let (mut all, mut pending) = (BTreeSet::from_iter(nodes.iter().copied()), nodes.to_vec());
    while let Some(node) = pending.pop() {
        pending.extend(dependents.get(node).into_iter().flatten().filter(|it| all.insert(it)));
    }
    all
}

/// How much depends on that resource, as a link to it in the graph.
pub fn reach_of(review: &Review, address: &str) -> Markup {
    let node = declaration(address);
    let number = with_dependents(&[&node], &edges(review).1).len() - 1;
    html! { @if number > 0 { " " a href={ "?view=graph&select=" (segment(&node)) "#details" } {
        (count(number, "other")) @if number == 1 { " depends on it" } @else { " depend on it" }
    } } }
}

/// What happens to a declaration's instances, and how far the apply is with them.
fn fate(instances: &[&Resource], states: &[State]) -> Markup {
    let words = tally(instances.iter().copied()).into_iter().map(|(look, number)| match instances.len() {
        1 => format!("to {}", look.verb),
        _ => format!("{number} to {}", look.verb),
    });
    let done = states.iter().filter(|state| **state == State::Done).count();
    html! { span.fate {
        @if let Some(state) = states.iter().min() {
            (badge(state.tone(), html! { (state.word()) @if (1..states.len()).contains(&done) { ", " (done) " done" } })) " "
        }
        @if instances.is_empty() { "unchanged" } @else { (Vec::from_iter(words).join(", ")) }
    } }
}

pub fn draw(review: &Review, progress: Option<&Progress>, medium: Medium) -> Markup {
    let mut instances = BTreeMap::<_, Vec<_>>::new();
    review.changes.iter().for_each(|it| instances.entry(declaration(&it.address)).or_default().push(it));
    let ((needs, dependents), changed) = (edges(review), Vec::from_iter(instances.keys().map(String::as_str)));
    let mut nodes = with_dependents(&changed, &dependents);
    nodes.extend(changed.iter().filter_map(|node| needs.get(node)).flatten());
    let nodes = Vec::from_iter(nodes);
    let neighbours = |edges: &Edges, node: &str| {
        Vec::from_iter(edges.get(node).into_iter().flatten().filter_map(|it| nodes.binary_search(it).ok()))
    };
    let named = |lead: &str, all: &[usize]| {
        html! { @if !all.is_empty() { small {
            (lead)
            @for (place, index) in all.iter().take(MAX_NAMED).enumerate() {
                @if place > 0 { "," } " " a href={ "#node-" (index) } { (nodes[*index]) }
            }
            @if all.len() > MAX_NAMED { " and " (all.len() - MAX_NAMED) " more" }
        } } }
    };
    let item = |(index, node): (usize, &&str)| {
        let (own, needed) = (instances.get(*node).map_or(&[][..], Vec::as_slice), neighbours(&needs, node));
        let states = Vec::from_iter(own.iter().filter_map(|it| progress?.state(&it.address)));
        let look = own.iter().map(|it| it.action).min().map(Look::of);
        let link = match own {
            [] => None,
            [first, rest @ ..] if rest.is_empty() || medium == Medium::File => Some(medium.link(&first.address)),
            _ => Some(format!("?view=changes&q={}#details", segment(&search_for(node)))),
        };
        html! { li id={ "node-" (index) } data-module=(split_module(node).0) data-action=(look.map_or("unchanged", |it| it.name))
            data-state=[states.iter().min().map(|it| *it as u8)]
            data-needs=(Vec::from_iter(needed.iter().map(usize::to_string)).join(" ")) {
            (look.unwrap_or(Look { name: "unchanged", sign: "·", verb: "" }).sign())
            @match link { Some(link) => a.diff href=(link) { code { (node) } }, None => code { (node) } }
            " " (fate(own, &states))
            (named("Needs", &needed))
            (named("Needed by", &neighbours(&dependents, node)))
        } }
    };
    html! {
        @if review.graph.is_none() {
            (notice(Tone::Plain, "The engine gave no dependencies for this plan, or too many, so the graph has no edges."))
        }
        div #drawing {}
        details.bundle #node-list open {
            summary { strong { "The graph as a list" } }
            (live("nodes", html! { ul.nodes { @for it in nodes.iter().enumerate() { (item(it)) } } }))
        }
    }
}

/// Words that every instance of the declaration has in its address, whatever its keys are.
fn search_for(declaration: &str) -> String {
    let (module, resource) = split_module(declaration);
    format!("{} {resource}", module.replace(".module.", " module.")).trim().into()
}
