//! `graph`, in the DOT language and with the node names of the other engines, which other tools read.

mod digraph;
mod operation;
mod summary;

use clap::Args;
use craton_backend::StatePaths;
use craton_engine::Engine;

use crate::failure::Outcome;
use crate::flags::{self, VariableFlags};
use crate::plan_file::PlanFile;
use crate::project::Project;
use crate::shell::Shell;
use crate::survey::Survey;

#[derive(Args)]
pub struct Graph {
    /// Draw the apply of this saved plan.
    #[arg(long, value_name = "FILE")]
    plan: Option<String>,
    /// Draw the steps of this operation: plan, plan-refresh-only, plan-destroy or apply.
    #[arg(long = "type", value_name = "TYPE", value_parser = kind)]
    kind: Option<Kind>,
    /// A cycle is an error that lists its members, with or without this.
    #[arg(long, hide = true)]
    draw_cycles: bool,
    /// It has had no effect since Terraform 0.12.
    #[arg(long, hide = true, allow_hyphen_values = true)]
    module_depth: Option<i32>,
    #[arg(long, hide = true)]
    verbose: bool,
    #[command(flatten)]
    variables: VariableFlags,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Plan,
    Destroy,
    Apply,
}

fn kind(text: &str) -> Result<Kind, &'static str> {
    match text {
        "plan" | "plan-refresh-only" => Ok(Kind::Plan),
        "plan-destroy" => Ok(Kind::Destroy),
        "apply" => Ok(Kind::Apply),
        _ => Err("write plan, plan-refresh-only, plan-destroy or apply"),
    }
}

impl Graph {
    pub fn run(self, shell: &'static Shell) -> Outcome {
        let saved =
            flags::path(&self.plan).map(|path| PlanFile::read(shell, &path, &self.variables, false)).transpose()?;
        let (engine, state, dialect) = match &saved {
            Some(file) => (file.open(shell)?.engine()?, &file.plan.prior_state, file.plan.dialect),
            None => {
                let project = Project::open(shell, &self.variables, StatePaths::default())?;
                let survey = Survey::take(&project)?;
                (survey.engine, survey.state, survey.config.dialect)
            }
        };
        let declarations = engine.declarations();
        let drawing = || operation::Drawing::new(&declarations, dialect);
        let text = match (self.kind, &saved) {
            (None, None) if dialect.is_terraform() => summary::dot(&declarations),
            (None | Some(Kind::Apply), Some(file)) => drawing().applying(file.plan),
            (Some(Kind::Apply), None) => drawing().finish(),
            (None | Some(Kind::Plan), _) => drawing().planning(state),
            (Some(Kind::Destroy), _) => operation::Drawing::new(&[], dialect).destroying(state),
        };
        shell.console.print(&text);
        Ok(())
    }
}

/// What `graph -type=plan` prints for a saved plan.
pub fn plan_drawing(engine: &Engine<'_>, plan: &craton_model::plan::Plan) -> String {
    operation::Drawing::new(&engine.declarations(), plan.dialect).planning(&plan.prior_state)
}
