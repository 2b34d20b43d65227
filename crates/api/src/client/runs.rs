//! Configuration versions, runs, and the logs of their plans and applies.

use craton_http::Method;
use serde_json::{Value, json};

use super::{Client, Error, MAX_CONTENT_BYTES, Resource, Result, document, reference};
use crate::jobs::Extensions;

/// How much of a log is asked for at once.
const LOG_CHUNK_BYTES: u64 = 1 << 20;

/// Without this filter, a list of runs leaves out those that only plan.
const EVERY_OPERATION: &str = "plan_only,plan_and_apply,save_plan,refresh_only,destroy,empty_apply";

/// What may become of a run's plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// It can never be applied, and waits for no other run.
    Speculative,
    /// It can be applied later, while the state stays as it is.
    Saved,
    Apply,
}

pub struct RunRequest {
    pub purpose: Purpose,
    pub message: String,
    pub auto_apply: bool,
    pub is_destroy: bool,
    pub refresh: bool,
    pub refresh_only: bool,
    pub targets: Vec<String>,
    pub replace: Vec<String>,
    /// Only a Craton server heeds these.
    pub extensions: Extensions,
    /// Each value is an expression.
    pub variables: Vec<(String, String)>,
}

#[derive(Clone)]
pub struct Run {
    pub id: String,
    pub status: String,
    pub has_changes: bool,
    pub resource: Resource,
}

