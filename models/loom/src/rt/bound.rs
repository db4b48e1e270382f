//! The bound on preemptions.
//!
//! An execution is within the bound if some schedule with that many preemptions has each read after
//! its write. A switch is no preemption where a thread ends, blocks or yields. The search's own
//! schedule switches only at a postponed read, and may need more preemptions than the best one. So
//! a read is postponed unless *no* schedule of the graph so far is within the bound.
//!
//! A best schedule never has to stop a thread that could go on, except where that is free or keeps
//! a lock held. Few schedules are left, and they are tried in turn.

use super::graph::{Event, EventId, Graph, LocationId, ThreadId, WriteId};
use super::op::{Guard, Role};
use super::path::{Node, POSTPONE, Postponing};

/// After this many partial schedules the answer is yes, which only costs time.
const MAX_SCHEDULES: usize = 2000;

/// An event before which a schedule may switch.
#[derive(Clone, Copy)]
struct Stop {
    id: EventId,
    needs: Needs,
    blocks: Blocks,
    /// It follows a yield, or is a retry that has been paid for.
    is_free: bool,
    unlocks: bool,
}

#[derive(Clone, Copy)]
enum Needs {
    Nothing,
    Event(ThreadId, EventId),
    /// A postponed read: a write that it has not refused, which may be yet to come.
    Write {
        location: Option<LocationId>,
        refused: WriteId,
    },
}

/// When a thread that cannot go on is blocked.
#[derive(Clone, Copy)]
enum Blocks {
    Never,
    Always,
    On(LocationId, Guard),
}

/// The buffers of the check.
#[derive(Default)]
pub struct Bound {
    /// Whether it has ever said no.
    pub has_refused: bool,
    stops: Vec<Vec<Stop>>,
    /// The index of each thread's next stop.
    next: Vec<usize>,
    /// Each `next` from which no schedule was found, and then the preemptions that were left.
    failed: Vec<usize>,
    /// Whether each thread has started, and neither ends nor waits for another to end.
    is_live: Vec<bool>,
    events: EventId,
}

/// The start of an execution.
pub struct Prefix<'a> {
    pub nodes: &'a [Node],
    pub events: EventId,
    /// The threads that could then write nothing, as `Execution::idle_threads` gives them.
    pub idle: u64,
}

impl Bound {
    /// Whether the start of the graph has a schedule with so many preemptions. Each of the
    /// `retries` in it takes one.
    pub fn allows(
        &mut self,
        graph: &Graph,
        prefix: &Prefix<'_>,
        retries: &[EventId],
        preemptions: usize,
    ) -> bool {
        let spent = retries.iter().filter(|&&retry| retry < prefix.events).count();
        let own_schedule = prefix.nodes.iter().filter(|node| node.postponing == Postponing::Chosen);
        let allows = preemptions.checked_sub(spent).is_some_and(|left| {
            own_schedule.count() <= left || {
                self.find_stops(graph, prefix, retries);
                self.failed.clear();
                self.run(graph, 0, left)
            }
        });
        self.has_refused |= !allows;
        allows
    }

    fn find_stops(&mut self, graph: &Graph, prefix: &Prefix<'_>, retries: &[EventId]) {
        let nodes = prefix.nodes;
        self.events = prefix.events;
        self.stops.resize_with(graph.views.len(), Vec::new);
        for stops in &mut self.stops {
            stops.clear();
        }
        self.next.clear();
        self.next.resize(self.stops.len(), 0);
        self.is_live.clear();
        self.is_live.resize(self.stops.len(), false);
        for (id, event) in (0..self.events).zip(&graph.events) {
            let idle = prefix.idle.checked_shr(event.thread as u32).unwrap_or(0);
            self.is_live[event.thread] = idle & 1 == 0;
            let mut stop = stop_at(graph, id, event);
            stop.is_free |= event.op.role == Role::Exchange && retries.contains(&id);
            if stop.is_free || stop.unlocks || !matches!(stop.needs, Needs::Nothing) {
                self.stops[event.thread].push(stop);
            }
        }
        for (thread, stops) in self.stops.iter_mut().enumerate() {
            let Some(last) = nodes.iter().rfind(|node| node.point.thread == thread) else {
                continue;
            };
            let point = last.point;
            let mut later = graph.events[point.events as usize..self.events as usize].iter();
            if last.choice == POSTPONE && later.all(|event| event.thread != thread) {
                stops.push(Stop {
                    id: self.events,
                    needs: Needs::Write { location: point.location, refused: point.writes },
                    blocks: blocks(point.location, point.guard),
                    is_free: point.follows_yield,
                    unlocks: false,
                });
            }
        }
    }

