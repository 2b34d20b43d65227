//! Progress as lines for people.

use std::fmt::Display;
use std::io::Write;
use std::time::Duration;

use craton_model::event::{Event, Observer, Task, Work};
use craton_model::plan::Invocation;

use super::board::Score;
use super::feed::{Feed, REMINDER_INTERVAL};
use super::phrases::{Elapsed, Id, id_suffix, identify, words};
use crate::style::{Ink, Page, Printable};
use crate::{Style, Tally};

/// Prints `Creating...`, `Still creating...` and `Creation complete` lines, and counts what was done.
///
/// Lines reach the writer within a moment, at [`Progress::flush`], and when this is dropped.
pub struct Progress {
    feed: Feed,
    style: Style,
}

impl Progress {
    pub fn new(out: Box<dyn Write + Send>, style: Style) -> Progress {
        Progress::reminding_every(REMINDER_INTERVAL, out, style)
    }

    /// Mentions unfinished work at another interval than every ten seconds.
    pub fn reminding_every(interval: Duration, out: Box<dyn Write + Send>, style: Style) -> Progress {
        let reminder = move |task: Task<'_>, id: Option<&Id>, elapsed| {
            let (doing, id) = (words(task.work).0.to_lowercase(), id.map(|id| format!("{id}, ")).unwrap_or_default());
            let mut page = Page::new(style);
            line(&mut page, task, format_args!("Still {doing}... [{id}{} elapsed]", Elapsed(elapsed)));
            page.text
        };
        Progress { feed: Feed::new(out, interval.max(Duration::from_millis(1)), Box::new(reminder)), style }
    }

    /// While `work` runs, keeps what is under way on a board at the foot of standard output, which has to be a
    /// terminal. `total` is the number of creates, updates and deletes to expect.
    pub fn live<T>(&self, total: Option<usize>, work: impl FnOnce() -> T) -> T {
        self.feed.keep_score(Some(Score::new(total)));
        let result = work();
        self.feed.keep_score(None);
        result
    }

    pub fn is_live(&self) -> bool {
        self.feed.is_live()
    }

    /// Adds a line among those about the work.
    pub fn say(&self, line: &str) {
        self.feed.push(&format!("{line}\n"));
    }

    /// Call this before printing anything else to the same place.
    pub fn flush(&self) {
        self.feed.flush();
    }

    /// What has been done so far.
    pub fn tally(&self) -> Tally {
        self.feed.tally()
    }

    /// Counts on from `so_far`, and forgets what was counted until now.
    pub fn restart_tally(&self, so_far: Tally) {
        self.feed.restart_tally(so_far);
    }
}

impl Observer for Progress {
    fn observe(&self, event: Event<'_>) {
        let mut page = Page::new(self.style);
        match event {
            // The board has it, until the line about its end.
            Event::Started { task, .. } if task.work != Work::Refresh && self.is_live() => {}
            Event::Failed { task, elapsed } if self.is_live() => {
                let text = format_args!("{}: {} failed after {}", task.addr, words(task.work).1, Elapsed(elapsed));
                page.paint(Ink::BOLD_RED, text);
                page.push("\n");
            }
            _ => describe(&mut page, event),
        }
        self.feed.record(&event, &page.text);
    }
}

fn describe(page: &mut Page, event: Event<'_>) {
    match event {
        Event::Started { task, value } => {
            let id = identify(value).filter(|_| !matches!(task.work, Work::Create | Work::Read));
            line(page, task, format_args!("{}...{}", words(task.work).0, id_suffix(id.as_ref())));
        }
        Event::Finished { task, value, elapsed } => {
            let id = id_suffix(identify(value).filter(|_| task.work != Work::Delete).as_ref());
            let noun = words(task.work).1;
            match task.work {
                Work::Refresh => {}
                Work::Import => line(page, task, format_args!("{noun} complete{id}")),
                _ => line(page, task, format_args!("{noun} complete after {}{id}", Elapsed(elapsed))),
            }
        }
        Event::Forgot { addr } => bold(page, format_args!("{addr}: Removed from the state")),
        Event::Wave { number, waves, instances } => {
            bold(page, format_args!("Wave {number} of {waves}: {instances} new"))
        }
        Event::ProvisionStarted { addr, provisioner } => {
            bold(page, format_args!("{addr}: Provisioning with '{}'...", Printable(provisioner)));
        }
        Event::ProvisionOutput { addr, provisioner, line } => {
            relay(page, format_args!("{addr} ({}):", Printable(provisioner)), line);
        }
        Event::InvokeStarted { invocation } => bold(page, format_args!("Action started: {}", run_name(invocation))),
        Event::InvokeOutput { invocation, message } => {
            relay(page, format_args!("Action {}:", run_name(invocation)), message);
        }
        Event::InvokeEnded { invocation, ok } => {
            bold(page, format_args!("Action {}: {}", if ok { "complete" } else { "failed" }, run_name(invocation)));
        }
        // A diagnostic says what went wrong.
        Event::Failed { .. } | Event::ProvisionEnded { .. } => {}
    }
}

fn line(page: &mut Page, task: Task<'_>, text: impl Display) {
    match task.deposed {
        None => bold(page, format_args!("{}: {text}", task.addr)),
        Some(key) => bold(page, format_args!("{} (deposed object {}): {text}", task.addr, Printable(&key.0))),
    }
}

fn bold(page: &mut Page, text: impl Display) {
    page.paint(Ink::BOLD, text);
    page.push("\n");
}

/// Another program's output, with the prefix on each line that is not blank.
fn relay(page: &mut Page, prefix: impl Display, output: &str) {
    for line in output.split(['\n', '\r']).map(without_colors) {
        if !line.trim_end().is_empty() {
            page.paint(Ink::BOLD, &prefix);
            page.show(format_args!(" {}\n", Printable(line.trim_end())));
        }
    }
}

/// Scripts often colour their output. Those sequences would be noise if shown with stand-ins.
fn without_colors(line: &str) -> String {
    let mut pieces = line.split("\x1b[");
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';').strip_prefix('m') {
            Some(rest) => plain.push_str(rest),
            None => plain.extend(["\x1b[", piece]),
        }
    }
    plain
}

fn run_name(invocation: &Invocation) -> String {
    match &invocation.trigger {
        Some(trigger) => format!("{} (triggered by {})", invocation.addr, trigger.resource),
        None => format!("{} (triggered by CLI)", invocation.addr),
    }
}
