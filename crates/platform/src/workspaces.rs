//! Workspaces: one state each, with the settings of its runs.

mod activity;
mod locks;
mod search;
mod settings;

use craton_store::{Filter, Json, Time, Transaction, record};

pub use locks::Lock;
pub use search::{Concern, WorkspaceSearch};
pub(crate) use settings::check_engine_version;
pub use settings::{Overwrites, Settings, WorkspaceChanges};

use crate::access::Place;
use crate::error::{conflict, invalid, required};
use crate::names::{check_free, check_name, new_id, set, words};
use crate::projects::Project;
use crate::runs::Run;
use crate::states::StateVersion;
use crate::tags::PlainTag;
use crate::vcs;
use crate::watching::{self, destruction};
use crate::{Allowed, Error, Guarded, Result, Rights, Session};

words! {
    /// Where plans and applies run: on the site's agents, on an organization's, or on the user's machine.
    Execution {
        Remote = "remote",
        Agent = "agent",
        Local = "local",
    }
}

record! {
    pub struct Workspace in "workspaces" {
        id: String,
        organization_id: String,
        project_id: String,
        name: String,
        /// `None` follows the project.
        execution: Option<Execution>,
        pool_id: Option<String>,
        settings: Json<Settings>,
        lock: Option<Json<Lock>>,
        state_id: Option<String>,
        configuration_id: Option<String>,
        /// The latest run to have had its turn.
        run_id: Option<String>,
        /// An apply whose results may be missing from the state. Nothing is applied until a person acknowledges it.
        lost_run_id: Option<String>,
        created_at: Time,
        updated_at: Time,
        /// Of the state.
        changed_at: Time,
    }
}

/// The execution mode in force, and the pool if it needs one.
pub type Placement = (Execution, Option<String>);

impl Guarded for Workspace {
    const SEEN_WITH: Rights = Rights::SEE_WORKSPACE;

    fn place(&self, session: &Session) -> Result<Place> {
        session.at_workspace(self)
    }
}

impl Workspace {
    /// An encrypted state may.
    pub(crate) fn manages_anything(&self, store: &Transaction) -> Result<bool> {
        let state = self.state_id.as_ref().map(|id| store.expect::<StateVersion>(id)).transpose()?;
        Ok(state.is_some_and(|state| state.summary.resources > 0 || state.summary.is_encrypted))
    }

    pub(crate) fn runs_on(&self, store: &Transaction) -> Result<Placement> {
        Ok(match self.execution {
            Some(execution) => (execution, self.pool_id.clone()),
            None => store.expect::<Project>(&self.project_id)?.runs_on(&store.expect(&self.organization_id)?),
        })
    }
}

