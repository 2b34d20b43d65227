//! All that is known of a run, read once for its page.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Deref;

use craton_platform::jobs::{Job, JobStatus, Phase};
use craton_platform::runs::{Run, RunEvent};
use craton_platform::watching::tasks::{Stage, TaskResult};
use craton_platform::workspaces::Workspace;
use craton_platform::{Allowed, Error, Result, Session};
use craton_review::Review;
use maud::html;

use super::changes::Notes;
use super::progress::Progress;
use super::{checks, cost, log};
use crate::call::Call;
use crate::pages::parts::{Tone, badge};

/// Its records, without the stored documents.
pub struct Standing {
    pub workspace: Allowed<Workspace>,
    pub run: Allowed<Run>,
    jobs: Vec<Allowed<Job>>,
    pub tasks: Vec<(Stage, Allowed<TaskResult>)>,
    pub events: Vec<Allowed<RunEvent>>,
}

pub struct Dossier {
    standing: Standing,
    pub review: Option<Review>,
    pub cost: Option<cost::Report>,
    pub policies: Option<checks::Report>,
    /// Once its apply has begun.
    pub progress: Option<Progress>,
    /// What the engine said of its failure.
    pub error: Option<String>,
}

impl Standing {
    /// The path names an organization, a workspace and a run.
    pub fn read(session: &Session, call: &Call) -> Result<Standing> {
        let workspace = session.find::<Workspace>(&session.workspace_id(call.part(0), call.part(1))?)?;
        let run = Some(session.find::<Run>(call.part(2))?).filter(|run| run.workspace_id == workspace.id);
        let (run, mut tasks) = (run.ok_or(Error::NotFound)?, Vec::new());
        for stage in session.task_stages(&run)? {
            tasks.extend(session.task_results(&stage)?.into_iter().map(|result| (stage.stage, result)));
        }
        Ok(Standing { jobs: session.phases(&run)?, events: session.run_events(&run.id)?, workspace, run, tasks })
    }

    pub fn job(&self, phase: Phase) -> Option<&Allowed<Job>> {
        self.jobs.iter().find(|job| job.phase == phase)
    }

    /// It changes whenever the page would, but for the logs.
    pub fn stamp(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (self.run.status.word(), self.run.cancel_requested_at.is_some(), self.events.len()).hash(&mut hasher);
        self.jobs
            .iter()
            .for_each(|job| (job.status.word(), job.attempt, job.findings.steps, job.waiting_wave()).hash(&mut hasher));
        self.tasks.iter().for_each(|(_, task)| (task.status.word(), &task.message).hash(&mut hasher));
        hasher.finish()
    }
}

impl Deref for Dossier {
    type Target = Standing;

    fn deref(&self) -> &Standing {
        &self.standing
    }
}

impl Dossier {
    pub fn read(session: &Session, call: &Call) -> Result<Dossier> {
        let standing = Standing::read(session, call)?;
        let result = |phase| standing.job(phase).map_or(Ok(None), |job| session.result_of(job));
        let review = result(Phase::Plan)?.and_then(|bytes| Review::parse(&bytes).ok());
        let cost = result(Phase::Cost)?.and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let policies = result(Phase::Policy)?.and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let progress = match standing.job(Phase::Apply).filter(|job| job.attempt > 0).zip(review.as_ref()) {
            Some((job, review)) => {
                let ending = job.status.is_over().then_some(job.status == JobStatus::Finished);
                Some(Progress::new(review, session.steps(job)?, ending))
            }
            None => None,
        };
        let failed = [Phase::Plan, Phase::Apply].map(|phase| standing.job(phase));
        let failed = failed.into_iter().flatten().find(|job| job.status == JobStatus::Errored);
        let error = failed.map_or(Ok(None), |job| log::error(session, job))?;
        Ok(Dossier { standing, review, cost, policies, progress, error })
    }

    /// What the estimate and the policies say of each resource.
    pub fn notes(&self) -> Notes<'_> {
        let mut notes = Notes::new();
        for (address, policy) in self.policies.iter().flat_map(|report| report.offenders()) {
            notes.entry(address).or_default().push(badge(Tone::Bad, html! { "Fails " (policy) }));
        }
        for (address, difference) in self.cost.iter().flat_map(|report| report.differences()) {
            notes.entry(address).or_default().push(badge(Tone::Plain, html! { (difference) " a month" }));
        }
        notes
    }
}
