//! The output that many threads add to. A worker only appends to a buffer; a timer thread writes it out, and
//! reports on work that takes long.

use std::io::Write;
use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use craton_model::addr::{AbsInstance, DeposedKey};
use craton_model::event::{Event, Task, Work};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::board::{Board, Score};
use super::phrases::{Id, identify};
use crate::Tally;

const FLUSH_INTERVAL: Duration = Duration::from_millis(50);

/// How often unfinished work is mentioned.
pub(super) const REMINDER_INTERVAL: Duration = Duration::from_secs(10);

/// Past this many bytes a worker writes the buffer itself, so that a slow reader slows the run and costs no memory.
const BACKLOG: usize = 1 << 20;

/// Gives the text that says that a task is still running after so long.
pub(super) type Reminder = Box<dyn Fn(Task<'_>, Option<&Id>, Duration) -> String + Send + Sync>;

pub(super) struct Feed {
    shared: Arc<Shared>,
    /// Dropping the sender stops the timer. Without a timer, everything is written at once.
    timer: Option<(Sender<()>, JoinHandle<()>)>,
}

struct Shared {
    /// Taken before `ledger`, and held while writing, which keeps the chunks in order.
    sink: Mutex<Sink>,
    ledger: Mutex<Ledger>,
    reminder: Reminder,
    interval: Duration,
}

struct Sink {
    out: Box<dyn Write + Send>,
    board: Option<Board>,
}

#[derive(Default)]
struct Ledger {
    buffer: String,
    running: FxHashMap<(AbsInstance, Option<DeposedKey>, Work), Running>,
    tally: Tally,
    /// Only while progress is live.
    score: Option<Score>,
}

struct Running {
    since: Instant,
    reminders: u32,
    id: Option<Id>,
}

impl Feed {
    pub fn new(sink: Box<dyn Write + Send>, interval: Duration, reminder: Reminder) -> Feed {
        let sink = Mutex::new(Sink { out: sink, board: None });
        let shared = Arc::new(Shared { sink, ledger: Mutex::default(), reminder, interval });
        let (stop, stopped) = channel();
        let timed = shared.clone();
        let thread = std::thread::Builder::new().name("progress".into()).spawn(move || {
            while stopped.recv_timeout(FLUSH_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                timed.remind();
                timed.flush();
            }
        });
        Feed { shared, timer: thread.ok().map(|thread| (stop, thread)) }
    }

    /// Takes note of an event, and queues the text that describes it.
    pub fn record(&self, event: &Event<'_>, text: &str) {
        let key = |task: &Task| (task.addr.clone(), task.deposed.cloned(), task.work);
        let mut ledger = self.shared.ledger.lock();
        ledger.tally.count(event);
        let is_live = ledger.score.as_mut().map(|score| score.count(event)).is_some();
        match event {
            Event::Started { task, value } if is_live || !matches!(task.work, Work::Refresh | Work::Import) => {
                ledger.running.insert(key(task), Running { since: Instant::now(), reminders: 0, id: identify(value) });
            }
            Event::Finished { task, .. } | Event::Failed { task, .. } => drop(ledger.running.remove(&key(task))),
            _ => {}
        }
        drop(ledger);
        self.push(text);
    }

    pub fn push(&self, text: &str) {
        let mut ledger = self.shared.ledger.lock();
        ledger.buffer.push_str(text);
        let is_full = ledger.buffer.len() > BACKLOG;
        drop(ledger);
        if is_full || self.timer.is_none() {
            self.flush();
        }
    }

    pub fn flush(&self) {
        self.shared.flush();
    }

    /// With a score, a board takes the place of the reminders.
    pub fn keep_score(&self, score: Option<Score>) {
        let mut ledger = self.shared.ledger.lock();
        ledger.score = score;
        ledger.running.clear();
        drop(ledger);
        self.flush();
    }

    pub fn is_live(&self) -> bool {
        self.shared.ledger.lock().score.is_some()
    }

    pub fn tally(&self) -> Tally {
        self.shared.ledger.lock().tally
    }

    pub fn restart_tally(&self, so_far: Tally) {
        self.shared.ledger.lock().tally = so_far;
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.timer.take() {
            drop(stop);
            _ = thread.join();
        }
        self.flush();
    }
}

impl Shared {
    fn flush(&self) {
        let Sink { out, board } = &mut *self.sink.lock();
        let (text, status) = {
            let Ledger { buffer, running, score, .. } = &mut *self.ledger.lock();
            let tasks = running
                .iter()
                .map(|((addr, deposed, work), it)| (it.since, Task { work: *work, addr, deposed: deposed.as_ref() }));
            (std::mem::take(buffer), score.as_ref().and_then(|score| score.text(tasks.collect())))
        };
        match status {
            Some(status) => board.get_or_insert_with(Board::new).show(status),
            None => *board = None,
        }
        // A reader that has gone away must not stop an apply halfway.
        let mut write = || _ = out.write_all(text.as_bytes()).and_then(|()| out.flush());
        match board {
            _ if text.is_empty() => {}
            Some(board) => board.above(write),
            None => write(),
        }
    }

    fn remind(&self) {
        let Ledger { buffer, running, score: None, .. } = &mut *self.ledger.lock() else { return };
        for ((addr, deposed, work), running) in running {
            let mut due = None;
            while running.since.elapsed() >= self.interval * (running.reminders + 1) {
                running.reminders += 1;
                due = Some(self.interval * running.reminders);
            }
            if let Some(elapsed) = due {
                let task = Task { work: *work, addr, deposed: deposed.as_ref() };
                buffer.push_str(&(self.reminder)(task, running.id.as_ref(), elapsed));
            }
        }
    }
}
