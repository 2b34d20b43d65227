//! What an agent does under a lease. Each write checks, in its own transaction, that the lease still holds.
//!
//! A lost plan or check is tried again. A lost apply never is, and a state that it sends late is kept aside.

use craton_api::jobs::{Orders, Outcome, Progress, output};
use craton_store::{Filter, Owner, Time, Transaction};

use super::{Job, JobStatus, Phase, task};
use crate::actor::JobScope;
use crate::error::invalid;
use crate::pools::Agent;
use crate::runs::{Event, Flow, Run, Status};
use crate::states::{self, Parsed, StateVersion};
use crate::workspaces::Workspace;
use crate::{Actor, Download, Error, Platform, Result};

/// The purposes of the agent's credential, and of the one that the job's own code gets.
pub(super) const LEASE: &str = "lease";
pub(super) const JOB_TOKEN: &str = "job";

const IS_FENCED: bool = !cfg!(feature = "without-fencing");

const MAX_ATTEMPTS: i64 = 3;

/// A lease that this server gave. It may be over.
#[derive(Clone)]
pub struct Lease {
    job: String,
    attempt: i64,
}

impl Lease {
    pub fn job(&self) -> &str {
        &self.job
    }

    /// The job, if no other agent has had it since.
    fn latest(&self, store: &Transaction) -> Result<Job> {
        store.get::<Job>(&self.job)?.filter(|job| job.attempt == self.attempt).ok_or(Error::LeaseLost)
    }

    pub(super) fn held(&self, store: &Transaction) -> Result<Job> {
        Some(self.latest(store)?).filter(|job| job.status == JobStatus::Running || !IS_FENCED).ok_or(Error::LeaseLost)
    }
}

pub(super) fn clip(text: &str) -> String {
    text.chars().filter(|c| !c.is_control()).take(1000).collect()
}

/// The cause, and for an apply what a person must look into.
pub(crate) fn account_of_loss(store: &Transaction, run: &Run, cause: &str) -> Result<String> {
    let apply = run.jobs(store)?.into_iter().find(|job| job.phase == Phase::Apply && run.status == Status::Applying);
    let Some(apply) = apply else { return Ok(cause.into()) };
    let in_flight = match &apply.findings.in_flight[..] {
        [] => "No operation was known to be in flight".into(),
        addresses => format!("These were in flight, and may have taken effect: {}", addresses.join(", ")),
    };
    Ok(format!(
        "{cause} The state has the results that had reached the server. {in_flight}; another may have begun unheard. \
         The workspace applies nothing until someone acknowledges this, with POST /api/v2/runs/{}/actions/acknowledge.",
        run.id
    ))
}

impl Job {
    fn agent(&self, store: &Transaction) -> Result<Actor> {
        let agent = store.get::<Agent>(self.agent_id.as_deref().unwrap_or_default())?;
        Ok(agent.map_or_else(Actor::server, |agent| agent.actor()))
    }

