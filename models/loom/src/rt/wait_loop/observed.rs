//! Rounds that write and undo it, while another thread looks on.
//!
//! Such a round cannot be left out if that thread has seen it. So a loop that was cut goes on when
//! both of its last rounds were seen. What a step of a wait loop sees does not count, or two
//! waiting threads would keep each other going for ever.

use std::panic::Location;

use super::Effect;
use crate::rt::execution::Execution;
use crate::rt::graph::{Event, ThreadId, WriteId};
use crate::rt::op::{Role, address};
use crate::rt::threads::{Status, Thread};

impl Execution {
    /// Called when no thread can go on. Gives whether one now can.
    pub(in crate::rt) fn resumes_observed_loop(&mut self) -> bool {
        let is_spinning = |thread: &Thread| thread.status == Status::Spinning;
        let spinning: Vec<_> =
            (0..self.threads.len()).filter(|&it| is_spinning(&self.threads[it])).collect();
        for thread in spinning {
            self.active = thread;
            if self.recall(Location::caller(), |this| this.is_observed(thread)) {
                self.threads[thread].status = Status::Runnable;
                return true;
            }
        }
        false
    }

    fn is_observed(&self, thread: ThreadId) -> bool {
        let history = &self.threads[thread].history;
        if history.yields_in_a_row != 1 {
            return false;
        }
        let mut repeats = self.repeats(thread).into_iter();
        let Some(repeat) = repeats.find(|it| it.effect == Effect::Idle) else { return false };
        let count = repeat.round.iter().filter(|step| step.writes_word()).count();
        let events = self.graph.events_of(thread).map(|(_, event)| event);
        let writes = events.filter(|it| it.wrote.is_some() && it.op.role != Role::PlainWrite);
        let writes: Vec<&Event> = writes.take(2 * count).collect();
        count > 1 && writes.chunks(count).all(|round| self.is_seen(thread, &undone(round)))
    }

    fn is_seen(&self, writer: ThreadId, writes: &[WriteId]) -> bool {
        let mut has_yielded = vec![false; self.threads.len()];
        self.graph.events[..self.graph.next_event() as usize].iter().any(|event| {
            has_yielded[event.thread] |= event.follows_yield;
            let step = (event.thread, address(event.op.site));
            event.thread != writer
                && event.read().is_some_and(|read| writes.contains(&read))
                && !(has_yielded[event.thread] && self.loops.learned.waiting_sites.contains(&step))
        })
    }
}

/// The writes of a round, whose last comes first, that it replaces by later ones.
fn undone(round: &[&Event]) -> Vec<WriteId> {
    let is_undone = |&(index, write): &(usize, &&Event)| {
        round[..index].iter().any(|later| later.location == write.location)
    };
    round.iter().enumerate().filter(is_undone).filter_map(|(_, write)| write.wrote).collect()
}
