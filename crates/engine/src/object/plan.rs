//! Decides what must happen to a managed object.

use craton_config::IgnoreChanges;
use craton_model::plan::{Action, Reason};
use craton_model::provider::{PlanRequest, Planned, Remote};
use craton_value::{Marks, Path, Value};

use super::propose::propose;
use super::valid::check_plan;
use super::{Site, differences, ignore, sensitive_paths, unmarked};
use crate::report::Outcome;

/// What the configuration and the command line ask for.
pub struct Wishes<'a> {
    pub config: &'a Value,
    pub ignore: &'a IgnoreChanges,
    pub force_replace: bool,
    /// What would be an update is a replacement.
    pub is_immutable: bool,
    pub create_before_destroy: bool,
}

pub struct Proposal {
    pub action: Action,
    pub after: Remote,
    pub reason: Option<Reason>,
    pub replace_paths: Vec<Path>,
    /// What the update would have changed that an immutable object does not get.
    pub immutable_paths: Vec<Path>,
}

impl Site<'_> {
    /// `prior` has a null value if there is no object.
    pub fn plan(&self, prior: &Remote, tainted: bool, wishes: &Wishes<'_>) -> Outcome<Proposal> {
        let replace = if wishes.create_before_destroy { Action::CreateThenDelete } else { Action::DeleteThenCreate };
        self.validate(wishes.config)?;
        if prior.value.is_null() || tainted {
            let after = self.plan_create(wishes.config, Vec::new())?;
            let (action, reason) = match prior.value.is_null() {
                true => (Action::Create, None),
                false => (replace, Some(Reason::ReplaceBecauseTainted)),
            };
            return Ok(Proposal { action, after, reason, replace_paths: Vec::new(), immutable_paths: Vec::new() });
        }

        let config = ignore::in_config(wishes.ignore, &self.schema.block, &prior.value, wishes.config);
        let before = unmarked(prior);
        let mut planned = self.ask(&before, &config)?;
        if planned.legacy_type_system {
            planned.object.value = ignore::in_plan(wishes.ignore, &before.value, &planned.object.value);
        }
        let replace_paths = self.replace_paths(planned.requires_replace, &before.value, &planned.object.value)?;
        let unchanged = planned.object.value.is_equal(&before.value);
        let is_refused = wishes.is_immutable && !unchanged && !wishes.force_replace && replace_paths.is_empty();
        if wishes.force_replace || is_refused || !replace_paths.is_empty() {
            let marked = self.marked(&planned.object.value, &config);
            let immutable_paths = if is_refused { differences(&prior.value, &marked) } else { Vec::new() };
            let reason = if wishes.force_replace || is_refused {
                Reason::ReplaceByRequest
            } else {
                Reason::ReplaceBecauseCannotUpdate
            };
            let mut after = self.plan_create(wishes.config, planned.object.private)?;
            // In the other engines' plans a replacement has only the marks that the configuration gives it. Whoever
            // shows or evaluates the value adds the schema's.
            after.value = after.value.unmark_deep().mark_paths(&sensitive_paths(wishes.config), Marks::SENSITIVE);
            return Ok(Proposal { action: replace, after, reason: Some(reason), replace_paths, immutable_paths });
        }
        let after = self.received(planned.object, &config);
        let remarked = || sensitive_paths(&after.value) != sensitive_paths(&prior.value);
        let action = if unchanged && !remarked() { Action::NoOp } else { Action::Update };
        Ok(Proposal { action, after, reason: None, replace_paths, immutable_paths: Vec::new() })
    }

    /// Gives what the provider wants back when it is to destroy the object.
    pub fn plan_destroy(&self, prior: &Remote) -> Outcome<Vec<u8>> {
        let (null, meta) = (&self.null(), self.meta.as_ref());
        let request =
            PlanRequest { type_name: self.type_name(), prior: &unmarked(prior), proposed: null, config: null, meta };
        let planned = self.answer(self.throttle.plan(self.interrupt, || self.provider.plan(&request)))?.object;
        if !planned.value.is_null() {
            return Err(self.provider_fault("planned to keep an object that is to be destroyed", &[]));
        }
        Ok(planned.private)
    }

    fn plan_create(&self, config: &Value, private: Vec<u8>) -> Outcome<Remote> {
        Ok(self.received(self.ask(&Remote { private, ..self.absent() }, config)?.object, config))
    }

    fn ask(&self, prior: &Remote, config: &Value) -> Outcome<Planned> {
        let (block, config) = (&self.schema.block, &config.unmark_deep());
        let proposed = &block.without_write_only(&propose(block, &prior.value, config));
        let request = PlanRequest { type_name: self.type_name(), prior, proposed, config, meta: self.meta.as_ref() };
        let mut planned = self.answer(self.throttle.plan(self.interrupt, || self.provider.plan(&request)))?;
        if planned.object.value.is_null() {
            return Err(self.provider_fault("planned no object where one is configured", &[]));
        }
        if !planned.legacy_type_system {
            let findings = check_plan(block, &prior.value, config, &planned.object.value);
            if !findings.is_empty() {
                return Err(self.provider_fault("made a plan that goes against the configuration", &findings));
            }
        }
        planned.object.value = block.without_write_only(&planned.object.value);
        Ok(planned)
    }

    /// Providers name attributes that would need a new object if they changed. Only those that do change count.
    fn replace_paths(&self, named: Vec<Path>, before: &Value, after: &Value) -> Outcome<Vec<Path>> {
        let mut paths = Vec::new();
        for path in named {
            let differs = match (reach(&path, before), reach(&path, after)) {
                (Some(before), Some(after)) => !before.is_equal(&after),
                (Some(only), None) | (None, Some(only)) => !only.is_null(),
                (None, None) => {
                    let findings = [format!("{path} does not exist")];
                    return Err(self.provider_fault("asked for a replacement because of no attribute", &findings));
                }
            };
            let write_only = self.schema.block.attribute_at(&path).is_some_and(|attribute| attribute.write_only);
            if (differs || write_only) && !paths.contains(&path) {
                paths.push(path);
            }
        }
        Ok(paths)
    }
}

/// Follows a path as an expression would: a name also serves as a key, and all inside an unknown is unknown.
fn reach(path: &Path, value: &Value) -> Option<Value> {
    path.steps().iter().try_fold(value.clone(), |value, step| match step {
        craton_value::Step::Attr(name) => craton_eval::get_attr(&value, name).ok(),
        craton_value::Step::Index(key) => craton_eval::index(&value, key).ok().or_else(|| step.apply(&value).cloned()),
    })
}
