//! Runs the nodes of a [`Dag`] on up to `parallelism` threads, each after all that precede it have succeeded.
//!
//! A node may fan out into jobs, and has succeeded when they all have. Most nodes only evaluate an expression,
//! which is quicker than waking a thread, so those run where they become ready. Threads start as they are needed.
//! Of the work that is ready, that with the earliest turn goes first, and then that with the longest chain behind it.
//! Work whose lane is full waits in the queue, and so takes no thread from the other lanes.

mod queue;

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering};
use std::thread::{self, Scope};
use std::time::Duration;

use craton_model::addr::AbsInstance;
use craton_model::timeline::{Activity, SpanId, Timeline};
use parking_lot::{Condvar, Mutex};

use crate::Interrupt;
use crate::dag::Dag;
use crate::report::Outcome;
use queue::Queue;

/// Evaluation recurses as deep as the limits on nesting allow. Only the pages that it touches are real memory.
const STACK_BYTES: usize = 256 << 20;

/// A declaration that evaluates more quickly is left out of the timeline.
const NOTEWORTHY: Duration = Duration::from_millis(1);

/// What a node does for one instance.
pub struct Job<'a> {
    addr: AbsInstance,
    work: Box<dyn FnOnce() -> Outcome + Send + 'a>,
}

impl<'a> Job<'a> {
    pub fn new(addr: AbsInstance, work: impl FnOnce() -> Outcome + Send + 'a) -> Job<'a> {
        Job { addr, work: Box::new(work) }
    }
}

pub type Jobs<'a> = Outcome<Vec<Job<'a>>>;

pub struct Schedule<'a> {
    pub dag: &'a Dag,
    pub parallelism: usize,
    /// How much of each lane's work may be in progress. That can change while it runs, but is never zero.
    pub widths: &'a [&'a AtomicUsize],
    /// A node's place in `widths`.
    pub lane: &'a (dyn Fn(usize) -> Option<usize> + Sync),
    pub interrupt: &'a Interrupt,
    pub timeline: &'a Timeline,
    /// Whether the node may wait for something outside this process.
    pub may_block: &'a (dyn Fn(usize) -> bool + Sync),
    pub turn: &'a (dyn Fn(usize) -> usize + Sync),
    pub start: &'a (dyn Fn(usize) -> Jobs<'a> + Sync),
    /// What starting the node is called in the timeline.
    pub activity: &'a (dyn Fn(usize) -> Option<Activity> + Sync),
}

struct Task<'a> {
    node: usize,
    /// `None` to start the node.
    job: Option<Job<'a>>,
    /// What made it ready.
    after: Option<SpanId>,
}

/// A node's turn, and how many nodes that may block are on the longest path from it. The greatest goes first.
type Rank = (Reverse<usize>, u32);

struct Run<'a> {
    schedule: Schedule<'a>,
    ranks: Vec<Rank>,
    /// For each node, its unfinished predecessors, and once it has started, its unfinished jobs.
    waiting: Vec<AtomicU32>,
    failed: Vec<AtomicBool>,
    shared: Mutex<Shared<'a>>,
    wake: Condvar,
}

struct Shared<'a> {
    /// By rank, and then jobs above the starts of nodes: what has begun is finished first.
    queue: Queue<'a, (Rank, bool), Task<'a>>,
    threads: usize,
    idle: usize,
}

impl Schedule<'_> {
    pub fn run(self) {
        let counts = self.dag.predecessor_counts();
        let run = Run {
            ranks: (0..).map(self.turn).map(Reverse).zip(self.dag.longest_paths(self.may_block)).collect(),
            waiting: counts.iter().copied().map(AtomicU32::new).collect(),
            failed: counts.iter().map(|_| AtomicBool::new(false)).collect(),
            shared: Mutex::new(Shared { queue: Queue::new(self.widths), threads: 1, idle: 0 }),
            wake: Condvar::new(),
            schedule: self,
        };
        let mut local = VecDeque::new();
        (0..counts.len()).filter(|&node| counts[node] == 0).for_each(|node| run.ready(node, None, &mut local));
        thread::scope(|scope| run.work(scope, local));
    }
}

/// Takes a thread off the count however it ends, so that the others do not wait for it.
struct Worker<'r, 'a> {
    run: &'r Run<'a>,
    /// Of the last task that it took from the queue.
    lane: Option<usize>,
}

impl Drop for Worker<'_, '_> {
    fn drop(&mut self) {
        let mut shared = self.run.shared.lock();
        shared.queue.leave(self.lane);
        shared.threads -= 1;
        self.run.wake.notify_all();
    }
}