    /// Takes in an outcome, and gives the event that it means with its cause.
    fn conclude(&mut self, store: &Transaction, run: &mut Run, outcome: Outcome) -> Result<(Event, Option<String>)> {
        let has = |name| Ok::<_, Error>(store.has_object(&task::output_object(store, self, name)?)?);
        let failure = |event, reason: &str| Ok((event, Some(format!("{}.", clip(reason).trim_end_matches('.')))));
        match (self.phase, outcome) {
            (Phase::Apply, _) if self.findings.has_state_aside => {
                return failure(
                    Event::Lose,
                    "The apply wrote a state that does not follow the workspace's, which was kept aside",
                );
            }
            (_, Outcome::Canceled) if run.cancel_requested_at.is_some() => return Ok((Event::Stop, None)),
            (Phase::Apply, Outcome::Canceled) => {
                return failure(Event::Stop, "The agent was stopped, and interrupted the apply");
            }
            (_, Outcome::Canceled) => return failure(self.after_loss(), "The agent was stopped"),
            (_, Outcome::Failed { reason }) => return failure(Event::Fail, &reason),
            (_, Outcome::Broken { reason, in_flight }) => {
                self.findings.in_flight = in_flight.iter().map(|address| clip(address)).collect();
                return failure(Event::Lose, &reason);
            }
            (Phase::Plan, Outcome::Planned { has_changes, counts, engine_version, deferred, replace_later }) => {
                if !has(output::PLAN_JSON)? || has_changes && !run.request.plan.speculative && !has(output::FOLDER)? {
                    return invalid("The plan's files must come before its outcome.");
                }
                (run.has_changes, run.request.engine_version, self.findings.counts) =
                    (has_changes, clip(&engine_version), counts);
                if let Err(reason) =
                    run.request.rounds.defer(deferred.iter().map(|it| clip(it)).collect(), replace_later)
                {
                    return failure(Event::Fail, &reason);
                }
                if !self.is_background {
                    task::add_checks(store, run)?;
                }
            }
            (Phase::Apply, Outcome::Applied { counts }) => {
                (self.findings.counts, self.findings.in_flight) = (counts, Vec::new())
            }
            (Phase::Cost, Outcome::Estimated(estimate)) => self.findings.estimate = estimate,
            (Phase::Policy, Outcome::Checked(verdict)) => {
                self.findings.verdict = verdict;
                match (verdict.hard_failed, verdict.soft_failed) {
                    (1.., _) => return Ok((Event::HardFailure, None)),
                    (_, 1..) => return Ok((Event::SoftFailure, None)),
                    _ => {}
                }
            }
            _ => return invalid("That outcome is not one of this phase."),
        }
        Ok((Event::Finish, None))
    }

    fn after_loss(&self) -> Event {
        if self.phase != Phase::Apply && self.attempt < MAX_ATTEMPTS { Event::Retry } else { Event::Lose }
    }
}

impl Platform {
    pub fn lease(&self, text: &str) -> Result<Lease> {
        let (job, attempt) = self.signer.verify(LEASE, text).ok_or(Error::Unauthenticated)?;
        Ok(Lease { job: job.into(), attempt })
    }

    /// `None` if the text is no job's or task's token. One is good only while its job runs.
    pub(crate) fn authenticate_job(&self, text: &str) -> Result<Option<Actor>> {
        let Some((job, attempt)) = self.signer.verify(JOB_TOKEN, text) else { return self.authenticate_task(text) };
        self.store.read(|store| {
            let job = match (Lease { job: job.into(), attempt }).held(store) {
                Err(Error::LeaseLost) => return Err(Error::Unauthenticated),
                job => job?,
            };
            Ok(Some(Actor {
                organization: Some(job.organization_id),
                job: Some(JobScope { workspace: job.workspace_id, writes_state: job.phase == Phase::Apply }),
                ..Actor::new(store.expect::<Run>(&job.run_id)?.identity())
            }))
        })
    }

    pub fn heartbeat(&self, lease: &Lease, progress: Progress) -> Result<Orders> {
        let mut job = self.store.read(|store| lease.held(store))?;
        let run: Run = self.store.read(|store| store.get(&job.run_id))?.ok_or(Error::LeaseLost)?;
        let in_flight: Vec<_> = progress.in_flight.iter().map(|address| clip(address)).collect();
        let renewed = Time::now() + self.settings.lease;
        // Most beats need not reach the disk.
        let has_news = in_flight != job.findings.in_flight
            || progress.asking_wave > job.findings.asking_wave
            || !job.new_steps(&progress.steps).is_empty();
        if job.lease_ends_at + self.settings.lease / 4 < renewed || has_news {
            job = self.store.write(|store| {
                let mut job = lease.held(store)?;
                (job.lease_ends_at, job.findings.in_flight) = (renewed, in_flight.clone());
                if progress.asking_wave > job.findings.asking_wave {
                    job.findings.asking_wave = progress.asking_wave;
                    store.announce(&job.run_id);
                }
                job.extend_steps(store, &progress.steps)?;
                Ok::<_, Error>(store.save(&job).map(|()| job)?)
            })?;
        }
        Ok(Orders {
            cancel: run.cancel_requested_at.is_some(),
            steps: job.findings.steps,
            approved_wave: job.findings.approved_wave,
        })
    }

    pub fn job_input(&self, lease: &Lease, name: &str) -> Result<Option<Download>> {
        self.store.read(|store| {
            let object = task::input_object(store, &lease.held(store)?, name)?;
            object.map(|name| store.object(&name)?.map(Download).ok_or(Error::NotFound)).transpose()
        })
    }

