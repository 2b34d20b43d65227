//! Runs, their configurations and their phases.

use craton_platform::configurations::Configuration;
use craton_platform::jobs::{Job, JobStatus, Phase};
use craton_platform::runs::{Event, Run, RunEvent, Status};
use craton_platform::{Allowed, Result, Rights, Session, states};
use serde_json::{Value, json};

use super::{Resource, many, one, person, resource, time, timestamps, vcs};
use crate::call::Call;

impl Resource for Allowed<Configuration> {
    fn render(&self, session: &Session, _: &Call) -> Result<Value> {
        let ingress = session.ingress_of(self)?;
        let status = match (self.removed_at, self.uploaded_at) {
            (Some(_), _) => "archived",
            (_, Some(_)) => "uploaded",
            _ => "pending",
        };
        let attributes = json!({
            "status": status, "removed-at": time(self.removed_at),
            "source": vcs::source(ingress.as_ref()),
            "speculative": self.is_speculative, "provisional": self.is_provisional, "auto-queue-runs": self.queues_run,
            "status-timestamps": self.uploaded_at.map_or(json!({}), |at| json!({ "uploaded-at": time(at) })),
            "created-at": time(self.created_at), "error": null, "error-message": null,
        });
        let relationships =
            json!({ "ingress-attributes": one("ingress-attributes", &ingress.as_ref().map(vcs::ingress_id)) });
        resource("configuration-versions", &self.id, attributes, relationships)
    }
}

/// With the ticket for its upload.
impl Resource for (Allowed<Configuration>, String) {
    fn render(&self, session: &Session, call: &Call) -> Result<Value> {
        let mut configuration = self.0.render(session, call)?;
        configuration["attributes"]["upload-url"] = json!(call.url(&format!("signed/configurations/{}", self.1)));
        Ok(configuration)
    }
}

impl Resource for Allowed<Run> {
    fn render(&self, session: &Session, _: &Call) -> Result<Value> {
        let (plan, phases, may_stop) = (&self.request.plan, session.phases(self)?, session.may_stop(self));
        let list = |addresses: &Vec<String>| json!((!addresses.is_empty()).then_some(addresses));
        let rounds = &self.request.rounds;
        let mut attributes = json!({
            "round": rounds.number(), "deferred": rounds.deferred,
            "status": self.status, "status-timestamps": timestamps(&self.times, |status| status.word()),
            "created-at": time(self.created_at), "created-by-name": self.created_by.name, "message": self.message,
            "source": self.source, "trigger-reason": session.trigger_reason(self)?,
            "has-changes": self.has_changes, "problem": self.problem,
            "auto-apply": self.request.auto_apply, "is-destroy": plan.destroy, "plan-only": plan.speculative,
            "save-plan": plan.saved, "refresh": plan.refresh, "refresh-only": plan.refresh_only,
            "target-addrs": list(&plan.targets), "replace-addrs": list(&plan.replace),
            "engine": self.request.engine, "terraform-version": self.request.engine_version,
            "canceled-at": time(self.times.get(&Status::Canceled).copied()),
            "force-cancel-available-at": time(self.cancel_requested_at),
            "actions": {
                "is-confirmable": self.permits(Event::Confirm), "is-discardable": self.permits(Event::Discard),
                "is-cancelable": self.permits(Event::Cancel), "is-force-cancelable": self.permits(Event::ForceCancel),
                "is-acknowledgeable": session.awaits_acknowledgement(self)?,
            },
            "permissions": {
                "can-apply": self.can(Rights::APPLY), "can-cancel": may_stop, "can-discard": may_stop, "can-comment": true,
                "can-force-cancel": self.can(Rights::ADMINISTER_WORKSPACE), "can-force-execute": false,
                "can-override-policy-check": self.can(Rights::OVERRIDE_POLICIES),
            },
        });
        json!(plan.extensions).as_object().into_iter().flatten().for_each(|(name, it)| attributes[name] = it.clone());
        let phase = |phase| phases.iter().find(|job| job.phase == phase).map(|job| &job.id);
        let relationships = json!({
            "workspace": one("workspaces", &self.workspace_id),
            "configuration-version": one("configuration-versions", &self.configuration_id),
            "plan": one("plans", phase(Phase::Plan)), "apply": one("applies", phase(Phase::Apply)),
            "cost-estimate": one("cost-estimates", phase(Phase::Cost)),
            "policy-checks": many("policy-checks", phase(Phase::Policy)),
            "task-stages": many("task-stages", session.task_stages(self)?.iter().map(|it| &it.id)),
            "previous-round": one("runs", &rounds.previous), "next-round": one("runs", &rounds.next),
            "created-by": person(&*self.created_by), "confirmed-by": person(self.confirmed_by.as_deref()),
        });
        resource("runs", &self.id, attributes, relationships)
    }
}

