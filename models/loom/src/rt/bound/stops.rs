//! The few events of a graph before which a best schedule may switch threads.
//!
//! One query's prefix is mostly that of the last, so the stops are kept from one to the next.

use super::Prefix;
use crate::rt::graph::{Event, EventId, Graph, LocationId, ThreadId, WriteId};
use crate::rt::op::{Content, Guard, Role};
use crate::rt::path::{POSTPONE, Point};

/// A set of the waits of `Stops::waits`, with a bit for each.
pub type Waits = u64;

#[derive(Clone, Copy)]
pub struct Stop {
    pub id: EventId,
    /// It can be passed once the next stop of this thread has at least this id.
    pub needs: (ThreadId, EventId),
    pub blocks: Blocks,
    pub follows_yield: bool,
    /// The waits on the word that it writes, and those of them that the new value blocks.
    pub changes: Waits,
    pub then_blocked: Waits,
    /// The waits of this stop and of its thread's earlier ones.
    pub waits_so_far: Waits,
}

/// When a thread that cannot go on is blocked.
#[derive(Clone, Copy)]
pub enum Blocks {
    Never,
    Always,
    With(Waits),
}

/// A read that is postponed at the end of the prefix. It needs a write that it has not refused,
/// which may be yet to come.
#[derive(Clone, Copy)]
pub struct Postponed {
    pub location: Option<LocationId>,
    pub refused: WriteId,
    /// A write on which any that is yet to come will depend.
    pub follows: Option<WriteId>,
}

#[derive(Default)]
pub struct Thread {
    /// If it has a postponed read, that is the last, and needs what no thread has.
    pub stops: Vec<Stop>,
    pub postponed: Option<Postponed>,
    /// Whether it has started, and neither ends nor waits for another to end.
    pub is_live: bool,
}

#[derive(Default)]
pub struct Stops {
    pub threads: Vec<Thread>,
    /// The stops of so many events have been found.
    pub events: EventId,
    /// Each word and guard on which a thread may have to wait for another.
    waits: Vec<(LocationId, Guard)>,
}

impl Stop {
    const FIRST: Self = Self {
        id: 0,
        needs: (0, 0),
        blocks: Blocks::Never,
        follows_yield: false,
        changes: 0,
        then_blocked: 0,
        waits_so_far: 0,
    };
}

impl Postponed {
    fn at(graph: &Graph, point: &Point) -> Self {
        let location = point.location.map(|location| graph.location(location));
        // Each write to the word of a primitive reads the one before it.
        let updated = location.filter(|location| matches!(location.content, Content::Primitive(_)));
        let follows =
            updated.and_then(|it| it.order.iter().copied().rfind(|&id| id < point.writes));
        Self { location: point.location, refused: point.writes, follows }
    }
}

impl Thread {
    fn push(&mut self, mut stop: Stop) {
        stop.waits_so_far = self.stops.last().map_or(0, |last| last.waits_so_far);
        if let Blocks::With(wait) = stop.blocks {
            stop.waits_so_far |= wait;
        }
        self.stops.push(stop);
    }
}

impl Stops {
    /// Forgets the stops of all but so many events.
    pub fn truncate(&mut self, events: EventId) {
        self.events = self.events.min(events);
        for thread in &mut self.threads {
            while thread.stops.pop_if(|stop| stop.id >= self.events).is_some() {}
        }
    }

    pub fn find(&mut self, graph: &Graph, prefix: &Prefix<'_>) {
        self.threads.resize_with(graph.views.len(), Thread::default);
        // Those of other executions must not keep this one's out.
        if self.waits.len() == Waits::BITS as usize {
            self.waits.clear();
            self.events = 0;
        }
        let waits = self.waits.len();
        self.extend(graph, prefix);
        if self.waits.len() > waits {
            // Earlier writes may have changed the new waits.
            self.events = 0;
            self.extend(graph, prefix);
        }
    }

    /// The waits that block before any event.
    pub fn initially_blocked(&self, graph: &Graph) -> Waits {
        let blocks = |&(location, guard): &(LocationId, Guard)| {
            let location = graph.locations.get(location as usize);
            location.is_some_and(|it| guard.blocks(graph.write(it.order[0]).value))
        };
        self.waits.iter().enumerate().map(|(bit, wait)| Waits::from(blocks(wait)) << bit).sum()
    }

    fn extend(&mut self, graph: &Graph, prefix: &Prefix<'_>) {
        self.truncate(prefix.events);
        if self.events == 0 {
            // The main thread runs first, and no other starts before that.
            self.threads[0].push(Stop::FIRST);
        }
        for id in self.events..prefix.events {
            let event = graph.event(id);
            if let Some(stop) = self.stop_at(graph, id, event) {
                self.threads[event.thread].push(stop);
            }
        }
        self.events = prefix.events;

        for id in 0..self.threads.len() {
            let point = postponed_at(graph, prefix, id);
            let stop = point.map(|point| Stop {
                id: prefix.events,
                needs: (id, EventId::MAX),
                blocks: self.blocks_on(point.location, point.guard),
                follows_yield: point.follows_yield,
                ..Stop::FIRST
            });
            let thread = &mut self.threads[id];
            let is_idle = prefix.idle.checked_shr(id as u32).is_some_and(|idle| idle & 1 == 1);
            thread.is_live = !thread.stops.is_empty() && !is_idle;
            thread.postponed = point.map(|point| Postponed::at(graph, &point));
            if let Some(stop) = stop {
                thread.push(stop);
            }
        }
    }

    fn stop_at(&mut self, graph: &Graph, id: EventId, event: &Event) -> Option<Stop> {
        let mut stop = Stop { id, follows_yield: event.follows_yield, ..Stop::FIRST };
        let source = graph.news_of(event);
        if let Some(source) = source {
            stop.needs = (graph.event(source).thread, source + 1);
            stop.blocks = match event.op.role {
                Role::Join | Role::Hidden => Blocks::Always,
                _ => self.blocks_on(event.location, event.op.guard),
            };
        }
        if let Some(wrote) = event.wrote.filter(|_| event.op.role.is_primitive()) {
            for (bit, &(location, guard)) in self.waits.iter().enumerate() {
                if Some(location) == event.location {
                    stop.changes |= 1 << bit;
                    stop.then_blocked |= Waits::from(guard.blocks(graph.write(wrote).value)) << bit;
                }
            }
        }
        let is_failed_exchange = event.op.role == Role::Exchange && event.wrote.is_none();
        let may_be_free = stop.follows_yield || is_failed_exchange;
        (source.is_some() || may_be_free || stop.changes != 0).then_some(stop)
    }

    fn blocks_on(&mut self, location: Option<LocationId>, guard: Guard) -> Blocks {
        let Some(location) = location.filter(|_| guard != Guard::Open) else {
            return Blocks::Never;
        };
        let bit = match self.waits.iter().position(|&wait| wait == (location, guard)) {
            Some(bit) => bit,
            // A switch that is wrongly free only costs time.
            None if self.waits.len() == Waits::BITS as usize => return Blocks::Always,
            None => {
                self.waits.push((location, guard));
                self.waits.len() - 1
            }
        };
        Blocks::With(1 << bit)
    }
}

/// Where the thread is postponed at the end of the prefix, if it is.
fn postponed_at(graph: &Graph, prefix: &Prefix<'_>, thread: ThreadId) -> Option<Point> {
    let last = prefix.nodes.iter().rfind(|node| node.point.thread == thread)?;
    let mut later = graph.events[last.point.events as usize..prefix.events as usize].iter();
    (last.choice == POSTPONE && later.all(|event| event.thread != thread)).then_some(last.point)
}
