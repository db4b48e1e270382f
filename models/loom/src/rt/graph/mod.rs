//! The execution graph, with happens-before and porf, (program order ∪ reads-from)⁺, as clocks.

mod reuse;

use std::sync::atomic::Ordering::SeqCst;

use super::clock::Clock;
use super::op::{Content, Op, Role, Site, acquires, releases};
use super::plain::{PlainAccesses, PlainState};

/// Threads, events, writes and locations are numbered in the order in which they came to be.
pub type ThreadId = usize;
pub type EventId = u32;
pub type WriteId = u32;
pub type LocationId = u32;

pub struct Event {
    pub thread: ThreadId,
    /// Its `order` is the one that took effect.
    pub op: Op,
    pub location: Option<LocationId>,
    /// The write that it read or, for a store, the one that it landed after.
    pub source: Option<WriteId>,
    pub wrote: Option<WriteId>,
    /// Another thread's event that it had to wait for, such as the end of the thread that it joins.
    pub after: Option<EventId>,
    /// All that happens before it, and itself.
    pub hb: Clock,
    /// Its thread's previous atomic access to its location.
    pub previous_here: Option<EventId>,
    /// Its thread's latest earlier event that is not at its location.
    pub previous_elsewhere: Option<EventId>,
    /// For a read: the node of the path that chose its write.
    pub node: Option<u32>,
    pub follows_yield: bool,
}

impl Event {
    /// The write that it read.
    #[inline]
    pub fn read(&self) -> Option<WriteId> {
        self.source.filter(|_| !matches!(self.op.role, Role::Store | Role::PlainWrite))
    }

    /// RC11's ≠loc. A compare-exchange also accesses its expected value, as `rc11::Graph` explains.
    #[inline]
    pub fn is_elsewhere(&self, other: &Self) -> bool {
        let is_exchange = self.op.role == Role::Exchange || other.op.role == Role::Exchange;
        is_exchange || self.location.is_none() || self.location != other.location
    }
}

pub struct Write {
    pub value: u64,
    /// `None` for an initial value.
    pub event: Option<EventId>,
    /// Its index in modification order.
    pub position: usize,
    /// The read-modify-write that read it, and so must follow it directly.
    pub taken_by: Option<EventId>,
    /// What an acquiring read of it comes to happen after.
    released: Clock,
}

pub struct Location {
    pub content: Content,
    pub created: Site,
    /// Its writes, in modification order.
    pub order: Vec<WriteId>,
    pub newest_write: WriteId,
    /// Each thread's latest atomic access.
    pub accesses: Clock,
    pub plain: PlainState,
}

/// What a thread's next event comes after.
#[derive(Default)]
pub struct View {
    pub hb: Clock,
    clocks: Clocks,
    pub last: Option<EventId>,
    pub has_yielded: bool,
}

#[derive(Clone, Default)]
struct Clocks {
    porf: Clock,
    /// What the thread's relaxed reads leave for an acquire fence.
    unacquired: Clock,
    /// What its last release fence leaves for relaxed writes.
    fenced: Clock,
}

/// How much of each the current execution has made.
#[derive(Clone, Copy, Default)]
struct Made {
    events: EventId,
    writes: WriteId,
    locations: LocationId,
    threads: usize,
}

/// While an execution repeats the last one, the vectors hold more than it has made: see `reuse`.
#[derive(Default)]
pub struct Graph {
    pub events: Vec<Event>,
    pub writes: Vec<Write>,
    pub locations: Vec<Location>,
    pub views: Vec<View>,
    pub seq_cst_fences: Vec<EventId>,
    /// Each plain access, with what its location knew of them before.
    pub plain_log: Vec<(EventId, PlainAccesses)>,
    /// For each event, the rest of its thread's view after it.
    clocks: Vec<Clocks>,
    made: Made,
    is_ahead: bool,
    /// The `order` of locations of earlier executions, for their capacity.
    spare_orders: Vec<Vec<WriteId>>,
}

