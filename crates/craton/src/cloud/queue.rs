//! Says what a run is waiting for, once the wait is long enough to notice. What cannot be found out fails nothing.

use std::time::{Duration, Instant};

use craton_api::client::{Run, Standing};
use craton_backend::LockInfo;

use super::{Remote, printable};

const SILENT_WAIT: Duration = Duration::from_secs(1);
const BETWEEN_LOOKS: Duration = Duration::from_secs(3);

pub struct Queue {
    next_look: Instant,
    said: String,
}

impl Queue {
    pub fn new() -> Queue {
        Queue { next_look: Instant::now() + SILENT_WAIT, said: String::new() }
    }

    pub fn mention(&mut self, remote: &Remote, run: &Run) {
        if Instant::now() < self.next_look {
            return;
        }
        let reason = match &*run.status {
            "pending" => in_workspace(remote, run),
            "plan_queued" | "apply_queued" => in_organization(remote, run),
            _ => None,
        };
        let line = format!("Waiting for {}...", reason.as_deref().unwrap_or("the run to start"));
        if line != self.said {
            remote.shell.console.say(printable(&line, false));
        }
        (self.said, self.next_look) = (line, Instant::now() + BETWEEN_LOOKS);
    }
}

fn in_workspace(remote: &Remote, run: &Run) -> Option<String> {
    let takes_turns = |run: &Run| !run.resource.flag("plan-only") && run.status != "planned_and_saved";
    let older = remote.client.recent_runs(&remote.workspace.id).ok()?.into_iter().skip_while(|it| it.id != run.id);
    let ahead = Vec::from_iter(older.skip(1).filter(|it| takes_turns(it) && it.standing() != Standing::Ended));
    let is_undecided = |it: &&Run| matches!(it.standing(), Standing::AwaitsApproval | Standing::AwaitsOverride);
    let undecided =
        ahead.iter().find(is_undecided).map(|it| format!(", behind one that needs a decision at {} ", remote.page(it)));
    match ahead.len() {
        0 => {
            let workspace = remote.client.workspace_by_id(&remote.workspace.id).ok()?;
            if let Some(lost) = workspace.resource.related_id("unacknowledged-run") {
                return Some(format!("someone to acknowledge that the apply of {lost} was lost"));
            }
            let lock = workspace.lock?;
            let holder = LockInfo::decode(lock.reason.as_bytes()).map_or(lock.holder, |info| info.who);
            Some(format!("{} to unlock the workspace", if holder.is_empty() { "someone" } else { &holder }))
        }
        ahead => Some(format!("{ahead} earlier run(s) in this workspace{}", undecided.unwrap_or_default())),
    }
}

fn in_organization(remote: &Remote, run: &Run) -> Option<String> {
    let position = remote.client.queue_position(remote.cloud.organization(), &run.id).ok()??;
    Some(format!("an agent, as number {position} in the queue"))
}
