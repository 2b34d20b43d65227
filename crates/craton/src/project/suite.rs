//! The test files of a project, with the modules that their runs name.

use craton_config::{Config, Locator};
use craton_testing::Suite;

use super::Project;
use super::modules::AnyLocal;
use crate::failure::Outcome;
use crate::folder::DISK;

impl Project {
    /// Without the modules.
    pub fn tests(&self, directory: &str) -> Outcome<Suite> {
        let console = &self.folder.shell.console;
        console.checked(|found| Some(Suite::read(directory, self.folder.dialect(), &DISK, &console.sources, found)))
    }

    pub fn load_test_modules(&self, suite: &mut Suite, locator: &mut dyn Locator) -> Outcome {
        suite.load_modules(|call, path| {
            self.early(|inputs, found| self.loader.borrow_mut().load_instead((call, path), inputs, locator, found))
        })
    }

    pub fn load_installed_test_modules(&self, suite: &mut Suite) -> Outcome {
        // Renaming a run changes the name under which its module is recorded, and for a local one that needs no `init`.
        self.load_test_modules(suite, &mut AnyLocal(self.installed()?))
    }

    /// The configuration, which may lack provider configurations that only its tests have.
    pub fn config_under_test(&self) -> Outcome<&'static Config> {
        Ok(crate::until_exit(self.config_for_init(&mut self.installed()?)?))
    }
}
