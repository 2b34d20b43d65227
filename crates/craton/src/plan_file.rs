//! Saved plans. One is applied only to the state, and with the providers, that it was made for.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use craton_backend::{Settings, StatePaths};
use craton_config::{Config, Snapshot};
use craton_encryption::{Encryption, is_encrypted};
use craton_engine::{Engine, Inputs};
use craton_model::Name;
use craton_model::plan::{Plan, PlanFileError, SavedPlan};
use craton_model::state::StateFile;
use craton_model::store::Cipher;
use craton_value::json;
use serde::{Deserialize, Serialize};

use crate::failure::{Failure, Outcome};
use crate::flags::{DEFAULT_PARALLELISM, VariableFlags};
use crate::folder::{Providers, WorkingFolder, requirements};
use crate::operation::{self, WaveChecks};
use crate::project::Project;
use crate::shell::Shell;
use crate::until_exit;

const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// What a plan was made from, beside the configuration.
#[derive(Serialize, Deserialize)]
pub struct Origin {
    craton_version: String,
    pub workspace: String,
    backend_type: String,
    /// As JSON.
    backend_settings: String,
    /// The state's lineage and serial, if there was one.
    state: Option<(String, u64)>,
    /// Whether the state had encryption settings, which may have come from the environment.
    has_state_cipher: bool,
    provider_versions: BTreeMap<String, String>,
    /// The variables that did not take their default.
    pub given_variables: BTreeSet<Name>,
    pub wave_checks: WaveChecks,
}

#[derive(Serialize, Deserialize)]
struct Context<O> {
    origin: O,
    configuration: Snapshot,
}

pub struct PlanFile {
    pub plan: &'static Plan,
    pub origin: Origin,
    configuration: Snapshot,
}

pub struct Viewing {
    folder: WorkingFolder,
    pub config: &'static Config,
    pub providers: &'static Providers,
}

impl Viewing {
    pub fn engine(&self) -> Outcome<&'static Engine<'static>> {
        let context = operation::context(&self.folder, self.config, self.providers, DEFAULT_PARALLELISM);
        Ok(until_exit(std::mem::ManuallyDrop::into_inner(operation::engine(&self.folder, context)?)))
    }
}

fn position(file: Option<&StateFile>) -> Option<(String, u64)> {
    file.map(|file| (file.lineage.clone(), file.serial))
}

fn stale(reason: impl std::fmt::Display) -> Failure {
    Failure::new("Saved plan is stale", format!("{reason} Make a new plan."))
}

impl Origin {
    pub fn new(
        folder: &WorkingFolder,
        backend: &Settings,
        state: Option<&StateFile>,
        providers: &Providers,
        variables: &Inputs,
    ) -> Outcome<Origin> {
        let settings = json::encode(backend.config(), backend.config().ty());
        Ok(Origin {
            craton_version: RELEASE.to_owned(),
            workspace: folder.workspace.clone(),
            backend_type: backend.type_name().to_owned(),
            backend_settings: settings
                .map_err(|_| Failure::new("Invalid backend settings", "JSON cannot hold them."))?,
            state: position(state),
            has_state_cipher: folder.state_cipher()?.is_some(),
            provider_versions: providers.versions.clone(),
            given_variables: variables.keys().cloned().collect(),
            wave_checks: WaveChecks::default(),
        })
    }

    pub fn backend(&self) -> Outcome<Settings> {
        let damaged = |_| Failure::new("Damaged plan file", "Its backend settings cannot be read.");
        Ok(Settings::new(&self.backend_type, &json::decode_plain(self.backend_settings.as_bytes()).map_err(damaged)?)?)
    }

    pub fn check_folder(&self, folder: &WorkingFolder) -> Outcome {
        let Origin { craton_version, workspace, .. } = self;
        if craton_version != RELEASE {
            return Err(stale(format_args!("Craton {craton_version} made this plan, and this is Craton {RELEASE}.")));
        }
        if *workspace != folder.workspace {
            let detail =
                format!("The plan is for the workspace {workspace:?}, and {:?} is selected.", folder.workspace);
            return Err(Failure::new("Saved plan is for another workspace", detail));
        }
        Ok(())
    }

    pub fn check_encryption(&self, now: &Encryption) -> Outcome {
        let detail =
            "The state was encrypted when this plan was made, and now it would not be. Set TF_ENCRYPTION again.";
        match self.has_state_cipher && now.state.is_none() {
            true => Err(Failure::new("Encryption settings are missing", detail)),
            false => Ok(()),
        }
    }

