//! Follows pointers through all that the model has allocated, to any depth.
//!
//! Old pointers lie about in unused bytes, and a large allocation is an easy target for them. One
//! that is older than the run is not the model's: it is the search's own, a captured output, or
//! what another test has left. So the chains end there.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::{ADDRESS_BITS, Gap, Region, contains};
use crate::rt::wait_loop::arena::Found;
use crate::rt::wait_loop::heap::MAX_CACHED_BYTES;

/// The large allocations that chains have met.
#[derive(Default)]
pub struct Large {
    /// Those that were there before this run.
    older: FxHashSet<Range<usize>>,
    others: FxHashSet<Range<usize>>,
}

/// Whether chains go on through large allocations that are not known to be older than the run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unknown {
    Follow,
    Note,
}

impl Region {
    /// Called between two runs, when the model has no memory.
    pub(super) fn find_older_allocations(&mut self) {
        let mut met = std::mem::take(&mut self.large.older);
        met.extend(self.large.others.drain());
        met.retain(|bytes| self.allocation_at(bytes.start).as_ref() == Some(bytes));
        self.large.older = met;
    }

    /// Adds all to which a chain of pointers leads from these words. Gives the pointers into older
    /// allocations.
    pub(super) fn add_reachable(&mut self, mut words: Vec<usize>, unknown: Unknown) -> Vec<usize> {
        let mut into_older = Vec::new();
        while let Some(word) = words.pop() {
            let is_tagged = self.heap.may_contain(word & ADDRESS_BITS);
            let target = if is_tagged { word & ADDRESS_BITS } else { word };
            if !self.is_worth_following(target) || !self.reached.insert(target) {
                continue;
            }
            let Some(bytes) = self.extent_of(target) else { continue };
            if self.places.runtime.iter().any(|runtime| bytes.contains(&runtime.start)) {
                continue;
            }
            // A small chunk seems to be in use while it is cached, so its age is not known.
            if bytes.len() > MAX_CACHED_BYTES {
                if self.large.older.contains(&bytes) {
                    into_older.push(target);
                    continue;
                }
                self.large.others.insert(bytes.clone());
                if unknown == Unknown::Note {
                    continue;
                }
            }
            if self.scanned.insert(bytes.start) && self.add_whole(bytes.clone()) {
                self.list_pointers(bytes, &mut words);
            }
        }
        into_older
    }

    /// The frames of another thread, or the allocation, that an address is in.
    pub(super) fn extent_of(&mut self, target: usize) -> Option<Range<usize>> {
        let frames = self.places.other_frames.iter().find(|frames| frames.contains(&target));
        if frames.is_some() || contains(&self.left_out, target) {
            return frames.cloned();
        }
        self.allocation_at(target)
    }

    /// One in this thread's arena, or in pages of its own.
    fn allocation_at(&mut self, address: usize) -> Option<Range<usize>> {
        match self.arena.as_mut()?.look_up(&self.pinned, address) {
            Some(Found::Allocation(bytes)) => return Some(bytes),
            Some(Found::Free) => {}
            Some(Found::Unknown) => self.note_gap(Gap::Allocator),
            None => return self.mapped.allocation_at(address),
        }
        None
    }
}
