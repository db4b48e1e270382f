//! The memory beyond its stack that a thread may change.
//!
//! That is the statics, the frames of the model's other threads, each allocation that the run has
//! made, and the older ones and the other memory that it can reach. The test's own are taken in
//! whole, or the region has a `Gap`. Of the others, only those nearest to the statics and to the
//! thread's stack are taken.

use std::ops::Range;

use super::allocations::Allocations;
use super::heap::{self, Test};
use super::lasting::{Lasting, Room};
use super::lines::Lines;
use super::nearby::Nearby;
use super::non_heap::{NonHeap, Source};
use super::reader::{Span, bytes_of, targets_in, words};
use super::snapshot::{MAX_BYTES, Snapshot};
use super::statics::statics;
use crate::rt::op::Site;

/// The room of a search that is cut short anyway, since large regions are slow to compare.
const BYTES_AFTER_GAP: usize = 256 << 10;

/// The runtime runs at most this far below a thread's frames.
const RUNTIME_BYTES: usize = 128 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Near,
    Wide,
}

impl Scope {
    /// The room for memory that may be no part of the model. The allocations near the statics have
    /// so much, and so do those near the thread's stack, and the unknown pages.
    pub fn shared_room(self) -> usize {
        if self == Self::Wide { 2 << 20 } else { 64 << 10 }
    }
}

/// Why a region may lack memory that its thread can reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    /// Its allocations are not recorded.
    Allocator,
    Size,
}

/// Where things are in one execution.
#[derive(Default)]
pub struct Places {
    pub last_yield: Option<Site>,
    /// The frames of the thread itself, which are compared elsewhere, and those of the others.
    pub frames: Range<usize>,
    pub other_frames: Vec<Range<usize>>,
    /// What the test has captured, and its own locals.
    pub closure: Range<usize>,
    pub locals: Range<usize>,
}

#[derive(Default)]
pub struct Region {
    statics: Vec<Range<usize>>,
    is_recorded: bool,
    lasting: Lasting,
    pub non_heap: NonHeap,
    /// Whether the next copy may have pointers that have not been followed out of the heap.
    has_new_pointers: bool,
    /// Present in a run that compares memory, if allocations are recorded.
    allocations: Option<Allocations>,
    /// It stands in for them if they are not.
    nearby: Option<Nearby>,
    /// All that is not taken as a whole allocation.
    lines: Lines,
    /// Those of the last snapshot.
    spans: Vec<Span>,
    last_yield: Option<Site>,
    /// The worst one in this run's comparison, and the yield of its loop.
    pub gap: Option<(Gap, Site)>,
    /// The worst one that the search has had to accept.
    pub accepted_gap: Option<(Gap, Site)>,
}

pub fn addresses_of<T: ?Sized>(value: &T) -> Range<usize> {
    let start = std::ptr::from_ref(value).addr();
    start..start + size_of_val(value)
}

impl Region {
    /// Called before a run that will compare memory. Most searches have none.
    pub fn begin_run(&mut self, closure: &Range<usize>, scope: Scope) {
        if self.statics.is_empty() {
            self.is_recorded = heap::is_recorded();
        }
        // The test may have loaded a library.
        if self.statics.is_empty() || scope == Scope::Wide {
            self.statics = statics();
        }
        self.gap = None;
        self.allocations = self.is_recorded.then(|| {
            let room = Room { own: self.own_room(), shared: scope.shared_room() };
            let old = self.lasting.reach(closure, &self.statics, room);
            Allocations::begin(old, room.shared)
        });
    }

    #[inline]
    pub fn end_run(&mut self) {
        self.allocations = None;
    }

    /// Starts a comparison, whose snapshots lie at these addresses.
    pub fn begin(&mut self, scope: Scope, places: Places, snapshots: [Range<usize>; 3]) {
        self.last_yield = places.last_yield;
        self.lines.clear();
        for range in [&self.statics[..], &places.other_frames].concat() {
            if self.lines.bytes() + range.len() <= MAX_BYTES {
                self.lines.add(range);
            } else {
                self.note_gap(Gap::Size);
            }
        }
        self.nearby = self.allocations.is_none().then(|| {
            let stack = places.frames.start - RUNTIME_BYTES..places.frames.end;
            Nearby::new(scope, &mut self.lines, [&snapshots[..], &[stack]].concat())
        });
        if self.nearby.is_some() || !self.non_heap.begin(scope, places.locals, snapshots[0].start) {
            self.note_gap(Gap::Allocator);
        }
        let captured = targets_in(&places.closure).into_iter();
        self.add_non_heap(captured.map(|(_, target)| target), Source::Direct);
        self.has_new_pointers = true;
    }

