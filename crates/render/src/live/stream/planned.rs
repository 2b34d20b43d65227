//! The messages that describe a plan.

use craton_model::plan::{Action, Importing, Invocation, Plan, PlanMode, Reason, ResourceChange};

use super::Messages;
use crate::json::Writer;
use crate::{Operation, Tally};

impl Messages {
    pub(super) fn plan(self, plan: &Plan, emit: &mut dyn FnMut(String)) {
        for drift in plan.drift.iter().filter(|d| d.action != Action::NoOp || plan.mode == PlanMode::RefreshOnly) {
            let message = format_args!("{}: Drift detected ({})", drift.addr, change_name(drift));
            emit(self.info("resource_drift", message, |json| json.planned_change(drift)));
        }
        self.planned_changes(plan, emit);
        emit(self.summary(Tally::of_plan(plan), Operation::Plan));
        for note in plan.staging.notes() {
            note.lines.iter().for_each(|line| emit(self.info("log", format_args!("{}: {line}", note.title), |_| {})));
        }
        if !plan.outputs.is_empty() {
            emit(self.info("outputs", format_args!("Outputs: {}", plan.outputs.len()), |json| {
                json.members("outputs", &plan.outputs, |json, change| {
                    json.key("sensitive").bool(change.sensitive);
                    json.key("action").string(action_name(change.action));
                });
            }));
        }
    }

    pub(super) fn planned_changes(self, plan: &Plan, emit: &mut dyn FnMut(String)) {
        for change in plan.listed_changes().filter(|change| change.has_effect() || change.action == Action::Open) {
            let message = format_args!("{}: Plan to {}", change.addr, change_name(change));
            emit(self.info("planned_change", message, |json| json.planned_change(change)));
        }
        for invocation in &plan.invocations {
            let message = format_args!("planned action invocation: {}", invocation.addr);
            emit(self.info("planned_action_invocation", message, |json| json.planned_invocation(invocation)));
        }
    }
}

impl Writer {
    fn planned_change(&mut self, change: &ResourceChange) {
        self.key("change").object(|json| {
            json.key("resource").resource_address(&change.addr);
            if let Some(previous) = &change.previous_addr {
                json.key("previous_resource").resource_address(previous);
            }
            json.key("action").string(change_name(change));
            if let Some(reason) = change.cause.reason {
                json.key("reason").reason(reason);
            }
            if let Some(importing) = &change.importing {
                json.key("importing").object(|json| {
                    if let Importing::Id(id) = importing {
                        json.key("id").string(id);
                    }
                });
                json.optional("generated_config", change.cause.generated_block.as_ref());
            }
        });
    }

    /// The reasons for a replacement have other names here than in a plan's JSON.
    fn reason(&mut self, reason: Reason) {
        match reason {
            Reason::ReplaceBecauseTainted => self.string("tainted"),
            Reason::ReplaceBecauseCannotUpdate => self.string("cannot_update"),
            Reason::ReplaceByRequest => self.string("requested"),
            Reason::ReplaceByTriggers => self.string("replace_triggered_by"),
            _ => self.raw(serde_json::json!(reason)),
        }
    }

    fn planned_invocation(&mut self, invocation: &Invocation) {
        self.key("invocation").object(|json| {
            json.key("action_addr").action_address(&invocation.addr);
            match &invocation.trigger {
                None => json.key("invoke_trigger").raw("{}"),
                Some(trigger) => json.key("lifecycle_trigger").object(|json| {
                    json.key("triggering_resource").resource_address(&trigger.resource);
                    json.key("triggering_event").text(format_args!("{:?}", trigger.event));
                    json.key("action_trigger_block_index").raw(trigger.block_index);
                    json.key("actions_list_index").raw(trigger.action_index);
                }),
            }
        });
    }
}

fn change_name(change: &ResourceChange) -> &'static str {
    match change.action {
        Action::NoOp if change.previous_addr.is_some() => "move",
        Action::NoOp if change.importing.is_some() => "import",
        action => action_name(action),
    }
}

fn action_name(action: Action) -> &'static str {
    match action {
        Action::NoOp => "noop",
        Action::Create => "create",
        Action::Read => "read",
        Action::Update => "update",
        Action::DeleteThenCreate | Action::CreateThenDelete => "replace",
        Action::Delete => "delete",
        Action::Forget => "remove",
        Action::Open => "open",
    }
}
