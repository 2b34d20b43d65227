//! Runs, and what people do to them.

mod create;
mod flow;
mod machine;
mod rounds;

use std::collections::{BTreeMap, BTreeSet};

use craton_api::jobs::{Engine, Plan};
use craton_store::{Filter, Json, Listing, Page, Time, record};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use create::RunRequest;
pub(crate) use flow::Flow;
pub use machine::{Event, Status};
pub use rounds::Rounds;

use crate::access::Place;
use crate::error::{conflict, invalid};
use crate::jobs::{Job, Phase};
use crate::monitoring::RunTrace;
use crate::names::words;
use crate::watching::tasks::Stage;
use crate::workspaces::Workspace;
use crate::{Allowed, Error, Guarded, Identity, Result, Rights, Session};

words! {
    Operation {
        PlanAndApply = "plan_and_apply",
        PlanOnly = "plan_only",
        SavePlan = "save_plan",
        RefreshOnly = "refresh_only",
        Destroy = "destroy",
        /// The plan behind an assessment. It is in no list of runs.
        Assessment = "assessment",
    }
}

record! {
    pub struct Run in "runs" {
        id: String,
        organization_id: String,
        workspace_id: String,
        configuration_id: String,
        status: Status,
        is_final: bool,
        operation: Operation,
        source: String,
        message: String,
        request: Json<Request>,
        has_changes: bool,
        /// The state that it planned from.
        state_id: Option<String>,
        /// Why it ended badly.
        problem: Option<String>,
        times: Json<BTreeMap<Status, Time>>,
        cancel_requested_at: Option<Time>,
        confirmed_by: Option<Json<Identity>>,
        created_by: Json<Identity>,
        created_at: Time,
        ended_at: Option<Time>,
    }
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Request {
    pub plan: Plan,
    pub auto_apply: bool,
    /// It gets the variables that are withheld from speculative plans.
    pub is_trusted: bool,
    /// Beside the workspace's, as with `-var`. They are destroyed when it ends.
    #[serde(default)]
    pub has_own_variables: bool,
    pub engine: Engine,
    /// Once it has planned, the exact one that did.
    pub engine_version: String,
    pub working_directory: String,
    /// Those at which it has run tasks.
    #[serde(default)]
    pub stages: BTreeSet<Stage>,
    #[serde(default)]
    pub trace: Option<RunTrace>,
    #[serde(default)]
    pub rounds: Rounds,
}

record! {
    pub struct RunEvent in "run_events" {
        id: String,
        run_id: String,
        action: String,
        comment: Option<String>,
        created_by: Json<Identity>,
        created_at: Time,
    }
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct Approval {
    #[serde(alias = "body")]
    comment: Option<String>,
    /// The id of the plan that was reviewed. If the run has another, nothing is approved.
    plan: Option<String>,
    /// That plan's `attempt`. A plan whose agent was lost is made again under the same id.
    plan_attempt: Option<i64>,
}

#[derive(Clone, Deserialize, JsonSchema)]
pub struct WaveApproval {
    /// The apply's `waiting-wave`.
    wave: u32,
    #[serde(alias = "body")]
    comment: Option<String>,
}

#[derive(Default)]
pub struct RunSearch<'a> {
    pub statuses: Vec<&'a str>,
    pub operations: Vec<&'a str>,
    pub sources: Vec<&'a str>,
    pub workspaces: Vec<&'a str>,
    pub group: Option<&'a str>,
    pub text: Option<&'a str>,
    pub commit: Option<&'a str>,
}

impl Guarded for Run {
    const SEEN_WITH: Rights = Rights::READ_RUNS;

    fn place(&self, session: &Session) -> Result<Place> {
        session.in_workspace(&self.workspace_id)
    }
}

impl Guarded for RunEvent {
    const SEEN_WITH: Rights = Rights::READ_RUNS;

    fn place(&self, session: &Session) -> Result<Place> {
        session.store.expect::<Run>(&self.run_id)?.place(session)
    }
}

impl Run {
    /// The folder of the objects that are destroyed when the run ends.
    pub(crate) fn working_objects(&self) -> String {
        format!("{}/working", self.id)
    }

    pub(crate) fn working_object(&self, name: &str) -> String {
        format!("{}/{name}", self.working_objects())
    }

