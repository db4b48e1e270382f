//! Looks for a schedule of a graph that has few enough preemptions.
//!
//! Running a thread further never keeps another from going on. So a best schedule stops a thread
//! before it has to only where that is free, or leaves a word on which others then block for free,
//! such as a lock that is held. Few schedules are left, and they are tried in turn.

use rustc_hash::FxHashMap;

use super::retry::Retry;
use super::stops::{Blocks, Postponed, Stop, Stops, Waits};
use crate::rt::fingerprint::fingerprint;
use crate::rt::graph::{EventId, Graph, ThreadId, WriteId};

/// After this many partial schedules the answer is yes, which only costs time.
const MAX_SCHEDULES: usize = 10_000;

/// The buffers of the search.
#[derive(Default)]
pub struct Scheduler {
    progress: Vec<Progress>,
    /// The waits that block after each stop that the schedule has passed.
    blocked: Vec<Waits>,
    /// The fingerprint of each state from which no schedule was found, and the most preemptions
    /// that were left there.
    failed: FxHashMap<u64, usize>,
}

/// How far a thread has run.
#[derive(Clone, Copy)]
struct Progress {
    /// The index of its next stop.
    next: usize,
    /// It has run its events before this one.
    event: EventId,
}

struct Search<'a> {
    graph: &'a Graph,
    stops: &'a Stops,
    /// They have been paid for, so their stops are free.
    retries: &'a [Retry],
    buffers: &'a mut Scheduler,
}

impl Scheduler {
    pub fn has_schedule(
        &mut self,
        graph: &Graph,
        stops: &Stops,
        retries: &[Retry],
        preemptions: usize,
    ) -> bool {
        self.progress.clear();
        self.progress.resize(stops.threads.len(), Progress { next: 0, event: 0 });
        self.blocked.clear();
        self.failed.clear();
        let mut search = Search { graph, stops, retries, buffers: self };
        search.run(0, stops.initially_blocked(graph), preemptions)
    }
}