    pub fn job_output(&self, lease: &Lease, name: &str, bytes: Vec<u8>) -> Result {
        let object = self.store.read(|store| task::output_object(store, &lease.held(store)?, name))?;
        let staged = self.store.stage(&object, bytes)?;
        self.store.write(|store| Ok(store.keep(Owner::Workspace(&lease.held(store)?.workspace_id), &staged)?))
    }

    pub fn job_log(&self, lease: &Lease, offset: u64, text: &[u8]) -> Result {
        self.store.write(|store| {
            let job = lease.latest(store)?;
            let mut job = if job.phase == Phase::Apply { job } else { lease.held(store)? };
            job.extend_log(store, offset, text)
        })
    }

    /// Whatever the answer, a state file from an apply is kept, unless a later one of that apply has come before it.
    pub fn job_state(&self, lease: &Lease, bytes: Vec<u8>) -> Result {
        let run = self.store.read(|store| match lease.latest(store)? {
            job if job.phase == Phase::Apply => Ok(store.expect::<Run>(&job.run_id)?),
            _ => Err(Error::NotFound),
        })?;
        let ready = Parsed::new(bytes)?.stage(self, StateVersion::new(&run.workspace_id, &run.identity()))?;
        self.store.write(|store| {
            let (mut job, workspace): (_, Workspace) = (lease.latest(store)?, store.expect(&run.workspace_id)?);
            if ready.version.is_overtaken(store)? {
                return Ok(lease.held(store).map(drop));
            }
            let follows = |_| if IS_FENCED { ready.version.check_follows(store, &workspace) } else { Ok(()) };
            let verdict = lease.held(store).and_then(follows);
            let same =
                "workspace_id = ? AND status IN ('finalized', 'set_aside') AND md5 = ? AND (id = ? OR run_id = ?)";
            let same = Filter::by(same, &[&workspace.id, &ready.version.md5, &workspace.state_id, &run.id]);
            match (store.first::<StateVersion>(&same)?, &verdict) {
                (Some(known), _) if known.status == states::Status::Finalized => {
                    return Ok(lease.held(store).map(drop));
                }
                (Some(_), _) => return Ok(verdict),
                (_, Err(Error::Store(_))) => return verdict.map(Ok),
                _ => {}
            }
            if verdict.is_err() {
                job.findings.has_state_aside = true;
                job.say(store, &format!("A state that could not be made current is kept as {}.", ready.version.id))?;
                store.save(&job)?;
            }
            let status = if verdict.is_ok() { states::Status::Finalized } else { states::Status::SetAside };
            Flow { platform: self, store, actor: &job.agent(store)? }.keep_state(&ready, status).map(|()| verdict)
        })?
    }

    pub fn finish_job(&self, lease: &Lease, outcome: Outcome) -> Result {
        self.store.write(|store| {
            if lease.latest(store)?.findings.reported == lease.attempt {
                return Ok(());
            }
            let mut job = lease.held(store)?;
            let mut run: Run = store.expect(&job.run_id)?;
            let (event, cause) = job.conclude(store, &mut run, outcome.clone())?;
            job.findings.reported = job.attempt;
            store.save(&job)?;
            let problem = match cause {
                Some(cause) if event == Event::Lose => Some(account_of_loss(store, &run, &cause)?),
                cause => cause,
            };
            Flow { platform: self, store, actor: &job.agent(store)? }.advance(run, event, problem)
        })
    }

    /// Takes back the jobs whose leases ended before that time.
    pub(crate) fn expire_leases(&self, time: Time) -> Result {
        let expired = Filter::by("status = 'running' AND lease_ends_at < ?", &[&time]).order("organization_id");
        while self.store.read(|store| store.count::<Job>(&expired))? > 0 {
            self.store.write(|store| {
                let Some(job) = store.first::<Job>(&expired)? else { return Ok(()) };
                let (run, event) = (store.expect(&job.run_id)?, job.after_loss());
                let cause = match event {
                    Event::Retry => "The agent was lost. This phase starts again.",
                    _ => "The agent was lost.",
                };
                let problem = account_of_loss(store, &run, cause)?;
                Flow { platform: self, store, actor: &Actor::server() }.advance(run, event, Some(problem))
            })?;
        }
        Ok(())
    }
}
