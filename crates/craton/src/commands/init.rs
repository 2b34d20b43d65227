//! `init`. It never moves a state, or points a folder away from one, unless it is told to.

mod backend;
mod hosted;

use std::path::PathBuf;

use clap::{ArgAction, Args};
use craton_backend::{Settings, StatePaths, record};
use craton_config::Config;
use craton_install::{InstallOptions, LOCK_FILE, LockChange, ModuleEvent, ModuleInstaller, Requirements, manifest};
use craton_model::state::State;
use craton_testing::Suite;

use crate::cloud::Remote;
use crate::failure::{Failure, Outcome};
use crate::flags::{Asking, Locking, TestDirectory, VariableFlags};
use crate::folder::{WorkingFolder, adopt_hosts, requirements};
use crate::project::{Project, module_reporter};
use crate::shell::Shell;

const SUCCESS: &str = "Craton has been successfully initialized!";

#[derive(Args)]
pub struct Init {
    /// Choose the newest versions that the constraints allow, whatever the lock file says.
    #[arg(long)]
    upgrade: bool,
    /// With "readonly", fail rather than change the lock file.
    #[arg(long, value_name = "MODE", value_parser = lock_file_mode)]
    lockfile: Option<String>,
    /// Take providers only from this folder, which is laid out as a mirror. May be repeated.
    #[arg(long, value_name = "FOLDER")]
    plugin_dir: Vec<String>,
    /// First copy this module into the folder, which must be empty.
    #[arg(long, value_name = "SOURCE")]
    from_module: Option<String>,
    /// Leave the modules as they are.
    #[arg(long, action = ArgAction::Set, default_value_t = true)]
    get: bool,
    /// Leave the backend as it is.
    #[arg(long, action = ArgAction::Set, default_value_t = true)]
    backend: bool,
    /// Add to the backend block: NAME=VALUE, or a file of such settings. May be repeated.
    #[arg(long, value_name = "SETTING")]
    backend_config: Vec<String>,
    /// Switch to the backend that is now configured, and leave the state in the old one.
    #[arg(long, conflicts_with_all = ["migrate_state", "force_copy"])]
    reconfigure: bool,
    /// Switch to the backend that is now configured, and copy the state there after a question.
    #[arg(long)]
    migrate_state: bool,
    /// Like -migrate-state, with no question. It replaces any state that is there.
    #[arg(long)]
    force_copy: bool,
    #[command(flatten)]
    tests: TestDirectory,
    #[command(flatten)]
    variables: VariableFlags,
    #[command(flatten)]
    asking: Asking,
    #[command(flatten)]
    locking: Locking,
    /// Print one JSON message on each line, for other programs. Nothing is asked.
    #[arg(long)]
    json: bool,
}

fn lock_file_mode(text: &str) -> Result<String, &'static str> {
    matches!(text, "" | "readonly").then(|| text.to_owned()).ok_or("the only mode is readonly")
}

impl Init {
    pub fn run(self, shell: &'static Shell) -> Outcome {
        let console = &shell.console;
        console.narrate(self.json);
        let report = module_reporter(console);
        let Some(source) = self.from_module.as_deref().filter(|source| !source.is_empty()) else {
            return self.initialize(shell, None, &report);
        };
        let places = WorkingFolder::open(shell, StatePaths::default())?.places;
        let network = shell.network(places.dialect)?;
        let mut copier = ModuleInstaller::new(&places, &network, self.upgrade, &report)?;
        copier.copy_root(source)?;
        self.initialize(shell, Some(copier), &report)
    }

