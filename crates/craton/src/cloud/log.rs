//! Prints the log of a plan or an apply as it grows, each line once and whole.

use craton_api::client::{Phase, PhaseKind};

use super::follow::Follower;
use super::text::{printable, structured};
use crate::console::Console;
use crate::failure::Outcome;

/// The bytes with which a log starts and ends.
const START: u8 = 0x02;
const END: u8 = 0x03;

/// A longer line is printed in parts.
const MAX_LINE_BYTES: usize = 16 << 20;

#[derive(Default)]
struct Lines {
    offset: u64,
    /// What follows the last line break.
    partial: Vec<u8>,
    is_structured: bool,
}

impl Lines {
    /// Gives whether the bytes end with the log's last. A program's output may hold that byte too.
    fn take(&mut self, bytes: &[u8], console: &Console) -> bool {
        let is_first = self.offset == 0;
        self.offset += bytes.len() as u64;
        self.partial.extend(bytes.strip_prefix(&[START]).filter(|_| is_first).unwrap_or(bytes));
        let whole = match self.partial.iter().rposition(|byte| *byte == b'\n') {
            _ if self.partial.len() > MAX_LINE_BYTES => self.partial.len(),
            Some(last) => last + 1,
            None => 0,
        };
        self.print(whole, console);
        bytes.last() == Some(&END)
    }

    fn finish(&mut self, console: &Console) {
        self.partial.pop_if(|byte| *byte == END);
        self.print(self.partial.len(), console);
    }

    fn print(&mut self, count: usize, console: &Console) {
        let (bytes, color): (Vec<_>, _) = (self.partial.drain(..count).collect(), console.style().color);
        for line in String::from_utf8_lossy(&bytes).lines() {
            let message = structured(line);
            self.is_structured |= message.is_some();
            for line in message.as_deref().unwrap_or(line).split('\n') {
                console.print(&(printable(line, color) + "\n"));
            }
        }
        console.flush();
    }
}

impl Follower<'_> {
    /// Returns once the phase has ended, and all of its log is printed.
    pub fn show_log(&mut self, kind: PhaseKind) -> Outcome {
        let (remote, mut lines) = (self.remote, Lines::default());
        let (console, mut asked) = (&remote.shell.console, None);
        loop {
            // Before the log, so that nothing can be added to it in between. This also renews the log's address.
            let phase: Phase = self.ask(|client| client.phase(&self.run, kind))?;
            if phase.status == "unreachable" {
                break;
            }
            let before = lines.offset;
            loop {
                let bytes = self.ask(|client| client.read_log(&phase, lines.offset))?;
                if bytes.is_empty() || (lines.take(&bytes, console) && !phase.has_ended()) {
                    break;
                }
                self.heed_interrupt()?;
            }
            if phase.has_ended() {
                break;
            }
            if let Some(wave) = phase.waiting_wave.filter(|_| phase.waiting_wave != asked) {
                asked = Some(wave);
                self.decide_wave(wave, self.may_ask)?;
            }
            if lines.offset > before {
                self.note_progress();
            }
            self.pause()?;
        }
        lines.finish(console);
        if lines.is_structured && kind == PhaseKind::Plan && self.ask(|client| client.run(&self.run.id))?.has_changes {
            let page = remote.page(&self.run);
            console.say(format_args!(
                "\nThis log is structured, and lacks the attributes that change. They are at\n{page}"
            ));
        }
        Ok(())
    }
}
