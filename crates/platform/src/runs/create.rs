//! A new run. It takes its workspace's settings with it, so that its apply runs as its plan did.

use craton_api::jobs;
use craton_store::{Filter, Json, Owner, Time};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Flow, Operation, Request, Run, Status};
use crate::audit::Subject;
use crate::configurations::Configuration;
use crate::error::{conflict, invalid, required};
use crate::jobs::{Job, Phase};
use crate::monitoring::RunTrace;
use crate::names::{check_text, new_id};
use crate::pools::{Pool, SITE_POOL};
use crate::variables::{Category, check_key, check_value};
use crate::watching::{assessments, tasks};
use crate::workspaces::{Execution, Workspace, check_engine_version};
use crate::{Allowed, Error, Result, Rights, Session, troubles, variable_sets};

const MAX_UNFINISHED_RUNS: u64 = 1000;

/// The source of a trouble.
pub(super) const RESTORE: &str = "restore";

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct RunRequest {
    pub workspace: Option<String>,
    /// By default, the workspace's latest.
    pub configuration_version: Option<String>,
    pub message: Option<String>,
    pub auto_apply: Option<bool>,
    pub is_destroy: Option<bool>,
    pub refresh: Option<bool>,
    pub refresh_only: Option<bool>,
    pub plan_only: Option<bool>,
    pub save_plan: Option<bool>,
    pub target_addrs: Option<Vec<String>>,
    pub replace_addrs: Option<Vec<String>>,
    /// Only for a plan-only run.
    pub terraform_version: Option<String>,
    pub variables: Option<Vec<RunVariable>>,
    #[serde(flatten)]
    pub extensions: jobs::Extensions,
}

#[derive(Clone, Deserialize, JsonSchema)]
pub struct RunVariable {
    key: String,
    /// An expression.
    value: String,
}

impl From<jobs::Variable> for RunVariable {
    fn from(variable: jobs::Variable) -> RunVariable {
        RunVariable { key: variable.name, value: variable.value }
    }
}

impl RunRequest {
    fn plan(&mut self, configuration: &Configuration, engine: jobs::Engine) -> Result<jobs::Plan> {
        let mut extensions = std::mem::take(&mut self.extensions);
        for text in [&mut extensions.rollout, &mut extensions.rollout_health] {
            text.take_if(|it| it.trim().is_empty());
        }
        let flags = extensions.plan_flags();
        flags.iter().try_for_each(|flag| check_text("option", flag))?;
        let is_heeded = |flag: &&String| engine == jobs::Engine::Tofu && flag.starts_with("-exclude=");
        if let Some(flag) = flags.iter().find(|flag| engine != jobs::Engine::Craton && !is_heeded(flag)) {
            let name = flag.split('=').next().unwrap_or_default();
            return invalid(format_args!("The workspace's engine has no {name}. Craton has."));
        }
        let plan = jobs::Plan {
            speculative: configuration.is_speculative || self.plan_only == Some(true),
            saved: self.save_plan == Some(true),
            destroy: self.is_destroy == Some(true),
            refresh: self.refresh != Some(false),
            refresh_only: self.refresh_only == Some(true),
            targets: self.target_addrs.take().unwrap_or_default(),
            replace: self.replace_addrs.take().unwrap_or_default(),
            extensions,
        };
        if plan.refresh_only && (plan.destroy || !plan.refresh || !plan.replace.is_empty()) {
            return invalid("A refresh-only run cannot destroy, replace or skip the refresh.");
        }
        if plan.speculative && plan.saved {
            return invalid("A speculative plan cannot be saved.");
        }
        let addresses =
            [&plan.targets, &plan.replace, &plan.extensions.exclude_addrs, &plan.extensions.immutable_addrs];
        if addresses.into_iter().flatten().any(|it| it.is_empty() || it.contains(char::is_control)) {
            return invalid("An address must be one line of text.");
        }
        if self.terraform_version.as_ref().is_some_and(|version| !version.is_empty()) && !plan.speculative {
            return invalid("Only a plan-only run may have its own \"terraform-version\".");
        }
        Ok(plan)
    }
}

