//! A plan job. The plan that is stored for the apply is the one from which the plan's JSON was made.

use std::collections::BTreeMap;
use std::ffi::OsString;

use craton_api::jobs::{Counts, Engine, MAX_FILE_BYTES, Outcome, Plan, Setting, input, output};
use craton_model::plan::Staging;
use craton_review::{Action, Mask, Review};
use craton_sandbox::{Command, Exit};
use craton_telemetry::trace::step;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::folder::{self, Manifest, SAVED_PLAN};
use super::redacted;
use super::stage::{self, Stage};
use crate::attempt::{Attempt, Because, Halt};
use crate::engine::environment::Environment;
use crate::engine::variables::VariableFile;
use crate::log::Log;

const MAX_GRAPH_BYTES: u64 = 64 << 20;

pub fn run(attempt: &Attempt, log: &Log, setting: &Setting, plan: &Plan) -> Result<Outcome, Halt> {
    let (engine, note) = attempt.host.engines.choose(setting.engine, &setting.engine_version)?;
    stage::announce(attempt, log, &engine.title());
    let (variables, environment) = (VariableFile::new(&setting.variables)?, Environment::new(&setting.variables)?);
    note.iter().chain(&variables.notes).chain(&environment.notes).for_each(|note| log.say(note));

    let cell = stage::cell(attempt, log, setting, &engine)?;
    let upload = step("fetch configuration", || attempt.input(input::CONFIGURATION))?;
    let directory = folder::lay_out(cell.sandbox.files(), &upload, &setting.working_directory, plan.destroy)?;
    drop(upload);
    let mut stage = Stage::new(cell, setting, Manifest::new(directory, &attempt.job.workspace), &environment)?;
    stage.set_state(step("fetch state", || attempt.optional_input(input::STATE))?.as_deref())?;
    stage.set_variables(&variables)?;
    step("init", || stage.initialize(&[]))?;

    let has_changes = step("engine plan", || match stage.cell.run(&command(&stage, plan), false, &mut |_| {})? {
        Exit::Code(code @ (0 | 2)) if stage.cell.sandbox.files().open(SAVED_PLAN).is_ok() => Ok(code == 2),
        exit => Err(stage.cell.halt("the plan", exit)),
    })?;
    let (counts, staging) = step("deliver plan", || leave_outputs(stage, plan, variables))?;
    let deferred = staging.obstacles().iter().map(|address| log.mask.text(address)).collect();
    let replace_later = staging.replace_later.iter().map(ToString::to_string).collect();
    Ok(Outcome::Planned { has_changes, counts, engine_version: engine.version.to_string(), deferred, replace_later })
}

fn command(stage: &Stage, plan: &Plan) -> Command {
    let mut command = stage.command_with_variables(&["plan", "-input=false", "-detailed-exitcode"]);
    command.arg([OsString::from("-out="), stage.saved_plan().into()].into_iter().collect::<OsString>());
    let switches =
        [(plan.destroy, "-destroy"), (plan.refresh_only, "-refresh-only"), (!plan.refresh, "-refresh=false")];
    command.args(switches.into_iter().filter(|(is_on, _)| *is_on).map(|(_, flag)| flag));
    command.args(plan.targets.iter().map(|address| format!("-target={address}")));
    command.args(plan.replace.iter().map(|address| format!("-replace={address}")));
    command.args(plan.extensions.plan_flags());
    command
}

/// A plan stands without its causes, as another engine's does.
fn add_causes(stage: &Stage, review: &mut Review, mask: Mask) -> Result<(), Halt> {
    fn ask<T: DeserializeOwned + Default>(stage: &Stage, arguments: &[&str]) -> Result<T, Halt> {
        let mut command = stage.command_with_variables(arguments);
        let (_, out, _) = stage.cell.capture(command.arg(stage.saved_plan()), MAX_GRAPH_BYTES)?;
        Ok(serde_json::from_slice(&out.bytes).unwrap_or_default())
    }
    let has = |action| review.changes.iter().any(|change| change.action == action);
    let renames = (has(Action::Delete) && has(Action::Create)).then(|| ask(stage, &["moves", "-json"])).transpose()?;
    review.add_causes(ask(stage, &["why", "-json", "*"])?, renames.unwrap_or_default(), mask);
    Ok(())
}