    /// Called with the words of the thread's stack, and the addresses of its changes so far.
    pub fn begin_round(&mut self, words: Vec<usize>, has_changes: bool) {
        self.has_new_pointers |= has_changes;
        if let Some(nearby) = &mut self.nearby {
            nearby.follow(&mut self.lines, words);
        } else if let Some(allocations) = &mut self.allocations {
            allocations.add_behind_stack(&words, &mut self.lines);
            self.has_new_pointers |= self.add_non_heap(words.into_iter(), Source::Direct);
        }
    }

    /// Adds what these words point to outside the heap. Gives whether that is anything new.
    fn add_non_heap(&mut self, pointers: impl Iterator<Item = usize>, source: Source) -> bool {
        let (before, room) = (self.lines.spans().len(), self.own_room());
        let Some(allocations) = &mut self.allocations else { return false };
        let fits = self.non_heap.add(pointers, source, &mut self.lines, room);
        let behind: Vec<_> = words(&bytes_of(&self.lines.spans()[before..])).collect();
        allocations.add_behind_non_heap(&behind, &mut self.lines, &mut self.non_heap.other_threads);
        if !fits {
            self.note_gap(Gap::Size);
        }
        !behind.is_empty()
    }

    /// Like `copy_to`, when the user's code is about to run.
    pub fn copy_before_stretch(&mut self, snapshot: &mut Snapshot) {
        self.copy_to(snapshot);
        while self.has_new_pointers && self.add_non_heap(snapshot.words(), Source::Region) {
            self.copy_to(snapshot);
        }
        self.has_new_pointers = false;
        self.non_heap.expire();
    }

    /// Whether it has had no room for an allocation behind a stack, or behind an unknown page.
    pub fn has_overflowed(&self) -> bool {
        self.allocations.as_ref().is_some_and(|all| all.has_overflowed)
    }

    pub fn is_in_own_allocation(&self, address: usize) -> bool {
        self.allocations.is_some()
            && heap::around(address).is_some_and(|it| it.test == Test::current())
    }

    /// Whether the last copy lacks a word because another thread's allocation has been freed.
    pub fn is_gone_from_other_thread(&self, address: usize) -> bool {
        self.allocations.as_ref().is_some_and(|all| all.is_gone_from_other_thread(address))
    }

    pub fn copy_to(&mut self, snapshot: &mut Snapshot) {
        let room = self.own_room().saturating_sub(self.lines.bytes());
        self.spans.clear();
        self.spans.extend_from_slice(self.lines.spans());
        if self.allocations.as_mut().is_some_and(|all| !all.list_within(room, &mut self.spans)) {
            self.note_gap(Gap::Size);
        }
        self.spans.sort_unstable();
        // A run may have got the address of an older allocation.
        self.spans.dedup();
        snapshot.take(&self.spans);
    }

    fn own_room(&self) -> usize {
        if matches!(self.accepted_gap, Some((Gap::Size, _))) { BYTES_AFTER_GAP } else { MAX_BYTES }
    }

    fn note_gap(&mut self, gap: Gap) {
        if self.gap.is_none_or(|(worst, _)| worst < gap) {
            self.gap = self.last_yield.map(|site| (gap, site));
        }
    }
}

#[cfg(all(test, target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
mod tests {
    use std::hint::black_box;

    use super::*;

    #[test]
    fn an_older_allocation_is_compared_until_it_is_freed() {
        let (mut region, mut spans) = (Region::default(), Vec::with_capacity(1000));
        let captured = vec![1_u8; 200];
        let span = Span::from(addresses_of(&captured[..]));
        region.begin_run(&addresses_of(black_box(&captured)), Scope::Near);
        let mut is_listed = || {
            spans.clear();
            assert!(region.allocations.as_mut().unwrap().list_within(MAX_BYTES, &mut spans));
            spans.contains(&span)
        };
        assert!(is_listed());
        drop(captured);
        assert!(!is_listed());
    }
}
