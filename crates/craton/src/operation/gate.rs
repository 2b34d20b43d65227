//! What a wave of a rollout must pass beside its postconditions: a health command, and then a person.

use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use craton_api::jobs::waves::{APPROVED, ASKING, FOLDER_VARIABLE};
use craton_engine::Trial;
use craton_model::provisioner::{Provision, Provisioners};
use craton_value::{Type, Value, json};
use serde::{Deserialize, Serialize};

use crate::cloud::printable;
use crate::console::Question;
use crate::failure::{Failure, Outcome};
use crate::shell::{self, Shell};

const POLL: Duration = Duration::from_millis(100);

/// A saved plan keeps them.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct WaveChecks {
    pub health: Option<String>,
    pub asks: bool,
}

/// The question of a wave's approval, wherever the wave runs.
pub const WAVE_QUESTION: &str = "Its new objects exist beside the old ones, which go next.\nOnly 'yes' approves. Any other answer keeps the old ones.";

impl WaveChecks {
    /// Refuses, before anything has changed, a question that could never be put.
    pub fn check_can_ask(&self, shell: &Shell) -> Outcome {
        match self.asks && shell.console.stream().is_some() && shell::variable(FOLDER_VARIABLE).is_none() {
            true => {
                Err(Failure::new("Approval required", "With -json nobody can be asked, as -rollout-approve needs."))
            }
            false => Ok(()),
        }
    }

    /// The error is a sentence.
    pub fn test(&self, shell: &'static Shell, trial: &Trial<'_>) -> Result<(), String> {
        self.health.iter().try_for_each(|command| check_health(shell, command, trial))?;
        match shell::variable(FOLDER_VARIABLE) {
            _ if !self.asks => Ok(()),
            Some(folder) => await_approval(shell, Path::new(&folder), trial),
            None => ask(shell, trial),
        }
    }
}

fn without_secrets(value: &Value) -> Value {
    match value.as_entries() {
        _ if value.deep_marks().is_empty() => value.clone(),
        _ if !value.marks().is_empty() => Value::NULL,
        Some(entries) => Value::object(entries.iter().map(|(key, it)| (key.clone(), without_secrets(it)))),
        None => Value::tuple(value.children().iter().map(without_secrets)),
    }
}

fn check_health(shell: &Shell, command: &str, trial: &Trial<'_>) -> Result<(), String> {
    let instance = |(addr, value): &(_, Value)| {
        Value::object([("address", Value::string(format!("{addr}"))), ("values", without_secrets(value))])
    };
    let document =
        json::encode_plain(&Value::object([("instances", Value::tuple(trial.objects.iter().map(instance)))]));
    let unwritable =
        |error: &dyn std::fmt::Display| format!("The file for the health command cannot be written: {error}.");
    let mut file = tempfile::NamedTempFile::new().map_err(|error| unwritable(&error))?;
    file.write_all(document.map_err(|error| unwritable(&error))?.as_bytes()).map_err(|error| unwritable(&error))?;
    let environment = [
        ("CRATON_WAVE", trial.number.to_string()),
        ("CRATON_WAVES", trial.waves.to_string()),
        ("CRATON_WAVE_FILE", file.path().display().to_string()),
    ];
    let environment = Value::map(Type::String, environment.map(|(name, text)| (name, Value::string(text))));
    let config = &Value::object([("command", Value::string(command)), ("environment", environment)]);
    shell.console.alert(&format!("Wave {}: Checking its health...", trial.number));
    // The first line repeats the command, which may hold a token.
    let has_begun = AtomicBool::new(false);
    let output = &|line: &str| {
        if has_begun.swap(true, Ordering::Relaxed) {
            shell.console.alert(&format!("Wave {} (health): {}", trial.number, printable(line, false)));
        }
    };
    let request = Provision { config, connection: &Value::NULL, output, stop: shell.interrupt.flag() };
    craton_provision::Builtin::default()
        .run("local-exec", &request)
        .map_err(|reason| format!("The health check failed. {reason}"))
}

fn ask(shell: &'static Shell, trial: &Trial<'_>) -> Result<(), String> {
    let title = format!("\nApprove wave {} of {}?", trial.number, trial.waves);
    match (Question { title: &title, detail: WAVE_QUESTION, secret: false }).ask(shell) {
        Ok(Some(answer)) if answer.trim_end() == "yes" => Ok(()),
        Ok(Some(_)) => Err("The answer was not 'yes'.".into()),
        Ok(None) | Err(_) => Err("There was no answer.".into()),
    }
}

/// In a server's job, where the agent passes the question on.
fn await_approval(shell: &Shell, folder: &Path, trial: &Trial<'_>) -> Result<(), String> {
    let number = trial.number.to_string();
    shell.console.alert(&format!("Wave {number} of {} waits for approval.", trial.waves));
    std::fs::write(folder.join(ASKING), &number)
        .map_err(|error| format!("Its approval cannot be asked for: {error}."))?;
    while !std::fs::read_to_string(folder.join(APPROVED)).is_ok_and(|approved| approved == number) {
        if shell.interrupt.is_set() {
            return Err("It was not approved.".into());
        }
        std::thread::sleep(POLL);
    }
    Ok(())
}
