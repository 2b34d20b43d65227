//! Overrides, approves or discards a run that waits for a person. Whoever decides first, here or elsewhere, decides.

use std::time::{Duration, Instant};

use craton_api::client::{self, RunAction, Standing};
use craton_model::plan::PlanMode;

use super::follow::{Follower, pause_after};
use crate::console::{Answer, Question};
use crate::failure::Outcome;

/// How long a server may go on showing a run as waiting, after it has taken the decision.
const DECISION_PATIENCE: Duration = Duration::from_secs(120);

#[derive(Clone, Copy)]
pub struct Approval {
    /// The apply needs no question.
    pub is_given: bool,
    /// Nor does overriding a policy check, as in the other engines.
    pub covers_policies: bool,
    pub may_ask: bool,
    pub mode: PlanMode,
}

/// What keeps a run waiting for an override, by its ID.
enum Failed {
    Check(String),
    Stage(String),
}

impl Follower<'_> {
    /// Returns once the run has been approved, or has ended.
    pub fn decide(&mut self, approval: Approval) -> Outcome {
        loop {
            match self.run.standing() {
                Standing::AwaitsOverride => self.seek_override(approval)?,
                Standing::AwaitsApproval => self.seek_approval(approval)?,
                Standing::Approved | Standing::Ended => return Ok(()),
                Standing::Working => {}
            }
            self.settle()?;
        }
    }

    fn seek_approval(&mut self, approval: Approval) -> Outcome {
        if !self.run.resource.may("can-apply") {
            return Err(
                self.failure("Approval required", "The token may not apply the run, which waits for someone who may.")
            );
        }
        let (question, effect) = match approval.mode {
            PlanMode::Destroy => ("Destroy these objects", "They cannot be brought back."),
            PlanMode::RefreshOnly => ("Record these changes in the state", "No real object will change."),
            PlanMode::Normal => ("Do you want to perform these actions", "The server will carry out the plan above."),
        };
        let title = format!("\n{question} in the workspace {:?}?", self.remote.workspace.name);
        if approval.is_given || self.confirm(approval, &title, &format!("{effect}\nOnly 'yes' approves."), "yes")? {
            let sent = self.remote.client.act(&self.run.id, RunAction::Apply);
            self.await_effect(sent, "Cannot approve the run")?;
        }
        Ok(())
    }

    fn seek_override(&mut self, approval: Approval) -> Outcome {
        const TITLE: &str = "Policies block this plan";
        self.report()?;
        let Some(failed) = self.overridable()? else {
            self.refresh()?;
            return match self.run.standing() {
                Standing::AwaitsOverride => {
                    Err(self.failure(TITLE, "The token may not override them. The run waits for someone who may."))
                }
                _ => Ok(()),
            };
        };
        let is_covered = approval.covers_policies && matches!(failed, Failed::Check(_));
        let detail = "The run will go on in spite of the failure.\nOnly 'override' does that.";
        if !is_covered && !self.confirm(approval, "\nOverride the failed policies?", detail, "override")? {
            return Ok(());
        }
        let sent = match &failed {
            Failed::Check(id) => self.remote.client.override_policy_check(id),
            Failed::Stage(id) => self.remote.client.override_task_stage(id),
        };
        if sent.is_ok() {
            let cause = if is_covered { ", because of -auto-approve" } else { "" };
            self.remote.shell.console.say(format_args!("\nThe failure has been overridden{cause}."));
            // Another check may be waiting behind this one, with the run's status unchanged.
            if self.overridable()?.is_some_and(|next| next.id() != failed.id()) {
                return self.refresh();
            }
        }
        self.await_effect(sent, "Cannot override the failure")
    }

    /// The first failure that this token may override.
    fn overridable(&self) -> Outcome<Option<Failed>> {
        for id in self.run.resource.related_ids("task-stages") {
            let stage = self.ask(|client| client.task_stage(&id))?;
            if stage.status == "awaiting_override" && stage.may_override {
                return Ok(Some(Failed::Stage(id)));
            }
        }
        for id in self.run.resource.related_ids("policy-checks") {
            let check = self.ask(|client| client.policy_check(&id))?;
            if check.status == "soft_failed" && check.may_override {
                return Ok(Some(Failed::Check(id)));
            }
        }
        Ok(None)
    }

    /// Waits for the run to move on after a decision. A refusal does not matter if it has moved on all the same.
    fn await_effect(&mut self, sent: client::Result<()>, title: &str) -> Outcome {
        let (before, started) = (self.run.standing(), Instant::now());
        self.note_progress();
        loop {
            self.refresh()?;
            match &sent {
                _ if self.run.standing() != before => return Ok(()),
                Err(error) => return Err(self.failure(title, &format!("{error}."))),
                Ok(()) if started.elapsed() > DECISION_PATIENCE => {
                    return Err(self.failure(title, "The server has agreed, and the run is still waiting."));
                }
                Ok(()) => self.pause()?,
            }
        }
    }

    /// True if the answer is `word`, and false if the run has moved on meanwhile. Any other answer discards it.
    fn confirm(&mut self, approval: Approval, title: &str, detail: &str, word: &str) -> Outcome<bool> {
        if !approval.may_ask {
            return Err(self
                .failure("Approval required", "Nobody can be asked, so the run waits for a decision on the server."));
        }
        let (shell, standing, asked) = (self.remote.shell, self.run.standing(), Instant::now());
        let mut next_look = asked;
        let mut is_open = || {
            if Instant::now() >= next_look {
                // The question stands while the server is away.
                self.run = self.remote.client.run(&self.run.id).unwrap_or_else(|_| self.run.clone());
                next_look = Instant::now() + pause_after(asked.elapsed()) * 2;
            }
            self.run.standing() == standing
        };
        let reason = match (Question { title, detail, secret: false }).ask_while(shell, &mut is_open) {
            Ok(Answer::Line(line)) if line.trim_end() == word => return Ok(true),
            Ok(Answer::Withdrawn) => {
                shell.console.say("Someone has decided on the server.");
                return Ok(false);
            }
            Ok(Answer::Line(_)) => format!("The answer was not '{word}'"),
            Ok(Answer::Ended) => "The input ended before an answer".into(),
            Err(_) if shell.interrupt.is_set() => return Ok(false),
            Err(error) => return Err(error),
        };
        let sent = self.remote.client.act(&self.run.id, RunAction::Discard);
        self.await_effect(sent, "Cannot discard the run")?;
        if self.run.standing() == Standing::Approved || self.run.status == "applied" {
            shell.console.say("Someone has approved the run on the server before it could be discarded.");
            return Ok(false);
        }
        Err(self.failure("Not approved", &format!("{reason}, so the run was discarded and changed nothing.")))
    }
}

impl Failed {
    fn id(&self) -> &str {
        let (Failed::Check(id) | Failed::Stage(id)) = self;
        id
    }
}