    /// Whether a schedule can be completed that now runs this thread.
    fn run(&mut self, graph: &Graph, thread: ThreadId, preemptions: usize) -> bool {
        let start = self.next[thread];
        while self.can_pass(graph, thread) {
            self.next[thread] += 1;
        }
        let end = self.next[thread];
        // The main thread has steps before its first stop.
        let is_first = self.next[1..].iter().all(|&next| next == 0) && thread == 0;
        let earliest = if is_first { start } else { start + 1 };
        for next in (earliest.min(end)..=end).rev() {
            self.next[thread] = next;
            let cost = match self.stops[thread].get(next) {
                None => 0,
                Some(stop) if stop.is_free => 0,
                Some(stop) if next == end => usize::from(!self.is_blocked(graph, stop)),
                Some(stop) if stop.unlocks => 1,
                Some(_) => continue,
            };
            if cost <= preemptions && self.switch(graph, thread, preemptions - cost) {
                return true;
            }
        }
        self.next[thread] = start;
        false
    }

    fn switch(&mut self, graph: &Graph, from: ThreadId, preemptions: usize) -> bool {
        let threads = self.stops.len();
        if (0..threads).all(|thread| self.is_done(thread)) {
            return true;
        }
        let failed = self.failed.chunks_exact(threads + 2);
        if failed.len() > MAX_SCHEDULES {
            return true;
        }
        let mut failed = failed.filter(|state| state[0] == from && state[1] >= preemptions);
        if failed.any(|state| state[2..] == self.next) {
            return false;
        }
        for thread in (0..threads).filter(|&thread| thread != from) {
            if self.can_pass(graph, thread) && self.run(graph, thread, preemptions) {
                return true;
            }
        }
        self.failed.extend([from, preemptions]);
        self.failed.extend(&self.next);
        false
    }

    fn is_done(&self, thread: ThreadId) -> bool {
        self.next[thread] == self.stops[thread].len()
    }

    fn has_run(&self, thread: ThreadId, event: EventId) -> bool {
        event < self.stops[thread].get(self.next[thread]).map_or(self.events, |stop| stop.id)
    }

    fn has_written(&self, graph: &Graph, write: WriteId) -> bool {
        graph.write(write).event.is_none_or(|id| self.has_run(graph.event(id).thread, id))
    }

    fn can_pass(&self, graph: &Graph, thread: ThreadId) -> bool {
        match self.stops[thread].get(self.next[thread]).map(|stop| stop.needs) {
            None => false,
            Some(Needs::Nothing) => true,
            Some(Needs::Event(other, event)) => self.has_run(other, event),
            Some(Needs::Write { location, refused }) => {
                let writes = location.map_or(&[][..], |location| &graph.location(location).order);
                writes.iter().any(|&write| write >= refused && self.has_written(graph, write))
                    || (0..self.stops.len()).any(|other| other != thread && self.may_go_on(other))
            }
        }
    }

    /// Whether the thread has run all its events, and may have more.
    fn may_go_on(&self, thread: ThreadId) -> bool {
        self.is_done(thread) && self.is_live[thread]
    }

    fn is_blocked(&self, graph: &Graph, stop: &Stop) -> bool {
        match stop.blocks {
            Blocks::Never => false,
            Blocks::Always => true,
            Blocks::On(location, guard) => {
                let mut writes = graph.location(location).order.iter().rev();
                let last = writes.find(|&&write| self.has_written(graph, write));
                last.is_some_and(|&write| guard.blocks(graph.write(write).value))
            }
        }
    }
}

fn stop_at(graph: &Graph, id: EventId, event: &Event) -> Stop {
    let source = event.after.or_else(|| graph.write(event.read()?).event);
    let source = source.map(|source| (graph.event(source).thread, source));
    let needs = match source {
        Some((other, source)) if other != event.thread => Needs::Event(other, source),
        _ => Needs::Nothing,
    };
    let blocks = match event.op.role {
        Role::Join | Role::Hidden => Blocks::Always,
        _ => blocks(event.location, event.op.guard),
    };
    let unlocks = matches!(event.op.role, Role::Unlock | Role::UnlockExclusive);
    Stop { id, needs, blocks, is_free: event.follows_yield, unlocks }
}

fn blocks(location: Option<LocationId>, guard: Guard) -> Blocks {
    match location {
        Some(location) if guard != Guard::Open => Blocks::On(location, guard),
        _ => Blocks::Never,
    }
}
