//! The code and the variables that a workspace's objects were last made to match. The server's own runs use them
//! unasked, so they come only from a run that someone who may apply has answered for.

use craton_api::jobs::Variable;
use craton_store::{Owner, Transaction};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::runs::{Run, RunRequest, Status};
use crate::workspaces::Workspace;

/// It is stored encrypted.
#[derive(Deserialize, Serialize)]
pub(crate) struct Basis {
    pub configuration_id: String,
    /// The run's own.
    variables: Vec<Variable>,
    pub is_destroyed: bool,
}

fn name(workspace: &str) -> String {
    format!("{workspace}/basis")
}

impl Basis {
    pub fn of(store: &Transaction, workspace: &str) -> Result<Option<Basis>> {
        Ok(store.unseal(&name(workspace))?.map(|bytes| serde_json::from_slice(&bytes)).transpose()?)
    }

    /// For a run of it. A state that came from elsewhere has the workspace's latest code.
    pub fn request(store: &Transaction, workspace: &Workspace) -> Result<RunRequest> {
        let (configuration_version, variables) = match Basis::of(store, &workspace.id)? {
            Some(it) => (Some(it.configuration_id), Some(it.variables.into_iter().map(Into::into).collect())),
            None => (workspace.configuration_id.clone(), None),
        };
        Ok(RunRequest {
            workspace: Some(workspace.id.clone()),
            configuration_version,
            variables,
            ..RunRequest::default()
        })
    }
}

/// When a run has a new status, and still has its variables.
pub(crate) fn follow(store: &Transaction, run: &Run) -> Result {
    let plan = &run.request.plan;
    let is_whole = plan.is_whole() && !plan.refresh_only;
    let counts = match run.status {
        Status::Applying => is_whole || !store.has_object(&name(&run.workspace_id))?,
        // No one approves a plan that has no changes.
        Status::PlannedAndFinished => is_whole && run.request.is_trusted && !plan.speculative && !plan.saved,
        _ => false,
    };
    if !counts {
        return Ok(());
    }
    let variables = serde_json::from_slice(&store.unseal(&run.own_variables())?.unwrap_or_default())?;
    let basis = Basis { configuration_id: run.configuration_id.clone(), variables, is_destroyed: plan.destroy };
    Ok(store.seal(Owner::Workspace(&run.workspace_id), &name(&run.workspace_id), serde_json::to_vec(&basis)?)?)
}
