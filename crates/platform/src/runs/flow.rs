//! Carries out the machine's steps. A status, its phases, its lock and its audit event change in one transaction.
//!
//! A run that may change the state holds its workspace's lock from its turn to its end. A saved plan takes the lock
//! only once it is approved, and a speculative one never. Every change announces the run's id, for its page.

use craton_store::{Filter, Lookup, Time, Transaction};

use super::machine::{self, Effect, Event, Facts, Status};
use super::{Operation, Run, RunEvent};
use crate::audit::Subject;
use crate::error::conflict;
use crate::jobs::{Job, JobStatus, Phase};
use crate::watching::{self, tasks};
use crate::workspaces::Workspace;
use crate::{Actor, Identity, Kind, Platform, Result};

pub(crate) const STALE: &str = "The state has changed since the plan was made, so the plan is stale.";

/// Work on runs that has been authorized already.
pub(crate) struct Flow<'a> {
    pub platform: &'a Platform,
    pub store: &'a Transaction<'a>,
    pub actor: &'a Actor,
}

impl Run {
    pub(crate) fn facts(&self, jobs: &[Job]) -> Facts {
        let has = |phase| jobs.iter().any(|job| job.phase == phase && job.status != JobStatus::Skipped);
        Facts {
            may_apply: self.has_changes && !self.request.plan.speculative,
            is_saved: self.request.plan.saved,
            auto_apply: self.request.auto_apply,
            has_task_before: self.request.stages.contains(&tasks::Stage::PrePlan),
            has_task_after: self.request.stages.contains(&tasks::Stage::PostPlan),
            has_cost: has(Phase::Cost),
            has_policy: has(Phase::Policy),
            is_canceling: self.cancel_requested_at.is_some(),
        }
    }

    pub(crate) fn jobs(&self, store: &Transaction) -> Result<Vec<Job>> {
        Ok(store.look_up(&Lookup { column: "run_id", condition: "run_id IN (?)", order: "id" }, &self.id)?)
    }

    pub(crate) fn identity(&self) -> Identity {
        Identity::new(Kind::Run, &self.id, &self.id)
    }

    /// Whether the event could happen now.
    pub fn permits(&self, event: Event) -> bool {
        machine::next(self.status, self.facts(&[]), event).is_some()
    }
}