    pub fn check_state(&self, now: Option<&StateFile>) -> Outcome {
        match (&self.state, position(now)) {
            (then, now) if *then == now => Ok(()),
            (Some((then, _)), Some((now, _))) if *then != now => {
                Err(stale("This plan was made for an unrelated state."))
            }
            _ => Err(stale("The state has changed since this plan was made.")),
        }
    }

    /// A provider that only the state before the plan needed has no part in the apply.
    pub fn check_providers(&self, now: &Providers) -> Outcome {
        let differs = |(source, then): &(&String, &String)| now.versions.get(*source).is_some_and(|now| now != *then);
        match self.provider_versions.iter().find(differs) {
            Some((source, version)) => {
                Err(stale(format_args!("This plan was made with {source} v{version}, which is no longer selected.")))
            }
            None => Ok(()),
        }
    }
}

impl PlanFile {
    pub fn decode(bytes: &[u8]) -> Result<PlanFile, PlanFileError> {
        let SavedPlan { plan, context: Context { origin, configuration } } = SavedPlan::decode(bytes)?;
        Ok(PlanFile { plan: until_exit(plan), origin, configuration })
    }

    /// The variables are for the folder's encryption settings.
    pub fn read(shell: &'static Shell, path: &Path, variables: &VariableFlags, may_ask: bool) -> Outcome<PlanFile> {
        let bytes = fs::read(path).map_err(|error| match error.kind() {
            io::ErrorKind::IsADirectory => unusable(path, "it is a folder. To work in a folder, use -chdir"),
            _ => unusable(path, error),
        })?;
        let bytes = match Project::plan_cipher(shell, &bytes, variables, may_ask)? {
            Some(cipher) => cipher.open(&bytes).map_err(|error| undecryptable("plan", path, &error.detail))?.plain,
            None if is_encrypted(&bytes) => {
                return Err(unusable(path, "it is encrypted, and no encryption is configured for plans"));
            }
            None => bytes,
        };
        PlanFile::decode(&bytes).map_err(|error| unusable(path, error))
    }

    pub fn config(&self, shell: &Shell) -> Outcome<&'static Config> {
        Ok(until_exit(self.configuration.load(shell.console.sources.clone())?))
    }

    /// All that it takes to look at the plan. No state is read or locked.
    pub fn open(&self, shell: &'static Shell) -> Outcome<Viewing> {
        let folder = WorkingFolder::in_dialect(shell, StatePaths::default(), self.plan.dialect)?;
        let config = self.config(shell)?;
        let providers = until_exit(folder.providers(&requirements(config, &self.plan.prior_state))?);
        Ok(Viewing { folder, config, providers })
    }

    pub fn write(path: &Path, plan: &Plan, config: &Config, origin: &Origin, cipher: Option<&dyn Cipher>) -> Outcome {
        let failed = |reason: String| Failure::new("Cannot save the plan", format!("{}: {reason}.", path.display()));
        let bytes = plan.save(&Context { origin, configuration: config.snapshot() }).map_err(failed)?;
        let bytes = cipher.map(|cipher| cipher.seal(&bytes)).unwrap_or(Ok(bytes))?;
        write_privately(path, &bytes).map_err(|error| failed(error.to_string()))
    }
}

pub fn unusable(path: &Path, reason: impl std::fmt::Display) -> Failure {
    Failure::new("Cannot read the plan file", format!("{} cannot be used: {reason}.", path.display()))
}

/// `what` is `plan` or `state`, and `reason` is in sentences.
pub fn undecryptable(what: &str, path: &Path, reason: &str) -> Failure {
    Failure::new(format!("Cannot decrypt the {what}"), format!("{} cannot be used. {reason}", path.display()))
}

/// A plan holds secrets, so a file is made anew with mode 0600 and then renamed. A device is only written to.
fn write_privately(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if path.metadata().is_ok_and(|existing| !existing.is_file()) {
        return fs::write(path, bytes);
    }
    let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    // Unlike `tempfile_in`, this keeps the draft's name out of an error.
    let create = |draft: &Path| fs::File::options().write(true).create_new(true).mode(0o600).open(draft);
    let mut draft = tempfile::Builder::new().make_in(target.parent().unwrap_or(&target), create)?;
    draft.write_all(bytes)?;
    draft.persist(target).map(drop).map_err(|error| error.error)
}
