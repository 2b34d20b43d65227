//! The plan that a command asks about: a saved one, or one that is made for the purpose and never shown.

use std::path::Path;

use craton_engine::PlanOptions;
use craton_review::Review;

use super::Planned;
use crate::cloud::{Bookmark, Remote};
use crate::failure::{Failure, Outcome};
use crate::flags::RunFlags;
use crate::plan_file::PlanFile;
use crate::shell::Shell;

pub enum Inquiry {
    Saved(Box<PlanFile>),
    /// It may have errors, which are not reported yet.
    Made(Box<Planned>),
    /// All that a server tells of its plan.
    Remote(Box<Review>),
}

impl Inquiry {
    /// Standard output is left to the answer.
    pub fn make(
        shell: &'static Shell,
        saved: Option<&Path>,
        flags: &RunFlags,
        is_hypothetical: bool,
    ) -> Outcome<Inquiry> {
        let invalid = |detail| Err(Failure::new("Invalid command line", detail));
        shell.console.hide_progress(true);
        if flags.show_sensitive {
            return invalid("This command never shows a sensitive value, so it has no -show-sensitive.");
        }
        let Some(path) = saved else {
            let options = PlanOptions { is_hypothetical, ..flags.planning.options(false, &shell.console)? };
            let opened = super::open(shell, flags, options.mode)?;
            if let Some(remote) = opened.remote()? {
                return remote.new_review(&opened, flags, &options).map(|review| Inquiry::Remote(review.into()));
            }
            let planned = super::plan(opened, flags, options, "OperationTypePlan")?;
            planned.operation.store.release()?;
            return shell.check_interrupt().map(|()| Inquiry::Made(planned.into()));
        };
        if !flags.planning.is_default() || flags.planning.destroy {
            return invalid(
                "Options such as -target and -replace shape a new plan, so they cannot go with a saved one.",
            );
        }
        Ok(match Bookmark::read(path)? {
            Some(bookmark) => Inquiry::Remote(
                Remote::for_bookmark(shell, &bookmark, &flags.variables)?.1.saved_review(&bookmark)?.into(),
            ),
            None => Inquiry::Saved(PlanFile::read(shell, path, &flags.variables, false)?.into()),
        })
    }

    /// Fails if the plan has.
    pub fn report(self, shell: &Shell) -> Outcome {
        match self {
            Inquiry::Made(planned) => shell.console.report(planned.diagnostics),
            Inquiry::Saved(file) if file.plan.errored => {
                Err(Failure::new("Saved plan is incomplete", "Planning ended in an error, so it may lack changes."))
            }
            _ => Ok(()),
        }
    }
}
