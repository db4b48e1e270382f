//! The memory model: RC11, from "Repairing Sequential Consistency in C/C++11" (Lahav, Vafeiadis,
//! Kang, Hur and Dreyer, PLDI 2017), as a function of a finished execution graph.
//!
//! It differs from the paper in three ways.
//! - Release sequences are C++20's: only read-modify-writes continue one.
//! - A read-modify-write is one event, which both reads and writes.
//! - Initial writes are left out. They come before everything, so they lie on no cycle.
//!
//! The paper's fourth axiom, NO-THIN-AIR, forbids a cycle of program order and reads-from. Every
//! [`Graph`] keeps it, since an event can name only earlier ones. So no graph shows load buffering.
//!
//! A graph of n events takes about 2n² bytes while it is judged.

mod axioms;
mod relation;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::Ordering;

/// An event's index in its graph: the first that is pushed has 0.
pub type EventId = usize;

/// How memory is accessed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    /// Not atomically. Such an access can race.
    Plain,
    /// Atomically, with this ordering.
    Atomic(Ordering),
}

impl From<Ordering> for Mode {
    fn from(order: Ordering) -> Self {
        Self::Atomic(order)
    }
}

/// One step of a thread. Where it names a write, `None` is the location's initial value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    /// A load, a compare-exchange that failed, or a plain read.
    Read {
        /// What is read.
        location: usize,
        /// How it is read.
        mode: Mode,
        /// The write that it sees.
        from: Option<EventId>,
    },
    /// A store, or a plain write.
    Write {
        /// What is written.
        location: usize,
        /// How it is written.
        mode: Mode,
        /// The write that it directly follows in modification order, of those pushed so far.
        after: Option<EventId>,
    },
    /// A read-modify-write. It lands directly after the write that it sees.
    Update {
        /// What is updated.
        location: usize,
        /// Its ordering.
        order: Ordering,
        /// The write that it sees.
        from: Option<EventId>,
    },
    /// A fence.
    Fence(Ordering),
    /// A step that touches no memory, as an end for [`Graph::synchronize`]: a spawn, a thread's
    /// start or end, a join, a lock or an unlock.
    Marker,
}

impl Event {
    fn location(self) -> Option<usize> {
        match self {
            Self::Read { location, .. }
            | Self::Write { location, .. }
            | Self::Update { location, .. } => Some(location),
            Self::Fence(_) | Self::Marker => None,
        }
    }

    /// `None` unless it is atomic.
    fn order(self) -> Option<Ordering> {
        match self {
            Self::Read { mode, .. } | Self::Write { mode, .. } => match mode {
                Mode::Atomic(order) => Some(order),
                Mode::Plain => None,
            },
            Self::Update { order, .. } | Self::Fence(order) => Some(order),
            Self::Marker => None,
        }
    }

    fn writes(self) -> bool {
        matches!(self, Self::Write { .. } | Self::Update { .. })
    }
}

/// A rule that every execution keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axiom {
    /// Nothing comes between a read-modify-write and the write that it sees.
    Atomicity,
    /// Happens-before agrees with the order of each location's writes and reads.
    Coherence,
    /// The SeqCst accesses and fences fit in one order.
    SeqCst,
}

impl fmt::Display for Axiom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Atomicity => "atomicity",
            Self::Coherence => "coherence",
            Self::SeqCst => "the order of SeqCst operations",
        })
    }
}

/// An execution: events with program order, reads-from and modification order.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    events: Vec<Event>,
    /// The thread of each event.
    threads: Vec<usize>,
    /// Each location's writes, in modification order.
    writes: BTreeMap<usize, Vec<EventId>>,
    /// Happens-before edges that no atomic makes.
    synchronized: Vec<(EventId, EventId)>,
}

impl Graph {
    /// A graph with no events.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a thread's next event.
    ///
    /// # Panics
    ///
    /// If it names an event that is not a write to its location.
    pub fn push(&mut self, thread: usize, event: Event) -> EventId {
        let id = self.events.len();
        if let Event::Read { location, from: named, .. }
        | Event::Write { location, after: named, .. }
        | Event::Update { location, from: named, .. } = event
        {
            let writes = self.writes.entry(location).or_default();
            let position = named.map_or(0, |named| {
                let found = writes.iter().rposition(|&write| write == named);
                found.expect("an event names an earlier write to its location") + 1
            });
            if event.writes() {
                writes.insert(position, id);
            }
        }
        self.events.push(event);
        self.threads.push(thread);
        id
    }

    /// Adds a compare-exchange: an `Update` if it succeeded, or else a `Read`.
    ///
    /// In C it also accesses the expected value, before and after, so a `Marker` goes on each side.
    /// That matters only to the SeqCst axiom, which asks for a step at another location.
    pub fn push_exchange(&mut self, thread: usize, event: Event) -> EventId {
        self.push(thread, Event::Marker);
        let id = self.push(thread, event);
        self.push(thread, Event::Marker);
        id
    }

    /// Makes one event happen before a later one, as a spawn, a join or a lock does.
    ///
    /// # Panics
    ///
    /// Unless both were pushed, and in this order.
    pub fn synchronize(&mut self, earlier: EventId, later: EventId) {
        assert!(earlier < later && later < self.events.len(), "an edge leads to a later event");
        self.synchronized.push((earlier, later));
    }

    /// A location's writes, in modification order.
    pub fn writes(&self, location: usize) -> &[EventId] {
        self.writes.get(&location).map_or(&[], Vec::as_slice)
    }

    /// An axiom that forbids this execution, or `None` if it is consistent.
    pub fn broken_axiom(&self) -> Option<Axiom> {
        axioms::broken_axiom(self)
    }

    /// The first data race: two accesses to one location that happens-before does not order, at
    /// least one of them plain and at least one a write. The earlier event comes first.
    pub fn race(&self) -> Option<(EventId, EventId)> {
        axioms::race(self)
    }
}