impl Graph {
    #[inline]
    pub fn event(&self, id: EventId) -> &Event {
        &self.events[id as usize]
    }

    #[inline]
    pub fn write(&self, id: WriteId) -> &Write {
        &self.writes[id as usize]
    }

    #[inline]
    pub fn location(&self, id: LocationId) -> &Location {
        &self.locations[id as usize]
    }

    #[inline]
    pub fn next_event(&self) -> EventId {
        self.made.events
    }

    #[inline]
    pub fn next_write(&self) -> WriteId {
        self.made.writes
    }

    /// The write that is last in modification order.
    #[inline]
    pub fn last_write(&self, location: LocationId) -> WriteId {
        *self.location(location).order.last().expect("a location has its initial write")
    }

    /// Whether an event comes before the thread's next one in porf.
    #[inline]
    pub fn depends_on(&self, thread: ThreadId, event: EventId) -> bool {
        self.porf(thread).covers(self.event(event).thread, event)
    }

    #[inline]
    pub fn porf(&self, thread: ThreadId) -> &Clock {
        &self.views[thread].clocks.porf
    }

    pub fn add_thread(&mut self) {
        if !self.reuse_thread() {
            self.views.push(View::default());
        }
        self.made.threads += 1;
    }

    #[inline]
    pub fn create(&mut self, content: Content, value: u64, created: Site) -> LocationId {
        if !self.reuse_location(value, created) {
            let initial = self.next_write();
            let mut order = self.spare_orders.pop().unwrap_or_default();
            order.clear();
            order.push(initial);
            let released = Clock::default();
            self.writes.push(Write { value, event: None, position: 0, taken_by: None, released });
            let (accesses, plain) = Default::default();
            let newest_write = initial;
            self.locations.push(Location {
                content,
                created,
                order,
                newest_write,
                accesses,
                plain,
            });
        }
        self.made.writes += 1;
        self.made.locations += 1;
        self.made.locations - 1
    }

    /// The position of the oldest write that coherence lets the thread see.
    pub fn oldest_visible(&self, thread: ThreadId, location: LocationId) -> usize {
        let (hb, location) = (&self.views[thread].hb, self.location(location));
        let mut oldest = location.plain.accesses.position;
        for other in 0..self.views.len() {
            let mut access = location.accesses.latest(other);
            while let Some(unseen) = access.filter(|&access| !hb.covers(other, access)) {
                access = self.event(unseen).previous_here;
            }
            let seen = access.and_then(|id| self.event(id).wrote.or(self.event(id).source));
            oldest = oldest.max(seen.map_or(0, |write| self.write(write).position));
        }
        oldest
    }

    /// The event that the thread would add next, without adding it.
    #[inline(always)]
    pub fn candidate(
        &self,
        thread: ThreadId,
        op: Op,
        location: Option<LocationId>,
        source: Option<WriteId>,
    ) -> Event {
        let view = &self.views[thread];
        let mut event = Event {
            thread,
            op,
            location,
            source,
            wrote: None,
            after: None,
            hb: view.hb.clone(),
            previous_here: None,
            previous_elsewhere: view.last,
            node: None,
            follows_yield: view.has_yielded,
        };
        event.hb.set(thread, self.next_event());
        if let Some(read) = event.read().filter(|_| acquires(op.order)) {
            event.hb.join(&self.write(read).released);
        }
        if let Some(last) = view.last.map(|last| self.event(last))
            && !last.is_elsewhere(&event)
        {
            event.previous_elsewhere = last.previous_elsewhere;
        }
        event
    }

