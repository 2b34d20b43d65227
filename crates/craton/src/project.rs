//! A working folder with its root module read and its variables gathered: where most commands start.

mod backend;
mod draft;
mod encryption;
mod hosted;
mod migration;
mod modules;
mod suite;
mod variables;

use std::cell::RefCell;
use std::sync::Arc;

use craton_backend::StatePaths;
use craton_config::{Config, Loader, Locator, Module, ModuleId, StaticInputs, Variable};
use craton_functions::{Library, Settings};
use craton_install::manifest;
use craton_syntax::{Diagnostic, Diagnostics};

pub use backend::BackendChange;
pub use migration::{Consent, Migration};
pub use modules::{module_reporter, record_modules};
pub use variables::{NamedFiles, Variables};

use crate::failure::{Failure, Outcome};
use crate::flags::VariableFlags;
use crate::folder::{DISK, OpenState, WorkingFolder};
use crate::shell::Shell;

pub struct Project {
    pub folder: WorkingFolder,
    pub root: &'static Arc<Module>,
    pub variables: Variables,
    loader: RefCell<Loader<'static>>,
}

impl Project {
    /// For a command that asks for nothing.
    pub fn open(shell: &'static Shell, variables: &VariableFlags, state_paths: StatePaths) -> Outcome<Project> {
        Project::read(WorkingFolder::open(shell, state_paths)?, variables, false)
    }

    /// As [`WorkingFolder::open_offline`].
    pub fn open_offline(shell: &'static Shell, variables: &VariableFlags) -> Outcome<Project> {
        Project::read(WorkingFolder::open_offline(shell)?, variables, false)
    }

    pub fn read(folder: WorkingFolder, variables: &VariableFlags, may_ask: bool) -> Outcome<Project> {
        Project::read_from(".", folder, variables, may_ask)
    }

    /// Takes the root module from `dir`. The state, the data folder and variable files stay the working folder's.
    pub fn read_from(dir: &str, folder: WorkingFolder, variables: &VariableFlags, may_ask: bool) -> Outcome<Project> {
        let console = &folder.shell.console;
        let mut loader = Loader::new(folder.dialect(), console.sources.clone(), &DISK).rooted_at(dir);
        let variables = Variables::gather(folder.shell, variables, may_ask);
        let root = console.checked(|found| loader.root(found));
        let root = crate::until_exit(root.inspect_err(|_| report_child_modules(&folder, &mut loader))?);
        Ok(Project { folder, root, variables: variables?, loader: loader.into() })
    }

    /// The whole configuration, from the modules that are installed. In a fresh folder local ones count as that.
    pub fn config(&self) -> Outcome<&'static Config> {
        let mut installed = self.installed()?;
        let config = self.early(|inputs, found| self.loader.borrow_mut().load(inputs, &mut installed, found))?;
        Ok(crate::until_exit(config))
    }

    /// Like [`Project::config`], for a root that may be a module which is meant to be called.
    pub fn config_to_validate(&self) -> Outcome<&'static Config> {
        let mut installed = self.installed()?;
        let config =
            self.early(|inputs, found| self.loader.borrow_mut().load_for_validate(inputs, &mut installed, found))?;
        Ok(crate::until_exit(config))
    }

    /// Like [`Project::config`], but leaves out the checks that must not keep anything from being installed.
    pub fn config_for_init(&self, locator: &mut dyn Locator) -> Outcome<Config> {
        self.early(|inputs, found| self.loader.borrow_mut().load_for_init(inputs, locator, found))
    }

    /// Fails if `init` has never seen the modules that the configuration calls.
    pub fn check_modules_installed(&self, config: &Config) -> Outcome {
        let calls = config.module(ModuleId::ROOT).calls.values().filter(|_| self.folder.is_fresh());
        let absent = calls.map(|call| {
            let detail = format!("module.{} is not installed. Run \"craton init\".", call.name);
            Diagnostic::error("Module not installed", detail).at(call.span)
        });
        self.folder.shell.console.report(absent.collect())
    }

    /// The workspace's state, read without the lock.
    pub fn read_state(&self) -> Outcome<OpenState> {
        self.folder.read_state(&self.backend_settings()?)
    }

    fn installed(&self) -> Outcome<craton_config::Installed> {
        Ok(manifest::installed(&self.folder.places.data_dir)?)
    }

    /// Runs a step that evaluates what is known before planning.
    fn early<T>(&self, step: impl FnOnce(&StaticInputs<'_>, &mut Diagnostics) -> Option<T>) -> Outcome<T> {
        let shell = self.folder.shell;
        let failure = RefCell::new(None);
        let variables = |variable: &Variable| {
            self.variables.early_value(variable).map_err(|error| failure.replace(Some(error))).ok().flatten()
        };
        let mut found = Diagnostics::new();
        let result = self.folder.with_static_inputs(&variables, |inputs| step(inputs, &mut found));
        // What follows from a value that could not be had would only mislead.
        failure.take().map_or(Ok(()), Err)?;
        shell.console.report(found)?;
        result.ok_or_else(Failure::default)
    }
}

/// After an error in the root module, adds those in the modules that it calls, so that one run shows them all.
fn report_child_modules(folder: &WorkingFolder, loader: &mut Loader<'_>) {
    let inputs = StaticInputs {
        variables: &|_: &Variable| None,
        functions: &Library::new(Settings::default()),
        workspace: &folder.workspace,
        cwd: ".",
    };
    let (console, mut found) = (&folder.shell.console, Diagnostics::new());
    let installed = manifest::installed(&folder.places.data_dir).unwrap_or_default();
    loader.load_for_init(&inputs, &mut modules::AnyLocal(installed), &mut found);
    // What is said about the root's own calls may only follow from its errors, or from the variables that are left out.
    let in_child = |it: &Diagnostic| it.span.is_some_and(|span| console.sources.name(span.file).contains('/'));
    let _ = console.report(found.into_iter().filter(in_child).collect());
}
