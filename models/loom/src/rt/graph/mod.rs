//! The execution graph, with happens-before and porf, (program order ∪ reads-from)⁺, as clocks.

mod reuse;

use std::sync::atomic::Ordering::SeqCst;

pub use reuse::{Mark, Repeated};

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
    /// All that comes before it in porf, and itself.
    pub porf: Clock,
    /// Its thread's previous event.
    previous: Option<EventId>,
    /// Its thread's latest release fence, which may be itself.
    release_fence: Option<EventId>,
    /// Its thread's previous atomic access to its location.
    pub previous_here: Option<EventId>,
    /// Its thread's latest earlier event that is not at its location.
    pub previous_elsewhere: Option<EventId>,
    /// The node of the path that chose its source.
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
        is_elsewhere((&self.op, self.location), (&other.op, other.location))
    }
}

#[inline]
fn is_elsewhere(
    (op, location): (&Op, Option<LocationId>),
    (other, other_location): (&Op, Option<LocationId>),
) -> bool {
    let is_exchange = op.role == Role::Exchange || other.role == Role::Exchange;
    is_exchange || location.is_none() || location != other_location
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

/// Where a thread stands.
#[derive(Clone, Copy, Default)]
pub struct View {
    pub last: Option<EventId>,
    pub has_yielded: bool,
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
    made: Made,
    is_ahead: bool,
    /// The events before this one are expected to be those of the last execution.
    repeats_until: EventId,
    /// The clock of a thread that has no event yet.
    empty: Clock,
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

    /// The events of a thread, the latest first.
    #[inline]
    pub fn events_of(&self, thread: ThreadId) -> impl Iterator<Item = (EventId, &Event)> {
        let ids = std::iter::successors(self.views[thread].last, |&id| self.event(id).previous);
        ids.map(|id| (id, self.event(id)))
    }

    /// Whether an event comes before the thread's next one in porf.
    #[inline]
    pub fn depends_on(&self, thread: ThreadId, event: EventId) -> bool {
        self.porf(thread).covers(self.event(event).thread, event)
    }

    #[inline]
    pub fn porf(&self, thread: ThreadId) -> &Clock {
        self.views[thread].last.map_or(&self.empty, |last| &self.event(last).porf)
    }

    /// All that happens before the thread's next event.
    #[inline]
    pub fn hb(&self, thread: ThreadId) -> &Clock {
        self.views[thread].last.map_or(&self.empty, |last| &self.event(last).hb)
    }

    /// Whether the thread would come after no more events by reading one write than another.
    pub fn orders_no_more(&self, thread: ThreadId, write: WriteId, other: WriteId) -> bool {
        let (write, other) = (self.write(write), self.write(other));
        let Some(writer) = write.event else { return true };
        let precedes_other = |id| self.event(id).porf.covers(self.event(writer).thread, writer);
        let mut acquired = self.hb(thread).clone();
        acquired.join(&other.released);
        (self.depends_on(thread, writer) || other.event.is_some_and(precedes_other))
            && write.released.beyond(&acquired).is_none()
    }

    /// The event that this one waits for or reads from, unless its thread depended on that before.
    #[inline]
    pub fn news_of(&self, event: &Event) -> Option<EventId> {
        let source = event.after.or_else(|| self.write(event.read()?).event)?;
        let before = event.previous.map_or(&self.empty, |previous| &self.event(previous).porf);
        (!before.covers(self.event(source).thread, source)).then_some(source)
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
            self.push_location(content, value, created);
        }
        self.made.writes += 1;
        self.made.locations += 1;
        self.made.locations - 1
    }

    fn push_location(&mut self, content: Content, value: u64, created: Site) {
        let initial = self.next_write();
        let mut order = self.spare_orders.pop().unwrap_or_default();
        order.clear();
        order.push(initial);
        let released = Clock::default();
        self.writes.push(Write { value, event: None, position: 0, taken_by: None, released });
        let (accesses, plain) = Default::default();
        let newest_write = initial;
        self.locations.push(Location { content, created, order, newest_write, accesses, plain });
    }

    /// The position of the oldest write that coherence lets the thread see.
    #[inline]
    pub fn oldest_visible(&self, thread: ThreadId, location: LocationId) -> usize {
        let (hb, last) = (self.hb(thread), self.write(self.last_write(location)));
        if last.event.is_none_or(|id| hb.covers(self.event(id).thread, id)) {
            return last.position;
        }
        let location = self.location(location);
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

    /// The event that the thread would add next, before it synchronizes with any other.
    #[inline(always)]
    fn next_of(
        &self,
        thread: ThreadId,
        op: &Op,
        location: Option<LocationId>,
        source: Option<WriteId>,
    ) -> Event {
        let view = self.views[thread];
        let last = view.last.map(|last| self.event(last));
        let stays = |last: &&Event| !is_elsewhere((&last.op, last.location), (op, location));
        Event {
            thread,
            op: *op,
            location,
            source,
            wrote: None,
            after: None,
            hb: last.map_or(&self.empty, |last| &last.hb).clone(),
            porf: last.map_or(&self.empty, |last| &last.porf).clone(),
            previous: view.last,
            release_fence: last.and_then(|last| last.release_fence),
            previous_here: None,
            previous_elsewhere: last.filter(stays).map_or(view.last, |it| it.previous_elsewhere),
            node: None,
            follows_yield: view.has_yielded,
        }
    }

    /// An access that the thread could add next, as far as the SC axiom needs it.
    pub fn candidate(
        &self,
        thread: ThreadId,
        op: &Op,
        location: LocationId,
        source: WriteId,
    ) -> Event {
        let mut event = self.next_of(thread, op, Some(location), Some(source));
        event.hb.set(thread, self.next_event());
        if event.read().is_some() && acquires(op.order) {
            event.hb.join(&self.write(source).released);
        }
        event
    }

    /// Adds an event that so far comes only after those of its own thread.
    #[inline(always)]
    fn push(
        &mut self,
        thread: ThreadId,
        op: &Op,
        location: Option<LocationId>,
        source: Option<WriteId>,
    ) -> EventId {
        self.events.push(self.next_of(thread, op, location, source));
        let id = self.advance(thread);
        let event = &mut self.events[id as usize];
        event.hb.set(thread, id);
        event.porf.set(thread, id);
        id
    }

    #[inline(never)]
    fn push_other(&mut self, thread: ThreadId, op: &Op, location: Option<LocationId>) -> EventId {
        self.push(thread, op, location, None)
    }

    #[inline(always)]
    fn advance(&mut self, thread: ThreadId) -> EventId {
        let id = self.made.events;
        self.views[thread] = View { last: Some(id), has_yielded: false };
        self.made.events += 1;
        id
    }

    /// Adds an event that accesses no atomic.
    #[inline]
    pub fn add(&mut self, thread: ThreadId, op: Op, location: Option<LocationId>) -> EventId {
        match self.reuse_event(thread, &op, location) {
            Some(id) => id,
            None => self.push_other(thread, &op, location),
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
        self.push_other(thread, &op, None);
        let (event, others) = self.events.split_last_mut().expect("it was just added");
        for id in earlier {
            event.hb.join(&others[id as usize].hb);
            event.porf.join(&others[id as usize].porf);
            event.after.get_or_insert(id);
        }
    }

    #[inline]
    pub fn add_fence(&mut self, thread: ThreadId, op: Op) {
        if self.reuse_event(thread, &op, None).is_none() {
            self.push_fence(thread, &op);
        }
    }

    fn push_fence(&mut self, thread: ThreadId, op: &Op) {
        let id = self.push_other(thread, op, None);
        let (fence, others) = self.events.split_last_mut().expect("it was just added");
        if acquires(op.order) {
            // It acquires for each read since the thread's last such fence.
            let event = |id: Option<EventId>| id.map(|id| &others[id as usize]);
            let reads = std::iter::successors(event(fence.previous), |last| event(last.previous))
                .take_while(|event| event.op.role != Role::Fence || !acquires(event.op.order))
                .filter(|event| event.op.role != Role::PlainRead)
                .filter_map(Event::read);
            for write in reads {
                fence.hb.join(&self.writes[write as usize].released);
            }
        }
        if releases(op.order) {
            fence.release_fence = Some(id);
        }
        if op.order == SeqCst {
            self.seq_cst_fences.push(id);
        }
    }

    /// Adds an atomic access that reads `source` unless it is a store, and may write after it.
    #[inline]
    pub fn add_access(
        &mut self,
        thread: ThreadId,
        op: &Op,
        location: LocationId,
        source: WriteId,
        written: Option<u64>,
    ) -> EventId {
        let id = self.push(thread, op, Some(location), Some(source));
        let (event, others) = self.events.split_last_mut().expect("it was just added");
        let accesses = &mut self.locations[location as usize].accesses;
        event.previous_here = accesses.latest(thread);
        accesses.set(thread, id);

        let (write, reads) = (&mut self.writes[source as usize], op.role != Role::Store);
        if reads && let Some(writer) = write.event {
            event.porf.join(&others[writer as usize].porf);
            if acquires(op.order) {
                event.hb.join(&write.released);
            }
        }
        let Some(value) = written else { return id };
        let mut released = match event.release_fence {
            _ if releases(op.order) => &event.hb,
            Some(fence) => &others[fence as usize].hb,
            None => &self.empty,
        }
        .clone();
        if reads {
            // A read-modify-write continues the release sequence.
            released.join(&write.released);
            write.taken_by = Some(id);
        }
        self.add_write(id, location, source, value, released);
        id
    }

    /// Gives an event its write, directly after another in modification order.
    #[inline(always)]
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