fn leave_outputs(mut stage: Stage, plan: &Plan, mut variables: VariableFile) -> Result<(Counts, Staging), Halt> {
    let (cell, attempt) = (&stage.cell, stage.cell.attempt);
    let describe = |arguments: &[&str]| match cell.engine.takes_variables_everywhere() {
        true => stage.command_with_variables(arguments),
        false => stage.command(arguments),
    };
    // Read first, because `show` starts the job's providers, which could put another plan in its place.
    let saved = (!plan.speculative).then(|| cell.sandbox.files().read(SAVED_PLAN, MAX_FILE_BYTES));
    let saved = saved.transpose().or_fail("the saved plan cannot be read")?;
    let json = cell.read("showing the plan", describe(&["show", "-json"]).arg(stage.saved_plan()), MAX_FILE_BYTES)?;
    let mut summary: Summary =
        serde_json::from_slice(&json).map_err(|_| "the plan's JSON cannot be read".to_owned())?;
    if plan.saved {
        let schemas = cell.read("reading the schemas", &describe(&["providers", "schema", "-json"]), MAX_FILE_BYTES)?;
        let document = redacted::document(&json, &schemas, &cell.log.mask);
        attempt.output(output::REDACTED_PLAN, document.ok_or_else(|| "the plan cannot be redacted".to_owned())?)?;
    }
    let mask = |text: &str| cell.log.mask.text(text);
    match Review::of_plan(&json, &mask) {
        Ok(mut review) => {
            if !review.changes.is_empty() {
                // A plan stands without its graph, and its page says so.
                let (exit, dot, _) = cell.capture(&describe(&["graph", "-type=plan"]), MAX_GRAPH_BYTES)?;
                if exit.success() && !dot.is_cut {
                    review.add_graph(&json, &String::from_utf8_lossy(&dot.bytes), &mask);
                }
                if cell.engine.kind == Engine::Craton {
                    add_causes(&stage, &mut review, &mask)?;
                }
            }
            attempt.output(output::REVIEW, serde_json::to_vec(&review).or_fail("the review cannot be stored")?)?
        }
        Err(reason) => cell.log.say(format_args!("Only this log shows the changes, since {reason}.")),
    }
    attempt.output(output::PLAN_JSON, json)?;

    let (counts, staging) = (summary.counts(), std::mem::take(&mut summary.craton));
    if let Some(saved) = saved {
        let Summary { variables: held, configuration, .. } = summary;
        variables.assignments.retain(|name, _| held.contains_key(name));
        let declared = configuration.root_module.variables.into_keys();
        stage.manifest.ephemeral = declared.filter(|name| !held.contains_key(name)).collect();
        (stage.manifest.variables, stage.manifest.counts) = (variables.assignments, counts);
        let packed = folder::pack(stage.cell.sandbox.files(), &stage.manifest, &saved);
        attempt.output(output::FOLDER, packed.or_fail("the plan's folder cannot be stored")?)?;
    }
    Ok((counts, staging))
}

/// The little that the agent needs of a plan's JSON.
#[derive(Deserialize)]
struct Summary {
    #[serde(default)]
    resource_changes: Vec<ResourceChange>,
    #[serde(default)]
    variables: BTreeMap<String, IgnoredAny>,
    #[serde(default)]
    configuration: Configuration,
    #[serde(default)]
    craton: Staging,
}

#[derive(Deserialize)]
struct ResourceChange {
    mode: String,
    change: Change,
}

#[derive(Deserialize)]
struct Change {
    actions: Vec<String>,
    importing: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Configuration {
    root_module: Module,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Module {
    variables: BTreeMap<String, IgnoredAny>,
}

impl Summary {
    fn counts(&self) -> Counts {
        let changes = || self.resource_changes.iter().filter(|it| it.mode == "managed").map(|it| &it.change);
        let count =
            |action: &str| changes().filter(|change| change.actions.iter().any(|it| it == action)).count() as u32;
        let imports = changes().filter(|change| change.importing.is_some()).count() as u32;
        Counts { additions: count("create"), changes: count("update"), destructions: count("delete"), imports }
    }
}