    /// Adds an event, once its thread's view has all that it comes after.
    #[inline(always)]
    fn push(&mut self, event: Event) -> EventId {
        let id = self.next_event();
        let view = &mut self.views[event.thread];
        view.hb.clone_from(&event.hb);
        view.clocks.porf.set(event.thread, id);
        if event.op.role == Role::Fence && releases(event.op.order) {
            view.clocks.fenced.clone_from(&event.hb);
        }
        self.clocks.push(view.clocks.clone());
        self.advance(event.thread);
        self.events.push(event);
        id
    }

    #[inline]
    fn advance(&mut self, thread: ThreadId) -> EventId {
        let (id, view) = (self.made.events, &mut self.views[thread]);
        (view.last, view.has_yielded) = (Some(id), false);
        self.made.events += 1;
        id
    }

    /// Adds an event that accesses no atomic.
    #[inline]
    pub fn add(&mut self, thread: ThreadId, op: Op, location: Option<LocationId>) -> EventId {
        match self.reuse_event(thread, &op, location) {
            Some(id) => id,
            None => self.push(self.candidate(thread, op, location, None)),
        }
    }

    /// Adds an event that comes after these, of which the first is the latest.
    pub fn add_after(
        &mut self,
        thread: ThreadId,
        op: Op,
        earlier: impl IntoIterator<Item = EventId>,
    ) {
        if self.reuse_event(thread, &op, None).is_some() {
            return;
        }
        let mut after = None;
        for id in earlier {
            let (view, event) = (&mut self.views[thread], &self.events[id as usize]);
            view.hb.join(&event.hb);
            view.clocks.porf.join(&self.clocks[id as usize].porf);
            after = after.or(Some(id));
        }
        self.push(Event { after, ..self.candidate(thread, op, None, None) });
    }

    pub fn add_fence(&mut self, thread: ThreadId, op: Op) {
        if self.reuse_event(thread, &op, None).is_some() {
            return;
        }
        let view = &mut self.views[thread];
        if acquires(op.order) {
            view.hb.join(&view.clocks.unacquired);
        }
        let id = self.push(self.candidate(thread, op, None, None));
        if op.order == SeqCst {
            self.seq_cst_fences.push(id);
        }
    }

    /// Adds an atomic access that reads `source` unless it is a store, and may write after it.
    pub fn add_access(
        &mut self,
        thread: ThreadId,
        op: Op,
        location: LocationId,
        source: WriteId,
        written: Option<u64>,
    ) -> EventId {
        let mut event = self.candidate(thread, op, Some(location), Some(source));
        let (id, reads) = (self.next_event(), event.read().is_some());
        let accesses = &mut self.locations[location as usize].accesses;
        event.previous_here = accesses.latest(thread);
        accesses.set(thread, id);
        let (clocks, write) = (&mut self.views[thread].clocks, &mut self.writes[source as usize]);
        if reads {
            if let Some(writer) = write.event {
                clocks.porf.join(&self.clocks[writer as usize].porf);
            }
            if !acquires(op.order) {
                clocks.unacquired.join(&write.released);
            }
        }
        let Some(value) = written else { return self.push(event) };
        let mut released = if releases(op.order) { &event.hb } else { &clocks.fenced }.clone();
        if reads {
            // A read-modify-write continues the release sequence.
            released.join(&write.released);
            write.taken_by = Some(id);
        }
        self.push(event);
        self.add_write(id, location, source, value, released);
        id
    }

    /// Gives an event its write, directly after another in modification order.
    #[inline]
    pub fn add_write(
        &mut self,
        event: EventId,
        location: LocationId,
        after: WriteId,
        value: u64,
        released: Clock,
    ) {
        let (id, position) = (self.next_write(), self.write(after).position + 1);
        self.events[event as usize].wrote = Some(id);
        self.writes.push(Write { value, event: Some(event), position, taken_by: None, released });
        self.made.writes += 1;
        let location = &mut self.locations[location as usize];
        location.newest_write = id;
        location.order.insert(position, id);
        for &later in &location.order[position + 1..] {
            self.writes[later as usize].position += 1;
        }
    }
}
