//! `validate`. It needs the installed modules and providers, and neither a backend nor a variable's value.

use clap::Args;
use craton_syntax::JsonDiagnostic;
use serde::Serialize;

use crate::failure::{Exit, Failure, Outcome};
use crate::flags::{DEFAULT_PARALLELISM, TestDirectory, VariableFlags};
use crate::project::Project;
use crate::shell::Shell;
use crate::{operation, until_exit};

#[derive(Args)]
pub struct Validate {
    /// Print the result as one JSON document.
    #[arg(long)]
    json: bool,
    /// Leave out the test files, and the modules that only they name.
    #[arg(long)]
    no_tests: bool,
    #[command(flatten)]
    tests: TestDirectory,
    #[command(flatten)]
    variables: VariableFlags,
}

#[derive(Serialize)]
struct Report {
    format_version: &'static str,
    valid: bool,
    error_count: usize,
    warning_count: usize,
    diagnostics: Vec<JsonDiagnostic>,
}

impl Validate {
    pub fn run(self, shell: &'static Shell) -> Outcome<Exit> {
        let console = &shell.console;
        if !self.json {
            console.narrate(false);
            self.check(shell)?;
            let warned = console.has_diagnostics();
            console.show_diagnostics();
            console.announce(match warned {
                true => "\nSuccess! The configuration is valid, with the warnings above.",
                false => "Success! The configuration is valid.",
            });
            return Ok(Exit::Done);
        }
        let valid = self.check(shell).map_err(|Failure(diagnostics)| console.report(diagnostics)).is_ok();
        let diagnostics = console.take_diagnostics();
        let error_count = diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).count();
        console.print_json(&Report {
            format_version: "1.0",
            valid,
            error_count,
            warning_count: diagnostics.len() - error_count,
            diagnostics: diagnostics.iter().map(|diagnostic| diagnostic.to_json(&console.sources)).collect(),
        })?;
        Ok(if valid { Exit::Done } else { Exit::Failed })
    }

    fn check(&self, shell: &'static Shell) -> Outcome {
        let project = Project::open_offline(shell, &self.variables)?;
        let config = project.config_to_validate()?;
        project.check_modules_installed(config)?;
        let mut suite = if self.no_tests { Default::default() } else { project.tests(&self.tests.path)? };
        project.load_installed_test_modules(&mut suite)?;
        let mut required = config.provider_requirements();
        suite.add_requirements(config, &mut required);
        let providers = until_exit(project.folder.providers(&required)?);
        let of_tests = until_exit(shell.console.checked(|found| Some(suite.modules_to_validate(found)))?);
        for config in std::iter::once(config).chain(of_tests) {
            let engine = operation::engine(
                &project.folder,
                operation::context(&project.folder, config, providers, DEFAULT_PARALLELISM),
            )?;
            shell.console.report(engine.validate())?;
        }
        shell.check_interrupt()
    }
}
