//! One attempt at a job, as the server sees it: its lease, its orders, and calls that outlast the server's absence.

use std::fmt::Display;
use std::sync::Arc;
use std::time::{Duration, Instant};

use craton_api::jobs::steps::{MAX_STEPS_AT_ONCE, Step, Steps};
use craton_api::jobs::{Job, Orders, Outcome, Progress, Task};
use craton_http::{Method, Request};
use craton_sandbox::Isolation;
use parking_lot::{Condvar, Mutex};
use serde::Serialize;

use crate::host::Host;
use crate::server::{self, Fault};

const HEARTBEAT: Duration = Duration::from_secs(1);

/// Changes to what is in flight that come within this time of a heartbeat go together in the next.
const HEARTBEAT_PACE: Duration = Duration::from_millis(50);

/// How long the server may be silent about a heartbeat before the next is tried.
pub const HEARTBEAT_PATIENCE: Duration = Duration::from_secs(5);

/// How long the server may be away before a job gives up. Only an apply's results cannot be made again.
pub const APPLY_PATIENCE: Duration = Duration::from_secs(24 * 3600);
pub const USUAL_PATIENCE: Duration = Duration::from_secs(15 * 60);
const SHUTDOWN_PATIENCE: Duration = Duration::from_secs(5);

/// Why a job is to stop. A later one takes the place of an earlier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stop {
    Canceled,
    Shutdown,
    Lost,
}

/// Why a job ends early.
#[derive(Debug)]
pub enum Halt {
    /// With a clause.
    Failed(String),
    /// By an order.
    Stopped,
}

impl From<String> for Halt {
    fn from(reason: String) -> Halt {
        Halt::Failed(reason)
    }
}

pub trait Because<T> {
    /// Words a failure as "`effect`: cause".
    fn or_fail(self, effect: impl Display) -> Result<T, Halt>;
}

impl<T, E: Display> Because<T> for Result<T, E> {
    fn or_fail(self, effect: impl Display) -> Result<T, Halt> {
        self.map_err(|cause| Halt::Failed(format!("{effect}: {cause}")))
    }
}

pub struct Attempt {
    pub host: Arc<Host>,
    pub job: Job,
    status: Mutex<Status>,
    changed: Condvar,
}

#[derive(Default)]
struct Status {
    stop: Option<Stop>,
    is_shutting_down: bool,
    /// Since when no call has had an answer.
    away_since: Option<Instant>,
    in_flight: Vec<String>,
    /// Those that the server has not confirmed.
    steps: Steps,
    /// Of a rollout.
    asking_wave: u32,
    approved_wave: u32,
    has_news: bool,
    is_over: bool,
}

impl Status {
    fn progress(&self) -> Progress {
        let steps = self.steps.steps.iter().take(MAX_STEPS_AT_ONCE).cloned().collect();
        Progress {
            in_flight: self.in_flight.clone(),
            steps: Steps { steps, ..self.steps },
            asking_wave: self.asking_wave,
        }
    }

    /// The server has that many steps.
    fn forget_steps(&mut self, count: usize) {
        let Steps { offset, steps } = &mut self.steps;
        *offset += steps.drain(..count.saturating_sub(*offset).min(steps.len())).count();
    }
}

impl Attempt {
    pub fn new(host: Arc<Host>, job: Job) -> Attempt {
        Attempt { host, job, status: Mutex::default(), changed: Condvar::new() }
    }

    pub fn is_apply(&self) -> bool {
        matches!(self.job.task, Task::Apply { .. })
    }

    /// A line in the agent's own log.
    pub fn report(&self, text: impl Display) {
        let Job { run, organization, workspace, task, .. } = &self.job;
        let kind = match task {
            Task::Plan { .. } => "plan",
            Task::Apply { .. } => "apply",
            Task::Cost { .. } => "cost estimate",
            Task::Policy { .. } => "policy check",
        };
        let line = format!("The {kind} of {run} in {organization}/{workspace} {text}.");
        self.host.report(line.replace(char::is_control, " "));
    }

    fn update(&self, change: impl FnOnce(&mut Status)) {
        change(&mut self.status.lock());
        self.changed.notify_all();
    }

    pub fn order(&self, stop: Stop) {
        self.update(|status| {
            status.stop = status.stop.max(Some(stop));
            status.is_shutting_down |= stop == Stop::Shutdown;
        });
    }

    pub fn stop(&self) -> Option<Stop> {
        self.status.lock().stop
    }

    pub fn go_on(&self) -> Result<(), Halt> {
        self.stop().map_or(Ok(()), |_| Err(Halt::Stopped))
    }

    pub fn set_in_flight(&self, addresses: Vec<String>) {
        self.update(|status| (status.in_flight, status.has_news) = (addresses, true));
    }

    /// Gives the last wave that has been approved.
    pub fn ask_for_wave(&self, wave: u32) -> u32 {
        if wave > self.status.lock().asking_wave {
            self.update(|status| (status.asking_wave, status.has_news) = (wave, true));
        }
        self.status.lock().approved_wave
    }

    pub fn add_steps(&self, steps: Vec<Step>) {
        if !steps.is_empty() {
            self.update(|status| {
                status.steps.steps.extend(steps);
                status.has_news = true;
            });
        }
    }

    /// Sends the last steps, for as long as the server takes them at the first try.
    pub fn deliver_steps(&self) {
        let mut tried = None;
        loop {
            let progress = self.status.lock().progress();
            if progress.steps.steps.is_empty() || tried.replace(progress.steps.offset) == Some(progress.steps.offset) {
                return;
            }
            self.obey(self.once(&self.heartbeat(&progress)));
        }
    }

