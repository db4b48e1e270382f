//! Looks for a schedule of a graph that has few enough preemptions.
//!
//! Running a thread further never keeps another from going on. So a best schedule stops a thread
//! before it has to only where that is free, or leaves a word on which others then block for free,
//! such as a lock that is held. Few schedules are left, and they are tried in turn.

use std::collections::HashMap;

use super::stops::{Blocks, Needs, Stop, Stops, Waits};
use crate::rt::fingerprint::fingerprint;
use crate::rt::graph::{EventId, Graph, ThreadId, WriteId};

/// After this many partial schedules the answer is yes, which only costs time.
const MAX_SCHEDULES: usize = 10_000;

/// The buffers of the search.
#[derive(Default)]
pub struct Scheduler {
    /// The index of each thread's next stop.
    next: Vec<usize>,
    /// The waits that block before each stop that the schedule has passed.
    blocked: Vec<Waits>,
    /// The fingerprint of each `next` from which no schedule was found, and the most preemptions
    /// that were left there.
    failed: HashMap<u64, usize>,
}

struct Search<'a> {
    graph: &'a Graph,
    stops: &'a Stops,
    buffers: &'a mut Scheduler,
}

impl Scheduler {
    pub fn has_schedule(&mut self, graph: &Graph, stops: &Stops, preemptions: usize) -> bool {
        self.next.clear();
        self.next.resize(stops.threads.len(), 0);
        self.blocked.clear();
        self.failed.clear();
        Search { graph, stops, buffers: self }.run(0, stops.initially_blocked, preemptions)
    }
}

impl Search<'_> {
    /// Whether a schedule can be completed that now runs this thread, which can pass a stop.
    fn run(&mut self, thread: ThreadId, mut blocked: Waits, preemptions: usize) -> bool {
        let (stops, start) = (&self.stops.threads[thread], self.buffers.next[thread]);
        let passed = self.buffers.blocked.len();
        while self.can_pass(thread) {
            let stop = &stops[self.buffers.next[thread]];
            blocked = blocked & !stop.changes | stop.then_blocked;
            self.buffers.blocked.push(blocked);
            self.buffers.next[thread] += 1;
        }
        let end = self.buffers.next[thread];
        let others = (0..self.stops.threads.len()).filter(|&other| other != thread);
        let awaited = others.filter_map(|other| self.next_stop(other));
        let awaited = awaited.fold(0, |waits, stop| waits | stop.waits_ahead);

        let mut last_tried: Option<(usize, Waits)> = None;
        for next in (start + 1..end + 1).rev() {
            let blocked = self.buffers.blocked[passed + next - start - 1];
            let cost = match stops.get(next) {
                Some(stop) if !stop.is_free => {
                    usize::from(next < end || !is_blocked(stop, blocked))
                }
                _ => 0,
            };
            let is_no_better = last_tried.is_some_and(|(later_cost, later_blocked)| {
                cost >= later_cost && blocked & awaited & !later_blocked == 0
            });
            if cost > preemptions || is_no_better {
                continue;
            }
            last_tried = Some((cost, blocked));
            self.buffers.next[thread] = next;
            if self.switch(thread, blocked, preemptions - cost) {
                return true;
            }
        }
        self.buffers.next[thread] = start;
        self.buffers.blocked.truncate(passed);
        false
    }

    /// Whether a schedule can be completed that now runs any thread.
    fn switch(&mut self, from: ThreadId, blocked: Waits, preemptions: usize) -> bool {
        let threads = self.stops.threads.len();
        let is_done = (0..threads).all(|thread| self.next_stop(thread).is_none());
        if is_done || self.buffers.failed.len() > MAX_SCHEDULES {
            return true;
        }
        let state = fingerprint(self.buffers.next.iter().copied().chain([from]));
        if self.buffers.failed.get(&state).is_some_and(|&left| left >= preemptions) {
            return false;
        }
        for thread in (0..threads).filter(|&thread| thread != from) {
            if self.can_pass(thread) && self.run(thread, blocked, preemptions) {
                return true;
            }
        }
        self.buffers.failed.insert(state, preemptions);
        false
    }

    #[inline]
    fn next_stop(&self, thread: ThreadId) -> Option<&Stop> {
        self.stops.threads[thread].get(self.buffers.next[thread])
    }

    #[inline]
    fn has_run(&self, thread: ThreadId, event: EventId) -> bool {
        event < self.next_stop(thread).map_or(self.stops.events, |stop| stop.id)
    }

    fn has_written(&self, write: WriteId) -> bool {
        let event = self.graph.write(write).event;
        event.is_none_or(|id| self.has_run(self.graph.event(id).thread, id))
    }

    #[inline]
    fn can_pass(&self, thread: ThreadId) -> bool {
        match self.next_stop(thread).map(|stop| stop.needs) {
            None => false,
            Some(Needs::Nothing) => true,
            Some(Needs::Event(other, event)) => self.has_run(other, event),
            Some(Needs::Write { location, refused }) => {
                let writes = location.map_or(&[][..], |at| &self.graph.location(at).order);
                let mut others = (0..self.stops.threads.len()).filter(|&other| other != thread);
                others.any(|other| self.may_go_on(other))
                    || writes.iter().any(|&write| write >= refused && self.has_written(write))
            }
        }
    }

    /// Whether the thread has run all its events, and may have more.
    fn may_go_on(&self, thread: ThreadId) -> bool {
        self.next_stop(thread).is_none() && self.stops.is_live[thread]
    }
}

fn is_blocked(stop: &Stop, blocked: Waits) -> bool {
    match stop.blocks {
        Blocks::Never => false,
        Blocks::Always => true,
        Blocks::With(wait) => blocked & wait != 0,
    }
}