impl Session<'_> {
    pub fn workspace_id(&self, organization: &str, name: &str) -> Result<String> {
        let find = "SELECT id FROM workspaces WHERE organization_id = ? AND lower(name) = lower(?)";
        self.store.column(find, &[&self.organization_id(organization)?, &name])?.pop().ok_or(Error::NotFound)
    }

    pub fn placement(&self, workspace: &Allowed<Workspace>) -> Result<Placement> {
        workspace.runs_on(self.store)
    }

    /// How many objects its state has.
    pub fn resource_count(&self, workspace: &Allowed<Workspace>) -> Result<usize> {
        let state = workspace.state_id.as_ref().map(|id| self.store.expect::<StateVersion>(id)).transpose()?;
        Ok(state.map_or(0, |state| state.summary.resources))
    }

    pub fn create_workspace(&self, organization: &str, mut changes: WorkspaceChanges) -> Result<Allowed<Workspace>> {
        let organization = self.organization(organization, Rights::MEMBER)?;
        let project_id = changes.project.take().map_or_else(|| self.default_project_id(&organization), Ok)?;
        let organization_id = organization.id.clone();
        if self.open::<Project>(&project_id, Rights::CREATE_WORKSPACE)?.organization_id != organization_id {
            return Err(Error::NotFound);
        }
        let now = Time::now();
        let workspace = Workspace {
            id: new_id("ws"),
            organization_id,
            project_id,
            name: required(changes.name.clone(), "name")?,
            execution: None,
            pool_id: None,
            settings: Json::default(),
            lock: None,
            state_id: None,
            configuration_id: None,
            run_id: None,
            lost_run_id: None,
            created_at: now,
            updated_at: now,
            changed_at: now,
        };
        self.creates(&workspace);
        self.change_workspace(workspace, changes)
    }

    pub fn update_workspace(&self, id: &str, mut changes: WorkspaceChanges) -> Result<Allowed<Workspace>> {
        let workspace = self.moved(&self.open(id, Rights::ADMINISTER_WORKSPACE)?, changes.project.take())?;
        self.change_workspace(workspace, changes)
    }

    /// The caller saves it.
    pub(crate) fn moved(&self, before: &Allowed<Workspace>, project: Option<String>) -> Result<Workspace> {
        let mut workspace = before.copy();
        if let Some(project) = project.filter(|project| *project != before.project_id) {
            before.require(Rights::MOVE_WORKSPACE)?;
            if self.open::<Project>(&project, Rights::MOVE_WORKSPACE)?.organization_id != before.organization_id {
                return Err(Error::NotFound);
            }
            // The old project's own variable sets stay with it.
            let leave = "DELETE FROM links WHERE target_id = ? \
                         AND owner_id IN (SELECT id FROM variable_sets WHERE project_id = ?)";
            self.store.execute(leave, &[&before.id, &before.project_id])?;
            workspace.project_id = project;
        }
        Ok(workspace)
    }

    fn change_workspace(&self, mut it: Workspace, mut changes: WorkspaceChanges) -> Result<Allowed<Workspace>> {
        let due = it.destruction_time();
        let before = it.settings.0.clone();
        it.settings.change(&mut changes)?;
        let is_called_off =
            it.settings.destruction.change(changes.auto_destroy_at, changes.auto_destroy_activity_duration, due)?;
        if it.settings.destruction.is_set() && !it.settings.allows_destroy {
            return invalid("A workspace that is to be destroyed on a schedule must allow destroy plans.");
        }
        set(&mut it.name, changes.name);
        check_name(&it.name)?;
        check_free(self.store, &it, &it.organization_id, &it.name)?;
        let legacy = changes.operations.map(|is_on| if is_on { Execution::Remote } else { Execution::Local });
        it.execution = changes.execution_mode.or(legacy).or(it.execution);
        if changes.setting_overwrites.is_some_and(Overwrites::inherits) {
            it.execution = None;
        }
        let execution = it.execution.unwrap_or(Execution::Remote);
        it.pool_id = self.pool_for(&it.organization_id, Some(&it.id), execution, changes.agent_pool_id, it.pool_id)?;
        it.updated_at = Time::now();
        self.store.save(&it)?;
        self.connect_workspace(&it, &before, changes.vcs_repo)?;
        watching::workspace_changed(self.store, &it)?;
        let named = changes.tag_names.into_iter().flatten().map(|name| PlainTag::Named { name });
        self.put_tags(&it, &changes.tags.into_iter().flatten().chain(named).collect::<Vec<_>>())?;
        if let Some(bindings) = changes.tag_bindings {
            self.replace_bindings(&it.organization_id, &it.id, bindings)?;
        }
        self.note("name", &it.name);
        self.note("project", &it.project_id);
        self.note("execution_mode", it.execution);
        self.note("auto_apply", it.settings.auto_apply);
        self.note("auto_destroy_at", it.destruction_time().map(|time| time.to_string()));
        self.note("global_remote_state", it.settings.shares_state);
        if is_called_off || !it.settings.allows_destroy {
            destruction::call_off(&self.flow(), &it)?;
        }
        self.allow(self.store.expect(&it.id)?)
    }

    /// With its states and runs. Unless it is forced, only a workspace that manages nothing is deleted.
    pub fn delete_workspace(&self, id: &str, is_forced: bool) -> Result {
        let workspace = self.open::<Workspace>(id, Rights::DELETE_WORKSPACE)?;
        self.note("name", &workspace.name);
        if let Some(run) = self.store.first::<Run>(&Filter::by("workspace_id = ? AND status = 'applying'", &[&id]))? {
            return conflict(format_args!("The run {} is applying. Wait for it, or cancel it.", run.id));
        }
        if !is_forced {
            workspace.lock.as_ref().map_or(Ok(()), |lock| conflict(lock.describe()))?;
            if workspace.manages_anything(self.store)? {
                return conflict("The workspace is still managing resources, or its state is encrypted and may be.");
            }
        }
        vcs::unfollow(self.store, id)?;
        self.remove(&*workspace)
    }
}
