//! Retries of a compare-exchange, in a search with a bound on preemptions.
//!
//! A thread reads a word, expects that value in an exchange, fails, and starts over with the new
//! value. Where every read is fresh, that takes a preemption between the two steps. With stale
//! reads it takes none, and a loop could fail on any subset of the writes before it, each time to
//! end as if its first read had been the last. So a retry counts as a preemption.
//!
//! A failure that leads anywhere else is free, and so is each one the first time that it is seen.

use std::collections::BTreeSet;

use super::Prefix;
use crate::rt::access::Update;
use crate::rt::execution::{Execution, Kind};
use crate::rt::graph::{EventId, LocationId};
use crate::rt::op::{Op, Role, Site};

/// An exchange that failed on another value than its thread had just seen.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Miss {
    /// The address of its site.
    site: usize,
    expected: u64,
    found: u64,
}

impl Miss {
    /// Addresses differ between executions, so all large values count as one.
    fn new(site: Site, expected: u64, found: u64) -> Self {
        let number = |value: u64| value.min(u32::MAX.into());
        Self {
            site: std::ptr::from_ref(site).addr(),
            expected: number(expected),
            found: number(found),
        }
    }
}

/// A thread's last step, if that was a miss.
#[derive(Clone, Copy)]
pub struct LastMiss {
    miss: Miss,
    event: EventId,
    found: u64,
    /// The site of the read before it.
    read_at: Site,
}

#[derive(Default)]
pub struct Retries {
    /// The misses that have led to a retry. It lasts for the whole search.
    known: BTreeSet<Miss>,
    /// The events of this execution that have.
    pub events: Vec<EventId>,
}

impl Execution {
    /// The value that the thread has just seen here, and where, if this exchange expects it.
    fn expectation(
        &self,
        op: &Op,
        location: LocationId,
        update: Update<'_>,
    ) -> Option<(u64, Site)> {
        let last =
            self.threads[self.active].history.last().filter(|_| op.role == Role::Exchange)?;
        let seen = last.new.unwrap_or(last.old);
        (last.location == location && !last.yields && update(seen).is_some())
            .then_some((seen, last.site))
    }

    /// Whether failing on this value is known to lead to a retry.
    pub(in crate::rt) fn would_retry(
        &self,
        op: &Op,
        at: LocationId,
        update: Update<'_>,
        found: u64,
    ) -> bool {
        let expected = self.expectation(op, at, update).filter(|_| update(found).is_none());
        expected.is_some_and(|(value, _)| {
            self.retries.known.contains(&Miss::new(op.site, value, found))
        })
    }

    /// Whether the bound allows one more retry.
    pub(in crate::rt) fn may_retry(&mut self) -> bool {
        let (events, idle) = (self.graph.next_event(), self.idle_threads());
        let Some(preemptions) = self.settings.preemption_bound else { return true };
        let prefix = Prefix { nodes: self.path.nodes(), events, idle };
        // It would be the next event, but is paid for like one of the prefix.
        self.retries.events.push(events - 1);
        let may = self.bound.allows(&self.graph, &prefix, &self.retries.events, preemptions);
        self.retries.events.pop();
        if !may {
            self.path.note_left_out();
        }
        may
    }

    /// Whether `note_retry` has anything to do for an access.
    #[inline(always)]
    pub(in crate::rt) fn may_be_retry(&self, op: &Op, has_written: bool) -> bool {
        self.settings.preemption_bound.is_some()
            && (op.role == Role::Exchange && !has_written
                || self.threads[self.active].last_miss.is_some())
    }

    /// Called for an access before it enters the thread's history.
    pub(in crate::rt) fn note_retry(
        &mut self,
        op: &Op,
        at: LocationId,
        update: Update<'_>,
        found: u64,
    ) {
        if self.kind != Kind::Searching {
            return;
        }
        let event = self.graph.next_event() - 1;
        let expectation = self.expectation(op, at, update);
        let thread = &mut self.threads[self.active];
        if let Some(last) = thread.last_miss.take()
            && thread.history.last().is_some_and(|step| step.location == at && !step.yields)
        {
            let expects_it = expectation.is_some_and(|(expected, _)| expected == last.found);
            if expects_it || op.role == Role::Load && std::ptr::eq(op.site, last.read_at) {
                self.retries.known.insert(last.miss);
                self.retries.events.push(last.event);
            }
        }
        if let Some((expected, read_at)) = expectation.filter(|_| update(found).is_none()) {
            let miss = Miss::new(op.site, expected, found);
            thread.last_miss = Some(LastMiss { miss, event, found, read_at });
        }
    }
}
