//! A plan that has deferred something is followed by another run: the next round, with its own checks and approval.
//!
//! That run has the workspace at once. Behind a waiting run with newer code, it would take the workspace back.

use craton_api::jobs::Variable;
use serde::{Deserialize, Serialize};

use super::{Flow, Run, RunRequest};
use crate::audit::Subject;
use crate::{Actor, Error, Result};

const MAX_ROUNDS: usize = 100;

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Rounds {
    /// What each earlier round deferred.
    earlier: Vec<Vec<String>>,
    /// What this one defers, once it has planned.
    pub deferred: Vec<String>,
    replace_later: Vec<String>,
    /// The ids of the runs around it.
    pub previous: Option<String>,
    pub next: Option<String>,
}

impl Rounds {
    /// From one.
    pub fn number(&self) -> usize {
        self.earlier.len() + 1
    }

    /// Takes in what a plan has deferred. The error says that going on is of no use.
    pub(crate) fn defer(
        &mut self,
        deferred: Vec<String>,
        replace_later: Vec<String>,
    ) -> std::result::Result<(), String> {
        if !deferred.is_empty() && (self.earlier.contains(&deferred) || self.number() >= MAX_ROUNDS) {
            return Err(format!(
                "The run cannot converge: round {} still defers {}",
                self.number(),
                deferred.join(", ")
            ));
        }
        (self.deferred, self.replace_later) = (deferred, replace_later);
        Ok(())
    }
}

impl Run {
    /// A saved plan is applied as it is, and no more.
    pub(super) fn needs_another_round(&self) -> bool {
        !self.request.rounds.deferred.is_empty() && !self.request.plan.saved
    }
}

impl Flow<'_> {
    /// `variables` are the own ones of `id`, which has just been applied.
    pub(super) fn start_next_round(&self, id: &str, variables: Vec<Variable>) -> Result {
        let mut last: Run = self.store.expect(id)?;
        let (before, plan) = (&last.request.rounds, &last.request.plan);
        let request = RunRequest {
            message: Some(last.message.clone()),
            auto_apply: Some(last.request.auto_apply),
            refresh: Some(plan.refresh),
            target_addrs: Some(plan.targets.clone()),
            replace_addrs: Some(before.replace_later.clone()),
            variables: Some(variables.into_iter().map(Into::into).collect()),
            extensions: plan.extensions.clone(),
            ..RunRequest::default()
        };
        let (workspace, configuration) =
            (self.store.expect(&last.workspace_id)?, self.store.expect(&last.configuration_id)?);
        let author = Actor { request: self.actor.request.clone(), ..Actor::new(last.created_by.0.clone()) };
        let may_apply = last.request.is_trusted || last.request.auto_apply;
        let mut next = match (Flow { actor: &author, ..*self }).create(
            &workspace,
            &configuration,
            request,
            may_apply,
            &last.source,
        ) {
            Err(error) if !matches!(error, Error::Store(_)) => {
                last.problem = Some(format!("The next round could not be started. {error}"));
                return Ok(self.store.save(&last)?);
            }
            next => next?,
        };
        let earlier = before.earlier.iter().cloned().chain([before.deferred.clone()]).collect();
        next.request.rounds = Rounds { earlier, previous: Some(last.id.clone()), ..Rounds::default() };
        (next.request.engine, next.request.working_directory) =
            (last.request.engine, last.request.working_directory.clone());
        last.request.rounds.next = Some(next.id.clone());
        self.store.save(&last)?;
        self.store.save(&next)?;
        let subject = Subject::new(&next.organization_id, &next.id).with("in", &next.workspace_id).with("after", id);
        self.platform.audit(self.store, self.actor, "run.create", &subject.with("operation", next.operation))?;
        self.admit(next, workspace)
    }
}
