//! What people have done to a run, and said of it.

use maud::{Markup, html};

use super::dossier::Standing;
use super::live;
use crate::pages::parts::{section, time};
use crate::pages::view::View;

const MAX_EVENTS: usize = 200;

fn deed(action: &str) -> &str {
    match action {
        "created" => "started the run",
        "confirmed" => "approved the plan",
        "approved_wave" => "approved a wave of the rollout",
        "discarded" => "discarded the run",
        "canceled" => "canceled the run",
        "force_canceled" => "forced the run to stop",
        "overridden" => "overrode the policies",
        "acknowledged" => "acknowledged the lost apply",
        other => other,
    }
}

/// The form is in no live region, so what is being typed stays.
pub fn draw(view: &View, it: &Standing) -> Markup {
    // No number of comments pushes a decision out of sight.
    let first = it.events.len().saturating_sub(MAX_EVENTS);
    let shown = it.events.iter().enumerate().filter(|(index, event)| *index >= first || event.action != "commented");
    let events = html! {
        @if first > 0 { p.muted { "Earlier comments are left out. The API lists them all." } }
        ol.events { @for (_, event) in shown { li {
            strong { (event.created_by.name) } " " (deed(&event.action)) " " span.muted { (time(event.created_at)) }
            @if let Some(comment) = &event.comment { blockquote.said { (comment) } }
        } } }
    };
    let form = view.form("Comment", "POST", format!("runs/{}/comments", it.run.id));
    let form = form.area("comment", "Add a comment", "").required().then(format!("{}#activity", view.call.target));
    section("Activity", html! { (live("activity", events)) (form.quiet()) })
}