    /// `copier` has put the root module here, and knows where it came from.
    fn initialize(
        &self,
        shell: &'static Shell,
        copier: Option<ModuleInstaller>,
        report: &dyn Fn(ModuleEvent),
    ) -> Outcome {
        let console = &shell.console;
        let read = |folder| Project::read(folder, &self.variables, self.may_ask());
        let mut project = read(match self.reconfigure {
            true => WorkingFolder::open_offline(shell)?,
            false => WorkingFolder::open(shell, StatePaths::default())?,
        })?;
        if project.root.files.is_empty() {
            console.milestone(
                "output_init_empty_message",
                "This folder has no configuration files, so there is nothing to set up.",
            );
            return Ok(());
        }
        if self.backend && self.set_up_backend(&project)? {
            // The state that has come into view may be another engine's.
            let folder = WorkingFolder::open(shell, StatePaths::default())?;
            let is_other_dialect = folder.dialect() != project.folder.dialect();
            if is_other_dialect || folder.workspace != project.folder.workspace {
                project = read(folder)?;
            }
            if is_other_dialect && let Some(block) = project.backend_block()? {
                let (settings, places) = (project.backend_settings()?, &project.folder.places);
                record::remember(&places.data_dir, &block, &settings, places.dialect)?;
            }
        }
        let folder = &project.folder;
        let mut state = self.state(&project)?;

        let mut tests = project.tests(&self.tests.path)?;
        let config = self.get_modules(&project, &mut tests, copier, report)?;

        adopt_hosts(&config, &mut state);
        let mut required = requirements(&config, &state);
        tests.add_requirements(&config, &mut required);
        self.get_providers(folder, &required)?;
        // Even an empty data folder tells later commands that this is no fresh clone, for them to set up themselves.
        let data_dir = &folder.places.data_dir;
        std::fs::create_dir_all(data_dir).map_err(|error| {
            Failure::new("Cannot create the data folder", format!("{}: {error}.", data_dir.display()))
        })?;
        console.show_diagnostics();
        match self.json {
            true => console.milestone("output_init_success_message", SUCCESS),
            false => console.announce(format_args!("\n{SUCCESS}")),
        }
        Ok(())
    }

    /// The whole configuration. With `-get=false` its modules must be there already.
    fn get_modules(
        &self,
        project: &Project,
        tests: &mut Suite,
        copier: Option<ModuleInstaller>,
        report: &dyn Fn(ModuleEvent),
    ) -> Outcome<Config> {
        let folder = &project.folder;
        if !self.get {
            let config = project.config_for_init(&mut manifest::installed(&folder.places.data_dir)?)?;
            project.check_modules_installed(&config)?;
            project.load_installed_test_modules(tests)?;
            return Ok(config);
        }
        if let Some(installer) = copier {
            return project.install_modules(installer, tests);
        }
        let network = folder.shell.network(folder.dialect())?;
        project.install_modules(ModuleInstaller::new(&folder.places, &network, self.upgrade, report)?, tests)
    }

    fn get_providers(&self, folder: &WorkingFolder, required: &Requirements) -> Outcome {
        let console = &folder.shell.console;
        console.milestone("initializing_provider_plugin_from_config_message", "Initializing provider plugins...");
        match folder.install_providers(required, &self.install_options())? {
            LockChange::Created => {
                console.milestone("lock_info", format_args!("Wrote {LOCK_FILE}. Keep it in version control."))
            }
            LockChange::Updated => console.milestone(
                "dependencies_lock_changes_info",
                format_args!("Updated {LOCK_FILE}. Review the change and commit it."),
            ),
            LockChange::Unchanged => {}
        }
        Ok(())
    }

    fn may_ask(&self) -> bool {
        self.asking.is_allowed() && !self.json
    }

    fn install_options(&self) -> InstallOptions {
        InstallOptions {
            upgrade: self.upgrade,
            readonly: self.lockfile.as_deref() == Some("readonly"),
            plugin_dirs: self.plugin_dir.iter().filter(|path| !path.is_empty()).map(PathBuf::from).collect(),
        }
    }

    /// The state, whose objects may need providers that the configuration no longer names.
    fn state(&self, project: &Project) -> Outcome<State> {
        // `-backend=false` needs no key either.
        if !self.backend && project.declares_encryption() {
            return Ok(State::default());
        }
        project.set_up_encryption(craton_encryption::Part::All)?;
        let settings = match record::recorded(&project.folder.places.data_dir) {
            _ if self.backend => project.backend_settings()?,
            Ok(recorded) => recorded.unwrap_or_else(Settings::local),
            // `-backend=false` is how people validate a configuration whose backend they cannot use.
            Err(_) => return Ok(State::default()),
        };
        // A token that may read only the outputs needs no providers for the state's sake.
        if self.backend && Remote::find(&project.folder, &settings)?.is_some_and(|remote| !remote.may_read_state()) {
            return Ok(State::default());
        }
        Ok(project.folder.read_state(&settings)?.take())
    }
}
