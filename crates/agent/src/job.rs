//! Runs one job from its lease to its outcome, which goes last: after its state, its outputs and its whole log.

mod apply;
mod cell;
mod folder;
mod plan;
mod redacted;
mod review;
mod source;
mod stage;
mod waves;

use std::thread;
use std::time::SystemTime;

use craton_api::jobs::{Outcome, Task};
use craton_sandbox::Error;
use craton_telemetry::trace::{self, Context, Kind, Span};

use crate::attempt::{Attempt, Because, Halt, Stop};
use crate::engine::variables;
use crate::log::{Log, Mask};

pub fn run(attempt: &Attempt) {
    attempt.report("has begun");
    thread::scope(|scope| {
        let _lease = OnExit(|| attempt.end());
        let heartbeats = thread::Builder::new().name("lease".into()).spawn_scoped(scope, || attempt.keep_lease());
        let logged = heartbeats.or_fail("a thread cannot be started").and_then(|_| with_log(attempt));
        let outcome = logged.unwrap_or_else(outcome_of);
        if attempt.stop() == Some(Stop::Lost) {
            return attempt.report("has lost its lease, and was stopped");
        }
        match attempt.conclude(&outcome) {
            Ok(()) => attempt.report(summary(&outcome)),
            Err(fault) => attempt.report(format_args!("{}, but cannot say so, as {fault}", summary(&outcome))),
        }
    });
}

/// A scope waits for its threads, so they have to be told to end even after a panic.
struct OnExit<F: Fn()>(F);

impl<F: Fn()> Drop for OnExit<F> {
    fn drop(&mut self) {
        self.0();
    }
}

fn with_log(attempt: &Attempt) -> Result<Outcome, Halt> {
    let log = &Log::new(Mask::new(secrets(&attempt.job.task))?);
    let send = |offset: usize, piece: String| {
        attempt.insist(&attempt.put(&["log", &offset.to_string()], piece.into())).map(drop)
    };
    let deliver = || match log.deliver(send) {
        Err(fault) if !fault.is_status(410) => attempt.report(format_args!("has lost part of its log, as {fault}")),
        _ => {}
    };
    thread::scope(|scope| {
        let _log = OnExit(|| log.close());
        thread::Builder::new().name("log".into()).spawn_scoped(scope, deliver).or_fail("a thread cannot be started")?;
        let mut outcome = traced(attempt, || work(attempt, log).unwrap_or_else(outcome_of));
        if let Outcome::Failed { reason } | Outcome::Broken { reason, .. } = &mut outcome {
            *reason = sentence(&log.mask.text(reason));
        }
        Ok(outcome)
    })
}

/// The server has decided whether the run is sampled.
fn traced(attempt: &Attempt, work: impl FnOnce() -> Outcome) -> Outcome {
    let Some(parent) = attempt.job.traceparent.as_deref().and_then(Context::parse) else { return work() };
    let (context, began) = (parent.child(), SystemTime::now());
    let outcome = trace::within(Some(context), work);
    if let Some(span) = Span::new("job", context, Some(parent), began) {
        span.called(Kind::Consumer)
            .with("craton.run.id", attempt.job.run.clone())
            .with("craton.job.id", attempt.job.id.clone())
            .failed(matches!(outcome, Outcome::Failed { .. } | Outcome::Broken { .. }))
            .record();
    }
    outcome
}

fn work(attempt: &Attempt, log: &Log) -> Result<Outcome, Halt> {
    match &attempt.job.task {
        Task::Plan { setting, plan } => plan::run(attempt, log, setting, plan),
        Task::Apply { setting, extensions } => apply::run(attempt, log, setting, extensions),
        Task::Cost { .. } => trace::step("estimate", || review::estimate(attempt, log)),
        Task::Policy { sets, run, .. } => trace::step("check", || review::check(attempt, log, sets, run)),
    }
}

fn secrets(task: &Task) -> Vec<String> {
    match task {
        Task::Plan { setting, .. } | Task::Apply { setting, .. } => variables::secrets(&setting.variables)
            .into_iter()
            .chain([setting.token.clone()])
            .chain(setting.source.secrets())
            .chain(setting.identity.passes.iter().map(|pass| pass.token.clone()))
            .collect(),
        Task::Cost { secrets } => variables::secrets(secrets),
        Task::Policy { sets, secrets, .. } => {
            sets.iter().flat_map(|set| set.secrets.clone()).chain(variables::secrets(secrets)).collect()
        }
    }
}

/// The server knows whether the run was canceled. If it was not, it gives the job out again, unless that is an apply.
fn outcome_of(halt: Halt) -> Outcome {
    match halt {
        Halt::Failed(reason) => Outcome::Failed { reason },
        Halt::Stopped => Outcome::Canceled,
    }
}

fn summary(outcome: &Outcome) -> &'static str {
    match outcome {
        Outcome::Canceled => "was interrupted",
        Outcome::Failed { .. } => "has failed",
        Outcome::Broken { .. } => "was cut off, and its state may lack results",
        _ => "is done",
    }
}

/// A clause as one line that stands by itself.
fn sentence(clause: &str) -> String {
    let mut rest = clause.trim_end_matches('.').chars().map(|c| if c.is_control() { ' ' } else { c });
    rest.next().into_iter().map(|first| first.to_ascii_uppercase()).chain(rest).chain(['.']).collect()
}

pub fn without_sandbox(error: &Error) -> String {
    match error {
        Error::Unavailable(advice) => {
            format!("the agent has no sandbox, and runs no job without -no-sandbox: {advice}")
        }
        other => format!("the job's sandbox cannot be made: {other}"),
    }
}
