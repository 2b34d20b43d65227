//! Follows a run to its end. An interrupt stops the run on the server, and is followed to its end too.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use craton_api::client::{self, Client, PhaseKind, Run, RunAction, Standing};

use super::Remote;
use super::queue::Queue;
use crate::failure::{Failure, Outcome};

const SHORTEST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// How long a server may be away, as for a restart, before its run is given up on.
const OUTAGE_PATIENCE: Duration = Duration::from_secs(300);

/// The pause between two looks at something that has not changed for this long.
pub fn pause_after(quiet: Duration) -> Duration {
    (quiet / 8).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)
}

pub struct Follower<'a> {
    pub remote: &'a Remote,
    /// As it was last seen.
    pub run: Run,
    /// The IDs of the estimates, checks and stages that have been shown.
    pub reported: BTreeSet<String>,
    /// At which point of the run each task stage is, as far as they have been read.
    pub stage_points: BTreeMap<String, String>,
    /// The first policy or task that failed for good, as a sentence.
    pub blocker: Option<&'static str>,
    /// Whether a rollout's waves may be put to the user.
    pub may_ask: bool,
    lock_timeout: Duration,
    last_progress: Instant,
    is_stopping: bool,
}

impl<'a> Follower<'a> {
    pub fn new(remote: &'a Remote, run: Run, lock_timeout: Duration) -> Follower<'a> {
        let (reported, stage_points, last_progress) = (BTreeSet::new(), BTreeMap::new(), Instant::now());
        Follower {
            remote,
            run,
            reported,
            stage_points,
            blocker: None,
            may_ask: false,
            lock_timeout,
            last_progress,
            is_stopping: false,
        }
    }

    /// Shows the plan and what the server finds out about it, until the run waits for a person or is past that.
    pub fn watch_plan(&mut self) -> Outcome {
        if self.wait_for_turn(PhaseKind::Plan)? {
            self.show_log(PhaseKind::Plan)?;
        }
        self.refresh()?;
        self.settle()
    }

    /// Fails unless the plan has passed all that the server asks of it.
    pub fn check_plan(&self) -> Outcome {
        match (&*self.run.status, self.run.standing()) {
            (_, Standing::AwaitsOverride) | ("policy_soft_failed", _) => Err(self.failure(
                "Policies block this plan",
                "A policy or a task has failed. In an apply, someone with the permission can override it.",
            )),
            (_, Standing::Ended) => self.outcome(),
            _ => self.remote.shell.check_interrupt(),
        }
    }

    /// For a run that has been approved, or has ended.
    pub fn watch_apply(&mut self, may_ask: bool) -> Outcome {
        self.may_ask = may_ask;
        if self.run.status != "planned_and_finished" && self.wait_for_turn(PhaseKind::Apply)? {
            self.remote.shell.console.say("");
            self.show_log(PhaseKind::Apply)?;
            self.refresh()?;
        }
        self.wait_while(|standing| matches!(standing, Standing::Working | Standing::Approved))?;
        self.outcome()
    }

    /// For a run that has been applied: the one that plans what it deferred.
    pub fn next_round(&self) -> Outcome<Option<Run>> {
        match (self.run.resource.related_id("next-round"), self.run.resource.text("problem")) {
            (Some(id), _) => self.ask(|client| client.run(&id)).map(Some),
            (None, problem) if problem.is_empty() => Ok(None),
            (None, problem) => Err(self.failure("Cannot converge", &problem)),
        }
    }

    /// Until the run has stopped working by itself. After an interrupt, until it has ended.
    pub fn settle(&mut self) -> Outcome {
        let interrupt = &self.remote.shell.interrupt;
        self.wait_while(|standing| standing == Standing::Working || (interrupt.is_set() && standing != Standing::Ended))
    }

    fn wait_while(&mut self, is_on_its_way: impl Fn(Standing) -> bool) -> Outcome {
        loop {
            self.report()?;
            if !is_on_its_way(self.run.standing()) {
                return Ok(());
            }
            self.pause()?;
            self.refresh()?;
        }
    }

    /// Gives whether the phase has started, and false if it never will.
    fn wait_for_turn(&mut self, kind: PhaseKind) -> Outcome<bool> {
        let (mut queue, started) = (Queue::new(), Instant::now());
        loop {
            let phase = self.ask(|client| client.phase(&self.run, kind))?;
            self.report_stages(if kind == PhaseKind::Plan { "pre_plan" } else { "pre_apply" })?;
            if !phase.is_waiting() || self.run.standing() == Standing::Ended {
                return Ok(!phase.is_waiting() && phase.status != "unreachable");
            }
            if self.run.status == "pending" && !self.lock_timeout.is_zero() && started.elapsed() > self.lock_timeout {
                self.stop()?;
                return Err(self.failure("The workspace is busy", "The run did not start within -lock-timeout."));
            }
            queue.mention(self.remote, &self.run);
            self.pause()?;
            self.refresh()?;
        }
    }

    pub fn refresh(&mut self) -> Outcome {
        let run = self.ask(|client| client.run(&self.run.id))?;
        if run.status != self.run.status {
            self.note_progress();
        }
        self.run = run;
        Ok(())
    }

    pub fn note_progress(&mut self) {
        self.last_progress = Instant::now();
    }

    pub fn pause(&mut self) -> Outcome {
        self.heed_interrupt()?;
        std::thread::sleep(pause_after(self.last_progress.elapsed()));
        Ok(())
    }

    pub fn heed_interrupt(&mut self) -> Outcome {
        if self.remote.shell.interrupt.is_set() && !self.is_stopping {
            self.refresh()?;
            self.is_stopping = self.stop()?;
        }
        Ok(())
    }

    /// Gives whether the server has agreed. Between two of its states a run can be neither cancelled nor discarded.
    pub fn stop(&mut self) -> Outcome<bool> {
        let mut actions = [RunAction::Cancel, RunAction::Discard].into_iter();
        let Some(action) = actions.find(|action| self.run.allows(*action)) else { return Ok(false) };
        self.note_progress();
        match self.remote.client.act(&self.run.id, action) {
            Ok(()) => Ok(true),
            Err(error) if error.is_conflict() => Ok(false),
            Err(error) => Err(self.failure("Cannot stop the run", &format!("{error}. The run goes on."))),
        }
    }

    /// Makes a call that only reads, and outlasts an outage.
    pub fn ask<T>(&self, call: impl Fn(&Client) -> client::Result<T>) -> Outcome<T> {
        let (shell, started, mut has_told) = (self.remote.shell, Instant::now(), false);
        loop {
            match call(&self.remote.client) {
                Err(error) if error.may_pass && started.elapsed() < OUTAGE_PATIENCE && !shell.interrupt.is_set() => {
                    if !std::mem::replace(&mut has_told, true) {
                        shell.console.alert(&format!("Still trying: {error}."));
                    }
                    std::thread::sleep(LONGEST_PAUSE);
                }
                Err(error) => {
                    return Err(self.failure("Cannot follow the run", &format!("{error}. The run may go on.")));
                }
                Ok(answer) => return Ok(answer),
            }
        }
    }

    fn outcome(&self) -> Outcome {
        let (title, reason) = match (&*self.run.status, self.blocker) {
            ("applied", _) | ("planned_and_finished", None) => return Ok(()),
            _ if self.remote.shell.interrupt.is_set() => ("Interrupted", "The run has been stopped."),
            ("discarded", _) => ("The run was discarded", "It has changed nothing."),
            ("canceled" | "force_canceled", _) => ("The run was cancelled", "Someone has stopped it on the server."),
            (_, Some(reason)) => ("The run is blocked", reason),
            ("policy_soft_failed", _) => ("The run is blocked", "A policy has failed."),
            ("errored", _) => ("The run has failed", "The reason is in its log."),
            _ => ("The run has not finished", "It waits for a decision on the server."),
        };
        Err(self.failure(title, reason))
    }

    pub fn failure(&self, title: &str, sentences: &str) -> Failure {
        Failure::new(title, format!("{sentences}\n\n  {}", self.remote.page(&self.run)))
    }
}
