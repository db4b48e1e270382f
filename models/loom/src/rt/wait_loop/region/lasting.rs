//! Tells which of the memory that outlives the executions is the model's.
//!
//! That is what lies behind the light roots. The rest is the process's: the tables of a backtrace, a
//! captured output, what another test has left, and the search's own data. Old pointers in unused
//! bytes often lead to that.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Region;
use crate::rt::wait_loop::heap::MAX_CACHED_BYTES;
use crate::rt::wait_loop::hidden::{HiddenRange, hide, hide_range};
use crate::rt::wait_loop::lines::MAX_BYTES;

/// Each owner is checked before each comparison, and a test may leak an allocation in each run. So
/// those are forgotten that no chain has met in so many runs.
const REMEMBERED_RUNS: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Owner {
    /// The allocation has not been seen between two runs, and so counts as the model's.
    Unknown,
    Model,
    Process,
}

#[derive(Default)]
pub struct Lasting {
    /// Those of the large allocations that chains have met, and of the targets of heavy roots. Any
    /// other small one may only seem to last, since it looks the same while it is cached.
    owners: FxHashMap<HiddenRange, Owner>,
    /// The allocations that chains have met of late.
    met: FxHashSet<HiddenRange>,
    /// Some that lie behind a heavy root, with its address.
    behind_heavy_roots: FxHashMap<HiddenRange, usize>,
    /// The heavy roots that have changed in this run. It may have reused the memory behind them.
    overwritten: FxHashSet<usize>,
}

impl Lasting {
    /// Whether an allocation that a chain has met is no part of the model.
    pub fn is_shared(&mut self, bytes: &Range<usize>) -> bool {
        if bytes.len() > MAX_CACHED_BYTES {
            self.owners.entry(hide_range(bytes)).or_insert(Owner::Unknown);
            self.met.insert(hide_range(bytes));
        }
        let root = || self.behind_heavy_roots.get(&hide_range(bytes));
        self.is_of_process(bytes)
            && (self.overwritten.is_empty()
                || root().is_some_and(|it| !self.overwritten.contains(it)))
    }

    pub fn is_of_process(&self, bytes: &Range<usize>) -> bool {
        self.owners.get(&hide_range(bytes)) == Some(&Owner::Process)
    }
}

impl Region {
    /// Called between two runs, when the model has only the memory that lasts.
    pub(super) fn find_owners(&mut self) {
        let mut owners = std::mem::take(&mut self.lasting.owners);
        if self.runs.is_multiple_of(REMEMBERED_RUNS) {
            let Lasting { met, behind_heavy_roots, .. } = &mut self.lasting;
            owners.retain(|bytes, _| met.contains(bytes) || behind_heavy_roots.contains_key(bytes));
            met.clear();
        }
        owners.retain(|bytes, _| self.allocation_at(bytes.get().start) == Some(bytes.get()));
        self.lasting.owners = owners;
        if self.roots.need_weighing() || !self.overwritten_roots().is_empty() {
            let behind = self.weigh_roots();
            let owners = &mut self.lasting.owners;
            owners.retain(|bytes, _| bytes.get().len() > MAX_CACHED_BYTES);
            owners.values_mut().for_each(|owner| *owner = Owner::Unknown);
            owners.extend(behind.keys().map(|&bytes| (bytes, Owner::Process)));
            self.lasting.behind_heavy_roots = behind;
        }
        self.lasting.overwritten.clear();
        if !self.lasting.owners.values().any(|&owner| owner == Owner::Unknown) {
            return;
        }
        let mut roots = self.pointers_in_statics();
        self.list_pointers(self.closure.clone(), &mut roots);
        let reach = self.reach_from(roots, MAX_BYTES);
        for (bytes, owner) in self.lasting.owners.iter_mut().filter(|it| *it.1 == Owner::Unknown) {
            let may_be_reached =
                reach.weights.contains_key(&hide(bytes.get().start)) || reach.weight > MAX_BYTES;
            *owner = if may_be_reached { Owner::Model } else { Owner::Process };
        }
    }

    /// Called when the model's code has run, before chains are followed.
    pub(super) fn check_heavy_roots(&mut self) {
        self.lasting.overwritten.extend(self.overwritten_roots());
    }
}
