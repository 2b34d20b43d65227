//! A run's phases. Each is a job: it waits in the queue, is leased to an agent, and leaves a log and files.

mod agents;
mod handover;
mod lease;
mod log;
mod queue;
mod removal;
mod steps;
mod task;

use std::collections::BTreeMap;

use craton_api::jobs::{Counts, Estimate, Verdict, output};
use craton_review::Review;
use craton_store::{Filter, Json, Time, Transaction, record};
use craton_telemetry::trace::Context;
use serde::{Deserialize, Serialize};

pub use lease::Lease;
pub(crate) use lease::account_of_loss;

use crate::access::Place;
use crate::names::{new_id, words};
use crate::runs::{Operation, Run};
use crate::{Allowed, Download, Error, Guarded, Platform, Purpose, Result, Rights, Session};

/// The topic that is announced when a job may have become free to claim.
pub const QUEUE: &str = "queue";

words! {
    Phase {
        Plan = "plan",
        Cost = "cost",
        Policy = "policy",
        Apply = "apply",
    }
}

words! {
    JobStatus {
        Pending = "pending",
        Queued = "queued",
        Running = "running",
        Finished = "finished",
        Passed = "passed",
        SoftFailed = "soft_failed",
        HardFailed = "hard_failed",
        Overridden = "overridden",
        Skipped = "skipped_due_to_targeting",
        Errored = "errored",
        Canceled = "canceled",
        Unreachable = "unreachable",
    }
}

record! {
    pub struct Job in "jobs" {
        id: String,
        run_id: String,
        organization_id: String,
        workspace_id: String,
        phase: Phase,
        status: JobStatus,
        pool_id: String,
        /// An assessment's. It has a queue of its own, and counts against no limit or slot.
        is_background: bool,
        /// Its place in its organization's queue.
        due_at: Time,
        /// Rises with each claim, and fences off the agents that had it before.
        attempt: i64,
        agent_id: Option<String>,
        nonce: Option<String>,
        lease_ends_at: Time,
        /// How many of the log's bytes are not from this attempt's agent.
        log_start: i64,
        log_length: i64,
        findings: Json<Findings>,
        times: Json<BTreeMap<JobStatus, Time>>,
        queued_at: Time,
    }
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Findings {
    pub counts: Counts,
    pub estimate: Estimate,
    pub verdict: Verdict,
    /// What an apply was working on when it was last heard from.
    pub in_flight: Vec<String>,
    /// How many steps of an apply are stored.
    pub steps: usize,
    /// Of a rollout: the last wave that has asked for approval, and the last that has had it.
    pub asking_wave: u32,
    pub approved_wave: u32,
    pub problem: Option<String>,
    /// When retention took its log, and its other files.
    pub log_removed_at: Option<Time>,
    pub files_removed_at: Option<Time>,
    /// Its run's span.
    pub(crate) trace: Option<Context>,
    /// The attempt whose outcome was taken.
    reported: i64,
    has_state_aside: bool,
    /// The attempt that was last taken over, and its taker's nonce.
    taker: Option<(i64, String)>,
}

impl Job {
    /// The wave of a rollout that waits for approval.
    pub fn waiting_wave(&self) -> Option<u32> {
        Some(self.findings.asking_wave)
            .filter(|&wave| self.status == JobStatus::Running && wave > self.findings.approved_wave)
    }
}

impl Phase {
    fn prefix(self) -> &'static str {
        match self {
            Phase::Plan => "plan",
            Phase::Cost => "ce",
            Phase::Policy => "polchk",
            Phase::Apply => "apply",
        }
    }

    /// The stock CLIs know no unreachable cost estimate.
    pub(crate) fn never_run(self) -> JobStatus {
        if self == Phase::Cost { JobStatus::Canceled } else { JobStatus::Unreachable }
    }
}

impl JobStatus {
    pub fn is_over(self) -> bool {
        !matches!(self, JobStatus::Pending | JobStatus::Queued | JobStatus::Running)
    }
}

impl Guarded for Job {
    const SEEN_WITH: Rights = Rights::READ_RUNS;

    fn place(&self, session: &Session) -> Result<Place> {
        session.in_workspace(&self.workspace_id)
    }
}