impl Operation {
    fn of(plan: &jobs::Plan) -> Operation {
        match plan {
            jobs::Plan { speculative: true, .. } => Operation::PlanOnly,
            jobs::Plan { saved: true, .. } => Operation::SavePlan,
            jobs::Plan { destroy: true, .. } => Operation::Destroy,
            jobs::Plan { refresh_only: true, .. } => Operation::RefreshOnly,
            _ => Operation::PlanAndApply,
        }
    }
}

/// Refuses what would apply while an earlier apply is unaccounted for.
pub(super) fn check_not_quarantined(workspace: &Workspace) -> Result {
    match &workspace.lost_run_id {
        Some(run) => conflict(format_args!(
            "The apply of {run} was lost, so the state may lack some of its results. Read that run's log, mend the \
             state, and acknowledge it with POST /api/v2/runs/{run}/actions/acknowledge."
        )),
        None => Ok(()),
    }
}

impl Flow<'_> {
    fn pool_of(&self, workspace: &Workspace) -> Result<String> {
        match workspace.runs_on(self.store)? {
            (Execution::Local, _) => invalid("The workspace's execution mode is \"local\", so it has no runs here."),
            (_, Some(pool)) => {
                self.store.expect::<Pool>(&pool)?.check_serves(self.store, Some(&workspace.id)).map(|()| pool)
            }
            (_, None) => Ok(SITE_POOL.into()),
        }
    }

    /// A plan that lacks a variable would take its default, and must not be there to be applied.
    fn check_nothing_is_withheld(&self, workspace: &Workspace) -> Result {
        match &variable_sets::withheld(self.store, workspace)?[..] {
            [] => Ok(()),
            names => invalid(format_args!(
                "The code or the variables of this run are from someone who may not apply, so it would not get {}. \
                 It can only be a speculative plan.",
                names.join(", ")
            )),
        }
    }

    fn keep_variables(&self, run: &Run, given: Vec<RunVariable>) -> Result {
        let mut variables = Vec::new();
        for RunVariable { key: name, value } in given {
            check_key(&name, Category::Terraform).and_then(|()| check_value(&value))?;
            variables.push(jobs::Variable {
                category: jobs::Category::Terraform,
                name,
                value,
                hcl: true,
                sensitive: false,
            });
        }
        Ok(self.store.seal(
            Owner::Workspace(&run.workspace_id),
            &run.own_variables(),
            serde_json::to_vec(&variables)?,
        )?)
    }

    /// It is pending until it is [started](Flow::start).
    pub fn create(
        &self,
        workspace: &Workspace,
        configuration: &Configuration,
        mut request: RunRequest,
        may_apply: bool,
        source: &str,
    ) -> Result<Run> {
        configuration.check_kept()?;
        let (plan, settings, pool) =
            (request.plan(configuration, workspace.settings.engine)?, &workspace.settings, self.pool_of(workspace)?);
        if plan.destroy && !settings.allows_destroy {
            return invalid("The workspace does not allow destroy plans.");
        }
        let unfinished = Filter::by("workspace_id = ? AND status IN ('pending', 'plan_queued')", &[&workspace.id]);
        if self.store.count::<Run>(&unfinished)? >= MAX_UNFINISHED_RUNS {
            return conflict(format_args!("The workspace has {MAX_UNFINISHED_RUNS} runs waiting already."));
        }
        // A run's own variables can steer its code as well as an upload can.
        let is_steered = !may_apply && request.variables.as_ref().is_some_and(|given| !given.is_empty());
        // An assessment plans what has been applied, so it needs all that the apply had.
        let is_assessment = source == assessments::SOURCE;
        let is_trusted = (!plan.speculative || is_assessment) && configuration.is_trusted && !is_steered;
        if !plan.speculative && !is_trusted {
            self.check_nothing_is_withheld(workspace)?;
        }
        let (message, now) = (request.message.unwrap_or_default(), Time::now());
        let engine_version =
            request.terraform_version.filter(|it| !it.is_empty()).unwrap_or(settings.engine_version.clone());
        check_text("message", &message).and_then(|()| check_engine_version(&engine_version))?;
        let wants_auto_apply =
            may_apply && !plan.speculative && !plan.saved && request.auto_apply.unwrap_or(settings.auto_apply);
        let is_held_back = wants_auto_apply && settings.is_restored && !self.actor.identity.is_person();
        if is_held_back {
            let cause = "The server was restored from a backup, so the runs that it starts wait for approval until one has had it.";
            troubles::note(self.store, &workspace.organization_id, &workspace.id, RESTORE, Some(cause))?;
        }
        let mut run = Run {
            id: new_id("run"),
            organization_id: workspace.organization_id.clone(),
            workspace_id: workspace.id.clone(),
            configuration_id: configuration.id.clone(),
            status: Status::Pending,
            is_final: false,
            operation: if is_assessment { Operation::Assessment } else { Operation::of(&plan) },
            source: source.into(),
            message,
            request: Json(Request {
                auto_apply: wants_auto_apply && !is_held_back,
                is_trusted,
                plan,
                has_own_variables: request.variables.as_ref().is_some_and(|all| !all.is_empty()),
                engine: settings.engine,
                engine_version,
                working_directory: settings.working_directory.clone(),
                stages: Default::default(),
                trace: Some(RunTrace::new(self.actor.trace)),
                rounds: Default::default(),
            }),
            has_changes: false,
            state_id: None,
            problem: None,
            times: Json([(Status::Pending, now)].into()),
            cancel_requested_at: None,
            confirmed_by: None,
            created_by: Json(self.actor.identity.clone()),
            created_at: now,
            ended_at: None,
        };
        self.store.save(&run)?;
        if !is_assessment {
            run.request.stages = tasks::prepare(self.store, &run)?;
            self.store.save(&run)?;
        }
        self.store.save(&Job::new(&run, Phase::Plan, &pool))?;
        self.store.save(&Job::new(&run, Phase::Apply, &pool))?;
        self.keep_variables(&run, request.variables.unwrap_or_default())?;
        self.record(&run, "created", None)?;
        self.tell(&run).map(|()| run)
    }

    /// Makes and starts a run that the server itself wants. The inner error says why the workspace can have none.
    pub fn queue(
        &self,
        workspace: &Workspace,
        request: RunRequest,
        source: &str,
    ) -> Result<std::result::Result<(), String>> {
        let Some(id) = &request.configuration_version else {
            return Ok(Err("The workspace has no configuration.".into()));
        };
        let run = match self.create(workspace, &self.store.expect(id)?, request, true, source) {
            Err(error) if !matches!(error, Error::Store(_)) => return Ok(Err(error.to_string())),
            run => run?,
        };
        if run.operation != Operation::Assessment {
            let subject = Subject::new(&run.organization_id, &run.id).with("in", &workspace.id).with("source", source);
            self.platform.audit(self.store, self.actor, "run.create", &subject.with("operation", run.operation))?;
        }
        self.start(run).map(Ok)
    }
}

