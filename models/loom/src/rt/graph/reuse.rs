//! Reuses the start of the last execution's graph.
//!
//! Most of an execution repeats the one before it. So the graph is kept, and each step only checks
//! that it is the one that comes next there. Values are stored anew, since addresses change. At the
//! first step that differs, the rest of the old graph is undone.

use std::ptr;

use super::{EventId, Graph, LocationId, Made, ThreadId, View};
use crate::rt::op::{Op, Site};

impl Graph {
    /// Starts another execution.
    pub fn rewind(&mut self) {
        self.made = Made::default();
        self.is_ahead = true;
    }

    /// Whether the execution is still repeating the last one. Meanwhile the clocks, the orders and
    /// the accesses are those of the old graph's end.
    #[inline]
    pub fn is_ahead(&self) -> bool {
        self.is_ahead
    }

    /// Undoes all that the current execution has not made.
    #[inline]
    pub fn catch_up(&mut self) {
        if self.is_ahead {
            self.is_ahead = false;
            self.truncate();
        }
    }

    fn truncate(&mut self) {
        for id in (self.made.events..self.events.len() as EventId).rev() {
            self.undo(id);
        }
        self.events.truncate(self.made.events as usize);
        self.clocks.truncate(self.made.events as usize);
        self.writes.truncate(self.made.writes as usize);
        self.seq_cst_fences.retain(|&fence| fence < self.made.events);
        let locations = self.locations.drain(self.made.locations as usize..);
        self.spare_orders.extend(locations.map(|location| location.order));
        self.views.truncate(self.made.threads);
        for view in &mut self.views {
            if let Some(last) = view.last {
                view.hb.clone_from(&self.events[last as usize].hb);
                view.clocks.clone_from(&self.clocks[last as usize]);
            }
        }
    }

    #[inline]
    fn undo(&mut self, id: EventId) {
        let event = &self.events[id as usize];
        let Some(location) = event.location else { return };
        let location = &mut self.locations[location as usize];
        if let Some((_, before)) = self.plain_log.pop_if(|(access, _)| *access == id) {
            location.plain.accesses = before;
        } else {
            location.accesses.reset(event.thread, event.previous_here);
        }
        if let Some((wrote, source)) = event.wrote.zip(event.source) {
            self.writes[source as usize].taken_by.take_if(|rival| *rival == id);
            let position = self.writes[wrote as usize].position;
            location.order.remove(position);
            for &later in &location.order[position..] {
                self.writes[later as usize].position -= 1;
            }
        }
    }

    /// Whether the old graph has it. If not, that is undone.
    #[inline]
    fn has(&mut self, is_there: bool) -> bool {
        if !is_there {
            self.catch_up();
        }
        is_there
    }

    pub(super) fn reuse_thread(&mut self) -> bool {
        if !self.has(self.is_ahead && self.made.threads < self.views.len()) {
            return false;
        }
        self.views[self.made.threads] = View::default();
        true
    }

    #[inline]
    pub(super) fn reuse_location(&mut self, value: u64, created: Site) -> bool {
        let (index, initial) = (self.made.locations as usize, self.made.writes);
        let old = self.locations.get(index);
        if !self
            .has(old.is_some_and(|old| ptr::eq(old.created, created) && old.order[0] == initial))
        {
            return false;
        }
        self.writes[initial as usize].value = value;
        self.locations[index].newest_write = initial;
        self.locations[index].plain.restart();
        true
    }

    #[inline]
    fn is_next(&self, thread: ThreadId, op: &Op, location: Option<LocationId>) -> bool {
        self.events.get(self.made.events as usize).is_some_and(|old| {
            (old.thread, old.op.role, old.location) == (thread, op.role, location)
                && ptr::eq(old.op.site, op.site)
        })
    }

    #[inline]
    pub(super) fn reuse_event(
        &mut self,
        thread: ThreadId,
        op: &Op,
        location: Option<LocationId>,
    ) -> Option<EventId> {
        self.has(self.is_next(thread, op, location)).then(|| self.advance(thread))
    }

    /// Repeats an access that may write, and gives its event and its old and new value.
    #[inline]
    pub fn reuse_access(
        &mut self,
        thread: ThreadId,
        op: &Op,
        location: LocationId,
        update: impl FnOnce(u64) -> Option<u64>,
    ) -> Option<(EventId, u64, Option<u64>)> {
        if !self.has(self.is_next(thread, op, Some(location))) {
            return None;
        }
        let event = self.event(self.made.events);
        let (source, wrote) = (event.source, event.wrote);
        let old = source.map_or(0, |source| self.write(source).value);
        let new = update(old);
        let is_same_write = wrote == new.map(|_| self.made.writes);
        if !self.has(is_same_write && !op.guard.blocks(old)) {
            return None;
        }
        if let Some((write, value)) = wrote.zip(new) {
            self.writes[write as usize].value = value;
            self.locations[location as usize].newest_write = write;
            self.made.writes += 1;
        }
        Some((self.advance(thread), old, new))
    }
}
