//! Accesses that are not atomic, and the data races that they can have.

use std::panic::Location;

use super::clock::Clock;
use super::current::{Object, retry, suspend, try_with};
use super::execution::{Execution, Failure};
use super::graph::{Event, EventId, LocationId, ThreadId};
use super::op::{Op, Role, Site};
use super::snapshot::Snapshot;
use super::wait_loop::Use;

/// The plain accesses to one location.
#[derive(Default)]
pub struct PlainState {
    /// The thread that made the location, and the id of the next event at that time.
    creation: Option<(ThreadId, EventId)>,
    pub accesses: PlainAccesses,
    /// How many accesses have begun and not ended.
    open_reads: u32,
    open_writes: u32,
    /// How many writes may have changed the data.
    changes: u32,
    /// The last thread whose write has kept the data's bytes.
    pub last_keeper: Option<ThreadId>,
    /// The data as an open write found it, if that may be of a wait loop.
    pub before: Option<Snapshot>,
}

#[derive(Clone, Default)]
pub struct PlainAccesses {
    write: Option<EventId>,
    /// Each thread's latest read since then, if there has been any.
    reads: Option<Clock>,
    /// The place of the write in modification order.
    pub position: usize,
}

/// An access to a cell that has begun. It lasts until `end`.
#[derive(Debug)]
pub struct PlainAccess {
    object: Object,
    role: Role,
    site: Site,
}

impl PlainAccess {
    #[track_caller]
    pub fn begin(object: Object, role: Role) -> Self {
        let site = Location::caller();
        retry(|execution| {
            execution.pause_for_watch()?;
            let location = execution.index(object, site)?;
            execution.add_plain(location, role, site, None)?;
            let state = &mut execution.graph.locations[location as usize].plain;
            let message = match role {
                _ if state.open_writes > 0 => "a cell is used while currently writing to cell",
                Role::PlainWrite if state.open_reads > 0 => {
                    "a cell is written while currently reading from cell"
                }
                _ => {
                    *state.open(role) += 1;
                    return Some(Self { object, role, site });
                }
            };
            execution.fail(Failure::Misuse { message, site })
        })
    }

    /// Notes a use of the data, which nothing that the thread has released so far covers.
    #[track_caller]
    pub fn touch(&self) {
        self.touch_at(Location::caller());
    }

    /// Notes a use that may have lasted until now.
    pub fn touch_again(&self) {
        self.touch_at(self.site);
    }

    #[inline]
    fn touch_at(&self, site: Site) {
        if try_with(|execution| execution.touch_plain(self, site)) == Some(None) {
            suspend();
        }
    }

    /// A guard unlocks, and then drops its pointer. So the thread's last step covers the end.
    pub fn end(&self, used: Use) {
        if try_with(|execution| execution.end_plain(self, used)) == Some(None) {
            suspend();
        }
    }

    /// The last value of an atomic, read or replaced without synchronization.
    #[track_caller]
    pub fn of_atomic(object: Object, new: Option<u64>) -> u64 {
        let site = Location::caller();
        let role = if new.is_some() { Role::PlainWrite } else { Role::PlainRead };
        let op = Op::at(site, "", role);
        retry(|execution| {
            let location = execution.index(object, site)?;
            let old = match execution.graph.reuse_access(execution.active, &op, location, |_| new) {
                Some(repeated) => repeated.old,
                None => execution.use_last_write(location, &op, new)?,
            };
            // A wait loop may keep a count or a pointer here.
            execution.record_step(&op, location, old, new);
            Some(old)
        })
    }
}

impl PlainState {
    /// Forgets what an execution counts for itself when it repeats another.
    #[inline]
    pub fn restart(&mut self) {
        (self.open_reads, self.open_writes, self.changes) = (0, 0, 0);
        (self.last_keeper, self.before) = (None, None);
    }

    /// The value that stands for a cell's data in a thread's history.
    pub fn version(&self) -> u64 {
        u64::from(self.changes) << 32
    }

    fn open(&mut self, role: Role) -> &mut u32 {
        if role == Role::PlainWrite { &mut self.open_writes } else { &mut self.open_reads }
    }
}

impl Execution {
    #[inline]
    pub(super) fn note_creation(&mut self, location: LocationId) {
        let creation = (self.active, self.graph.next_event());
        self.graph.locations[location as usize].plain.creation = Some(creation);
    }

