//! The counts of an `Arc`.
//!
//! As atomic updates, n clones and drops would cost n! executions. But they commute while nothing
//! looks at the count, and then all that matters is which thread drops last, and so runs the
//! destructor. Once an execution does look, the search starts again, and each `Arc` from that line
//! is *observed*: its counts are an atomic word like any other.

use std::panic::Location;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::access::{access, may_yield};
use super::current::{Object, retry, try_with, with};
use super::execution::{Execution, Failure, Kind};
use super::graph::{EventId, LocationId, ThreadId};
use super::op::{Content, Guard, Op, Role, Site};
use super::path::{POSTPONE, Postponing};
use super::threads::Status;

/// An observed word has the strong count in its lower half, and the weak count above.
const WEAK: u64 = 1 << 32;

#[derive(Default)]
pub struct RefCounts {
    counts: Vec<Count>,
    /// The clones and drops of those that are not observed.
    changes: Vec<Change>,
    /// It lasts for the whole search.
    observed_sites: Vec<Site>,
}

struct Count {
    created: Site,
    address: usize,
    strong: u64,
    weak: u64,
    /// Its word, if it is observed.
    word: Option<LocationId>,
    last_change: Option<usize>,
}

/// How many counts and changes an execution had at some point.
#[derive(Clone, Copy)]
pub struct RefCountMark {
    counts: usize,
    changes: usize,
}

struct Change {
    count: usize,
    thread: ThreadId,
    /// A drop's event or, as a clone has none, the id of the next event at that time.
    event: EventId,
    is_drop: bool,
    previous: Option<usize>,
}

impl RefCounts {
    pub fn reset(&mut self) {
        self.counts.clear();
        self.changes.clear();
    }

    pub fn mark(&self) -> RefCountMark {
        RefCountMark { counts: self.counts.len(), changes: self.changes.len() }
    }

    pub fn may_undo(&self, mark: RefCountMark) -> bool {
        self.counts.len() == mark.counts
    }

    /// Forgets the clones and drops since the mark, whose events are undone. The counts stay.
    pub fn undo(&mut self, mark: RefCountMark) {
        for change in self.changes.drain(mark.changes..).rev() {
            self.counts[change.count].last_change = change.previous;
        }
    }

    pub fn leak(&self) -> Option<(&'static str, Site)> {
        self.counts.iter().find(|count| count.strong > 0).map(|count| ("Arc", count.created))
    }

    pub fn is_unique(&self, index: u32) -> bool {
        self.counts[index as usize].strong == 1
    }

    fn changes(&self, index: usize) -> impl Iterator<Item = &Change> {
        let at = |change: Option<usize>| change.map(|change| &self.changes[change]);
        std::iter::successors(at(self.counts[index].last_change), move |last| at(last.previous))
    }

    /// The latest comes first.
    fn drops(&self, index: usize) -> impl Iterator<Item = EventId> {
        self.changes(index).filter(|change| change.is_drop).map(|change| change.event)
    }

    fn push(&mut self, index: usize, thread: ThreadId, event: EventId, is_drop: bool) {
        let previous = self.counts[index].last_change.replace(self.changes.len());
        self.changes.push(Change { count: index, thread, event, is_drop, previous });
    }
}

/// The model of one allocation's counts. The real ones must change right after it.
#[derive(Clone, Copy, Debug)]
pub struct RefCount(Object);

impl RefCount {
    #[track_caller]
    pub fn new(address: usize) -> Self {
        let created = Location::caller();
        with(|execution| {
            let is_observed = execution.recall(created, |execution| {
                execution.refcounts.observed_sites.iter().any(|&site| std::ptr::eq(site, created))
            });
            let content = Content::Primitive("Arc");
            let word = is_observed.then(|| execution.graph.create(content, 1, created));
            let counts = &mut execution.refcounts.counts;
            let last_change = None;
            counts.push(Count { created, address, strong: 1, weak: 0, word, last_change });
            Self(Object { index: counts.len() as u32 - 1, execution: execution.id })
        })
    }