impl<'a> Run<'a> {
    fn work<'s>(&'s self, scope: &'s Scope<'s, '_>, mut local: VecDeque<Task<'a>>) {
        let mut thread = Worker { run: self, lane: None };
        while let Some(Task { node, job, after }) = local.pop_front().or_else(|| self.next(scope, &mut thread.lane)) {
            match job {
                _ if self.schedule.interrupt.is_set() => {}
                None => self.start(node, after, &mut local),
                Some(job) => self.carry_out(node, job, after, &mut local),
            }
        }
    }

    /// Whoever adds to the queue comes here next, and whoever leaves a task behind gets another thread going.
    fn next<'s>(&'s self, scope: &'s Scope<'s, '_>, lane: &mut Option<usize>) -> Option<Task<'a>> {
        let mut shared = self.shared.lock();
        shared.queue.leave(lane.take());
        loop {
            if let Some((taken, task)) = shared.queue.pop() {
                *lane = Some(taken);
                if shared.queue.has_ready() && !self.wake.notify_one() && shared.threads < self.schedule.parallelism {
                    let builder = thread::Builder::new().stack_size(STACK_BYTES);
                    // If the system has no thread to give, those that exist do the work.
                    let spawned = builder.spawn_scoped(scope, move || self.work(scope, VecDeque::new()));
                    shared.threads += usize::from(spawned.is_ok());
                }
                return Some(task);
            }
            if shared.idle + 1 == shared.threads {
                return None;
            }
            shared.idle += 1;
            self.wake.wait(&mut shared);
            shared.idle -= 1;
        }
    }

    fn start(&self, node: usize, after: Option<SpanId>, local: &mut VecDeque<Task<'a>>) {
        let Schedule { timeline, start, activity, .. } = self.schedule;
        let began = timeline.begin();
        let jobs = start(node);
        let noteworthy =
            |length| activity(node).filter(|it| length >= NOTEWORTHY || matches!(it, Activity::Instance(_)));
        let after = timeline.end(began, after, noteworthy).or(after);
        match jobs {
            Err(_) => {}
            Ok(jobs) if jobs.is_empty() => self.succeeded(node, after, local),
            Ok(jobs) => {
                self.waiting[node].store(jobs.len() as u32, Ordering::SeqCst);
                let tasks = jobs.into_iter().map(|job| Task { node, job: Some(job), after });
                self.shared.lock().queue.push((self.schedule.lane)(node), (self.ranks[node], true), tasks);
            }
        }
    }

    fn carry_out(&self, node: usize, job: Job<'a>, after: Option<SpanId>, local: &mut VecDeque<Task<'a>>) {
        let began = self.schedule.timeline.begin();
        if (job.work)().is_err() {
            self.failed[node].store(true, Ordering::SeqCst);
        }
        let span = self.schedule.timeline.end(began, after, |_| Some(Activity::Instance(job.addr)));
        let last = self.waiting[node].fetch_sub(1, Ordering::SeqCst) == 1;
        if last && !self.failed[node].load(Ordering::SeqCst) {
            self.succeeded(node, span, local);
        }
    }

    fn succeeded(&self, node: usize, span: Option<SpanId>, local: &mut VecDeque<Task<'a>>) {
        for later in self.schedule.dag.successors(node) {
            if self.waiting[later].fetch_sub(1, Ordering::SeqCst) == 1 {
                self.ready(later, span, local);
            }
        }
    }

    fn ready(&self, node: usize, after: Option<SpanId>, local: &mut VecDeque<Task<'a>>) {
        let task = Task { node, job: None, after };
        if (self.schedule.may_block)(node) {
            self.shared.lock().queue.push((self.schedule.lane)(node), (self.ranks[node], false), [task]);
        } else {
            local.push_back(task);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::report::Failed;

    fn order_with_turns(turn: fn(usize) -> usize) -> Vec<usize> {
        let log = &Mutex::new(Vec::new());
        let start = |node| {
            log.lock().push(node);
            Ok(Vec::new())
        };
        Schedule {
            dag: &Dag::new(7, [(2, 3), (4, 5), (5, 6)].into_iter()),
            parallelism: 1,
            widths: &[],
            lane: &|_| None,
            interrupt: &Interrupt::default(),
            timeline: &Timeline::default(),
            may_block: &|_| true,
            turn: &turn,
            activity: &|_| None,
            start: &start,
        }
        .run();
        log.lock().clone()
    }

    #[test]
    fn the_longest_chain_goes_first() {
        assert_eq!(order_with_turns(|_| 0), [4, 2, 5, 0, 1, 3, 6]);
    }

    #[test]
    fn an_earlier_turn_goes_before_a_longer_chain() {
        assert_eq!(order_with_turns(|node| node / 4), [2, 0, 1, 3, 4, 5, 6]);
    }

    proptest! {
        #[test]
        fn a_node_runs_exactly_if_all_before_it_succeeded(
            pairs in prop::collection::vec((0..30_usize, 0..30_usize), 0..80),
            broken in 0..40_usize,
            parallelism in 1..6_usize,
        ) {
            let edges: Vec<_> = pairs.iter().filter(|(a, b)| a != b).map(|&(a, b)| (a.min(b), a.max(b))).collect();
            let log = &Mutex::new(Vec::new());
            let addr: AbsInstance = "a.b".parse().unwrap();
            let job = |node| -> Job<'_> {
                Job::new(addr.clone(), move || {
                    log.lock().push(node);
                    if node == broken { Err(Failed) } else { Ok(()) }
                })
            };
            Schedule {
                dag: &Dag::new(30, edges.iter().copied()),
                parallelism,
                widths: &[&AtomicUsize::new(1), &AtomicUsize::new(2)],
                lane: &|node| (node % 3).checked_sub(1),
                interrupt: &Interrupt::default(),
                timeline: &Timeline::default(),
                may_block: &|node| node % 2 == 0,
                turn: &|node| node % 3,
                activity: &|_| None,
                start: &|node| Ok(vec![job(node), job(node)]),
            }
            .run();

            let log = log.lock();
            let mut blocked = [false; 30];
            for node in 0..30 {
                blocked[node] = edges.iter().any(|&(a, b)| b == node && (a == broken || blocked[a]));
                prop_assert_eq!(log.iter().filter(|&&ran| ran == node).count(), if blocked[node] { 0 } else { 2 });
            }
            for (a, b) in edges.into_iter().filter(|&(_, b)| !blocked[b]) {
                prop_assert!(log.iter().rposition(|&ran| ran == a) < log.iter().position(|&ran| ran == b));
            }
        }
    }
}
