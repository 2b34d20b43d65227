//! Has a provider make one change, and works out what exists afterwards whether it succeeded or not.

use craton_model::plan::Action;
use craton_model::provider::{ApplyRequest, Remote};
use craton_value::Value;

use super::compatible::check_compatible;
use super::{Proposal, Site, unmarked};
use crate::report::Outcome;

pub struct Aftermath {
    /// `None` if nothing is known to have changed. Otherwise the object, whose value is null if it is gone.
    pub object: Option<Remote>,
    pub outcome: Outcome,
}

impl Site<'_> {
    /// Fails unless a plan made just now, with everything known, is one that the saved plan allowed for.
    pub fn confirm(&self, action: Action, after: &Value, now: &Proposal) -> Outcome {
        let findings = match (action, now.action) {
            (Action::Create, Action::Create) | (Action::Update, Action::Update | Action::NoOp) => {
                check_compatible(&self.schema.block, after, &now.after.value)
            }
            _ => vec!["the object now needs another action than the one that was planned".into()],
        };
        if findings.is_empty() {
            return Ok(());
        }
        let detail = format!(
            "What {} needs is no longer what was planned, so it was left alone. Either something that its \
             configuration reads has changed since the plan, or its provider is at fault. Plan again.\n  {}",
            self.addr,
            findings.join("\n  ")
        );
        Err(self.error("Plan no longer holds", detail))
    }

    /// Creates if `before` is null, destroys if `planned` is, and otherwise updates.
    pub fn apply(&self, before: &Value, planned: &Remote, config: &Value) -> Aftermath {
        // A change of sensitivity alone is nothing that the provider could act on.
        if !before.is_null() && planned.value.is_equal(before) {
            return Aftermath { object: Some(planned.clone()), outcome: Ok(()) };
        }
        let mut object = None;
        let outcome = self.call(before, planned, config, &mut object);
        Aftermath { object, outcome }
    }

    fn call(&self, before: &Value, planned: &Remote, config: &Value, left: &mut Option<Remote>) -> Outcome {
        let request = ApplyRequest {
            type_name: self.type_name(),
            prior: &before.unmark_deep(),
            planned: &unmarked(planned),
            config: &config.unmark_deep(),
            meta: self.meta.as_ref(),
        };
        let reply = self.throttle.once(|| self.provider.apply(&request));
        let outcome = self.problems(reply.problems);
        let Some(mut applied) = reply.result else {
            return outcome.and_then(|()| Err(self.provider_fault("gave no answer", &[])));
        };
        let complete = applied.object.value.is_wholly_known();
        applied.object.value = self.schema.block.without_write_only(&applied.object.value.unknown_as_null());
        let object = self.received(applied.object, &planned.value);
        let value = object.value.clone();
        // A provider that fails often says nothing about the object, which is no reason to believe it gone.
        if !value.is_null() || (outcome.is_ok() && planned.value.is_null()) {
            *left = Some(object);
        }
        outcome?;
        match (planned.value.is_null(), value.is_null()) {
            (true, true) => Ok(()),
            (true, false) => Err(self.provider_fault("says that the object still exists after destroying it", &[])),
            (false, true) => Err(self.provider_fault("reported success, but no object", &[])),
            _ if !complete => Err(self.provider_fault("left values unknown after applying", &[])),
            _ if applied.legacy_type_system => Ok(()),
            _ => match &check_compatible(&self.schema.block, &planned.value, &value)[..] {
                [] => Ok(()),
                findings => Err(self.provider_fault("made something other than it had planned", findings)),
            },
        }
    }
}