    pub(crate) fn own_variables(&self) -> String {
        self.working_object("given")
    }
}

impl RunSearch<'_> {
    fn narrow(&self, filter: Filter) -> Result<Filter> {
        let group = match self.group {
            None => "TRUE",
            Some("final") => "is_final = 1",
            Some("non_final") => "is_final = 0",
            Some("discardable") => {
                "status IN ('pending', 'planned', 'cost_estimated', 'policy_checked', 'policy_override', 'planned_and_saved')"
            }
            Some(_) => return invalid("A status group is final, non_final or discardable."),
        };
        let names = self.workspaces.iter().map(|name| name.to_ascii_lowercase());
        Ok(filter
            .and(group, &[])
            .and("operation <> 'assessment'", &[])
            .and_among("status IN (?)", &self.statuses)
            .and_among("operation IN (?)", &self.operations)
            .and_among("source IN (?)", &self.sources)
            .and_among("(SELECT lower(name) FROM workspaces WHERE workspaces.id = workspace_id) IN (?)", names)
            .containing("id || ' ' || message", self.text)
            .containing("(SELECT commit_id FROM vcs_ingresses WHERE vcs_ingresses.id = configuration_id)", self.commit)
            .order("created_at DESC"))
    }
}

impl Session<'_> {
    pub(crate) fn flow(&self) -> Flow<'_> {
        Flow { platform: self.platform, store: self.store, actor: self.actor }
    }

    /// Newest first.
    pub fn runs(&self, workspace: &str, search: &RunSearch, page: Page) -> Result<Listing<Allowed<Run>>> {
        let workspace = self.open::<Workspace>(workspace, Rights::READ_RUNS)?;
        let filter = search.narrow(Filter::by("workspace_id = ?", &[&workspace.id]))?;
        self.store.page(&filter, page)?.try_map(|run| Ok(workspace.beside(run)))
    }

    /// For a table with the columns `organization_id` and `workspace_id`.
    pub(crate) fn where_runs_are_read(&self, organization: &str) -> Result<Filter> {
        let organization = self.organization(organization, Rights::MEMBER)?;
        let seen = "workspace_id IN (?) OR workspace_id IN (SELECT id FROM workspaces WHERE project_id IN (?))";
        Ok(organization.standing()?.narrow(
            Filter::by("organization_id = ?", &[&organization.id]),
            Rights::READ_RUNS,
            seen,
        ))
    }

    pub fn runs_of_organization(&self, name: &str, search: &RunSearch, page: Page) -> Result<Listing<Allowed<Run>>> {
        self.list(&search.narrow(self.where_runs_are_read(name)?)?, page)
    }

    /// The runs that wait for an agent, in the order in which they will get one.
    pub fn queue(&self, organization: &str, page: Page) -> Result<Listing<Allowed<Run>>> {
        let queued = "is_final = 0 AND operation <> 'assessment' \
                      AND EXISTS (SELECT 1 FROM jobs WHERE run_id = runs.id AND jobs.status = 'queued')";
        let order = "(SELECT min(due_at) FROM jobs WHERE run_id = runs.id AND jobs.status = 'queued')";
        self.list(&self.where_runs_are_read(organization)?.and(queued, &[]).order(order), page)
    }

    /// How many of the organization's jobs are waiting, and how many are running.
    pub fn capacity(&self, organization: &str) -> Result<(u64, u64)> {
        let own = Filter::by(
            "organization_id = ? AND is_background = 0",
            &[&self.organization(organization, Rights::MEMBER)?.id],
        );
        let count = |status| self.store.count::<Job>(&own.clone().and(status, &[]));
        Ok((count("status = 'queued'")?, count("status = 'running'")?))
    }

    pub fn phases(&self, run: &Allowed<Run>) -> Result<Vec<Allowed<Job>>> {
        Ok(run.jobs(self.store)?.into_iter().map(|job| run.beside(job)).collect())
    }

    /// Oldest first.
    pub fn run_events(&self, id: &str) -> Result<Vec<Allowed<RunEvent>>> {
        let run = self.find::<Run>(id)?;
        let events = self.store.all(&Filter::by("run_id = ?", &[&id]).order("created_at"))?;
        Ok(events.into_iter().map(|event| run.beside(event)).collect())
    }

    pub fn comment(&self, id: &str, text: String) -> Result<Allowed<RunEvent>> {
        let run = self.open::<Run>(id, Rights::empty())?;
        if !self.actor.identity.is_person() {
            return Err(Error::NotFound);
        }
        if text.trim().is_empty() {
            return invalid("A comment needs a body.");
        }
        Ok(run.beside(self.flow().record(&run, "commented", Some(text))?))
    }

    /// Whether it is the lost apply that its workspace waits on.
    pub fn awaits_acknowledgement(&self, run: &Allowed<Run>) -> Result<bool> {
        Ok(run.is_final && self.store.expect::<Workspace>(&run.workspace_id)?.lost_run_id.as_ref() == Some(&run.id))
    }

    fn open_run(&self, id: &str, rights: Rights) -> Result<Allowed<Run>> {
        let run = self.open::<Run>(id, rights)?;
        self.note("in", &run.workspace_id);
        Ok(run)
    }

    fn decide(&self, run: Run, event: Event, action: &str, comment: Option<String>) -> Result {
        self.flow().record(&run, action, comment)?;
        self.flow().advance(run, event, None)
    }

    pub fn confirm(&self, id: &str, Approval { comment, plan, plan_attempt }: Approval) -> Result {
        let mut run = self.open_run(id, Rights::APPLY)?.copy();
        let job = run.jobs(self.store)?.into_iter().find(|job| job.phase == Phase::Plan).ok_or(Error::NotFound)?;
        if plan.is_some_and(|it| it != job.id) || plan_attempt.is_some_and(|it| it != job.attempt) {
            return conflict(
                "The run's plan is not the one that was reviewed, so nothing is approved. Review it again.",
            );
        }
        self.note("plan", &job.id);
        // Clients repeat a call whose answer they did not get.
        if !run.is_final && run.confirmed_by.as_ref().is_some_and(|by| by.id == self.actor.id()) {
            return Ok(());
        }
        if let Some(problem) = &run.problem {
            return conflict(format_args!("The run is {}. {problem}", run.status.word()));
        }
        create::check_not_quarantined(&self.store.expect(&run.workspace_id)?)?;
        run.confirmed_by = Some(Json(self.actor.identity.clone()));
        self.decide(run, Event::Confirm, "confirmed", comment)
    }

    /// Lets the old objects of a rollout's wave go. Canceling the run turns the wave down.
    pub fn approve_wave(&self, id: &str, WaveApproval { wave, comment }: WaveApproval) -> Result {
        let run = self.open_run(id, Rights::APPLY)?;
        let mut job = run.jobs(self.store)?.into_iter().find(|job| job.phase == Phase::Apply).ok_or(Error::NotFound)?;
        self.note("wave", wave);
        // Clients repeat a call whose answer they did not get.
        if (1..=job.findings.approved_wave).contains(&wave) {
            return Ok(());
        }
        if job.waiting_wave() != Some(wave) || run.cancel_requested_at.is_some() {
            return conflict(format_args!("Wave {wave} of the run is not waiting for approval."));
        }
        job.findings.approved_wave = wave;
        self.store.save(&job)?;
        self.flow().record(&run, "approved_wave", comment).map(drop)
    }

    /// Whoever may apply may stop any run, and whoever may plan may stop their own.
    pub fn may_stop(&self, run: &Allowed<Run>) -> bool {
        run.can(Rights::APPLY)
            || run.can(Rights::PLAN) && run.created_by.id == self.actor.id() && run.confirmed_by.is_none()
    }

    fn stop(&self, id: &str, event: Event, action: &str, comment: Option<String>) -> Result {
        let run = self.open_run(id, Rights::PLAN)?;
        if !self.may_stop(&run) {
            run.require(Rights::APPLY)?;
        }
        self.decide(run.copy(), event, action, comment)
    }

    pub fn discard(&self, id: &str, comment: Option<String>) -> Result {
        self.stop(id, Event::Discard, "discarded", comment)
    }

    pub fn cancel(&self, id: &str, comment: Option<String>) -> Result {
        self.stop(id, Event::Cancel, "canceled", comment)
    }

    /// Ends a run that has not heeded a cancel. Its agent kills it on hearing so.
    pub fn force_cancel(&self, id: &str, comment: Option<String>) -> Result {
        let run = self.open_run(id, Rights::ADMINISTER_WORKSPACE)?.copy();
        if !run.is_final && run.cancel_requested_at.is_none() {
            return conflict("Cancel the run first. Force is for one that does not stop.");
        }
        self.flow().record(&run, "force_canceled", comment)?;
        let problem = crate::jobs::account_of_loss(self.store, &run, "The run was force-canceled.")?;
        self.flow().advance(run, Event::ForceCancel, Some(problem))
    }

    pub fn override_policy(&self, check: &str, comment: Option<String>) -> Result<Allowed<Job>> {
        let job = self.open::<Job>(check, Rights::OVERRIDE_POLICIES)?.of_phase(Phase::Policy)?;
        self.note("run", &job.run_id);
        self.decide(self.store.expect(&job.run_id)?, Event::Override, "overridden", comment)?;
        self.find(check)
    }

    /// A person has looked into a lost apply, so its workspace may apply again.
    pub fn acknowledge(&self, id: &str, comment: Option<String>) -> Result {
        let run = self.open_run(id, Rights::APPLY)?;
        let mut workspace: Workspace = self.store.expect(&run.workspace_id)?;
        if workspace.lost_run_id.take_if(|lost| lost == id).is_none() {
            return conflict("The run is not a lost apply that waits to be acknowledged.");
        }
        self.store.save(&workspace)?;
        self.flow().record(&run, "acknowledged", comment)?;
        self.flow().settle(&workspace.id)
    }
}
