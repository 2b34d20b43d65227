//! What an agent is told to do. An apply gets the very variables and state that its plan had.

use craton_api::jobs::{self, PolicySet, Setting, Task, Variable, input, output};
use craton_store::{Owner, Transaction};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Job, JobStatus, Phase, lease};
use crate::monitoring::attempt_context;
use crate::organizations::Organization;
use crate::pools::SITE_POOL;
use crate::projects::Project;
use crate::runs::Run;
use crate::workspaces::Workspace;
use crate::{Error, Platform, Result, policy_sets, registry, tags, variable_sets, vcs};

const VARIABLES: &str = "variables";
const SETS: &str = "policy-sets";

fn document<T: DeserializeOwned>(store: &Transaction, name: &str) -> Result<T> {
    Ok(serde_json::from_slice(&store.unseal(name)?.unwrap_or_default())?)
}

/// When a plan starts.
pub(super) fn fix_inputs(store: &Transaction, run: &mut Run, plan: &mut Job) -> Result {
    let workspace: Workspace = store.expect(&run.workspace_id)?;
    let withheld = if run.request.is_trusted { Vec::new() } else { variable_sets::withheld(store, &workspace)? };
    if !withheld.is_empty() {
        plan.say(store, &format!("These variables are withheld from this plan: {}.", withheld.join(", ")))?;
        store.save(plan)?;
    }
    let given = document(store, &run.own_variables())?;
    let variables = variable_sets::resolve(store, &workspace, given, run.request.is_trusted)?;
    run.state_id = workspace.state_id;
    Ok(store.seal(Owner::Workspace(&workspace.id), &run.working_object(VARIABLES), serde_json::to_vec(&variables)?)?)
}

/// When a plan is done. The checks never run on a pool that the workspace chose.
pub(super) fn add_checks(store: &Transaction, run: &Run) -> Result {
    if store.expect::<Organization>(&run.organization_id)?.estimates_cost {
        let status = if run.request.plan.is_whole() { JobStatus::Pending } else { JobStatus::Skipped };
        store.save(&Job { status, ..Job::new(run, Phase::Cost, SITE_POOL) })?;
    }
    let sets = policy_sets::snapshot(store, &store.expect(&run.workspace_id)?, &run.working_objects())?;
    if !sets.is_empty() {
        store.seal(Owner::Workspace(&run.workspace_id), &run.working_object(SETS), serde_json::to_vec(&sets)?)?;
        store.save(&Job::new(run, Phase::Policy, SITE_POOL))?;
    }
    Ok(())
}

fn sets_of(store: &Transaction, run: &Run) -> Result<Vec<(PolicySet, String)>> {
    document(store, &run.working_object(SETS))
}

/// The object that is one of a job's inputs. `None` for an input that may be absent, and is.
pub(super) fn input_object(store: &Transaction, job: &Job, name: &str) -> Result<Option<String>> {
    let run: Run = store.expect(&job.run_id)?;
    Ok(match (job.phase, name) {
        (Phase::Plan, input::CONFIGURATION) => Some(run.configuration_id),
        (Phase::Plan | Phase::Apply, input::STATE) => run.state_id,
        (Phase::Apply, input::FOLDER) => Some(run.working_object(output::FOLDER)),
        (Phase::Cost | Phase::Policy, input::PLAN_JSON) => {
            run.jobs(store)?.iter().find(|job| job.phase == Phase::Plan).map(|plan| plan.output(output::PLAN_JSON))
        }
        (Phase::Cost | Phase::Policy, input::PRICE_BOOK) => store.has_object(name)?.then(|| name.into()),
        (Phase::Policy, _) => {
            Some(sets_of(store, &run)?.into_iter().find(|(set, _)| set.input == name).ok_or(Error::NotFound)?.1)
        }
        _ => return Err(Error::NotFound),
    })
}

pub(super) fn output_object(store: &Transaction, job: &Job, name: &str) -> Result<String> {
    match (job.phase, name) {
        (Phase::Plan, output::FOLDER) => Ok(store.expect::<Run>(&job.run_id)?.working_object(name)),
        (Phase::Plan, output::PLAN_JSON | output::REDACTED_PLAN | output::REVIEW)
        | (Phase::Cost | Phase::Policy, output::REPORT) => Ok(job.output(name)),
        _ => Err(Error::NotFound),
    }
}

