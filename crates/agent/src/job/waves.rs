//! Carries a rollout's requests for approval to the server, and the answers back. A job has no standard input, so
//! the engine asks and is answered through two files.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use craton_api::jobs::waves::{APPROVED, ASKING, FOLDER_VARIABLE};
use craton_sandbox::{Command, Files};

use super::cell::Cell;
use crate::attempt::Attempt;

const POLL: Duration = Duration::from_millis(200);

pub fn prepare(cell: &Cell, command: &mut Command) {
    command.env(FOLDER_VARIABLE, cell.sandbox.home_path());
}

/// Until `over` is hung up.
pub fn relay(attempt: &Attempt, home: &Files, over: &Receiver<()>) {
    let mut told = 0;
    while over.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
        let asking = home.read(ASKING, 16).ok().and_then(|bytes| String::from_utf8(bytes).ok()?.parse().ok());
        let approved = attempt.ask_for_wave(asking.unwrap_or(0));
        // One that cannot be written is tried again.
        if approved > told && home.write(APPROVED, approved.to_string()).is_ok() {
            told = approved;
        }
    }
}