impl Allowed<Job> {
    pub fn of_phase(self, phase: Phase) -> Result<Allowed<Job>> {
        Some(self).filter(|job| job.phase == phase).ok_or(Error::NotFound)
    }
}

impl Job {
    pub(crate) fn new(run: &Run, phase: Phase, pool: &str) -> Job {
        Job {
            id: new_id(phase.prefix()),
            run_id: run.id.clone(),
            organization_id: run.organization_id.clone(),
            workspace_id: run.workspace_id.clone(),
            phase,
            status: JobStatus::Pending,
            pool_id: pool.into(),
            is_background: run.operation == Operation::Assessment,
            due_at: Time(0),
            attempt: 0,
            agent_id: None,
            nonce: None,
            lease_ends_at: Time(0),
            log_start: 0,
            log_length: 0,
            findings: Json(Findings { trace: run.request.trace.map(|it| it.own), ..Findings::default() }),
            times: Json::default(),
            queued_at: Time(0),
        }
    }

    /// Saves it with a new status, and wakes whoever follows its log or waits for the slot that it had.
    pub(crate) fn enter(&mut self, store: &Transaction, status: JobStatus) -> Result {
        if self.status == JobStatus::Running || status == JobStatus::Queued {
            store.announce(QUEUE);
        }
        if status == JobStatus::Queued && self.attempt > 0 {
            // The next attempt may leave none, and must not be approved by this one's.
            store.destroy(&self.output(output::REVIEW))?;
        }
        crate::monitoring::job_changes(store, self, status);
        if status == JobStatus::Queued {
            self.queued_at = Time::now();
        }
        let was_queued = std::mem::replace(&mut self.status, status) == JobStatus::Queued;
        self.times.insert(status, Time::now());
        store.announce(&self.id);
        store.save(self)?;
        if was_queued || status == JobStatus::Queued { self.update_line(store) } else { Ok(()) }
    }

    pub(crate) fn output(&self, name: &str) -> String {
        format!("{}/{name}", self.id)
    }
}

impl Session<'_> {
    pub fn log_ticket(&self, job: &Allowed<Job>) -> String {
        self.ticket(Purpose::Log, &job.id)
    }

    /// It holds sensitive values in the clear.
    pub fn download_plan(&self, id: &str) -> Result<Download> {
        let job = self.open::<Job>(id, Rights::empty())?.of_phase(Phase::Plan)?;
        self.note("run", &job.run_id);
        if self.actor.task.as_ref().is_none_or(|task| task.run != job.run_id) {
            job.require(Rights::ADMINISTER_WORKSPACE)?;
        }
        self.download(&job.kept_output(output::PLAN_JSON)?)
    }

    pub fn download_redacted_plan(&self, id: &str) -> Result<Download> {
        self.download(&self.find::<Job>(id)?.kept_output(output::REDACTED_PLAN)?)
    }

    pub fn download_review(&self, id: &str) -> Result<Download> {
        self.download(&self.find::<Job>(id)?.kept_output(output::REVIEW)?)
    }

    /// A finished plan's review, or a finished check's report. One that ended badly has none.
    pub fn result_of(&self, job: &Allowed<Job>) -> Result<Option<Vec<u8>>> {
        let has_result = job.status.is_over() && !matches!(job.status, JobStatus::Errored | JobStatus::Canceled);
        let name = job.output(if job.phase == Phase::Plan { output::REVIEW } else { output::REPORT });
        Ok(if has_result { self.store.unseal(&name)? } else { None })
    }

    /// The JSON of a cost estimate or a policy check.
    pub fn download_report(&self, id: &str, phase: Phase) -> Result<Download> {
        self.download(&self.find::<Job>(id)?.of_phase(phase)?.kept_output(output::REPORT)?)
    }
}

impl Platform {
    /// `None` if the run's plan has left none that can be read.
    pub(crate) fn review_of(&self, run: &str) -> Result<Option<Review>> {
        let plan = Filter::by("run_id = ? AND phase = 'plan' AND status = 'finished'", &[&run]);
        let find = |store: &Transaction| {
            store.first::<Job>(&plan)?.map_or(Ok(None), |it| store.object(&it.output(output::REVIEW)))
        };
        let bytes = self.store.read(find)?.map(|object| self.store.contents(object)).transpose()?;
        Ok(bytes.and_then(|bytes| Review::parse(&bytes).ok()))
    }
}
