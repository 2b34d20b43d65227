//! The work that is ready, in lanes. Of the lanes that have room, the greatest rank goes first, and then the oldest.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicUsize, Ordering};

pub struct Queue<'a, R, T> {
    /// The last has no width, and takes the work that is in no lane.
    lanes: Vec<Lane<'a, R, T>>,
    pushes: u64,
}

struct Lane<'a, R, T> {
    width: Option<&'a AtomicUsize>,
    running: usize,
    /// No list is empty.
    waiting: BTreeMap<R, VecDeque<(u64, T)>>,
}

impl<R, T> Lane<'_, R, T>
where
    R: Ord,
{
    fn next(&self) -> Option<(&R, Reverse<u64>)> {
        let (rank, tasks) = self.waiting.last_key_value()?;
        let has_room = self.width.is_none_or(|width| self.running < width.load(Ordering::Relaxed));
        has_room.then_some((rank, Reverse(tasks.front()?.0)))
    }
}

impl<'a, R: Ord, T> Queue<'a, R, T> {
    pub fn new(widths: &[&'a AtomicUsize]) -> Self {
        let widths = widths.iter().copied().map(Some).chain([None]);
        Queue { lanes: widths.map(|width| Lane { width, running: 0, waiting: BTreeMap::new() }).collect(), pushes: 0 }
    }

    /// There must be a task.
    pub fn push(&mut self, lane: Option<usize>, rank: R, tasks: impl IntoIterator<Item = T>) {
        self.pushes += 1;
        let (lane, age) = (lane.unwrap_or(self.lanes.len() - 1), self.pushes);
        self.lanes[lane].waiting.entry(rank).or_default().extend(tasks.into_iter().map(|task| (age, task)));
    }

    pub fn has_ready(&self) -> bool {
        self.lanes.iter().any(|lane| lane.next().is_some())
    }

    /// The task has a place in its lane until [`Queue::leave`] is called.
    pub fn pop(&mut self) -> Option<(usize, T)> {
        let (_, index) = self.lanes.iter().enumerate().filter_map(|(index, lane)| Some((lane.next()?, index))).max()?;
        let lane = &mut self.lanes[index];
        let mut first = lane.waiting.last_entry()?;
        let (_, task) = first.get_mut().pop_front()?;
        if first.get().is_empty() {
            first.remove();
        }
        lane.running += 1;
        Some((index, task))
    }

    pub fn leave(&mut self, lane: Option<usize>) {
        lane.into_iter().for_each(|lane| self.lanes[lane].running -= 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_lane_lets_the_others_pass() {
        let width = AtomicUsize::new(1);
        let mut queue = Queue::new(&[&width]);
        queue.push(Some(0), 9, ['a', 'b', 'c']);
        queue.push(None, 1, ['z']);
        assert_eq!([queue.pop(), queue.pop(), queue.pop()], [Some((0, 'a')), Some((1, 'z')), None]);
        queue.leave(Some(0));
        assert_eq!([queue.pop(), queue.pop()], [Some((0, 'b')), None]);
        width.store(2, Ordering::Relaxed);
        assert_eq!(queue.pop(), Some((0, 'c')));
    }
}
