//! An apply job. Once the engine has been started, every way out leads through the delivery of its last state.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::mpsc;
use std::thread;

use craton_api::jobs::{Engine, Extensions, MAX_FILE_BYTES, Outcome, Setting, input};
use craton_sandbox::{Exit, Files, Kind};
use craton_telemetry::trace::step;
use parking_lot::Mutex;
use serde::Deserialize;

use super::cell::Cell;
use super::folder::{self, ERRORED_STATE, Manifest};
use super::stage::{self, Stage};
use super::waves;
use crate::attempt::{Attempt, Because, Halt};
use crate::engine::cli_config::Installation;
use crate::engine::environment::Environment;
use crate::engine::variables::VariableFile;
use crate::engine::{self, Binary};
use crate::log::Log;
use crate::process::{self, Captured, Order, Stream};
use crate::state::{Courier, InFlight, Snapshot, StepReader, Undelivered};

struct Apply<'a> {
    attempt: &'a Attempt,
    log: &'a Log,
    setting: &'a Setting,
    extensions: &'a Extensions,
    engine: Binary,
    environment: Environment,
    /// The plan's folder, packed.
    folder: Vec<u8>,
}

/// What `craton state recover -json` prints.
#[derive(Deserialize)]
struct Recovery {
    in_flight: Vec<String>,
}

pub fn run(attempt: &Attempt, log: &Log, setting: &Setting, extensions: &Extensions) -> Result<Outcome, Halt> {
    stage::announce(attempt, log, &format!("{} v{}", engine::name(setting.engine), setting.engine_version));
    let engine = attempt.host.engines.exactly(setting.engine, &setting.engine_version)?;
    let environment = Environment::new(&setting.variables)?;
    let folder = step("fetch plan", || attempt.input(input::FOLDER))?;
    let apply = Apply { attempt, log, setting, extensions, engine, environment, folder };

    let (mut stage, has_variables) = apply.stage(Stage::new)?;
    let state = step("fetch state", || attempt.optional_input(input::STATE))?;
    stage.set_state(state.as_deref())?;
    step("init", || stage.initialize(&["-get=false", "-lockfile=readonly"]))?;
    // The claim's answer may have been long on its way, and another run may have the workspace by now.
    attempt.confirm()?;

    let in_flight = Mutex::default();
    let mut courier = Courier::new(attempt, &in_flight, state.and_then(Snapshot::parse));
    stage.cell.go_on()?;
    // For its span, an exit that is no success is an error too.
    let exit = step("engine apply", || match apply.carry_out(&stage, has_variables, &mut courier, &in_flight) {
        Ok(exit) if exit.success() => Ok(exit),
        other => Err(other),
    });
    let exit = exit.or_else(|other| other);
    let outcome = apply.conclude(stage, exit, &mut courier, &in_flight);
    attempt.deliver_steps();
    outcome
}

impl<'a> Apply<'a> {
    /// A fresh sandbox with the plan's folder, and whether the engine is to be given variables.
    fn stage(
        &self,
        set: fn(Cell<'a>, &'a Setting, Manifest, &Environment) -> Result<Stage<'a>, Halt>,
    ) -> Result<(Stage<'a>, bool), Halt> {
        let cell = stage::cell(self.attempt, self.log, self.setting, &self.engine)?;
        let manifest = folder::restore(cell.sandbox.files(), &self.folder)?;
        let is_ephemeral = |variable: &&craton_api::jobs::Variable| manifest.ephemeral.contains(&variable.name);
        let mut variables =
            VariableFile::new(&Vec::from_iter(self.setting.variables.iter().filter(is_ephemeral).cloned()))?;
        let has_variables = self.engine.takes_variables_everywhere() || !variables.assignments.is_empty();
        variables.assignments.extend(manifest.variables.clone());
        let stage = set(cell, self.setting, manifest, &self.environment)?;
        stage.set_variables(&variables).map(|()| (stage, has_variables))
    }

    fn carry_out(
        &self,
        stage: &Stage,
        has_variables: bool,
        courier: &mut Courier,
        in_flight: &Mutex<InFlight>,
    ) -> Result<Exit, Halt> {
        let arguments = ["apply", "-input=false"];
        let mut command =
            if has_variables { stage.command_with_variables(&arguments) } else { stage.command(&arguments) };
        command.args(self.extensions.apply_flags()).arg(stage.saved_plan());
        waves::prepare(&stage.cell, &mut command);
        let (files, path) = (stage.cell.sandbox.files(), stage.state_path());
        thread::scope(|scope| {
            let (_running, over) = mpsc::channel();
            let watch = move || courier.watch(files, &path, &over);
            thread::Builder::new()
                .name("state".into())
                .spawn_scoped(scope, watch)
                .or_fail("a thread cannot be started")?;
            let (_relaying, over) = mpsc::channel();
            let (attempt, home) = (self.attempt, stage.cell.sandbox.home());
            let relay = move || waves::relay(attempt, home, &over);
            thread::Builder::new()
                .name("waves".into())
                .spawn_scoped(scope, relay)
                .or_fail("a thread cannot be started")?;
            let mut steps = StepReader::start();
            let exit = stage.cell.run(&command, true, &mut |text| {
                let mut in_flight = in_flight.lock();
                if in_flight.read(text) {
                    self.attempt.set_in_flight(in_flight.addresses());
                }
                self.attempt.add_steps(steps.read(text));
            });
            if matches!(exit, Ok(Exit::Code(1))) {
                self.attempt.add_steps(steps.fail_the_rest());
            }
            exit
        })
    }