/// What policies know of the run, in the form that Terraform Cloud gives it.
fn description(store: &Transaction, run: &Run, workspace: &Workspace, organization: &Organization) -> Result<Value> {
    let (plan, settings) = (&run.request.plan, &workspace.settings);
    let (project, tags): (Project, _) = (store.expect(&workspace.project_id)?, tags::effective(store, workspace)?);
    let variables: Vec<Variable> = document(store, &run.working_object(VARIABLES))?;
    let variables =
        variables.into_iter().map(|it| (it.name, json!({ "category": it.category, "sensitive": it.sensitive })));
    let plain: Vec<_> = tags.iter().filter(|tag| tag.value.is_none()).map(|tag| &tag.name).collect();
    let pairs = tags.iter().filter(|tag| tag.value.is_some());
    let pairs =
        pairs.map(|tag| json!({ "key": tag.name, "value": tag.value, "inherited": tag.owner_id != workspace.id }));
    let text = |text: &String| json!((!text.is_empty()).then_some(text));
    let list = |list: &Vec<String>| json!((!list.is_empty()).then_some(list));
    let mut description = json!({
        "id": run.id, "created_at": run.created_at.to_string(), "created_by": run.created_by.name,
        "message": run.message, "is_destroy": plan.destroy, "refresh": plan.refresh, "refresh_only": plan.refresh_only,
        "speculative": plan.speculative, "target_addrs": list(&plan.targets), "replace_addrs": list(&plan.replace),
        "variables": Value::Object(variables.collect()),
        "organization": { "name": organization.name }, "project": { "id": project.id, "name": project.name },
        "workspace": {
            "id": workspace.id, "name": workspace.name, "created_at": workspace.created_at.to_string(),
            "description": text(&settings.description), "execution_mode": workspace.runs_on(store)?.0,
            "auto_apply": settings.auto_apply, "working_directory": text(&settings.working_directory),
            "tags": plain, "tag_bindings": pairs.collect::<Value>(),
        },
    });
    vcs::describe(store, run, &mut description).map(|()| description)
}

impl Platform {
    pub(super) fn assignment(&self, store: &Transaction, job: &Job) -> Result<jobs::Job> {
        let (run, workspace): (Run, Workspace) = (store.expect(&job.run_id)?, store.expect(&job.workspace_id)?);
        let organization: Organization = store.expect(&job.organization_id)?;
        let setting = || {
            let variables: Vec<Variable> = document(store, &run.working_object(VARIABLES))?;
            Ok::<_, Error>(Setting {
                engine: run.request.engine,
                engine_version: run.request.engine_version.clone(),
                working_directory: run.request.working_directory.clone(),
                identity: self.job_identity(store, job, &variables)?,
                variables,
                server_url: self.settings.public_url.clone(),
                token: self.signer.sign(lease::JOB_TOKEN, &job.id, job.attempt),
                server_certificate: self.settings.authority.clone(),
                source: vcs::job_source(store, &run)?,
                provider_cache: registry::job_cache(self),
            })
        };
        let secrets = || {
            let variables: Vec<Variable> = document(store, &run.working_object(VARIABLES))?;
            Ok::<_, Error>(variables.into_iter().filter(|variable| variable.sensitive).collect())
        };
        let task = match job.phase {
            Phase::Plan => Task::Plan { setting: setting()?, plan: run.request.plan.clone() },
            Phase::Apply => Task::Apply { setting: setting()?, extensions: run.request.plan.extensions.clone() },
            Phase::Cost => Task::Cost { secrets: secrets()? },
            Phase::Policy => Task::Policy {
                sets: sets_of(store, &run)?.into_iter().map(|(set, _)| set).collect(),
                run: description(store, &run, &workspace, &organization)?,
                secrets: secrets()?,
            },
        };
        Ok(jobs::Job {
            id: job.id.clone(),
            lease: self.signer.sign(lease::LEASE, &job.id, job.attempt),
            lease_seconds: self.settings.lease.as_secs().try_into().unwrap_or(u32::MAX),
            traceparent: job.findings.trace.map(|run| attempt_context(run, &job.id, job.attempt).to_string()),
            run: run.id,
            organization: organization.name,
            workspace: workspace.name,
            task,
        })
    }
}
