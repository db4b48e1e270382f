//! RC11's SeqCst axiom, decided one step at a time and in finite state.
//!
//! The axiom says that the relation psc over SeqCst accesses and fences has no cycle. That order
//! need not be the order of execution, so one global view would miss outcomes.
//!
//! A new step is last in happens-before. The only psc edges that it can add *into* older events
//! therefore come from reading or landing before a later write. So all that matters about a set of
//! SeqCst events is the positions in memory from which an edge would lead to one of their
//! ancestors. That is an [`Ancestors`], a set of writes like any view. The history keeps one for
//! each way in which old events can come before a future one.

use std::sync::atomic::Ordering::{self, SeqCst};

use super::history::{History, Write};
use crate::bits::BitSet;
use crate::op::{Effect, LocationId, Op, acquires};

/// Stands for some SeqCst events and all that is before them in psc.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Ancestors {
    /// A SeqCst access that reads or lands after one of these writes comes before an ancestor.
    pub for_accesses: BitSet,
    /// So does a SeqCst fence that happens before any access which does that.
    pub for_fences: BitSet,
}

impl Ancestors {
    pub fn is_empty(&self) -> bool {
        self.for_accesses.is_empty() && self.for_fences.is_empty()
    }

    fn join(&mut self, other: &Self) {
        self.for_accesses.add_all(&other.for_accesses);
        self.for_fences.add_all(&other.for_fences);
    }
}

/// The part of a view that psc needs. It travels along happens-before.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Predecessors {
    /// The SeqCst fences that happen before.
    pub fences: Ancestors,
    /// What a SeqCst fence at this point would be, with all that comes before it.
    pub next_fence: Ancestors,
    /// The SeqCst accesses that happen before, by way of a step at another location in their own
    /// thread. This is the first half of the paper's `sb|≠loc; hb; sb|≠loc`.
    pub accesses: Ancestors,
    /// The SeqCst accesses that happen before, by location: the paper's `hb|loc`. Sorted.
    pub by_location: Vec<(LocationId, Ancestors)>,
}

impl Predecessors {
    fn at(&self, location: LocationId) -> Option<&Ancestors> {
        self.by_location.iter().find(|(other, _)| *other == location).map(|(_, found)| found)
    }

    fn join_at(&mut self, location: LocationId, ancestors: &Ancestors) {
        match self.by_location.binary_search_by_key(&location, |(other, _)| *other) {
            Ok(index) => self.by_location[index].1.join(ancestors),
            Err(index) => self.by_location.insert(index, (location, ancestors.clone())),
        }
    }

    pub fn join(&mut self, other: &Self) {
        self.fences.join(&other.fences);
        self.next_fence.join(&other.next_fence);
        self.accesses.join(&other.accesses);
        for (location, ancestors) in &other.by_location {
            self.join_at(*location, ancestors);
        }
    }

    pub fn ancestors(&self) -> impl Iterator<Item = &Ancestors> {
        let by_location = self.by_location.iter().map(|(_, ancestors)| ancestors);
        [&self.fences, &self.next_fence, &self.accesses].into_iter().chain(by_location)
    }

    pub fn ancestors_mut(&mut self) -> impl Iterator<Item = &mut Ancestors> {
        let by_location = self.by_location.iter_mut().map(|(_, ancestors)| ancestors);
        [&mut self.fences, &mut self.next_fence, &mut self.accesses].into_iter().chain(by_location)
    }

    /// Drops empty parts, and returns whether nothing is left.
    pub fn normalize(&mut self) -> bool {
        self.by_location.retain(|(_, ancestors)| !ancestors.is_empty());
        self.ancestors().all(Ancestors::is_empty)
    }
}

/// What comes before a thread's next SeqCst event through its own program order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct ProgramOrder {
    /// Its earlier SeqCst events, and the [`Predecessors::accesses`] from before its current run.
    pub own: Ancestors,
    /// The location of its latest steps, if they were all atomic accesses to one.
    pub run: Option<LocationId>,
}

/// The accesses up to one write of a location, as the sources of edges to later accesses.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Earlier {
    /// The SeqCst accesses up to the reads of this write, and the fences that happen before any
    /// access up to there. They come before a later write.
    pub all: Ancestors,
    /// Those fences alone.
    pub fences: Ancestors,
    /// As `fences`, but without the reads of this write. They come before each such read.
    pub fences_before_reads: Ancestors,
}

impl Earlier {
    pub fn ancestors(&self) -> [&Ancestors; 3] {
        [&self.all, &self.fences, &self.fences_before_reads]
    }
}

/// An atomic access that reads or lands after the write at `index`.
#[derive(Clone, Copy)]
pub(super) struct Access {
    pub thread: usize,
    pub location: LocationId,
    pub index: usize,
    pub order: Ordering,
    pub reads: bool,
    pub writes: bool,
    is_exchange: bool,
}

impl Access {
    pub fn new(thread: usize, op: &Op, index: usize, write: &Write) -> Self {
        Self {
            thread,
            location: write.location,
            index,
            order: op.effective_order(write.value),
            reads: op.reads(),
            writes: op.written(write.value).is_some(),
            is_exchange: matches!(op.effect, Effect::Exchange { .. }),
        }
    }

    /// The run of steps at one location that it belongs to. A compare-exchange stands alone, since
    /// in C it also accesses the expected value.
    pub fn run(self) -> Option<LocationId> {
        (!self.is_exchange).then_some(self.location)
    }
}

