//! `refresh`: a plan, of which only the state that it starts from is kept. Nothing is asked.

use clap::Args;
use craton_model::plan::PlanMode;
use craton_model::store::StateStore;
use craton_render::applied_outputs_text;

use crate::failure::{Failure, Outcome};
use crate::flags::{Folding, RunFlags};
use crate::operation::{self, Planned};
use crate::shell::Shell;

#[derive(Args)]
pub struct Refresh {
    #[command(flatten)]
    pub flags: RunFlags,
}

impl Refresh {
    pub fn run(self, shell: &'static Shell) -> Outcome {
        let console = &shell.console;
        self.flags.present(console);
        let mut options = self.flags.planning.options(false, console)?;
        if options.mode == PlanMode::Destroy
            || options.skip_refresh
            || !options.replace_texts().is_empty()
            || !options.invoke.is_empty()
        {
            let detail = "\"craton refresh\" takes none of -destroy, -refresh=false, -replace and -invoke.";
            return Err(Failure::new("Invalid command line", detail));
        }
        if options.converge || options.minimal_refresh || self.flags.planning.rollout.shapes_the_plan() {
            let detail = "\"craton refresh\" takes none of -converge, -minimal-refresh, -immutable and -rollout.";
            return Err(Failure::new("Invalid command line", detail));
        }
        let opened = operation::open(shell, &self.flags, PlanMode::Normal)?;
        if let Some(remote) = opened.remote()? {
            options.mode = PlanMode::RefreshOnly;
            return remote.apply(&opened, (&self.flags, Folding::default()), &options, true);
        }
        // As in the other engines, so conditions are errors, and outputs follow what is known of the planned values.
        options.mode = PlanMode::Normal;
        let Planned { operation, plan, diagnostics, .. } =
            operation::plan(opened, &self.flags, options, "OperationTypeRefresh")?;
        console.report(diagnostics)?;
        shell.check_interrupt()?;
        let state = &plan.prior_state;
        operation.store.commit(state)?;
        operation.store.release()?;
        if state.resources.is_empty() && plan.drift.is_empty() {
            console.warn("Nothing to refresh", "The state has no objects.");
        }
        console.show_diagnostics();
        match console.stream() {
            Some(stream) => stream.outputs(&state.outputs),
            None => console.print(&applied_outputs_text(&state.outputs, console.style())),
        }
        Ok(())
    }
}