    fn conclude(
        &self,
        stage: Stage,
        exit: Result<Exit, Halt>,
        courier: &mut Courier,
        in_flight: &Mutex<InFlight>,
    ) -> Result<Outcome, Halt> {
        // With these codes the engine has ended by itself, after writing its state. After a stop it has never begun.
        let is_orderly = matches!(exit, Ok(Exit::Code(0 | 1)) | Err(Halt::Stopped));
        let ending = exit.and_then(|exit| match exit.success() {
            true => Ok(Outcome::Applied { counts: stage.manifest.counts }),
            false => Err(stage.cell.halt("the apply", exit)),
        });
        let mut last = collect(&stage, courier);
        let journal = (self.engine.kind == Engine::Craton && !is_orderly).then(|| state_files(&stage));
        // Its memory is not held while the server is away.
        drop(stage);

        let mut unsettled = None;
        match journal.map(|files| self.recover(&files.or_fail("it cannot be read")?, courier)) {
            Some(Ok(addresses)) => (last, unsettled) = (Ok(()), Some(addresses)),
            Some(Err(Halt::Failed(reason))) => self.log.say(format_args!("The journal is not replayed: {reason}.")),
            _ => {}
        }
        let delivered = step("deliver state", || courier.deliver()).map_err(|Undelivered(reason)| reason);
        let in_flight = in_flight.lock();
        let (reason, in_flight) = match (delivered.and(last), unsettled) {
            (Ok(()), _) if is_orderly => return ending,
            (Ok(()), Some(unsettled)) => match BTreeSet::from_iter(unsettled.into_iter().chain(in_flight.running())) {
                none if none.is_empty() => return ending,
                some => (cause(ending), Vec::from_iter(some)),
            },
            (Ok(()), None) => (cause(ending), in_flight.addresses()),
            (Err(reason), _) if is_orderly => (reason, in_flight.addresses()),
            (Err(reason), _) => (format!("{}, and {reason}", cause(ending)), in_flight.addresses()),
        };
        if !in_flight.is_empty() {
            self.log.say(format_args!("\nThe state may not match these:\n  {}", in_flight.join("\n  ")));
        }
        Ok(Outcome::Broken { reason, in_flight })
    }

    /// Has Craton replay its journal, and gives the addresses that have no result in it. That takes a fresh sandbox,
    /// since one that has passed a limit runs nothing more. No order stops it, as it only saves what has been done.
    fn recover(&self, files: &[(PathBuf, Vec<u8>)], courier: &mut Courier) -> Result<Vec<String>, Halt> {
        let (stage, _) = self.stage(Stage::without_credentials)?;
        let sandbox = &stage.cell.sandbox;
        stage.set_state(None)?;
        files.iter().try_for_each(|(path, bytes)| sandbox.files().write(path, bytes)).or_fail("it cannot be copied")?;
        stage.set_cli_config(&Installation::default())?;

        let (command, mut out) =
            (stage.command_with_variables(&["state", "recover", "-json"]), Captured::new(MAX_FILE_BYTES));
        let mut remarks = Captured::new(1 << 20);
        let mut output = |stream, bytes: &[u8]| if stream == Stream::Out { &mut out } else { &mut remarks }.push(bytes);
        let exit =
            process::follow(sandbox, &command, &mut output, &mut || Order::Go).or_fail("Craton cannot be run")?;
        stage.cell.show(&remarks);
        let recovery = serde_json::from_slice::<Recovery>(&out.bytes).ok().filter(|_| exit.success());
        let addresses = recovery.ok_or_else(|| exit.to_string())?.in_flight;
        collect(&stage, courier)?;
        Ok(addresses.iter().map(|address| self.log.mask.text(address)).collect())
    }
}

fn cause(ending: Result<Outcome, Halt>) -> String {
    match ending {
        Err(Halt::Failed(reason)) => reason,
        _ => "the apply was killed, as it did not end when it was interrupted".into(),
    }
}

/// Hands the courier the state that the engine has left. The error says why there is no whole one.
fn collect(stage: &Stage, courier: &mut Courier) -> Result<(), String> {
    let files = stage.cell.sandbox.files();
    let errored = files.read(stage.manifest.directory.join(ERRORED_STATE), MAX_FILE_BYTES);
    let state = match errored.ok().and_then(Snapshot::parse) {
        Some(state) => state,
        None => match read_or_empty(files, stage) {
            Ok(bytes) if bytes.is_empty() && !courier.has_state() => return Ok(()),
            Ok(bytes) => Snapshot::parse(bytes).ok_or("the apply has left no whole state")?,
            Err(error) => return Err(format!("the apply's state cannot be read: {error}")),
        },
    };
    courier.pack(state);
    Ok(())
}

fn read_or_empty(files: &Files, stage: &Stage) -> io::Result<Vec<u8>> {
    match files.read(stage.state_path(), MAX_FILE_BYTES) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        read => read,
    }
}

/// The state, its journal and any copy that was being written.
fn state_files(stage: &Stage) -> io::Result<Vec<(PathBuf, Vec<u8>)>> {
    let (files, state) = (stage.cell.sandbox.files(), stage.state_path());
    let wanted = ["tfstate", "tfstate.journal", "tfstate.pending"].map(|extension| state.with_extension(extension));
    let found = files.walk(stage.manifest.state_folder())?.into_iter();
    let found = found.filter(|entry| entry.kind == Kind::File && wanted.contains(&entry.path));
    found.map(|entry| Ok((entry.path.clone(), files.read(entry.path, MAX_FILE_BYTES)?))).collect()
}
