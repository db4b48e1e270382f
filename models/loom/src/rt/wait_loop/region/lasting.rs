//! Tells which of the memory that outlives the executions is the model's.
//!
//! What the test's closure has captured is, and so is what lies behind the statics if it is little.
//! The rest is the process's: the tables of a backtrace, a captured output, what another test has
//! left, and the search's own data. Old pointers in unused bytes often lead to that.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Region;
use crate::rt::wait_loop::heap::MAX_CACHED_BYTES;
use crate::rt::wait_loop::lines::{LINE, MAX_BYTES};

/// The most that may last behind the statics that are the model's. The lightest come first.
const BYTES_BEHIND_STATICS: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Owner {
    /// The allocation has not been seen between two runs, and so counts as the model's.
    Unknown,
    Model,
    Process,
}

#[derive(Default)]
pub struct Lasting {
    /// Those of the large allocations that chains have met. A small one seems to be in use while it
    /// is cached, so it is not known to last.
    owners: FxHashMap<Range<usize>, Owner>,
    /// The pointers in statics that lead to too much, by their addresses.
    heavy: FxHashMap<usize, usize>,
    /// Whether that is up to date.
    is_weighed: bool,
    /// Whether this run has changed such a pointer, and may have reused the memory behind it.
    is_overwritten: bool,
}

impl Lasting {
    /// Whether an allocation that a chain has met is no part of the model.
    pub fn is_shared(&mut self, bytes: &Range<usize>) -> bool {
        bytes.len() > MAX_CACHED_BYTES
            && *self.owners.entry(bytes.clone()).or_insert(Owner::Unknown) == Owner::Process
            && !self.is_overwritten
    }

    /// Called with the bytes that the statics have added to a comparison.
    pub fn note_behind_statics(&mut self, bytes: usize) {
        self.is_weighed &= bytes <= 2 * BYTES_BEHIND_STATICS;
    }
}

/// What can be reached from some pointers.
#[derive(Default)]
struct Reach {
    /// Each allocation counts as at least a line. It stops once this is over its limit.
    bytes: usize,
    large: FxHashSet<Range<usize>>,
}

impl Region {
    /// Called between two runs, when the model has only the memory that lasts.
    pub(super) fn find_owners(&mut self, closure: usize) {
        let mut owners = std::mem::take(&mut self.lasting.owners);
        owners.retain(|bytes, _| self.allocation_at(bytes.start).as_ref() == Some(bytes));
        if self.has_overwritten_heavy_static() || !self.lasting.is_weighed {
            owners.values_mut().for_each(|owner| *owner = Owner::Unknown);
            owners.extend(self.weigh_statics().into_iter().map(|bytes| (bytes, Owner::Process)));
        }
        (self.lasting.owners, self.lasting.is_overwritten) = (owners, false);
        if !self.lasting.owners.values().any(|&owner| owner == Owner::Unknown) {
            return;
        }
        let (mut roots, _) = self.pointers_in_statics();
        roots.push(closure);
        let reach = self.reach_from(roots, MAX_BYTES);
        for (bytes, owner) in self.lasting.owners.iter_mut().filter(|it| *it.1 == Owner::Unknown) {
            let may_be_reached = reach.large.contains(bytes) || reach.bytes > MAX_BYTES;
            *owner = if may_be_reached { Owner::Model } else { Owner::Process };
        }
    }

    /// The pointers in statics that are the model's, and the others.
    pub(super) fn pointers_in_statics(&self) -> (Vec<usize>, Vec<usize>) {
        let (mut light, mut heavy) = (Vec::new(), Vec::new());
        self.for_each_pointer_in_statics(|address, pointer| {
            let is_heavy = self.lasting.heavy.get(&address) == Some(&pointer);
            if is_heavy { &mut heavy } else { &mut light }.push(pointer);
        });
        (light, heavy)
    }

    /// Called when the model's code has run, before chains are followed.
    pub(super) fn check_heavy_statics(&mut self) {
        self.lasting.is_overwritten |= self.has_overwritten_heavy_static();
    }

    fn has_overwritten_heavy_static(&self) -> bool {
        let mut words = self.pinned.words();
        self.lasting.heavy.iter().any(|(&address, &pointer)| words.get(address) != Some(pointer))
    }

    /// Gives some of the large allocations behind those that are newly found to be heavy.
    fn weigh_statics(&mut self) -> Vec<Range<usize>> {
        let (mut known, mut others) = (FxHashMap::default(), Vec::new());
        self.for_each_pointer_in_statics(|address, pointer| {
            if self.lasting.heavy.get(&address) == Some(&pointer) {
                known.insert(address, pointer);
            } else {
                others.push((address, pointer));
            }
        });
        let weigh = |(address, pointer)| {
            (self.reach_from(vec![pointer], BYTES_BEHIND_STATICS), address, pointer)
        };
        let mut weighed: Vec<_> = others.into_iter().map(weigh).collect();
        weighed.sort_by_key(|(reach, ..)| reach.bytes);

        let (mut bytes, mut large) = (0, Vec::new());
        for (reach, address, pointer) in weighed {
            bytes += reach.bytes;
            if bytes > BYTES_BEHIND_STATICS {
                known.insert(address, pointer);
                large.extend(reach.large);
            }
        }
        (self.lasting.heavy, self.lasting.is_weighed) = (known, true);
        large
    }

    fn reach_from(&mut self, mut words: Vec<usize>, most_bytes: usize) -> Reach {
        let (mut reach, mut starts) = (Reach::default(), FxHashSet::default());
        while let Some(word) = words.pop().filter(|_| reach.bytes <= most_bytes) {
            let Some(bytes) = self.target_of(word).and_then(|it| self.extent_to_follow(it)) else {
                continue;
            };
            if self.lasting.owners.get(&bytes) == Some(&Owner::Process)
                || !starts.insert(bytes.start)
            {
                continue;
            }
            reach.bytes += bytes.len().max(LINE);
            reach.large.extend((bytes.len() > MAX_CACHED_BYTES).then(|| bytes.clone()));
            if reach.bytes <= most_bytes {
                self.list_pointers(bytes, &mut words);
            }
        }
        reach
    }
}