impl Search<'_> {
    /// Whether a schedule can be completed that now runs this thread, which can pass a stop.
    fn run(&mut self, thread: ThreadId, blocked: Waits, preemptions: usize) -> bool {
        let (stops, start) = (&self.stops.threads[thread].stops, self.buffers.progress[thread]);
        let passed = self.buffers.blocked.len();
        let end = self.run_to_end(thread, blocked);
        let awaited = self.awaited_by_others(thread);

        // The cost of the nearest later stop that was tried, and the waits that blocked there.
        let mut last_tried = (usize::MAX, 0);
        for next in (start.next + 1..end + 1).rev() {
            let blocked = self.buffers.blocked[passed + next - start.next - 1];
            let cost = stops.get(next).map_or(0, |stop| {
                usize::from(
                    !self.is_free(thread, stop) && (next < end || !is_blocked(stop, blocked)),
                )
            });
            let is_better = cost < last_tried.0 || blocked & awaited & !last_tried.1 != 0;
            if is_better && cost <= preemptions {
                last_tried = (cost, blocked);
                self.stop_at(thread, next);
                if self.switch(thread, blocked, preemptions - cost) {
                    return true;
                }
            }
        }
        self.buffers.progress[thread] = start;
        self.buffers.blocked.truncate(passed);
        false
    }

    /// Runs a thread as far as it can go, and gives the index of its next stop.
    fn run_to_end(&mut self, thread: ThreadId, mut blocked: Waits) -> usize {
        let stops = &self.stops.threads[thread].stops;
        let mut next = self.buffers.progress[thread].next;
        for stop in &stops[next..] {
            if !self.has_what_it_needs(stop) {
                break;
            }
            blocked = blocked & !stop.changes | stop.then_blocked;
            self.buffers.blocked.push(blocked);
            next += 1;
        }
        if next + 1 == stops.len() && self.can_end_wait(thread) {
            self.buffers.blocked.push(blocked);
            next += 1;
        }
        next
    }

    /// Whether a schedule can be completed that now runs another thread.
    fn switch(&mut self, from: ThreadId, blocked: Waits, preemptions: usize) -> bool {
        let threads = self.stops.threads.len();
        let is_done = (0..threads).all(|thread| self.next_stop(thread).is_none());
        if is_done || self.buffers.failed.len() > MAX_SCHEDULES {
            return true;
        }
        let state = fingerprint(self.buffers.progress.iter().map(|it| it.next).chain([from]));
        if self.buffers.failed.get(&state).is_some_and(|&left| left >= preemptions) {
            return false;
        }
        for thread in 0..threads {
            // The same thread goes on only after a write of another that is yet to come.
            let is_waiting = self.next_stop(thread).is_some_and(|it| it.id == self.stops.events);
            if (thread != from || is_waiting)
                && self.can_pass(thread)
                && self.run(thread, blocked, preemptions)
            {
                return true;
            }
        }
        self.buffers.failed.insert(state, preemptions);
        false
    }

    fn stop_at(&mut self, thread: ThreadId, next: usize) {
        let stop = self.stops.threads[thread].stops.get(next);
        let event = stop.map_or(self.stops.events, |stop| stop.id);
        self.buffers.progress[thread] = Progress { next, event };
    }

    fn next_stop(&self, thread: ThreadId) -> Option<&Stop> {
        self.stops.threads[thread].stops.get(self.buffers.progress[thread].next)
    }

    fn can_pass(&self, thread: ThreadId) -> bool {
        self.next_stop(thread).is_some_and(|stop| {
            self.has_what_it_needs(stop)
                || stop.id == self.stops.events && self.can_end_wait(thread)
        })
    }

    #[inline]
    fn has_what_it_needs(&self, stop: &Stop) -> bool {
        let (thread, event) = stop.needs;
        self.buffers.progress[thread].event >= event
    }

    /// Whether the thread has a postponed read for which a write is there, or may come now.
    fn can_end_wait(&self, thread: ThreadId) -> bool {
        let Some(Postponed { location, refused, follows }) = self.stops.threads[thread].postponed
        else {
            return false;
        };
        let may_go_on =
            |other| self.next_stop(other).is_none() && self.stops.threads[other].is_live;
        let writes = location.map_or(&[][..], |location| &self.graph.location(location).order);
        let may_come = follows
            .is_none_or(|write| self.has_written(write) || self.may_switch_after(thread, write))
            && (0..self.stops.threads.len()).any(|other| other != thread && may_go_on(other));
        may_come || writes.iter().any(|&write| write >= refused && self.has_written(write))
    }

    /// Whether a write is the thread's own, and a free stop follows it. Another thread can go on
    /// there, though it has no event of the prefix left for a schedule to switch to.
    fn may_switch_after(&self, thread: ThreadId, write: WriteId) -> bool {
        let own = self.graph.write(write).event.filter(|&id| self.graph.event(id).thread == thread);
        own.is_some_and(|id| {
            let stops = self.stops.threads[thread].stops.iter().rev();
            stops.take_while(|stop| stop.id > id).any(|stop| self.is_free(thread, stop))
        })
    }

    fn has_written(&self, write: WriteId) -> bool {
        let has_run = |id| id < self.buffers.progress[self.graph.event(id).thread].event;
        self.graph.write(write).event.is_none_or(has_run)
    }

    fn awaited_by_others(&self, thread: ThreadId) -> Waits {
        let others = (0..self.stops.threads.len())
            .filter(|&other| other != thread && self.next_stop(other).is_some());
        let last_stops = others.filter_map(|other| self.stops.threads[other].stops.last());
        last_stops.fold(0, |waits, last| waits | last.waits_so_far)
    }

    #[inline]
    fn is_free(&self, thread: ThreadId, stop: &Stop) -> bool {
        stop.follows_yield || self.retries.iter().any(|retry| retry.pays_for(thread, stop.id))
    }
}

fn is_blocked(stop: &Stop, blocked: Waits) -> bool {
    match stop.blocks {
        Blocks::Never => false,
        Blocks::Always => true,
        Blocks::With(wait) => blocked & wait != 0,
    }
}
