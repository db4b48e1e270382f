//! Reuses the start of the last execution's graph.
//!
//! Most of an execution repeats the one before it. So the graph is kept, and each step only checks
//! that it is the one that comes next there. Values are stored anew, since addresses change. At the
//! first step that differs, the rest of the old graph is undone.

use std::ptr;

use super::{EventId, Graph, LocationId, Made, ThreadId, View};
use crate::rt::op::{Op, Site};

/// A point in an execution, to which a thread that has run alone since can go back.
#[derive(Clone, Copy)]
pub struct Mark {
    made: Made,
    view: View,
}

/// An access that was taken over from the last execution.
pub struct Repeated {
    pub node: Option<u32>,
    pub old: u64,
    pub new: Option<u64>,
}

impl Graph {
    /// Starts another execution, which is to repeat so many events of the last.
    pub fn rewind(&mut self, events: EventId) {
        self.made = Made::default();
        self.is_ahead = true;
        self.repeats_until = events;
    }

    pub fn mark(&self, thread: ThreadId) -> Mark {
        Mark { made: self.made, view: self.views[thread] }
    }

    /// Lets the thread repeat its events since the mark, unless it has made something that would
    /// outlive them.
    pub fn rewind_to(&mut self, mark: Mark, thread: ThreadId) -> bool {
        if (self.made.locations, self.made.threads) != (mark.made.locations, mark.made.threads) {
            return false;
        }
        self.is_ahead = true;
        self.repeats_until = self.made.events;
        self.made = mark.made;
        self.views[thread] = mark.view;
        true
    }

    /// Whether the execution is still repeating the last one. Meanwhile the orders and the accesses
    /// of the locations are those of the old graph's end.
    #[inline]
    pub fn is_ahead(&self) -> bool {
        self.is_ahead
    }

    /// Undoes all that the current execution has not made.
    #[inline]
    pub fn catch_up(&mut self) {
        if self.is_ahead {
            self.truncate();
        }
    }

    fn truncate(&mut self) {
        self.is_ahead = false;
        self.repeats_until = 0;
        for id in (self.made.events..self.events.len() as EventId).rev() {
            self.undo(id);
        }
        self.events.truncate(self.made.events as usize);
        self.writes.truncate(self.made.writes as usize);
        self.seq_cst_fences.retain(|&fence| fence < self.made.events);
        let locations = self.locations.drain(self.made.locations as usize..);
        self.spare_orders.extend(locations.map(|location| location.order));
        self.views.truncate(self.made.threads);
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
            // That happens only after `rewind_to`.
            if location.newest_write == wrote {
                location.newest_write = location.order.iter().copied().max().unwrap_or(0);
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

    #[inline(always)]
    fn is_next(&self, thread: ThreadId, op: &Op, location: Option<LocationId>) -> bool {
        self.events.get(self.made.events as usize).is_some_and(|old| {
            (old.thread, old.op.role, old.location) == (thread, op.role, location)
                && ptr::eq(old.op.site, op.site)
        })
    }

    #[inline(always)]
    pub(super) fn reuse_event(
        &mut self,
        thread: ThreadId,
        op: &Op,
        location: Option<LocationId>,
    ) -> Option<EventId> {
        self.has(self.is_next(thread, op, location)).then(|| self.advance(thread))
    }

    /// Repeats an access that may write, if it is the one that comes next. If not, nothing changes:
    /// the thread may have to wait here, as it did in the last execution.
    #[inline(always)]
    pub fn reuse_access(
        &mut self,
        thread: ThreadId,
        op: &Op,
        location: LocationId,
        update: impl FnOnce(u64) -> Option<u64>,
    ) -> Option<Repeated> {
        if self.made.events >= self.repeats_until || !self.is_next(thread, op, Some(location)) {
            return None;
        }
        let event = self.event(self.made.events);
        let (node, wrote) = (event.node, event.wrote);
        let old = self.write(event.source?).value;
        let new = update(old);
        if wrote != new.map(|_| self.made.writes) || op.guard.blocks(old) {
            return None;
        }
        if let Some(value) = new {
            self.writes[self.made.writes as usize].value = value;
            self.locations[location as usize].newest_write = self.made.writes;
            self.made.writes += 1;
        }
        self.advance(thread);
        Some(Repeated { node, old, new })
    }
}