    /// The counts of the value at this address.
    #[track_caller]
    pub fn of(address: usize) -> Self {
        let site = Location::caller();
        retry(|execution| {
            let is_it = |count: &Count| count.address == address && count.strong > 0;
            let Some(index) = execution.refcounts.counts.iter().rposition(is_it) else {
                let message = "a pointer is used as an `Arc` that has been freed, or never was one";
                return execution.fail(Failure::Misuse { message, site });
            };
            Some(Self(Object { index: index as u32, execution: execution.id }))
        })
    }

    #[track_caller]
    pub fn increment(self) {
        let site = Location::caller();
        let word = retry(|execution| {
            let index = execution.index(self.0, site)? as usize;
            let word = execution.refcounts.counts[index].word;
            if word.is_none() {
                let next = execution.graph.next_event();
                execution.refcounts.push(index, execution.active, next, false);
            }
            Some(word)
        });
        if let Some(word) = word {
            let op = Op::new("clones an Arc", Role::Signal, Relaxed);
            access(self.word(word), op, &|counts| Some(counts + 1));
        }
        retry(|execution| {
            let count = &mut execution.refcounts.counts[self.0.index as usize];
            if count.strong == 0 {
                let message = "an `Arc` is cloned after its last drop";
                return execution.fail(Failure::Misuse { message, site });
            }
            count.strong += 1;
            Some(())
        });
    }

    /// Drops a strong reference. Unless `last_matters`, the last one runs none of the user's code.
    pub fn decrement(self, last_matters: bool) {
        let Some((word, site)) = self.state() else { return };
        let Some(word) = word else {
            return retry(|execution| execution.try_drop(self.0.index, last_matters));
        };
        let op = Op { site, ..Op::new("drops an Arc", Role::Signal, Release) };
        let old = access(self.word(word), op, &|counts| Some(counts.wrapping_sub(1)));
        retry(|execution| execution.drop_strong(self.0.index as usize));
        if old % WEAK == 1 && last_matters {
            self.acquire_drops(site);
        }
    }

    /// Called after the last strong reference is gone. Of one that is not observed, all is known.
    pub fn acquire_drops(self, site: Site) {
        if let Some((Some(word), _)) = self.state() {
            let op = Op { site, ..Op::new("frees an Arc", Role::Signal, Acquire) };
            access(self.word(word), op, &|_| None);
        }
    }

    pub fn decrement_weak(self) {
        if let Some((_, site)) = self.state() {
            let op = Op { site, ..Op::new("drops a Weak", Role::Signal, Release) };
            self.update(op, |strong, weak| Some((strong, weak.checked_sub(1)?)));
        }
    }

    /// Reads the strong and the weak count, and changes them in the same step.
    #[track_caller]
    pub fn update(self, op: Op, update: impl Fn(u64, u64) -> Option<(u64, u64)>) -> (u64, u64) {
        let index = self.0.index as usize;
        may_yield(op.site);
        let word = retry(|execution| {
            execution.index(self.0, op.site)?;
            Some(execution.refcounts.counts[index].word)
        });
        let old = match word {
            Some(word) => {
                let packed = |old| update(old % WEAK, old / WEAK).map(|new| new.0 + new.1 * WEAK);
                let old = access(self.word(word), op, &packed);
                (old % WEAK, old / WEAK)
            }
            None => with(|execution| execution.look_at_count(index, &update)),
        };
        if let Some(new) = update(old.0, old.1) {
            with(|execution| {
                let count = &mut execution.refcounts.counts[index];
                (count.strong, count.weak) = new;
            });
        }
        old
    }

    /// `None` if it is dropped after its execution, as by a static.
    #[inline]
    fn state(self) -> Option<(Option<LocationId>, Site)> {
        try_with(|execution| {
            let count = execution.refcounts.counts.get(self.0.index as usize)?;
            (execution.id == self.0.execution).then_some((count.word, count.created))
        })?
    }

    fn word(self, index: LocationId) -> Object {
        Object { index, ..self.0 }
    }
}

