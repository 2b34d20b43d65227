//! The comment lines above a resource, which say what happens to it and why. Tools match on their words.

use std::fmt::Display;

use craton_model::Dialect;
use craton_model::addr::InstanceKey;
use craton_model::plan::{Action, Importing, Reason, ResourceChange};
use craton_value::go_quote;

use crate::style::{Ink, Page};

pub(super) fn planned(page: &mut Page, change: &ResourceChange, dialect: Dialect) {
    shared_lines(page, change, dialect);
    if let Some(why) = &change.cause.why {
        page.show(format_args!("  # why: {}\n", crate::style::Printable(why)));
    }
}

/// Those that the other engines have too.
fn shared_lines(page: &mut Page, change: &ResourceChange, dialect: Dialect) {
    // Terraform sets a forgotten resource one column to the left.
    let margin = if change.action == Action::Forget && dialect.is_terraform() { " " } else { "  " };
    if !move_alone(page, change) {
        subject(page, margin, change);
        let (before, alarming, after) = verdict(change, dialect);
        page.push(before);
        if !alarming.is_empty() {
            page.paint(Ink::BOLD_RED, alarming);
        }
        page.push(after);
        page.push("\n");
    }
    let mut note = |text: &dyn Display| page.show(format_args!("{margin}# ({text})\n"));
    if let Some(reason) = reason(change) {
        note(&reason);
    }
    if change.deposed.is_some() && matches!(change.action, Action::Delete | Action::Forget) {
        note(&"left over from a partially-failed replacement of this instance");
    }
    if change.action == Action::Forget && dialect.is_terraform() {
        note(&"destroy = false is set in the configuration");
    }
    if change.cause.generated_block.is_some() {
        note(&"config will be generated");
    }
    if change.action == Action::NoOp {
        return;
    }
    if let Some(previous) = &change.previous_addr {
        note(&format_args!("moved from {previous}"));
    }
    if let Some(importing) = &change.importing {
        note(&import_source(importing));
        if change.action.is_replace() {
            page.push("  # ");
            page.paint(Ink::YELLOW, "Warning: this will destroy the imported resource");
            page.push("\n");
        }
    }
}

pub(super) fn drifted(page: &mut Page, change: &ResourceChange) {
    if move_alone(page, change) {
        return;
    }
    subject(page, "  ", change);
    page.push(if change.action == Action::Delete { "has been deleted\n" } else { "has changed\n" });
    if let Some(previous) = &change.previous_addr {
        page.show(format_args!("  # (moved from {previous})\n"));
    }
}

/// Writes the header of a move that comes with no other change, if this is one.
fn move_alone(page: &mut Page, change: &ResourceChange) -> bool {
    let (Action::NoOp, Some(previous)) = (change.action, &change.previous_addr) else { return false };
    page.paint(Ink::BOLD, format_args!("  # {previous}"));
    page.push(" has moved to ");
    page.paint(Ink::BOLD, Subject(change));
    page.push("\n");
    true
}

fn subject(page: &mut Page, margin: &str, change: &ResourceChange) {
    page.paint(Ink::BOLD, format_args!("{margin}# {}", Subject(change)));
    page.push(" ");
}

struct Subject<'a>(&'a ResourceChange);

impl Display for Subject<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.addr.fmt(f)?;
        self.0.deposed.iter().try_for_each(|key| write!(f, " (deposed object {})", crate::style::Printable(&key.0)))
    }
}

/// The rest of the first line, in three parts of which the middle one stands out.
fn verdict(change: &ResourceChange, dialect: Dialect) -> (&'static str, &'static str, &'static str) {
    let terraform = dialect.is_terraform();
    match change.action {
        Action::NoOp => ("will be imported", "", ""),
        Action::Create => ("will be created", "", ""),
        Action::Read => ("will be read during apply", "", ""),
        Action::Open => ("will be opened", "", ""),
        Action::Update => ("will be updated in-place", "", ""),
        Action::Delete => ("will be ", "destroyed", ""),
        Action::Forget => {
            let fate = match (terraform, &change.deposed) {
                (false, _) => "will be removed from the Craton state ",
                (true, None) => "will no longer be managed by Craton, ",
                (true, Some(_)) => "will be removed from Craton state, ",
            };
            (fate, "but will not be destroyed", "")
        }
        Action::DeleteThenCreate | Action::CreateThenDelete => match change.cause.reason {
            Some(Reason::ReplaceBecauseTainted) if terraform => ("is tainted, so must be ", "replaced", ""),
            Some(Reason::ReplaceBecauseTainted) => ("is tainted, so it must be ", "replaced", ""),
            Some(Reason::ReplaceByRequest) => ("will be ", "replaced", ", as requested"),
            Some(Reason::ReplaceByTriggers) => ("will be ", "replaced", " due to changes in replace_triggered_by"),
            _ => ("must be ", "replaced", ""),
        },
    }
}

fn reason(change: &ResourceChange) -> Option<String> {
    let addr = &change.addr;
    if !matches!(change.action, Action::Delete | Action::Read) {
        return None;
    }
    Some(match change.cause.reason? {
        Reason::ReadBecauseConfigUnknown => "config refers to values not yet known".into(),
        Reason::ReadBecauseDependencyPending => "depends on a resource or a module with changes pending".into(),
        Reason::ReadBecauseCheckNested => "config will be reloaded to verify a check block".into(),
        Reason::DeleteBecauseNoResourceConfig => format!("because {} is not in configuration", addr.resource),
        Reason::DeleteBecauseNoModule => format!("because {} is not in configuration", addr.module),
        Reason::DeleteBecauseNoMoveTarget => {
            format!("because {} was moved to {addr}, which is not in configuration", change.previous_addr.as_ref()?)
        }
        Reason::DeleteBecauseWrongRepetition => match addr.key {
            InstanceKey::None => "because resource uses count or for_each".into(),
            InstanceKey::Int(_) => "because resource does not use count".into(),
            InstanceKey::Str(_) => "because resource does not use for_each".into(),
        },
        Reason::DeleteBecauseCountIndex => format!("because index {} is out of range for count", addr.key),
        Reason::DeleteBecauseEachKey => format!("because key [{}] is not in for_each map", json_key(&addr.key)),
        Reason::DeleteBecauseEnabledFalse => "because enabled is false".into(),
        Reason::ReplaceBecauseTainted
        | Reason::ReplaceBecauseCannotUpdate
        | Reason::ReplaceByRequest
        | Reason::ReplaceByTriggers => return None,
    })
}

/// This one note spells a key as JSON does.
fn json_key(key: &InstanceKey) -> String {
    let mut text = String::new();
    crate::json::write_key(key, &mut text);
    crate::style::Printable(&text).to_string()
}

fn import_source(importing: &Importing) -> String {
    match importing {
        Importing::Id(id) => {
            let mut text = String::from("imported from ");
            go_quote(id, &mut text);
            text
        }
        Importing::Identity(_) => "will be imported first".into(),
    }
}
