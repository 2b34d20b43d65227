//! `plan`

use std::io::IsTerminal;

use clap::Args;

use crate::cloud;
use crate::failure::{Exit, Outcome};
use crate::flags::{self, Folding, ReviewFlags, RunFlags};
use crate::folder::offer_to_push;
use crate::operation;
use crate::plan_file::PlanFile;
use crate::review::{Review, Reviewer, Subject};
use crate::shell::Shell;

#[derive(Args)]
pub struct Plan {
    /// Save the plan in this file, which holds the state's secrets.
    #[arg(long, value_name = "FILE")]
    out: Option<String>,
    /// Exit with 2 if there are changes, with 0 if there are none and with 1 on an error.
    #[arg(long)]
    detailed_exitcode: bool,
    /// Write a block to this new file for each import that has none.
    #[arg(long, value_name = "FILE")]
    generate_config_out: Option<String>,
    #[command(flatten)]
    pub flags: RunFlags,
    #[command(flatten)]
    review: ReviewFlags,
    #[command(flatten)]
    folding: Folding,
}

impl Plan {
    pub fn run(self, shell: &'static Shell) -> Outcome<Exit> {
        let console = &shell.console;
        self.flags.present(console);
        let reviewer = Reviewer::new(shell, &self.review)?;
        let out = flags::path(&self.out);
        let mut options = self.flags.planning.options(false, console)?;
        options.will_be_exported = out.is_some();

        let generated = flags::path(&self.generate_config_out);
        let opened = operation::open(shell, &self.flags, options.mode)?;
        if let Some(remote) = opened.remote()? {
            cloud::check_flags(self.review.local_only().chain(generated.map(|_| "-generate-config-out")))?;
            return remote.plan(&opened, (&self.flags, self.folding), &options, out.as_deref()).map(|it| self.exit(it));
        }
        let mut planned =
            operation::plan_generating(opened, &self.flags, options, "OperationTypePlan", generated.as_deref())?;
        let review = match planned.plan.errored || shell.interrupt.is_set() {
            true => Ok(Review::default()),
            false => reviewer.review(|| Subject::planned(&planned, out.is_none(), false)),
        };
        // Even a plan with errors is worth saving: `show` can tell how far it got, and `apply` refuses it. One that
        // policies block could be applied, so it is not saved.
        let saved = match &out {
            Some(path) if planned.has_content() && review.as_ref().is_ok_and(Review::allows_apply) => PlanFile::write(
                path,
                planned.plan,
                planned.operation.config,
                &planned.origin,
                planned.cipher.as_deref(),
            ),
            _ => Ok(()),
        };
        if self.flags.may_ask() && std::io::stdin().is_terminal() {
            offer_to_push(shell, &planned.operation.store)?;
        }
        // The reader may be a pager, and must not hold up everyone else.
        planned.operation.store.release()?;
        let shown = planned.show(self.folding);
        saved.and(shown)?;
        review?.show(shell, if out.is_some() { "The plan was not saved." } else { "" })?;

        console.show_diagnostics();
        if let Some(path) = generated.filter(|_| planned.has_generated) {
            console.advise(format_args!(
                "\nWrote the generated blocks to {}. Review them before you apply.",
                path.display()
            ));
        }
        let has_changes = planned.plan.has_changes();
        if let Some(path) = out.filter(|_| has_changes) {
            console.advise(format_args!("\nSaved the plan to: {}", path.display()));
            console.advise(format_args!("To carry out exactly this plan, run: craton apply {path:?}"));
        }
        Ok(self.exit(has_changes))
    }

    fn exit(&self, has_changes: bool) -> Exit {
        if self.detailed_exitcode && has_changes { Exit::Changes } else { Exit::Done }
    }
}