    pub fn heartbeat_interval(&self) -> Duration {
        HEARTBEAT.min(Duration::from_secs(self.job.lease_seconds.into()) / 4)
    }

    /// Sends heartbeats until [`Attempt::end`], or until the lease is lost.
    pub fn keep_lease(&self) {
        let interval = self.heartbeat_interval();
        let mut status = self.status.lock();
        while status.stop != Some(Stop::Lost) {
            let last = Instant::now();
            self.changed.wait_while_until(&mut status, |it| !it.is_over, last + HEARTBEAT_PACE);
            self.changed.wait_while_until(&mut status, |it| !it.is_over && !it.has_news, last + interval);
            if status.is_over {
                return;
            }
            status.has_news = false;
            let request = self.heartbeat(&status.progress());
            parking_lot::MutexGuard::unlocked(&mut status, || self.obey(self.once(&request)));
        }
    }

    pub fn end(&self) {
        self.update(|status| status.is_over = true);
    }

    /// Succeeds only if the server says, just now, that the job is still this agent's and is not canceled.
    pub fn confirm(&self) -> Result<(), Halt> {
        let answer = self.insist(&self.heartbeat(&Progress::default()));
        self.obey(answer.clone());
        self.go_on()?;
        answer.map(drop).or_fail("the job's lease cannot be confirmed")
    }

    fn heartbeat(&self, progress: &Progress) -> Request {
        Request { patience: HEARTBEAT_PATIENCE, ..self.post("heartbeat", progress) }
    }

    fn obey(&self, answer: Result<Option<Vec<u8>>, Fault>) {
        match answer {
            Ok(Some(body)) => {
                let Ok(Orders { cancel, steps, approved_wave }) = serde_json::from_slice(&body) else { return };
                self.status.lock().forget_steps(steps);
                self.status.lock().approved_wave = approved_wave;
                if cancel {
                    self.order(Stop::Canceled);
                }
            }
            // The job or its workspace is gone.
            Err(Fault::Refused { status: 401 | 403 | 404, .. }) => self.order(Stop::Lost),
            _ => {}
        }
    }

    fn path<'a>(&'a self, rest: &[&'a str]) -> Vec<&'a str> {
        [&["jobs", self.job.id.as_str()], rest].concat()
    }

    pub fn post(&self, name: &str, body: &impl Serialize) -> Request {
        self.host.server.post(&self.path(&[name]), &self.job.lease, body)
    }

    pub fn put(&self, path: &[&str], body: Vec<u8>) -> Request {
        self.host.server.put(&self.path(path), &self.job.lease, body)
    }

    pub fn once(&self, request: &Request) -> Result<Option<Vec<u8>>, Fault> {
        let answer = self.host.server.send(request);
        self.update(|status| match &answer {
            Err(Fault::Away(_)) => status.away_since = status.away_since.or_else(|| Some(Instant::now())),
            _ => status.away_since = None,
        });
        if answer.as_ref().is_err_and(|fault| fault.is_status(410)) {
            self.order(Stop::Lost);
        }
        answer
    }

    /// Tries until the server answers, or the job's patience is over.
    pub fn insist(&self, request: &Request) -> Result<Option<Vec<u8>>, Fault> {
        let (started, mut failures) = (Instant::now(), 0);
        loop {
            let answer = self.once(request);
            let mut status = self.status.lock();
            let patience = match status.stop {
                // A file that a pod keeps goes with it, so it tries until it is killed.
                _ if self.is_apply() && matches!(self.host.isolation, Isolation::Container) => APPLY_PATIENCE,
                _ if status.is_shutting_down => SHUTDOWN_PATIENCE,
                _ if self.is_apply() => APPLY_PATIENCE,
                Some(Stop::Lost) => Duration::ZERO,
                _ => USUAL_PATIENCE,
            };
            let since = status.away_since.map_or(started, |away| away.min(started));
            if !matches!(answer, Err(Fault::Away(_))) || since.elapsed() >= patience {
                return answer;
            }
            let was_shutting_down = status.is_shutting_down;
            let is_as_before = |status: &mut Status| status.is_shutting_down == was_shutting_down;
            self.changed.wait_while_for(&mut status, is_as_before, server::pause(failures));
            failures += 1;
        }
    }

    /// `None` if the server has none.
    pub fn optional_input(&self, name: &str) -> Result<Option<Vec<u8>>, Halt> {
        let request = self.host.server.request(Method::GET, &self.path(&["inputs", name]), &self.job.lease);
        let answer = self.insist(&request);
        self.go_on()?;
        answer.or_fail(format_args!("the job's {name} cannot be fetched"))
    }

    pub fn input(&self, name: &str) -> Result<Vec<u8>, Halt> {
        self.optional_input(name)?.ok_or_else(|| format!("the server has no {name} for the job").into())
    }

    pub fn output(&self, name: &str, bytes: Vec<u8>) -> Result<(), Halt> {
        let answer = self.insist(&self.put(&["outputs", name], bytes));
        self.go_on()?;
        answer.map(drop).or_fail(format_args!("the job's {name} cannot be delivered"))
    }

    pub fn conclude(&self, outcome: &Outcome) -> Result<(), Fault> {
        self.insist(&self.post("outcome", outcome)).map(drop)
    }
}