impl Execution {
    /// `None` if the thread waits to be the last.
    fn try_drop(&mut self, index: u32, last_matters: bool) -> Option<()> {
        let (thread, is_last) = (self.active, self.refcounts.is_unique(index));
        let site = self.refcounts.counts[index as usize].created;
        let mut node = None;
        if last_matters && !is_last {
            let choice = self.decide(self.point(site, None, Guard::Open), |this| {
                this.choices.push(0);
                Postponing::Possible
            });
            if choice == Some(POSTPONE) {
                self.threads[thread].status = Status::Last(index);
                self.threads[thread].is_postponed = true;
                return None;
            }
            node = choice.map(|_| self.path.last_passed().0);
        }
        let has_waited = std::mem::take(&mut self.threads[thread].is_postponed);
        self.threads[thread].status = Status::Runnable;

        let index = index as usize;
        if self.kind == Kind::Searching && self.path.is_exhausted() {
            self.check_clones(index);
            if is_last && last_matters && !has_waited {
                self.offer_last_drop(index);
            }
        }
        if is_last && last_matters {
            let op = Op::at(site, "drops the last Arc", Role::Note);
            self.graph.add_after(thread, op, self.refcounts.drops(index));
        } else {
            let id = self.graph.add(thread, Op::at(site, "", Role::Hidden), None);
            self.graph.events[id as usize].node = node;
            self.refcounts.push(index, thread, id, true);
        }
        self.drop_strong(index)
    }

    fn drop_strong(&mut self, index: usize) -> Option<()> {
        let count = &mut self.refcounts.counts[index];
        let Some(strong) = count.strong.checked_sub(1) else {
            let (message, site) = ("an `Arc` is dropped after its last drop", count.created);
            return self.fail(Failure::Misuse { message, site });
        };
        count.strong = strong;
        Some(())
    }

    /// Each drop that the last one does not depend on could have been the last.
    fn offer_last_drop(&mut self, index: usize) {
        let mut change = self.refcounts.counts[index].last_change;
        while let Some(at) = change {
            let Change { event: drop, is_drop, previous, .. } = self.refcounts.changes[at];
            change = previous;
            if !is_drop {
                continue;
            }
            if !self.graph.depends_on(self.active, drop) {
                self.want_postponed(drop);
            }
            self.suspect(drop);
        }
    }

    /// With raw pointers, a clone can race with what would else be the last drop.
    fn check_clones(&mut self, index: usize) {
        let porf = self.graph.porf(self.active);
        let (mut known_count, mut has_unknown) = (1, false);
        for change in self.refcounts.changes(index) {
            if change.thread == self.active || porf.covers(change.thread, change.event) {
                known_count += if change.is_drop { -1 } else { 1 };
            } else {
                has_unknown = true;
            }
        }
        if known_count <= 1 && has_unknown {
            self.observe(index);
        }
    }

    /// The counts of an `Arc` that is not observed. It may stay so if this is its only owner.
    fn look_at_count(
        &mut self,
        index: usize,
        update: &impl Fn(u64, u64) -> Option<(u64, u64)>,
    ) -> (u64, u64) {
        let count = &self.refcounts.counts[index];
        let old = (count.strong, count.weak);
        let is_alone = old == (1, 0) && update(1, 0).is_none_or(|new| new == (0, 0));
        let hb = self.graph.hb(self.active);
        let is_seen = |drop: EventId| hb.covers(self.graph.event(drop).thread, drop);
        if !is_alone || !self.refcounts.drops(index).all(is_seen) {
            self.observe(index);
            // For the run-out, it acquires all drops and releases as one would.
            let op = Op::at(Location::caller(), "", Role::Hidden);
            self.graph.add_after(self.active, op, self.refcounts.drops(index));
            self.refcounts.push(index, self.active, self.graph.next_event() - 1, true);
        }
        old
    }

    fn observe(&mut self, index: usize) {
        if self.kind == Kind::Searching {
            self.refcounts.observed_sites.push(self.refcounts.counts[index].created);
            self.run_out(Kind::Restart);
        }
    }
}
