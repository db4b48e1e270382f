//! RC11 as a view machine, after the promise-free part of Kang et al., "A Promising Semantics for
//! Relaxed-Memory Concurrency" (POPL 2017).
//!
//! A read takes any write that is not behind its thread's view. A write lands after any such write,
//! but never between a read-modify-write and the write that it read. A release attaches the
//! thread's view to its write, and an acquire joins that view. Only a read-modify-write continues a
//! release sequence, as in C++20. A read takes only a write that has run, so there is no load
//! buffering.
//!
//! A view here is the set of writes that are behind it, and not a timestamp for each location. A
//! write can then be forgotten with no renumbering.

use std::ops::Range;
use std::sync::atomic::Ordering;

use super::plain::PlainAccess;
use super::seq_cst::{Access, Ancestors, Earlier};
use super::view::{Slot, ThreadViews, View};
use super::{Accessed, Choice, MemoryModel};
use crate::bits::BitSet;
use crate::op::{Effect, LocationId, Op, acquires, releases};

/// The atomic writes of an execution count from 1, in the order they ran. 0 is an initial value.
pub type WriteId = u32;

#[derive(Clone, Debug)]
pub(super) struct Write {
    pub location: LocationId,
    pub slot: Slot,
    /// No part of the state: it only lets a schedule name the write.
    pub id: WriteId,
    pub value: u64,
    /// A read-modify-write has read it, so nothing else can land directly after it.
    pub is_updated: bool,
    /// The kernel has loaded a later write of this location.
    pub is_behind_kernel: bool,
    /// What an acquire of it joins.
    pub view: View,
    pub earlier: Option<Box<Earlier>>,
}

/// A write that an operation can read or land after.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Candidate {
    pub choice: Choice,
    pub value: u64,
    pub is_updated: bool,
    /// The operation only reads it, and reading an older write of the same value allows all that
    /// reading this one does.
    pub is_dominated: bool,
}

impl Candidate {
    pub(super) fn only(value: u64) -> Self {
        Self { choice: None, value, is_updated: false, is_dominated: false }
    }
}

#[derive(Clone, Debug)]
pub(super) struct History {
    pub model: MemoryModel,
    pub orders_seq_cst: bool,
    /// By location, and then in modification order. A location is here once it has been accessed.
    pub writes: Vec<Write>,
    pub plain: Vec<PlainAccess>,
    pub threads: Vec<ThreadViews>,
    pub slots: BitSet,
    last_id: WriteId,
}

impl History {
    pub fn new(model: MemoryModel, threads: usize, orders_seq_cst: bool) -> Self {
        Self {
            model,
            orders_seq_cst,
            writes: Vec::new(),
            plain: Vec::new(),
            threads: vec![ThreadViews::default(); threads],
            slots: BitSet::default(),
            last_id: 0,
        }
    }

    pub fn new_slot(&mut self) -> Slot {
        let slot = self.slots.first_absent();
        self.slots.insert(slot);
        slot
    }

    /// Where a location's writes are.
    #[inline]
    pub fn range(&self, location: LocationId) -> Range<usize> {
        let start = self.writes.partition_point(|write| write.location < location);
        let count = self.writes[start..].iter().take_while(|it| it.location == location).count();
        start..start + count
    }

    pub fn slots_of(&self, writes: Range<usize>) -> BitSet {
        self.writes[writes].iter().map(|write| write.slot).collect()
    }

    #[inline]
    pub fn has_choice(&self, location: LocationId) -> bool {
        self.model == MemoryModel::Rc11 && self.range(location).len() > 1
    }

    pub fn candidates(
        &self,
        thread: usize,
        op: &Op,
        location: LocationId,
        mut offer: impl FnMut(Candidate),
    ) {
        let (range, behind) = (self.range(location), &self.threads[thread].current.behind);
        let is_too_old = |write: &Write| {
            behind.contains(write.slot) || write.is_behind_kernel && op.effect == Effect::KernelLoad
        };
        let first = range.start + self.writes[range.clone()].partition_point(is_too_old);
        for index in (first..range.end).rev() {
            let write = &self.writes[index];
            let writes = op.written(write.value).is_some();
            if writes && write.is_updated {
                continue;
            }
            if self.orders_seq_cst && !self.is_acyclic(Access::new(thread, op, index, write)) {
                continue;
            }
            let is_dominated = !writes
                && !self.orders_seq_cst
                && self.writes[first..index].iter().any(|older| older.dominates(write));
            let choice = (index + 1 < range.end).then_some(write.id.into());
            let (value, is_updated) = (write.value, write.is_updated);
            offer(Candidate { choice, value, is_updated, is_dominated });
        }
    }

