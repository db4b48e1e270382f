//! The few events of a graph before which a best schedule may switch threads.

use super::Prefix;
use crate::rt::graph::{Event, EventId, Graph, LocationId, ThreadId, WriteId};
use crate::rt::op::{Guard, Role};
use crate::rt::path::POSTPONE;

/// A set of the waits of `Stops::waits`, with a bit for each.
pub type Waits = u64;

#[derive(Clone, Copy)]
pub struct Stop {
    pub id: EventId,
    pub needs: Needs,
    pub blocks: Blocks,
    /// It follows a yield, or is a retry that has been paid for.
    pub is_free: bool,
    /// The waits on the word that it writes, and those of them that the new value blocks.
    pub changes: Waits,
    pub then_blocked: Waits,
    /// The waits of this stop and of its thread's later ones.
    pub waits_ahead: Waits,
}

#[derive(Clone, Copy)]
pub enum Needs {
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
pub enum Blocks {
    Never,
    Always,
    With(Waits),
}

#[derive(Default)]
pub struct Stops {
    pub threads: Vec<Vec<Stop>>,
    /// Whether each thread has started, and neither ends nor waits for another to end.
    pub is_live: Vec<bool>,
    pub events: EventId,
    pub initially_blocked: Waits,
    /// Each word and guard on which a thread may have to wait for another.
    waits: Vec<(LocationId, Guard)>,
}

impl Stop {
    fn before(id: EventId) -> Self {
        let (needs, blocks) = (Needs::Nothing, Blocks::Never);
        Self { id, needs, blocks, is_free: false, changes: 0, then_blocked: 0, waits_ahead: 0 }
    }

    fn is_needed(&self) -> bool {
        self.is_free || self.changes != 0 || !matches!(self.needs, Needs::Nothing)
    }
}

impl Stops {
    pub fn find(&mut self, graph: &Graph, prefix: &Prefix<'_>, retries: &[EventId]) {
        self.events = prefix.events;
        self.threads.resize_with(graph.views.len(), Vec::new);
        self.is_live.clear();
        for stops in &mut self.threads {
            stops.clear();
        }
        self.waits.clear();

        for (id, event) in (0..self.events).zip(&graph.events) {
            let source = graph.news_of(event);
            let is_free =
                event.follows_yield || event.op.role == Role::Exchange && retries.contains(&id);
            if source.is_some() || is_free || event.op.role.is_primitive() {
                let mut stop = Stop { is_free, ..Stop::before(id) };
                if let Some(source) = source {
                    stop.needs = Needs::Event(graph.event(source).thread, source);
                    stop.blocks = self.blocks_at(event);
                }
                self.threads[event.thread].push(stop);
            }
        }
        for thread in 0..self.threads.len() {
            let has_started = thread == 0 || !self.threads[thread].is_empty();
            let idle = prefix.idle.checked_shr(thread as u32).unwrap_or(0);
            self.is_live.push(has_started && idle & 1 == 0);
            self.add_postponed_read(graph, prefix, thread);
        }
        self.find_changes(graph);
    }

    fn add_postponed_read(&mut self, graph: &Graph, prefix: &Prefix<'_>, thread: ThreadId) {
        let last = prefix.nodes.iter().rfind(|node| node.point.thread == thread);
        let Some(point) = last.filter(|last| last.choice == POSTPONE).map(|last| last.point) else {
            return;
        };
        let mut later = graph.events[point.events as usize..self.events as usize].iter();
        if later.all(|event| event.thread != thread) {
            let stop = Stop {
                needs: Needs::Write { location: point.location, refused: point.writes },
                blocks: self.blocks_on(point.location, point.guard),
                is_free: point.follows_yield,
                ..Stop::before(self.events)
            };
            self.threads[thread].push(stop);
        }
    }

    fn blocks_at(&mut self, event: &Event) -> Blocks {
        match event.op.role {
            Role::Join | Role::Hidden => Blocks::Always,
            _ => self.blocks_on(event.location, event.op.guard),
        }
    }

    fn blocks_on(&mut self, location: Option<LocationId>, guard: Guard) -> Blocks {
        let Some(location) = location.filter(|_| guard != Guard::Open) else {
            return Blocks::Never;
        };
        let index = match self.waits.iter().position(|&wait| wait == (location, guard)) {
            Some(index) => index,
            // A switch that is wrongly free only costs time.
            None if self.waits.len() == Waits::BITS as usize => return Blocks::Always,
            None => {
                self.waits.push((location, guard));
                self.waits.len() - 1
            }
        };
        Blocks::With(1 << index)
    }

    /// Notes what each stop does to the waits, and drops those that then have no purpose.
    fn find_changes(&mut self, graph: &Graph) {
        self.initially_blocked = 0;
        for (index, &(location, guard)) in self.waits.iter().enumerate() {
            if guard.blocks(graph.write(graph.location(location).order[0]).value) {
                self.initially_blocked |= 1 << index;
            }
        }
        for stops in &mut self.threads {
            let mut waits_ahead = 0;
            for stop in stops.iter_mut().rev() {
                if let Blocks::With(wait) = stop.blocks {
                    waits_ahead |= wait;
                }
                stop.waits_ahead = waits_ahead;
                let event = graph.events[..self.events as usize].get(stop.id as usize);
                let Some((at, wrote)) = event.and_then(|it| it.location.zip(it.wrote)) else {
                    continue;
                };
                for (index, &(location, guard)) in self.waits.iter().enumerate() {
                    if location == at {
                        stop.changes |= 1 << index;
                        stop.then_blocked |=
                            Waits::from(guard.blocks(graph.write(wrote).value)) << index;
                    }
                }
            }
            stops.retain(Stop::is_needed);
        }
        // The main thread runs first, and no other starts before that.
        self.threads[0].insert(0, Stop { waits_ahead: Waits::MAX, ..Stop::before(0) });
    }
}
