//! Forgets the part of a history that cannot matter any more, so that states merge and cycles close.

use std::ops::Range;

use super::MemoryModel;
use super::history::{History, Write};
use super::view::{ThreadViews, View};
use crate::bits::BitSet;
use crate::op::LocationId;

/// What each thread may still do. A wrong `true` only costs states.
pub(crate) trait Demand {
    fn is_finished(&self, thread: usize) -> bool;

    /// Whether it may make use of an old write of this value, before it next writes the location.
    fn may_read(&self, thread: usize, location: LocationId, value: u64) -> bool;

    /// Whether it may land a write before the last one.
    fn may_write(&self, thread: usize, location: LocationId) -> bool;

    /// Whether it may join the view of a write to the location.
    fn may_acquire(&self, thread: usize, location: LocationId) -> bool;

    /// Whether it may run an acquire fence.
    fn may_fence(&self, thread: usize) -> bool;

    /// Whether it may make a plain access that conflicts with an earlier read or write of the cell.
    fn may_conflict(&self, thread: usize, cell: LocationId, is_write: bool) -> bool;

    /// The most writes to keep, for a location whose history could grow for ever.
    fn max_writes(&self, location: LocationId) -> Option<usize>;
}

/// The demand of threads that only ever read and land after last writes.
pub(crate) struct LastWritesOnly;

impl Demand for LastWritesOnly {
    fn is_finished(&self, _: usize) -> bool {
        false
    }

    fn may_read(&self, _: usize, _: LocationId, _: u64) -> bool {
        false
    }

    fn may_write(&self, _: usize, _: LocationId) -> bool {
        false
    }

    fn may_acquire(&self, _: usize, _: LocationId) -> bool {
        true
    }

    fn may_fence(&self, _: usize) -> bool {
        true
    }

    fn may_conflict(&self, _: usize, _: LocationId, _: bool) -> bool {
        true
    }

    fn max_writes(&self, _: LocationId) -> Option<usize> {
        None
    }
}

impl History {
    /// Returns `false` if a bound made it forget a write that matters.
    pub fn compact(&mut self, demand: &impl Demand) -> bool {
        self.clear_unused_views(demand);
        let (mut unused, mut is_exact) = (BitSet::default(), true);
        self.for_each_history(|history, writes| history.find_unused(writes, demand, &mut unused));
        self.forget(&unused);
        self.forget(&self.settled_accesses(demand));

        let mut surplus = BitSet::default();
        self.for_each_history(|history, writes| {
            if !history.orders_seq_cst {
                history.find_dominated(writes.clone(), demand, &mut surplus);
            }
            if let Some(most) = demand.max_writes(history.writes[writes.start].location) {
                let newest_first = history.writes[writes].iter().rev().map(|write| write.slot);
                let kept = newest_first.filter(|slot| !surplus.contains(*slot));
                let beyond: BitSet = kept.skip(most).collect();
                is_exact &= beyond.is_empty();
                surplus.add_all(&beyond);
            }
        });
        self.forget(&surplus);
        if self.orders_seq_cst {
            self.normalize();
        }
        is_exact
    }

    /// Visits the writes of each location that has more than one.
    fn for_each_history(&self, mut visit: impl FnMut(&Self, Range<usize>)) {
        let mut start = 0;
        for writes in self.writes.chunk_by(|a, b| a.location == b.location) {
            if writes.len() > 1 {
                visit(self, start..start + writes.len());
            }
            start += writes.len();
        }
    }

    fn clear_unused_views(&mut self, demand: &impl Demand) {
        for (thread, views) in self.threads.iter_mut().enumerate() {
            if demand.is_finished(thread) {
                *views = ThreadViews::default();
            } else if !demand.may_fence(thread) {
                views.acquire = View::default();
            }
        }
        for writes in self.writes.chunk_by_mut(|a, b| a.location == b.location) {
            let location = writes[0].location;
            if writes.iter().all(|write| write.view == View::default()) {
                continue;
            }
            let threads = self.threads.iter().enumerate();
            let mut acquirers = threads.filter(|(thread, _)| demand.may_acquire(*thread, location));
            let Some((_, first)) = acquirers.next() else {
                writes.iter_mut().for_each(|write| write.view = View::default());
                continue;
            };
            // A view need not bring what every reader has already, or gets by the read itself.
            let mut known = first.current.behind.clone();
            acquirers.for_each(|(_, views)| known.keep_only(&views.current.behind));
            writes.iter().for_each(|write| known.insert(write.slot));
            writes.iter_mut().for_each(|write| write.view.behind.remove_all(&known));
        }
    }

    /// Whether some thread may still land a write directly after the one at `index`.
    fn has_gap_after(&self, index: usize, demand: &impl Demand) -> bool {
        let write = &self.writes[index];
        !write.is_updated
            && self.threads.iter().enumerate().any(|(thread, views)| {
                !views.current.behind.contains(write.slot)
                    && demand.may_write(thread, write.location)
            })
    }

    /// Finds the old writes that no thread will read or land after.
    fn find_unused(&self, writes: Range<usize>, demand: &impl Demand, unused: &mut BitSet) {
        for index in writes.start..writes.end - 1 {
            let write = &self.writes[index];
            if self.model == MemoryModel::Rc11 {
                // A thread that lands there may go on to read any later write.
                if self.has_gap_after(index, demand) {
                    return;
                }
                if self.threads.iter().enumerate().any(|(thread, views)| {
                    !views.current.behind.contains(write.slot)
                        && demand.may_read(thread, write.location, write.value)
                }) {
                    continue;
                }
            }
            unused.insert(write.slot);
        }
    }

    /// Finds the old writes for which every reader can take the write before, which dominates them.
    fn find_dominated(&self, writes: Range<usize>, demand: &impl Demand, dominated: &mut BitSet) {
        // The last write that is kept, unless a thread can land after it and so get past it.
        let mut previous: Option<&Write> = None;
        for index in writes.start..writes.end - 1 {
            let write = &self.writes[index];
            let stands_for_it = |older: &Write| {
                let is_between = |view: &View| {
                    view.behind.contains(older.slot) && !view.behind.contains(write.slot)
                };
                older.dominates(write)
                    && older.is_behind_kernel == write.is_behind_kernel
                    && !self.views().any(is_between)
            };
            if self.has_gap_after(index, demand) {
                previous = None;
            } else if previous.is_some_and(stands_for_it) {
                dominated.insert(write.slot);
            } else {
                previous = Some(write);
            }
        }
    }

    /// Removes writes and plain accesses.
    pub fn forget(&mut self, slots: &BitSet) {
        if !slots.is_empty() {
            self.writes.retain(|write| !slots.contains(write.slot));
            self.plain.retain(|access| !slots.contains(access.slot));
            self.slots.remove_all(slots);
            self.for_each_set(|set| set.remove_all(slots));
        }
    }
}