impl Session<'_> {
    pub fn create_run(&self, request: RunRequest, source: &str) -> Result<Allowed<Run>> {
        // A health command is code that the apply runs, and that is in no configuration.
        let has_command = request.extensions.rollout_health.as_ref().is_some_and(|command| !command.trim().is_empty());
        let needed = if request.auto_apply == Some(true) || has_command { Rights::APPLY } else { Rights::PLAN };
        let workspace = self.open::<Workspace>(required(request.workspace.as_ref(), "workspace")?, needed)?;
        let Some(id) = request.configuration_version.as_ref().or(workspace.configuration_id.as_ref()) else {
            return invalid(match crate::vcs::is_following(self.store, &workspace.id)? {
                true => {
                    "No commit has been taken from the workspace's repository yet. Its troubles say why, if it has any."
                }
                false => "The workspace has no configuration yet. Upload a configuration version first.",
            });
        };
        let configuration = self.store.get::<Configuration>(id)?.filter(|it| it.workspace_id == workspace.id);
        let configuration = configuration.ok_or(Error::NotFound)?;
        if configuration.uploaded_at.is_none() {
            return invalid("The configuration version has not been uploaded yet.");
        }
        let run = self.flow().create(&workspace, &configuration, request, workspace.can(Rights::APPLY), source)?;
        if !matches!(run.operation, Operation::PlanOnly | Operation::SavePlan) {
            check_not_quarantined(&workspace)?;
        }
        self.creates(&run);
        self.note("operation", run.operation);
        self.note("auto_apply", run.request.auto_apply);
        self.flow().start(run.clone())?;
        self.find(&run.id)
    }
}
