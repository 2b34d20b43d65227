//! What stands above a plan's changes: its notes, its renames, and its like changes in groups.

use craton_review::Review;
use maud::{Markup, html};

use super::changes::Look;
use crate::pages::parts::count;

/// A plan with no more changes is read as it is.
const FEW: usize = 10;

const MAX_LISTED: usize = 30;

fn concern(title: &str, content: Markup) -> Markup {
    html! { section.concern.plain { h2 { (title) } (content) } }
}

fn list(items: impl ExactSizeIterator<Item = Markup>) -> Markup {
    let rest = items.len().saturating_sub(MAX_LISTED);
    html! { ul { @for item in items.take(MAX_LISTED) { li { (item) } } @if rest > 0 { li { "And " (rest) " more" } } } }
}

pub fn draw(review: &Review) -> Markup {
    let renames = &review.renames;
    let group = |group: craton_review::Group| {
        html! { (Look::of(group.action()).sign()) (group.title(&str::to_owned)) }
    };
    html! {
        @for note in &review.notes { (concern(&note.title, list(note.lines.iter().map(|line| html! { (line) })))) }
        @if !renames.moves.is_empty() || !renames.ambiguous.is_empty() { (concern("This looks like a rename", html! {
            @if !renames.moves.is_empty() { details #moved open[renames.moves.len() <= 3] {
                summary { "To keep the objects, add " (count(renames.moves.len(), "moved block")) " to the root module" }
                pre { (renames.blocks()) }
            } }
            @if !renames.ambiguous.is_empty() { (list(renames.ambiguous.iter().map(|it| html! { (it.sentence()) }))) }
        })) }
        @if review.changes.len() > FEW { (concern("In brief", list(review.groups().into_iter().map(group)))) }
    }
}
