//! `apply` and `destroy`. Nothing is changed without approval, `-auto-approve` or a saved plan.

mod saved;

use std::path::PathBuf;

use clap::Args;
use craton_config::Config;
use craton_model::plan::{PlanMode, some_of};
use craton_render::{Operation, Tally};
use craton_syntax::{Diagnostic, Span};

use crate::cloud::{self, Bookmark, Remote};
use crate::console::Question;
use crate::failure::{Failure, Outcome};
use crate::flags::{Folding, ReviewFlags, RunFlags};
use crate::folder::offer_to_push;
use crate::operation::{self, Planned};
use crate::review::{Reviewer, Subject};
use crate::shell::Shell;

const UNCHANGED: &str = "Nothing was changed.";

#[derive(Args)]
pub struct Apply {
    /// A plan that "craton plan -out" saved. It is applied with no question.
    #[arg(value_name = "PLAN")]
    plan: Option<PathBuf>,
    /// Do not ask for approval.
    #[arg(long)]
    auto_approve: bool,
    #[command(flatten)]
    pub flags: RunFlags,
    #[command(flatten)]
    review: ReviewFlags,
    #[command(flatten)]
    folding: Folding,
}

impl Apply {
    pub fn apply(self, shell: &'static Shell) -> Outcome {
        self.flags.present(&shell.console);
        let Some(path) = &self.plan else { return self.plan_and_apply(shell, Operation::Apply) };
        let Some(bookmark) = Bookmark::read(path)? else {
            return saved::apply(shell, path, &self.flags, &Reviewer::new(shell, &self.review)?);
        };
        cloud::check_flags(self.review.local_only())?;
        let (opened, remote) = Remote::for_bookmark(shell, &bookmark, &self.flags.variables)?;
        remote.apply_saved(&opened, &bookmark, &self.flags)
    }

    pub fn destroy(self, shell: &'static Shell) -> Outcome {
        self.flags.present(&shell.console);
        if self.plan.is_some() {
            let detail =
                "\"craton destroy\" takes no argument. Give a saved plan to \"craton apply\", whatever it does.";
            return Err(Failure::new("Invalid command line", detail));
        }
        self.plan_and_apply(shell, Operation::Destroy)
    }

    fn plan_and_apply(&self, shell: &'static Shell, command: Operation) -> Outcome {
        let console = &shell.console;
        if self.flags.json && !self.auto_approve {
            let detail = "With -json nobody can be asked for approval. Add -auto-approve, or apply a saved plan.";
            return Err(Failure::new("Approval required", detail));
        }
        let reviewer = Reviewer::new(shell, &self.review)?;
        let options = self.flags.planning.options(command == Operation::Destroy, console)?;
        let opened = operation::open(shell, &self.flags, options.mode)?;
        if let Some(remote) = opened.remote()? {
            cloud::check_flags(self.review.local_only())?;
            return remote.apply(&opened, (&self.flags, self.folding), &options, self.auto_approve);
        }
        let mut planned = operation::plan(opened, &self.flags, options, "OperationTypeApply")?;
        let (mut ephemeral, declared) = (planned.options.variables.clone(), &planned.operation.config.root().variables);
        ephemeral.retain(|name, _| declared.get(name).is_some_and(|variable| variable.ephemeral));
        let (mut earlier, mut tally) = (Vec::new(), Tally::default());
        loop {
            self.seek_approval(&mut planned, &reviewer, earlier.is_empty())?;
            let applied = planned.operation.apply(planned.plan, &ephemeral, &planned.origin.wave_checks, tally)?;
            if planned.plan.staging.deferred.is_empty() {
                return planned.operation.finish(applied, command);
            }
            earlier.push(planned.plan.staging.obstacles());
            tally = applied.tally;
            console.show_diagnostics();
            console.announce(format_args!(
                "\nRound {} is applied. Round {} plans what was deferred.",
                earlier.len(),
                earlier.len() + 1
            ));
            planned.plan_next_round(applied.state);
            let obstacles = planned.plan.staging.obstacles();
            if !planned.plan.errored && earlier.contains(&obstacles) {
                let detail = format!(
                    "Round {} has made no progress: {} would be deferred again, since something that it needs changes in \
                     every round. What has been applied is in the state.",
                    earlier.len(),
                    some_of(&obstacles)
                );
                return Err(Failure::new("Cannot converge", detail));
            }
        }
    }

    /// Shows a round's plan and has it checked, and returns if it may be applied.
    fn seek_approval(&self, planned: &mut Planned, reviewer: &Reviewer<'_>, is_first: bool) -> Outcome {
        let (plan, shell) = (planned.plan, planned.operation.shell);
        let must_ask = plan.has_changes() && !self.auto_approve;
        if !must_ask && !plan.errored {
            // The apply runs the checks again, and nobody would read in between what it may be about to put right.
            let asserts = check_conditions(planned.operation.config);
            let all = std::mem::take(&mut planned.diagnostics);
            planned.diagnostics = all.into_iter().filter(|it| !is_check_warning(it, &asserts)).collect();
        }
        planned.show(self.folding)?;
        let (unchanged, nothing) =
            if is_first { (UNCHANGED, "nothing") } else { ("Nothing more was changed.", "nothing more") };
        reviewer.review(|| Subject::planned(planned, false, self.auto_approve))?.show(shell, unchanged)?;
        if is_first && !self.auto_approve && !offer_to_push(shell, &planned.operation.store)? {
            return Err(Failure::new("Not approved", "An apply builds on that state, so nothing was changed."));
        }
        if must_ask {
            shell.console.show_diagnostics();
            let ask = || approve(shell, plan.mode, !plan.invocations.is_empty(), &planned.origin.workspace, nothing);
            shell.timeline.stage("wait for approval", ask)?;
        }
        Ok(())
    }
}

/// Sorted.
fn check_conditions(config: &Config) -> Vec<Span> {
    let checks = config.nodes().iter().flat_map(|node| node.module.checks.values());
    let mut spans: Vec<_> = checks.flat_map(|check| &check.asserts).map(|assert| assert.condition.span).collect();
    spans.sort();
    spans
}

fn is_check_warning(diagnostic: &Diagnostic, conditions: &[Span]) -> bool {
    !diagnostic.is_error() && diagnostic.span.is_some_and(|span| conditions.binary_search(&span).is_ok())
}

fn approve(shell: &'static Shell, mode: PlanMode, has_actions: bool, workspace: &str, nothing: &str) -> Outcome {
    let (question, effect) = match mode {
        PlanMode::Destroy => ("Destroy these objects", "They cannot be brought back."),
        PlanMode::RefreshOnly if !has_actions => ("Record these changes in the state", "No real object will change."),
        _ => ("Do you want to perform these actions", "Craton will carry out the plan above."),
    };
    let place = match workspace {
        craton_backend::workspace::DEFAULT => String::new(),
        other => format!(" in the workspace {other:?}"),
    };
    let (title, detail) = (format!("\n{question}{place}?"), format!("{effect}\nOnly 'yes' approves."));
    let reason = match (Question { title: &title, detail: &detail, secret: false }).ask(shell)? {
        Some(answer) if answer.trim_end() == "yes" => return Ok(()),
        Some(_) => format!("The answer was not 'yes', so {nothing} was changed."),
        None => format!("The input ended before an answer, so {nothing} was changed. In a script, use -auto-approve."),
    };
    Err(Failure::new("Not approved", reason))
}