/// What a run's many statuses mean to whoever waits for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// On its way to one of the others. A status that is not known counts as this.
    Working,
    /// A policy or a task has failed, and a person may let the run go on.
    AwaitsOverride,
    AwaitsApproval,
    Approved,
    Ended,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunAction {
    Apply,
    Discard,
    Cancel,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PhaseKind {
    Plan,
    Apply,
}

/// A run's plan or its apply.
pub struct Phase {
    pub status: String,
    /// The wave of a rollout that waits for approval.
    pub waiting_wave: Option<u64>,
    log: String,
}

impl From<Resource> for Run {
    fn from(resource: Resource) -> Run {
        let status = resource.text("status").replace(char::is_control, "");
        Run { id: resource.id.clone(), status, has_changes: resource.flag("has-changes"), resource }
    }
}

impl Run {
    pub fn standing(&self) -> Standing {
        match &*self.status {
            "applied" | "planned_and_finished" | "policy_soft_failed" => Standing::Ended,
            "discarded" | "errored" | "canceled" | "force_canceled" => Standing::Ended,
            "policy_override" | "post_plan_awaiting_decision" => Standing::AwaitsOverride,
            "confirmed" | "queuing_apply" | "apply_queued" | "applying" => Standing::Approved,
            status if status.starts_with("pre_apply_") || status.starts_with("post_apply_") => Standing::Approved,
            "planned_and_saved" => Standing::AwaitsApproval,
            _ if self.allows(RunAction::Apply) => Standing::AwaitsApproval,
            _ => Standing::Working,
        }
    }

    /// Whether the run is in a state for this, whoever asks.
    pub fn allows(&self, action: RunAction) -> bool {
        self.resource.action(match action {
            RunAction::Apply => "is-confirmable",
            RunAction::Discard => "is-discardable",
            RunAction::Cancel => "is-cancelable",
        })
    }

    fn phase_id(&self, kind: PhaseKind) -> Result<String> {
        let name = if kind == PhaseKind::Plan { "plan" } else { "apply" };
        self.resource.related_id(name).ok_or_else(|| Error::new(format_args!("the run {} has no {name}", self.id)))
    }
}

impl Phase {
    pub fn is_waiting(&self) -> bool {
        matches!(&*self.status, "pending" | "queued" | "managed_queued" | "agent_queued")
    }

    pub fn has_ended(&self) -> bool {
        matches!(&*self.status, "finished" | "errored" | "canceled" | "unreachable")
    }
}

impl Client {
    /// Uploads a gzipped tar archive, and gives the ID of its configuration version.
    pub fn upload_configuration(&self, workspace: &str, purpose: Purpose, archive: Vec<u8>) -> Result<String> {
        let attributes = json!({
            "auto-queue-runs": false,
            "speculative": purpose == Purpose::Speculative,
            "provisional": purpose == Purpose::Saved,
        });
        // A spare version, with nothing uploaded to it, starts nothing.
        let body = document("configuration-versions", attributes, []);
        let version = self.create(&["workspaces", workspace, "configuration-versions"], &body, || Ok(None))?;
        match self.upload(&version.text("upload-url"), "the address for the configuration", archive) {
            // The address takes one upload, so it refuses the retry of one that landed.
            Err(error) if self.is_uploaded(&version.id) != Ok(true) => Err(error),
            _ => Ok(version.id),
        }
    }

    /// Whether the server has finished taking in an upload.
    pub fn is_uploaded(&self, configuration: &str) -> Result<bool> {
        let version = self.get(&["configuration-versions", configuration])?;
        match &*version.text("status") {
            "errored" => {
                let reason = version.text("error-message");
                Err(Error::new(format_args!("the server cannot use the archive: {}", reason.trim_end_matches('.'))))
            }
            status => Ok(status == "uploaded"),
        }
    }

    /// `configuration` is this run's alone, which is how a run is recognized whose creation went unanswered.
    pub fn create_run(&self, workspace: &str, configuration: &str, request: &RunRequest) -> Result<Run> {
        let variables: Vec<_> = request.variables.iter().map(|(key, it)| json!({ "key": key, "value": it })).collect();
        let mut attributes = json!({
            "message": request.message,
            "auto-apply": request.auto_apply,
            "save-plan": request.purpose == Purpose::Saved,
            "is-destroy": request.is_destroy,
            "refresh": request.refresh,
            "refresh-only": request.refresh_only,
            "variables": variables,
        });
        for (name, addresses) in [("target-addrs", &request.targets), ("replace-addrs", &request.replace)] {
            if !addresses.is_empty() {
                attributes[name] = json!(addresses);
            }
        }
        if request.extensions != Extensions::default() {
            json!(request.extensions)
                .as_object()
                .into_iter()
                .flatten()
                .for_each(|(name, it)| attributes[name] = it.clone());
        }
        let related = [
            ("workspace", reference("workspaces", workspace)),
            ("configuration-version", reference("configuration-versions", configuration)),
        ];
        let landed = || {
            let is_ours = |run: &Resource| run.related_id("configuration-version").as_deref() == Some(configuration);
            Ok(self.recent_runs(workspace)?.into_iter().map(|run| run.resource).find(is_ours))
        };
        self.create(&["runs"], &document("runs", attributes, related), landed).map(Run::from)
    }

    pub fn run(&self, id: &str) -> Result<Run> {
        self.get(&["runs", id]).map(Run::from)
    }

    /// The newest hundred, newest first.
    pub fn recent_runs(&self, workspace: &str) -> Result<Vec<Run>> {
        let mut runs = Vec::new();
        self.each(&["workspaces", workspace, "runs"], &[("filter[operation]", EVERY_OPERATION)], |run| {
            runs.push(run.into());
            runs.len() < 100
        })?;
        Ok(runs)
    }

    /// The run's place among those of the organization that wait to be started, counted from 1.
    pub fn queue_position(&self, organization: &str, run: &str) -> Result<Option<u64>> {
        let mut position = None;
        self.each(&["organizations", organization, "runs", "queue"], &[], |queued| {
            position = (queued.id == run).then(|| queued.count("position-in-queue"));
            position.is_none()
        })?;
        Ok(position.filter(|position| *position > 0))
    }

    /// A conflict means that the run has moved on, maybe by this call's first try.
    pub fn act(&self, run: &str, action: RunAction) -> Result<()> {
        let name = match action {
            RunAction::Apply => "apply",
            RunAction::Discard => "discard",
            RunAction::Cancel => "cancel",
        };
        self.post(&["runs", run, "actions", name], &Value::Object(Default::default()))
    }

    pub fn approve_wave(&self, run: &str, wave: u64) -> Result<()> {
        self.post(&["runs", run, "actions", "approve-wave"], &json!({ "wave": wave }))
    }

    /// The document that a Craton server's pages show.
    pub fn review(&self, run: &Run) -> Result<Vec<u8>> {
        let path = ["plans", &run.phase_id(PhaseKind::Plan)?, "review"];
        self.call(&self.request(Method::GET, &path), MAX_CONTENT_BYTES)
    }

    pub fn phase(&self, run: &Run, kind: PhaseKind) -> Result<Phase> {
        let phase = self.get(&[if kind == PhaseKind::Plan { "plans" } else { "applies" }, &run.phase_id(kind)?])?;
        Ok(Phase {
            waiting_wave: Some(phase.count("waiting-wave")).filter(|wave| *wave > 0),
            status: phase.text("status"),
            log: phase.text("log-read-url"),
        })
    }

    /// Some of what the log has from `offset` on, with its markers. Nothing means nothing yet.
    pub fn read_log(&self, phase: &Phase, offset: u64) -> Result<Vec<u8>> {
        if phase.log.is_empty() {
            return Ok(Vec::new());
        }
        let mut request = self.at_address(Method::GET, &phase.log)?;
        let window = [("limit", LOG_CHUNK_BYTES.to_string()), ("offset", offset.to_string())];
        request.url.query_pairs_mut().extend_pairs(window);
        self.transfer(&request, "the log")
    }

    /// What `show -json` prints of the run's plan. It is empty until the plan has finished.
    pub fn plan_json(&self, run: &Run) -> Result<Vec<u8>> {
        let path = ["plans", &run.phase_id(PhaseKind::Plan)?, "json-output"];
        self.call(&self.request(Method::GET, &path), MAX_CONTENT_BYTES)
    }
}