impl Flow<'_> {
    /// A run that needs no lock to plan has no turn to wait for.
    pub fn start(&self, run: Run) -> Result {
        match run.request.plan.speculative || run.request.plan.saved {
            true => self.step(run, Event::Admit, None),
            false => self.settle(&run.workspace_id),
        }
    }

    /// `problem` says why, for an event that ends the run badly.
    pub fn advance(&self, run: Run, event: Event, problem: Option<String>) -> Result {
        let workspace = run.workspace_id.clone();
        if (run.status, event) == (Status::Applying, Event::Finish) && run.needs_another_round() {
            // The end of the run destroys them.
            let variables = serde_json::from_slice(&self.store.unseal(&run.own_variables())?.unwrap_or_default())?;
            let id = run.id.clone();
            self.step(run, event, problem).and_then(|()| self.start_next_round(&id, variables))?;
        } else {
            self.step(run, event, problem)?;
        }
        self.settle(&workspace)
    }

    /// Ends the runs that are stale, and lets the next have its turn.
    pub fn settle(&self, id: &str) -> Result {
        let actor = Actor { request: self.actor.request.clone(), ..Actor::server() };
        let flow = Flow { actor: &actor, ..*self };
        let runs = |statuses| Filter::by("workspace_id = ?", &[&id]).and(statuses, &[]).order("created_at");
        let state = self.store.expect::<Workspace>(id)?.state_id;
        let planned = "status IN ('planned', 'cost_estimated', 'policy_checked', 'policy_override', \
                       'planned_and_saved', 'confirmed', 'apply_queued')";
        for run in self.store.all::<Run>(&runs(planned))?.into_iter().filter(|run| run.state_id != state) {
            flow.step(run, Event::Stale, Some(STALE.into()))?;
        }
        let workspace: Workspace = self.store.expect(id)?;
        let approved = self.store.all::<Run>(&runs("status = 'confirmed'"))?;
        let next = match &workspace.lock {
            _ if workspace.lost_run_id.is_some() => None,
            Some(lock) => approved.into_iter().find(|run| run.id == lock.holder.id),
            None if approved.is_empty() => self.store.first(&runs("status = 'pending'"))?,
            None => approved.into_iter().next(),
        };
        next.map_or(Ok(()), |run| flow.admit(run, workspace))
    }

    /// Gives the run its turn, and the lock if it does not have that yet.
    pub(super) fn admit(&self, run: Run, mut workspace: Workspace) -> Result {
        if workspace.lock.is_none() {
            workspace.lock_for(run.identity(), String::new());
            workspace.run_id = Some(run.id.clone());
        }
        if run.status == Status::Confirmed {
            let is_provisional =
                self.store.expect::<crate::configurations::Configuration>(&run.configuration_id)?.is_provisional;
            workspace.configuration_id =
                is_provisional.then(|| run.configuration_id.clone()).or(workspace.configuration_id);
        }
        self.store.save(&workspace)?;
        self.step(run, Event::Admit, None)
    }

    fn step(&self, mut run: Run, event: Event, problem: Option<String>) -> Result {
        let (before, jobs) = (run.status, run.jobs(self.store)?);
        let Some((status, effects)) = machine::next(before, run.facts(&jobs), event) else {
            return conflict(format_args!("That cannot be done to a run that is {}.", before.word()));
        };
        (run.status, run.is_final) = (status, status.is_final());
        run.times.insert(status, Time::now());
        if effects.contains(&Effect::Interrupt) {
            run.cancel_requested_at.get_or_insert(Time::now());
        }
        let mut workspace: Workspace = self.store.expect(&run.workspace_id)?;
        if status == Status::Confirmed && std::mem::take(&mut workspace.settings.is_restored) {
            crate::troubles::note(self.store, &run.organization_id, &workspace.id, super::create::RESTORE, None)?;
            self.store.save(&workspace)?;
        }
        for mut job in jobs {
            let ended = effects.iter().find_map(|effect| match effect {
                Effect::End(phase, how) if *phase == job.phase => Some(*how),
                _ => None,
            });
            if let Some(problem) = problem.as_ref().filter(|_| ended.is_some() || before.phase() == Some(job.phase)) {
                job.say(self.store, problem)?;
                job.findings.problem = ended.map(|_| problem.clone());
            }
            match ended {
                _ if effects.contains(&Effect::Queue(job.phase)) => job.enqueue(self.store, &run, &workspace)?,
                Some(how) => job.enter(self.store, how)?,
                None if run.is_final && !job.status.is_over() => job.enter(self.store, job.phase.never_run())?,
                None => {}
            }
        }
        if status != before {
            watching::basis::follow(self.store, &run)?;
        }
        for effect in &effects {
            if let Effect::Consult(stage) = effect {
                tasks::begin(self.store, &run, *stage)?;
            }
        }
        if run.is_final {
            (run.problem, run.ended_at) = (problem, run.ended_at.or(Some(Time::now())));
            self.close(&run, &mut workspace, effects.contains(&Effect::Quarantine))?;
        }
        self.store.save(&run)?;
        self.store.announce(&run.id);
        if status == before {
            return Ok(());
        }
        crate::monitoring::run_changed(self.store, &run, before);
        self.tell(&run)?;
        if run.operation == Operation::Assessment {
            return Ok(());
        }
        let subject = Subject::new(&run.organization_id, &run.id).with("in", &run.workspace_id).with("from", before);
        self.platform.audit(
            self.store,
            self.actor,
            &format!("run.{}", status.word()),
            &subject.with("problem", &run.problem),
        )
    }

    /// Tells all that follow runs of a new one, or of a new status.
    pub(super) fn tell(&self, run: &Run) -> Result {
        crate::vcs::run_changed(self, run).and_then(|()| watching::run_changed(self, run))
    }

    fn close(&self, run: &Run, workspace: &mut Workspace, is_lost: bool) -> Result {
        if workspace.is_locked_by(&run.id) {
            workspace.lock = None;
            crate::states::discard_pending(self.store, &workspace.id)?;
        }
        if is_lost {
            workspace.lost_run_id = Some(run.id.clone());
        }
        tasks::close(self.store, run)?;
        // The secrets that only its jobs needed.
        self.store.destroy(&run.working_objects())?;
        Ok(self.store.save(workspace)?)
    }

    pub fn record(&self, run: &Run, action: &str, comment: Option<String>) -> Result<RunEvent> {
        let comment = comment.filter(|comment| !comment.is_empty());
        crate::names::check_text("comment", comment.as_deref().unwrap_or_default())?;
        let event = RunEvent {
            id: crate::names::new_id("re"),
            run_id: run.id.clone(),
            action: action.into(),
            comment,
            created_by: craton_store::Json(self.actor.identity.clone()),
            created_at: Time::now(),
        };
        self.store.announce(&run.id);
        Ok(self.store.save(&event).map(|()| event)?)
    }
}
