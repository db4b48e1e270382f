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
const BEHIND_STATICS: usize = 256 << 10;

/// A root of the closure is heavy once it has grown by this much, and by half.
const GROWTH: usize = 64 << 10;

/// Its address and its value.
type Root = (usize, Hidden);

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

    fn is_heavy(&self, (address, pointer): Root) -> bool {
        self.heavy.get(&address) == Some(&pointer)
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
    allocations: Vec<HiddenRange>,
    /// Those of all allocations.
    starts: FxHashSet<Hidden>,
}

impl Region {
    /// Called between two runs, when the model has only the memory that lasts.
    pub(super) fn find_owners(&mut self) {
        let mut owners = std::mem::take(&mut self.lasting.owners);
        owners.retain(|bytes, _| self.allocation_at(bytes.get().start) == Some(bytes.get()));
        if self.has_overwritten_root() || self.lasting.most_added >= self.lasting.weighed_until {
            owners.retain(|bytes, _| bytes.get().len() > MAX_CACHED_BYTES);
            owners.values_mut().for_each(|owner| *owner = Owner::Unknown);
            owners.extend(self.weigh_roots().into_iter().map(|bytes| (bytes, Owner::Process)));
        }
        (self.lasting.owners, self.lasting.is_overwritten) = (owners, false);
        if !self.lasting.owners.values().any(|&owner| owner == Owner::Unknown) {
            return;
        }
        let mut roots = self.pointers_in_statics();
        self.list_pointers(self.closure.clone(), &mut roots);
        let reach = self.reach_from(roots, MAX_BYTES);
        for (bytes, owner) in self.lasting.owners.iter_mut().filter(|it| *it.1 == Owner::Unknown) {
            let may_be_reached =
                reach.starts.contains(&hide(bytes.get().start)) || reach.bytes > MAX_BYTES;
            *owner = if may_be_reached { Owner::Model } else { Owner::Process };
        }
    }

    pub(super) fn find_captured(&mut self) {
        self.captured.arenas = Some(Vec::new());
        self.reach_from(vec![hide(self.closure.start)], MAX_BYTES);
        self.captured.arenas = None;
    }

    /// Called when the model's code has run, before chains are followed.
    pub(super) fn check_heavy_roots(&mut self) {
        self.lasting.is_overwritten |= self.has_overwritten_root();
    }

    fn has_overwritten_root(&self) -> bool {
        let mut words = self.pinned.words();
        self.lasting.heavy.iter().any(|(&at, &pointer)| words.get(at).map(hide) != Some(pointer))
    }

    /// Finds the heavy roots, and gives some of the allocations that lie only behind them.
    fn weigh_roots(&mut self) -> Vec<HiddenRange> {
        let (mut heavy, captured) = self.weigh_closure();
        heavy.extend(self.heavy_statics());

        let lasting = &mut self.lasting;
        let has_more = heavy.len() > lasting.heavy.len();
        let added = std::mem::take(&mut lasting.most_added);
        lasting.weighed_until = 2 * if has_more { GROWTH } else { added.max(GROWTH) };
        lasting.heavy = heavy.iter().map(|&(root, _)| root).collect();
        let behind = heavy.into_iter().flat_map(|(_, reach)| reach.allocations);
        behind.filter(|bytes| !captured.contains(&hide(bytes.get().start))).collect()
    }

    /// Gives its heavy roots, and the starts of the allocations behind the others.
    fn weigh_closure(&mut self) -> (Vec<(Root, Reach)>, FxHashSet<Hidden>) {
        let (mut roots, mut heavy, mut captured) = (Vec::new(), Vec::new(), FxHashSet::default());
        self.for_each_pointer(self.closure.clone(), |address, pointer| {
            roots.push((address, pointer))
        });
        for root in roots {
            let reach = self.weigh(root, MAX_BYTES);
            // The first weighing is before any comparison, whose own lists may yet add to it.
            let weights = &mut self.lasting.weights;
            let before =
                (self.lasting.weighed_until > 0).then(|| weights.insert(root.0, reach.bytes));
            let has_grown =
                before.flatten().is_some_and(|it| reach.bytes > it + GROWTH.max(it / 2));
            if has_grown || self.lasting.is_heavy(root) {
                heavy.push((root, reach));
            } else {
                captured.extend(reach.starts);
            }
        }
        (heavy, captured)
    }

    /// The lightest are taken for as long as there is room.
    fn heavy_statics(&mut self) -> Vec<(Root, Reach)> {
        let mut roots = Vec::new();
        self.for_each_pointer_in_statics(|address, pointer| roots.push((address, pointer)));
        let weigh = |root| (root, self.weigh(root, BEHIND_STATICS));
        let mut weighed: Vec<_> = roots.into_iter().map(weigh).collect();
        weighed.sort_by_key(|(_, reach)| reach.bytes);
        let mut bytes = 0;
        weighed.retain(|(root, reach)| {
            let is_known = self.lasting.is_heavy(*root);
            bytes += if is_known { 0 } else { reach.bytes };
            is_known || bytes > BEHIND_STATICS
        });
        weighed
    }

    /// A heavy root stays so while it is not changed, and is not followed again.
    fn weigh(&mut self, root: Root, most_bytes: usize) -> Reach {
        self.reach_from(vec![root.1], if self.lasting.is_heavy(root) { 0 } else { most_bytes })
    }

    fn reach_from(&mut self, mut words: Vec<Hidden>, most_bytes: usize) -> Reach {
        let mut reach = Reach::default();
        while let Some(word) = words.pop().filter(|_| reach.bytes <= most_bytes) {
            let Some(bytes) = self.target_of(word).and_then(|it| self.extent_to_follow(it)) else {
                continue;
            };
            let is_shared = self.lasting.owners.get(&hide_range(&bytes)) == Some(&Owner::Process);
            if is_shared || !reach.starts.insert(hide(bytes.start)) {
                continue;
            }
            if reach.bytes == 0 || bytes.len() > MAX_CACHED_BYTES {
                reach.allocations.push(hide_range(&bytes));
            }
            reach.bytes += weight(&bytes);
            if reach.bytes <= most_bytes {
                self.list_pointers(bytes, &mut words);
            }
        }
        reach
    }
}
