//! `apply PLAN`: the configuration and the variables are the plan's own, whatever the folder holds by now.

use std::path::Path;

use craton_config::{Config, GivenVariables, ModuleId, Variable};
use craton_engine::Inputs;
use craton_model::plan::some_of;
use craton_syntax::{Diagnostic, Diagnostics};
use craton_value::Value;

use crate::cloud::Remote;
use crate::failure::{Failure, Outcome};
use crate::flags::RunFlags;
use crate::folder::{WorkingFolder, requirements};
use crate::operation::{self, Operation, WaveChecks};
use crate::plan_file::PlanFile;
use crate::project::{NamedFiles, Variables};
use crate::review::{Reviewer, Subject};
use crate::shell::Shell;
use crate::until_exit;

pub fn apply(shell: &'static Shell, path: &Path, flags: &RunFlags, reviewer: &Reviewer<'_>) -> Outcome {
    let timeline = &shell.timeline;
    let file = timeline.stage("read the plan", || PlanFile::read(shell, path, &flags.variables, flags.may_ask()))?;
    let (plan, origin) = (file.plan, &file.origin);
    let folder = WorkingFolder::in_dialect(shell, flags.state.paths(), plan.dialect)?;
    if plan.errored {
        return Err(Failure::new("Saved plan is incomplete", "Planning ended in an error, so it cannot be applied."));
    }
    origin.check_folder(&folder)?;
    let given = flags.planning.rollout.checks();
    if flags.planning.rollout.shapes_the_plan() || (plan.staging.waves.is_empty() && given != WaveChecks::default()) {
        let detail =
            "A rollout is part of a plan. Give -immutable and -rollout to \"craton plan\". Nothing was changed.";
        return Err(Failure::new("Invalid command line", detail));
    }
    let saved = origin.wave_checks.clone();
    let checks = WaveChecks { health: given.health.or(saved.health), asks: given.asks || saved.asks };
    if !flags.planning.is_default() {
        let detail = "Options such as -target and -replace shape a new plan. A saved plan is applied whole.";
        shell.console.warn("Planning options have no effect", detail);
    }
    let config = timeline.stage(operation::CONFIG_STAGE, || file.config(shell))?;
    shell.console.mute_deprecations(flags.deprecation, config);
    let ephemeral = ephemeral_variables(shell, &file, config, flags)?;
    let value =
        |it: &Variable| ephemeral.get(&it.name).map(|input| &input.value).or(plan.variables.get(&it.name)).cloned();
    origin.check_encryption(folder.set_up_saved_encryption(&config.nodes()[ModuleId::ROOT.index()].module, &value)?)?;

    let backend = origin.backend()?;
    if Remote::for_runs(&folder, &backend)?.is_some() {
        let detail = "This plan was made on this machine, and the workspace now runs its applies on the server.";
        return Err(Failure::new("Saved plan is stale", format!("{detail} Make a new plan.")));
    }
    let open =
        timeline.stage(operation::STATE_STAGE, || folder.lock_state(&backend, "OperationTypeApply", flags.locking))?;
    origin.check_state(open.file.as_ref())?;
    let required = requirements(config, &plan.prior_state);
    if folder.may_initialize() {
        operation::fresh_clone::initialize(&folder, config, &required, None)?;
    }
    let providers = until_exit(folder.providers(&required)?);
    origin.check_providers(providers)?;
    let engine =
        operation::engine(&folder, operation::run_context(&folder, (config, providers), flags, required.keys())?)?;
    shell.console.stream().inspect(|stream| stream.planned_changes(plan));
    reviewer.review(|| Subject::new(plan, config, providers, &origin.workspace))?.show(shell, super::UNCHANGED)?;
    let operation = Operation { shell, config, providers, engine, store: open.store };
    operation
        .finish(operation.apply(plan, &ephemeral, &checks, Default::default())?, craton_render::Operation::Apply)?;
    if !plan.staging.deferred.is_empty() {
        shell
            .console
            .say(format_args!("\nStill deferred, for the next round: {}.", some_of(&plan.staging.obstacles())));
        shell.console.advise("To go on, plan or apply again with -converge.");
    }
    Ok(())
}

/// The values that no plan holds. Any other value that is given has to agree with the plan.
fn ephemeral_variables(shell: &'static Shell, file: &PlanFile, config: &Config, flags: &RunFlags) -> Outcome<Inputs> {
    let (root, plan) = (config.root(), file.plan);
    let variables = Variables::gather(shell, &flags.variables, flags.may_ask())?;
    let again = || root.variables.values().filter(|variable| plan.ephemeral_variables.contains(&variable.name));
    again().try_for_each(|variable| variables.ask_if_missing(variable))?;
    let mut given = variables.given(root)?;
    let sources = shell.console.sources.clone();
    let by_flag = GivenVariables::gather([], &flags.variables.0, &NamedFiles, sources, &mut Diagnostics::new());

    let mut found = Diagnostics::new();
    for Variable { name, span, .. } in again().filter(|variable| !given.contains_key(&variable.name)) {
        let detail = format!("var.{name} is ephemeral, so the plan does not hold its value. Set it again.");
        found.push(Diagnostic::error("Variable has no value", detail).at(*span));
    }
    given.retain(|name, input| {
        let Some(variable) = root.variables.get(name) else { return false };
        let agrees = match variable.ephemeral {
            true => !plan.dialect.is_terraform() || plan.ephemeral_variables.contains(name),
            false => agrees(variable, &input.value, plan.variables.get(name)),
        };
        if !agrees {
            let detail = format!("var.{name} had another value when the plan was made, and the plan depends on that.");
            let is_error =
                by_flag.has(name) || (!plan.dialect.is_terraform() && file.origin.given_variables.contains(name));
            found.push(match is_error {
                true => Diagnostic::error("Variable differs from the saved plan", detail),
                false => Diagnostic::warning("The saved plan's value is used", detail),
            });
        }
        variable.ephemeral && agrees
    });
    shell.console.report(found).map(|()| given)
}

fn agrees(variable: &Variable, given: &Value, planned: Option<&Value>) -> bool {
    let finish = |value: Option<&Value>| variable.finish(value.map(Value::unmark_deep), None).ok();
    finish(Some(given)) == finish(planned)
}
