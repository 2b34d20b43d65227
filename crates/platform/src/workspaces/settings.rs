//! A workspace's settings, and the changes that a caller may ask for.

use craton_api::jobs::Engine;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Execution;
use crate::Result;
use crate::error::invalid;
use crate::names::{check_text, inner_path, set};
use crate::tags::{Binding, PlainTag};
use crate::vcs::VcsRepo;
use crate::watching::destruction;

#[derive(Clone, Deserialize, Serialize)]
#[serde(default)]
pub struct Settings {
    pub description: String,
    pub engine: Engine,
    pub engine_version: String,
    pub working_directory: String,
    pub auto_apply: bool,
    /// The runs that another workspace's apply has queued.
    pub auto_applies_triggered: bool,
    /// From a restore until a run is approved. The state may be old, so what the server starts is not applied unseen.
    pub is_restored: bool,
    pub is_assessed: bool,
    pub destruction: destruction::Schedule,
    pub allows_destroy: bool,
    pub is_production: bool,
    /// With the runs of every workspace in the organization.
    pub shares_state: bool,
    pub source_name: String,
    pub source_url: String,
    /// Whether a commit starts a run only if it changes what the patterns, or else the folders, name.
    pub file_triggers_enabled: bool,
    pub trigger_patterns: Vec<String>,
    pub trigger_prefixes: Vec<String>,
    /// `true` has a repository's first commit start a run, and `false` has none do so before a person has.
    pub queue_all_runs: Option<bool>,
    /// Whether pull requests are planned.
    pub speculative_enabled: bool,
    /// Clients send it unasked and expect it back.
    pub structured_run_output_enabled: bool,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            description: String::new(),
            engine: Engine::Craton,
            // The stock CLIs' version checks all pass for it.
            engine_version: "latest".into(),
            working_directory: String::new(),
            auto_apply: false,
            auto_applies_triggered: false,
            is_restored: false,
            is_assessed: false,
            destruction: destruction::Schedule::default(),
            allows_destroy: true,
            is_production: false,
            shares_state: false,
            source_name: String::new(),
            source_url: String::new(),
            file_triggers_enabled: true,
            trigger_patterns: Vec::new(),
            trigger_prefixes: Vec::new(),
            queue_all_runs: None,
            speculative_enabled: true,
            structured_run_output_enabled: false,
        }
    }
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct WorkspaceChanges {
    pub name: Option<String>,
    pub description: Option<String>,
    pub project: Option<String>,
    /// `craton`, `tofu` or `terraform`.
    #[schemars(with = "Option<String>")]
    pub engine: Option<Engine>,
    /// Chooses among an agent's binaries, if the engine is not Craton.
    pub terraform_version: Option<String>,
    pub working_directory: Option<String>,
    pub execution_mode: Option<Execution>,
    /// `false` is the execution mode `local`.
    pub operations: Option<bool>,
    pub agent_pool_id: Option<String>,
    pub setting_overwrites: Option<Overwrites>,
    pub auto_apply: Option<bool>,
    pub auto_apply_run_trigger: Option<bool>,
    pub assessments_enabled: Option<bool>,
    /// In RFC 3339. Null clears it.
    #[serde(default, deserialize_with = "crate::names::nullable")]
    pub auto_destroy_at: Option<Option<String>>,
    /// How long the state may stay unchanged, such as `8h` or `14d`. Null clears it.
    #[serde(default, deserialize_with = "crate::names::nullable")]
    pub auto_destroy_activity_duration: Option<Option<String>>,
    pub allow_destroy_plan: Option<bool>,
    /// Its jobs go before those of the organization's other workspaces.
    pub production: Option<bool>,
    pub global_remote_state: Option<bool>,
    pub source_name: Option<String>,
    pub source_url: Option<String>,
    /// `null` disconnects it.
    #[serde(default, deserialize_with = "crate::names::nullable")]
    pub vcs_repo: Option<Option<VcsRepo>>,
    pub file_triggers_enabled: Option<bool>,
    pub trigger_patterns: Option<Vec<String>>,
    pub trigger_prefixes: Option<Vec<String>>,
    pub queue_all_runs: Option<bool>,
    pub speculative_enabled: Option<bool>,
    pub structured_run_output_enabled: Option<bool>,
    pub tags: Option<Vec<PlainTag>>,
    pub tag_names: Option<Vec<String>>,
    pub tag_bindings: Option<Vec<Binding>>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct Overwrites {
    /// `false` returns to the inherited one.
    #[serde(alias = "default-execution-mode")]
    execution_mode: Option<bool>,
    /// The pool always goes with the mode.
    #[serde(rename = "agent-pool", alias = "default-agent-pool")]
    _agent_pool: Option<bool>,
}

impl Overwrites {
    pub(crate) fn inherits(self) -> bool {
        self.execution_mode == Some(false)
    }
}

impl Settings {
    pub(super) fn change(&mut self, changes: &mut WorkspaceChanges) -> Result {
        set(&mut self.description, changes.description.take());
        set(&mut self.engine, changes.engine);
        set(&mut self.engine_version, changes.terraform_version.take().filter(|it| !it.is_empty()));
        set(&mut self.working_directory, changes.working_directory.take());
        set(&mut self.auto_apply, changes.auto_apply);
        set(&mut self.auto_applies_triggered, changes.auto_apply_run_trigger);
        set(&mut self.is_assessed, changes.assessments_enabled);
        set(&mut self.allows_destroy, changes.allow_destroy_plan);
        set(&mut self.is_production, changes.production);
        set(&mut self.shares_state, changes.global_remote_state);
        set(&mut self.source_name, changes.source_name.take());
        set(&mut self.source_url, changes.source_url.take());
        set(&mut self.file_triggers_enabled, changes.file_triggers_enabled);
        set(&mut self.trigger_patterns, changes.trigger_patterns.take());
        set(&mut self.trigger_prefixes, changes.trigger_prefixes.take());
        set(&mut self.queue_all_runs, changes.queue_all_runs.map(Some));
        set(&mut self.speculative_enabled, changes.speculative_enabled);
        set(&mut self.structured_run_output_enabled, changes.structured_run_output_enabled);
        self.working_directory = inner_path("working directory", &self.working_directory)?;
        check_text("description", &self.description)?;
        check_text("source", &format!("{}{}", self.source_name, self.source_url))?;
        check_engine_version(&self.engine_version)
    }
}

pub(crate) fn check_engine_version(version: &str) -> Result {
    let is_constraint = |part: &str| {
        let number = part.trim_start_matches([' ', '=', '!', '<', '>', '~', 'v']).trim_end();
        number.starts_with(|c: char| c.is_ascii_digit())
            && number.chars().all(|c| c.is_ascii_alphanumeric() || ".-+".contains(c))
    };
    if version != "latest" && (version.len() > 100 || !version.split(',').all(is_constraint)) {
        return invalid("\"terraform-version\" must be \"latest\", a version or a constraint.");
    }
    Ok(())
}