impl History {
    /// Call it first for each step. `run` is the step's location, if it continues a run.
    pub fn note_step(&mut self, thread: usize, run: Option<LocationId>) {
        if !self.orders_seq_cst {
            return;
        }
        let views = &mut self.threads[thread];
        let order = views.program_order.get_or_insert_default();
        if run.is_none() || order.run != run {
            let accesses = &mut views.current.seq_cst.get_or_insert_default().accesses;
            accesses.join(&order.own);
            order.own = accesses.clone();
        }
        order.run = run;
    }

    /// The sources of the edges that an access adds: all of them, and the fences among them.
    fn sources(&self, access: Access) -> (Ancestors, Ancestors) {
        let (views, write) = (&self.threads[access.thread], &self.writes[access.index]);
        let acquired = (access.reads && acquires(access.order)).then_some(&write.view);
        let happens_before = [Some(&views.current), acquired].into_iter().flatten();
        let (mut all, mut fences) = (Ancestors::default(), Ancestors::default());
        for predecessors in happens_before.filter_map(|view| view.seq_cst.as_deref()) {
            fences.join(&predecessors.fences);
            if let Some(same_location) = predecessors.at(access.location) {
                all.join(same_location);
            }
        }
        if access.order != SeqCst {
            return (fences.clone(), fences);
        }
        all.join(&fences);
        if let Some(order) = &views.program_order {
            all.join(&order.own);
        }
        if let (Some(earlier), true) = (&write.earlier, access.writes) {
            all.join(&earlier.all);
        }
        (all, fences)
    }

    /// Whether psc stays acyclic with an access that has not been noted yet.
    pub fn is_acyclic(&self, access: Access) -> bool {
        let (mut all, fences) = self.sources(access);
        let views = &self.threads[access.thread];
        let run = views.program_order.as_ref().and_then(|order| order.run);
        let starts_run = access.run().is_none() || run != access.run();
        if let (SeqCst, true, Some(predecessors)) =
            (access.order, starts_run, &views.current.seq_cst)
        {
            all.join(&predecessors.accesses);
        }
        let slot = self.writes[access.index].slot;
        !all.for_accesses.contains(slot) && !fences.for_fences.contains(slot)
    }

    /// Adds the edges of an access. Its write, if it has one, is already in place.
    pub fn order_access(&mut self, access: Access) {
        let Access { thread, location, index, writes, .. } = access;
        let (range, position) = (self.range(location), index + usize::from(writes));
        let older = self.slots_of(range.start..position);
        let (mut all, fences) = self.sources(access);
        if access.order == SeqCst && writes {
            all.for_accesses.add_all(&older);
        }

        // The access comes before the later writes, so their descendants gain its ancestors.
        let slot = self.writes[position].slot;
        if position + 1 < range.end {
            self.for_each_ancestors(|ancestors| {
                if ancestors.for_accesses.contains(slot) {
                    ancestors.join(&all);
                } else if ancestors.for_fences.contains(slot) {
                    ancestors.join(&fences);
                }
            });
        }

        let mut earlier = self.writes[index].earlier.clone().unwrap_or_default();
        let views = &mut self.threads[thread];
        let predecessors = views.current.seq_cst.get_or_insert_default();
        predecessors.next_fence.join(&all);
        predecessors.next_fence.for_fences.add_all(&older);
        if writes {
            predecessors.next_fence.join(&earlier.all);
            predecessors.next_fence.for_accesses.add_all(&older);
        } else {
            predecessors.next_fence.join(&earlier.fences_before_reads);
        }
        if access.order == SeqCst {
            predecessors.join_at(location, &all);
            views.program_order.get_or_insert_default().own.join(&all);
        }

        if writes {
            earlier.fences_before_reads = earlier.fences.clone();
            self.writes[position].earlier = Some(earlier);
        }
        for later in position..range.end {
            let earlier = self.writes[later].earlier.get_or_insert_default();
            earlier.all.join(&all);
            earlier.fences.join(&fences);
            if writes || later > position {
                earlier.fences_before_reads.join(&fences);
            }
        }
    }

    /// Adds a SeqCst fence. It is last in happens-before, so it has no edge to an older event.
    pub fn order_fence(&mut self, thread: usize) {
        let predecessors = self.threads[thread].current.seq_cst.get_or_insert_default();
        predecessors.fences = predecessors.next_fence.clone();
    }

    pub fn for_each_ancestors(&mut self, mut visit: impl FnMut(&mut Ancestors)) {
        for views in &mut self.threads {
            views.views_mut().into_iter().flat_map(|it| it.ancestors_mut()).for_each(&mut visit);
            if let Some(order) = &mut views.program_order {
                visit(&mut order.own);
            }
        }
        for write in &mut self.writes {
            write.view.ancestors_mut().for_each(&mut visit);
            if let Some(earlier) = &mut write.earlier {
                visit(&mut earlier.all);
                visit(&mut earlier.fences);
                visit(&mut earlier.fences_before_reads);
            }
        }
    }

    /// Drops empty parts, so that equal states compare equal.
    pub fn normalize(&mut self) {
        for views in &mut self.threads {
            views.views_mut().into_iter().for_each(|view| view.normalize());
            let inherited = views.current.seq_cst.as_ref().map(|it| it.accesses.clone());
            let inherited = inherited.unwrap_or_default();
            if let Some(order) = views.program_order.as_mut().filter(|it| it.own == inherited) {
                // The end of the run would change nothing.
                order.run = None;
            }
            views.program_order.take_if(|order| **order == ProgramOrder::default());
        }
        for write in &mut self.writes {
            write.view.normalize();
            write.earlier.take_if(|earlier| **earlier == Earlier::default());
        }
    }
}