/// What a plan and an apply both have.
fn work(job: &Allowed<Job>, session: &Session, call: &Call) -> Value {
    let counts = job.findings.counts;
    json!({
        "log-read-url": call.url(&format!("signed/logs/{}", session.log_ticket(job))),
        "resource-additions": counts.additions, "resource-changes": counts.changes,
        "resource-destructions": counts.destructions, "resource-imports": counts.imports,
        "waiting-wave": job.waiting_wave(),
    })
}

fn estimate(job: &Job) -> Value {
    let estimate = &job.findings.estimate;
    let amount = |amount: &str| json!(if amount.is_empty() { "0.0" } else { amount });
    json!({
        "prior-monthly-cost": amount(&estimate.prior), "proposed-monthly-cost": amount(&estimate.proposed),
        "delta-monthly-cost": amount(&estimate.delta), "matched-resources-count": estimate.matched_resources,
        "unmatched-resources-count": estimate.unmatched_resources,
        "resources-count": estimate.matched_resources.saturating_add(estimate.unmatched_resources),
    })
}

fn check(job: &Allowed<Job>, run: &Run) -> Value {
    let verdict = job.findings.verdict;
    let failed = [verdict.advisory_failed, verdict.soft_failed, verdict.hard_failed].map(u64::from).iter().sum::<u64>();
    json!({
        "scope": "organization",
        "result": {
            "result": job.status == JobStatus::Passed, "passed": verdict.passed, "total-failed": failed, "duration-ms": 0,
            "advisory-failed": verdict.advisory_failed, "soft-failed": verdict.soft_failed,
            "hard-failed": verdict.hard_failed,
        },
        "actions": { "is-overridable": run.permits(Event::Override) },
        "permissions": { "can-override": job.can(Rights::OVERRIDE_POLICIES) },
    })
}

impl Resource for Allowed<Job> {
    fn render(&self, session: &Session, call: &Call) -> Result<Value> {
        let run = session.find::<Run>(&self.run_id)?;
        let mut relationships = json!({ "run": one("runs", &self.run_id) });
        let (kind, mut attributes) = match self.phase {
            Phase::Plan => ("plans", work(self, session, call)),
            Phase::Apply => ("applies", work(self, session, call)),
            Phase::Cost => ("cost-estimates", estimate(self)),
            Phase::Policy => ("policy-checks", check(self, &run)),
        };
        if self.phase == Phase::Plan {
            attributes["has-changes"] = json!(run.has_changes);
            attributes["attempt"] = json!(self.attempt);
        } else if self.phase == Phase::Apply {
            attributes["in-flight"] = json!(self.findings.in_flight);
            relationships["state-versions"] =
                many("state-versions", session.states_of_run(&run, states::Status::Finalized)?);
        }
        // The stock CLIs know no running check.
        let is_check = matches!(self.phase, Phase::Cost | Phase::Policy);
        attributes["status"] =
            json!(if is_check && self.status == JobStatus::Running { JobStatus::Queued } else { self.status });
        attributes["status-timestamps"] =
            timestamps(&self.times, |it| if *it == JobStatus::Running { "started" } else { it.word() });
        attributes["log-removed-at"] = json!(time(self.findings.log_removed_at));
        attributes["files-removed-at"] = json!(time(self.findings.files_removed_at));
        attributes["error-message"] = json!(self.findings.problem);
        resource(kind, &self.id, attributes, relationships)
    }
}

/// The event that has its text.
pub struct Comment(pub Allowed<RunEvent>);

fn comment_id(event: &RunEvent) -> Option<String> {
    event.comment.as_ref().map(|_| event.id.replacen("re-", "wsc-", 1))
}

impl Resource for Comment {
    fn render(&self, _: &Session, _: &Call) -> Result<Value> {
        let (event, id) = (&self.0, comment_id(&self.0).ok_or(craton_platform::Error::NotFound)?);
        resource(
            "comments",
            &id,
            json!({ "body": event.comment }),
            json!({ "run-event": one("run-events", &event.id) }),
        )
    }
}

impl Resource for Allowed<RunEvent> {
    fn render(&self, _: &Session, _: &Call) -> Result<Value> {
        let attributes = json!({
            "action": self.action, "created-at": time(self.created_at), "actor-name": self.created_by.name,
            "description": null,
        });
        let relationships =
            json!({ "actor": person(&*self.created_by), "comment": one("comments", &comment_id(self)) });
        resource("run-events", &self.id, attributes, relationships)
    }
}