    /// Adds a plain access to an atomic, and gives the value that it finds.
    fn use_last_write(&mut self, location: LocationId, op: &Op, new: Option<u64>) -> Option<u64> {
        self.graph.catch_up();
        let event = self.add_plain(location, op.role, op.site, None)?;
        let graph = &mut self.graph;
        let last = graph.last_write(location);
        graph.events[event as usize].source = Some(last);
        if let Some(value) = new {
            graph.add_write(event, location, last, value, Clock::default());
            graph.locations[location as usize].plain.accesses.position =
                graph.write(last).position + 1;
        }
        Some(graph.write(last).value)
    }

    /// Whatever happens after `covered_by` counts as happening after the access.
    #[inline(always)]
    fn add_plain(
        &mut self,
        location: LocationId,
        role: Role,
        site: Site,
        covered_by: Option<EventId>,
    ) -> Option<EventId> {
        let id = self.graph.add(self.active, Op::at(site, "", role), Some(location));
        if !self.graph.is_ahead() {
            self.check_plain(id, location, role, covered_by.unwrap_or(id))?;
        }
        Some(id)
    }

    /// Fails if a new plain access races with any other.
    fn check_plain(
        &mut self,
        id: EventId,
        location: LocationId,
        role: Role,
        covered_by: EventId,
    ) -> Option<()> {
        self.check_length()?;
        self.graph.plain_log.push((id, self.graph.location(location).plain.accesses.clone()));
        self.check_atomic_access(id, location, role == Role::PlainWrite)?;

        let (graph, hb) = (&self.graph, &self.graph.event(id).hb);
        let atomic = match role {
            Role::PlainWrite => graph.location(location).accesses.beyond(hb),
            _ => (graph.location(location).order.iter())
                .filter_map(|&write| graph.write(write).event)
                .find(|&write| !hb.covers(graph.event(write).thread, write)),
        };
        if atomic.is_some() {
            return self.fail(Failure::Race { first: atomic, second: id });
        }
        let state = &mut self.graph.locations[location as usize].plain.accesses;
        match role {
            Role::PlainWrite => (state.write, state.reads) = (Some(covered_by), None),
            _ => state.reads.get_or_insert_default().set(self.active, covered_by),
        }
        Some(())
    }

    #[inline]
    fn touch_plain(&mut self, access: &PlainAccess, site: Site) -> Option<()> {
        let location = access.object.index;
        let is_here = |(_, last): (_, &Event)| last.location == Some(location);
        if access.object.execution == self.id
            && !self.graph.events_of(self.active).next().is_some_and(is_here)
        {
            self.add_plain(location, access.role, site, None)?;
        }
        Some(())
    }

    fn end_plain(&mut self, access: &PlainAccess, used: Use) -> Option<()> {
        if access.object.execution != self.id {
            return Some(());
        }
        let location = access.object.index;
        let since = self.graph.events_of(self.active);
        let last_step = since
            .take_while(|(_, event)| event.location != Some(location))
            .find(|(_, event)| event.op.role.may_synchronize());
        if let Some((last_step, _)) = last_step {
            self.add_plain(location, access.role, access.site, Some(last_step))?;
        }
        self.note_use(access.object, used);
        let state = &mut self.graph.locations[location as usize].plain;
        *state.open(access.role) -= 1;
        let old = state.version();
        state.changes += u32::from(used == Use::Changed);
        let new = state.version();
        self.record_step(&Op::at(access.site, "", access.role), location, old, Some(new));
        Some(())
    }

    /// Fails if an access races with a plain one.
    #[inline(always)]
    pub(super) fn check_atomic_access(
        &mut self,
        id: EventId,
        location: LocationId,
        writes: bool,
    ) -> Option<()> {
        let (graph, hb) = (&self.graph, &self.graph.event(id).hb);
        let state = &graph.location(location).plain;
        if state.creation.is_some_and(|(thread, next)| !hb.covers(thread, next)) {
            return self.fail(Failure::Race { first: None, second: id });
        }
        let state = &state.accesses;
        let write = state.write.filter(|&write| !hb.covers(graph.event(write).thread, write));
        let first = write.or_else(|| state.reads.as_ref().filter(|_| writes)?.beyond(hb));
        match first {
            Some(covered_by) => self.fail_with_race(covered_by, id),
            None => Some(()),
        }
    }

    #[cold]
    fn fail_with_race(&mut self, covered_by: EventId, second: EventId) -> Option<()> {
        let (thread, location) =
            (self.graph.event(covered_by).thread, self.graph.event(second).location);
        let is_it = |event: &Event| (event.thread, event.location) == (thread, location);
        let first = (covered_by..second).find(|&id| is_it(self.graph.event(id)));
        self.fail(Failure::Race { first, second })
    }
}
