//! Craton's own log, which `TF_LOG` turns on. It has names, addresses and times, and never a value or an argument.

use std::fmt::Display;
use std::fs::OpenOptions;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::sync::OnceLock;

use craton_model::event::Event;
use parking_lot::Mutex;

use crate::failure::{Failure, Outcome};
use crate::shell;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Level {
    Trace,
    Debug,
    Info,
    Warn,
    Error,
}

const LEVELS: [(Level, &str); 5] = [
    (Level::Trace, "TRACE"),
    (Level::Debug, "DEBUG"),
    (Level::Info, "INFO"),
    (Level::Warn, "WARN"),
    (Level::Error, "ERROR"),
];

struct Log {
    least: Level,
    json: bool,
    sink: Mutex<Box<dyn Write + Send>>,
}

static LOG: OnceLock<Log> = OnceLock::new();

/// The first of these variables that is set, in capitals, unless it turns the log off.
fn setting(specific: &str) -> Option<String> {
    let text = shell::variable(specific).or_else(|| shell::variable("TF_LOG"))?.to_ascii_uppercase();
    (text != "OFF").then_some(text)
}

/// Whether Craton or a provider logs to standard error.
pub fn is_on_stderr() -> bool {
    shell::variable("TF_LOG_PATH").is_none() && setting("TF_LOG_CORE").or(setting("TF_LOG_PROVIDER")).is_some()
}

pub fn start() -> Outcome {
    let Some(wanted) = setting("TF_LOG_CORE") else { return Ok(()) };
    let sink: Box<dyn Write + Send> =
        match shell::variable("TF_LOG_PATH") {
            None => Box::new(io::stderr()),
            // Providers log to the same file, and their lines do have secrets.
            Some(path) => {
                Box::new(OpenOptions::new().append(true).create(true).mode(0o600).open(&path).map_err(|error| {
                    Failure::new("Cannot open the log", format!("TF_LOG_PATH names {path}: {error}."))
                })?)
            }
        };
    let least = LEVELS.iter().find(|(_, name)| *name == wanted).map_or(Level::Trace, |(level, _)| *level);
    LOG.get_or_init(|| Log { least, json: wanted == "JSON", sink: Mutex::new(sink) });
    write(Level::Info, format_args!("Craton {}, process {}", env!("CARGO_PKG_VERSION"), std::process::id()));
    Ok(())
}

pub fn write(level: Level, message: impl Display) {
    let Some(log) = LOG.get().filter(|log| level >= log.least) else { return };
    let (time, name) = (format!("{:.3}", jiff::Timestamp::now()), LEVELS[level as usize].1);
    let message = message.to_string().replace(char::is_control, " ");
    let line = match log.json {
        true => serde_json::json!({"@level": name.to_lowercase(), "@message": message, "@timestamp": time}).to_string(),
        false => format!("{time} {:<7} {message}", format!("[{name}]")),
    };
    // A log that cannot be written must not fail the work.
    let _ = log.sink.lock().write_all((line + "\n").as_bytes());
}

pub fn event(event: Event<'_>) {
    match event {
        Event::Started { task, .. } => write(Level::Trace, format_args!("{}: {:?} started", task.addr, task.work)),
        Event::Finished { task, elapsed, .. } => {
            write(Level::Debug, format_args!("{}: {:?} took {elapsed:.1?}", task.addr, task.work));
        }
        Event::Failed { task, elapsed } => {
            write(Level::Error, format_args!("{}: {:?} failed after {elapsed:.1?}", task.addr, task.work));
        }
        Event::Forgot { addr } => write(Level::Debug, format_args!("{addr}: forgotten")),
        Event::Wave { number, .. } => write(Level::Debug, format_args!("wave {number} started")),
        Event::ProvisionStarted { addr, provisioner } => {
            write(Level::Debug, format_args!("{addr}: {provisioner} started"));
        }
        Event::ProvisionEnded { addr, provisioner, ok } => {
            write(Level::Debug, format_args!("{addr}: {provisioner} {}", if ok { "ended" } else { "failed" }));
        }
        Event::InvokeStarted { invocation } => write(Level::Debug, format_args!("{}: started", invocation.addr)),
        Event::InvokeEnded { invocation, ok } => {
            write(Level::Debug, format_args!("{}: {}", invocation.addr, if ok { "ended" } else { "failed" }));
        }
        Event::ProvisionOutput { .. } | Event::InvokeOutput { .. } => {}
    }
}
