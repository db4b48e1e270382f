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
use crate::rt::graph::{Event, EventId, LocationId, ThreadId};
use crate::rt::op::{Op, Role, Site, address};

/// The most events between a read and the exchange that expects its value.
const MAX_EVENTS_BETWEEN: usize = 8;

/// The steps from a read to the exchange that failed on its value. The preemption that a retry
/// counts as may come before any of them but the first.
#[derive(Clone, Copy)]
pub struct Retry {
    thread: ThreadId,
    read: EventId,
    pub exchange: EventId,
}

impl Retry {
    pub fn pays_for(&self, thread: ThreadId, event: EventId) -> bool {
        thread == self.thread && self.read < event && event <= self.exchange
    }
}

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
        Self { site: address(site), expected: number(expected), found: number(found) }
    }
}

/// A thread's last read, if that was a miss.
#[derive(Clone, Copy)]
pub struct LastMiss {
    miss: Miss,
    retry: Retry,
    found: u64,
}

#[derive(Default)]
pub struct Retries {
    /// The misses that have led to a retry. It lasts for the whole search.
    known: BTreeSet<Miss>,
    /// Those of this execution that have.
    pub made: Vec<Retry>,
}

/// Whether a thread can take this step with no free switch, and changes no word that it reads.
fn is_passing(event: &Event) -> bool {
    use Role::{Fence, Hidden, Load, Note, PlainRead, PlainWrite, Store};
    matches!(event.op.role, Load | Store | Fence | PlainRead | PlainWrite | Note | Hidden)
        && event.after.is_none()
        && !event.follows_yield
}

impl Execution {
    /// The last access here among these events of a thread, and its value, if an exchange that
    /// follows them expects that.
    fn expectation<'a>(
        &self,
        events: impl Iterator<Item = (EventId, &'a Event)>,
        at: LocationId,
        update: Update<'_>,
    ) -> Option<(EventId, u64)> {
        let (id, event) = events
            .take(MAX_EVENTS_BETWEEN + 1)
            .find(|(_, event)| event.location == Some(at) || !is_passing(event))?;
        let seen = self.graph.write(event.wrote.or(event.source)?).value;
        (event.location == Some(at) && update(seen).is_some()).then_some((id, seen))
    }

    /// The retry to which it is known to lead if the thread's next exchange fails on this value.
    pub(in crate::rt) fn known_retry(
        &self,
        op: &Op,
        at: LocationId,
        update: Update<'_>,
        found: u64,
    ) -> Option<Retry> {
        let thread = self.active;
        if update(found).is_some() || self.graph.views[thread].has_yielded {
            return None;
        }
        let (read, expected) = self.expectation(self.graph.events_of(thread), at, update)?;
        let retry = Retry { thread, read, exchange: self.graph.next_event() };
        self.retries.known.contains(&Miss::new(op.site, expected, found)).then_some(retry)
    }

    /// Whether the bound allows one more retry.
    pub(in crate::rt) fn may_retry(&mut self, retry: Retry) -> bool {
        let (events, idle) = (self.graph.next_event(), self.idle_threads());
        let Some(preemptions) = self.settings.preemption_bound else { return true };
        let prefix = Prefix { nodes: self.path.nodes(), events, idle };
        self.retries.made.push(retry);
        let may = self.bound.allows(&self.graph, &prefix, &self.retries.made, preemptions);
        self.retries.made.pop();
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

    /// Called for an access that has just been added to the graph.
    pub(in crate::rt) fn note_retry(
        &mut self,
        op: &Op,
        at: LocationId,
        update: Update<'_>,
        found: u64,
    ) {
        if self.kind != Kind::Searching || op.role == Role::Store {
            return;
        }
        let thread = self.active;
        if let Some(last) = self.threads[thread].last_miss.take() {
            let read = self.graph.event(last.retry.read);
            let starts_over = match op.role {
                Role::Exchange => update(last.found).is_some(),
                Role::Load => std::ptr::eq(op.site, read.op.site),
                _ => false,
            };
            if starts_over && read.location == Some(at) {
                self.retries.known.insert(last.miss);
                self.retries.made.push(last.retry);
            } else if op.role == Role::Load && read.location != Some(at) {
                self.threads[thread].last_miss = Some(last);
            }
        }
        let mut events = self.graph.events_of(thread);
        if let Some((exchange, event)) = events.next()
            && op.role == Role::Exchange
            && !event.follows_yield
            && update(found).is_none()
            && let Some((read, expected)) = self.expectation(events, at, update)
        {
            let (miss, retry) =
                (Miss::new(op.site, expected, found), Retry { thread, read, exchange });
            self.threads[thread].last_miss = Some(LastMiss { miss, retry, found });
        }
    }
}