    /// Also returns whether it read or landed after the location's last write.
    pub fn access(
        &mut self,
        thread: usize,
        op: &Op,
        (location, mask): (LocationId, u64),
        latest: u64,
        choice: Choice,
    ) -> (Accessed, bool) {
        if op.is_plain {
            let written = op.written(latest).map(|value| value & mask);
            self.note_step(thread, None);
            let is_race = self.is_race(thread, location, written.is_some());
            return (Accessed { found: latest, after: 0, written, is_race }, true);
        }
        let range = self.range_or_initial(location, latest);
        let is_chosen = |index: &usize| Some(self.writes[*index].id.into()) == choice;
        let index = range.clone().find(is_chosen).unwrap_or(range.end - 1);
        let Write { value: found, id: after, .. } = self.writes[index];
        let access = Access::new(thread, op, index, &self.writes[index]);
        let written = op.written(found).map(|value| value & mask);

        self.note_step(thread, access.run());
        let older = self.slots_of(range.start..index);
        let views = &mut self.threads[thread];
        views.current.behind.add_all(&older);
        if op.reads() {
            let joining =
                if acquires(access.order) { &mut views.current } else { &mut views.acquire };
            joining.join(&self.writes[index].view);
        }
        if op.effect == Effect::KernelLoad {
            self.writes[range.start..index].iter_mut().for_each(|it| it.is_behind_kernel = true);
        }
        if let Some(value) = written {
            self.insert_after(index, range.end, value);
            self.threads[thread].current.behind.insert(self.writes[index].slot);
        }
        if self.orders_seq_cst {
            self.order_access(access);
        }
        if written.is_some() {
            self.attach_view(access);
        }
        (Accessed { found, after, written, is_race: false }, index + 1 == range.end)
    }

    fn range_or_initial(&mut self, location: LocationId, value: u64) -> Range<usize> {
        let range = self.range(location);
        if !range.is_empty() {
            return range;
        }
        let initial = Write {
            location,
            slot: self.new_slot(),
            id: 0,
            value,
            is_updated: false,
            is_behind_kernel: false,
            view: View::default(),
            earlier: None,
        };
        self.writes.insert(range.start, initial);
        range.start..range.start + 1
    }

    /// `end` is where the location's writes end.
    fn insert_after(&mut self, index: usize, end: usize, value: u64) {
        self.last_id += 1;
        let slot = self.new_slot();
        let Write { location, slot: previous, is_behind_kernel, .. } = self.writes[index];
        if index + 1 < end {
            // Whoever is past the previous write has seen one that is later than the new one.
            self.for_each_set(|set| {
                if set.contains(previous) {
                    set.insert(slot);
                }
            });
        }
        let (id, view) = (self.last_id, View::default());
        let write = Write {
            location,
            slot,
            id,
            value,
            is_updated: false,
            is_behind_kernel,
            view,
            earlier: None,
        };
        self.writes.insert(index + 1, write);
    }

    /// Gives the write that `access` has just made what an acquire of it joins.
    fn attach_view(&mut self, access: Access) {
        let views = &self.threads[access.thread];
        let mut view = if releases(access.order) { &views.current } else { &views.release }.clone();
        if access.reads {
            let read = &mut self.writes[access.index];
            read.is_updated = true;
            view.join(&read.view);
        }
        self.writes[access.index + 1].view = view;
    }

    pub fn fence(&mut self, thread: usize, order: Ordering) {
        self.note_step(thread, None);
        let views = &mut self.threads[thread];
        if acquires(order) {
            views.current.join(&std::mem::take(&mut views.acquire));
        }
        if order == Ordering::SeqCst && self.orders_seq_cst {
            self.order_fence(thread);
        }
        if releases(order) {
            let views = &mut self.threads[thread];
            views.release = views.current.clone();
        }
    }

    /// A thread that has waited for a location to change reads its last write next. That orders
    /// nothing else.
    pub fn catch_up(&mut self, thread: usize, location: LocationId) {
        let range = self.range(location);
        let older = self.slots_of(range.start..range.end.saturating_sub(1).max(range.start));
        self.threads[thread].current.behind.add_all(&older);
    }

    /// The views of the threads, and then those of the writes.
    pub fn views(&self) -> impl Iterator<Item = &View> {
        let of_threads = self.threads.iter().flat_map(ThreadViews::views);
        of_threads.chain(self.writes.iter().map(|write| &write.view))
    }

    /// Visits every set of slots.
    pub fn for_each_set(&mut self, mut visit: impl FnMut(&mut BitSet)) {
        for views in &mut self.threads {
            views.views_mut().into_iter().for_each(|view| visit(&mut view.behind));
        }
        self.writes.iter_mut().for_each(|write| visit(&mut write.view.behind));
        if self.orders_seq_cst {
            self.for_each_ancestors(|ancestors: &mut Ancestors| {
                visit(&mut ancestors.for_accesses);
                visit(&mut ancestors.for_fences);
            });
        }
    }
}

impl Write {
    /// Whether reading this write allows all that reading `later` does, SeqCst apart.
    pub fn dominates(&self, later: &Self) -> bool {
        self.value == later.value && self.view.behind.is_subset(&later.view.behind)
    }
}
