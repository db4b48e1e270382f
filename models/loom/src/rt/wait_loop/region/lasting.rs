//! Tells which of the memory that outlives the executions is the model's.
//!
//! What the test's closure has captured is, unless it grows as a list of results does. So is what
//! lies behind the statics, if it is little. The rest is the process's: the tables of a backtrace, a
//! captured output, what another test has left, and the search's own data. Old pointers in unused
//! bytes often lead to that. A *root* is a pointer in the closure or in the statics.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Region;
use crate::rt::wait_loop::heap::MAX_CACHED_BYTES;
use crate::rt::wait_loop::hidden::{Hidden, HiddenRange, hide, hide_range};
use crate::rt::wait_loop::lines::{LINE, MAX_BYTES};

/// The most that all light statics weigh.
const LIGHT_BYTES: usize = 64 << 10;

/// What counts of an allocation, since even a small one takes time to find.
pub fn weight(bytes: &Range<usize>) -> usize {
    bytes.len().max(LINE)
}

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
    /// The roots that are not light, by their addresses.
    heavy: FxHashMap<usize, Hidden>,
    /// What the roots of the closure have weighed. They are weighed once chains have added much, and
    /// again each time that has doubled.
    weights: FxHashMap<usize, usize>,
    /// The most that chains have added in one go, and how much it takes to weigh the roots again.
    most_added: usize,
    weighed_until: usize,
    /// Whether this run has changed a heavy root, and so may have reused the memory behind it.
    is_overwritten: bool,
}

impl Lasting {
    /// Whether an allocation that a chain has met is no part of the model.
    pub fn is_shared(&mut self, bytes: &Range<usize>) -> bool {
        if bytes.len() > MAX_CACHED_BYTES {
            self.owners.entry(hide_range(bytes)).or_insert(Owner::Unknown);
        }
        self.owners.get(&hide_range(bytes)) == Some(&Owner::Process) && !self.is_overwritten
    }

    pub fn note_added(&mut self, bytes: usize) {
        self.most_added = self.most_added.max(bytes);
    }
}

/// What can be reached from some pointers.
#[derive(Default)]
struct Reach {
    /// Its weight. It stops once this is over its limit.
    bytes: usize,
    /// The first allocation, and the large ones.
    allocations: FxHashSet<HiddenRange>,
}

impl Region {
    /// Called between two runs, when the model has only the memory that lasts.
    pub(super) fn find_owners(&mut self, closure: &Range<usize>) {
        let mut owners = std::mem::take(&mut self.lasting.owners);
        owners.retain(|bytes, _| self.allocation_at(bytes.get().start) == Some(bytes.get()));
        if self.has_overwritten_root() || self.lasting.most_added >= self.lasting.weighed_until {
            owners.retain(|bytes, _| bytes.get().len() > MAX_CACHED_BYTES);
            owners.values_mut().for_each(|owner| *owner = Owner::Unknown);
            owners.extend(self.weigh_roots(closure).map(|bytes| (bytes, Owner::Process)));
        }
        (self.lasting.owners, self.lasting.is_overwritten) = (owners, false);
        if !self.lasting.owners.values().any(|&owner| owner == Owner::Unknown) {
            return;
        }
        let mut roots = self.pointers_in_statics();
        self.list_pointers(closure.clone(), &mut roots);
        let reach = self.reach_from(roots, MAX_BYTES);
        for (bytes, owner) in self.lasting.owners.iter_mut().filter(|it| *it.1 == Owner::Unknown) {
            let may_be_reached = reach.allocations.contains(bytes) || reach.bytes > MAX_BYTES;
            *owner = if may_be_reached { Owner::Model } else { Owner::Process };
        }
    }

    /// Called when the model's code has run, before chains are followed.
    pub(super) fn check_heavy_roots(&mut self) {
        self.lasting.is_overwritten |= self.has_overwritten_root();
    }

    fn has_overwritten_root(&self) -> bool {
        let mut words = self.pinned.words();
        self.lasting.heavy.iter().any(|(&at, &pointer)| words.get(at).map(hide) != Some(pointer))
    }

    /// Finds the heavy roots, and gives some of the allocations behind them. The lightest statics
    /// come first.
    fn weigh_roots(&mut self, closure: &Range<usize>) -> impl Iterator<Item = HiddenRange> + use<> {
        let (mut roots, mut heavy, mut statics) = (Vec::new(), Vec::new(), Vec::new());
        self.for_each_pointer_in_statics(|address, pointer| roots.push((address, pointer)));
        if self.lasting.weighed_until > 0 {
            self.for_each_pointer(closure.clone(), |address, it| roots.push((address, it)));
        }
        for root @ (address, pointer) in roots {
            if self.lasting.heavy.get(&address) == Some(&pointer) {
                heavy.push((root, self.reach_from(vec![pointer], 0)));
            } else if closure.contains(&address) {
                let reach = self.reach_from(vec![pointer], MAX_BYTES);
                let before = self.lasting.weights.insert(address, reach.bytes);
                let has_grown = before.is_some_and(|it| reach.bytes > it + LIGHT_BYTES.max(it / 2));
                heavy.extend(has_grown.then_some((root, reach)));
            } else {
                statics.push((root, self.reach_from(vec![pointer], LIGHT_BYTES)));
            }
        }
        statics.sort_by_key(|(_, reach)| reach.bytes);
        let mut bytes = 0;
        heavy.extend(statics.into_iter().skip_while(|(_, reach)| {
            bytes += reach.bytes;
            bytes <= LIGHT_BYTES
        }));

        let lasting = &mut self.lasting;
        let has_more = heavy.len() > lasting.heavy.len();
        let added = std::mem::take(&mut lasting.most_added);
        lasting.weighed_until = 2 * if has_more { LIGHT_BYTES } else { added.max(LIGHT_BYTES) };
        lasting.heavy = heavy.iter().map(|&(root, _)| root).collect();
        heavy.into_iter().flat_map(|(_, reach)| reach.allocations)
    }

    fn reach_from(&mut self, mut words: Vec<Hidden>, most_bytes: usize) -> Reach {
        let (mut reach, mut starts) = (Reach::default(), FxHashSet::default());
        while let Some(word) = words.pop().filter(|_| reach.bytes <= most_bytes) {
            let Some(bytes) = self.target_of(word).and_then(|it| self.extent_to_follow(it)) else {
                continue;
            };
            let is_shared = self.lasting.owners.get(&hide_range(&bytes)) == Some(&Owner::Process);
            if is_shared || !starts.insert(hide(bytes.start)) {
                continue;
            }
            if reach.bytes == 0 || bytes.len() > MAX_CACHED_BYTES {
                reach.allocations.insert(hide_range(&bytes));
            }
            reach.bytes += weight(&bytes);
            if reach.bytes <= most_bytes {
                self.list_pointers(bytes, &mut words);
            }
        }
        reach
    }
}
