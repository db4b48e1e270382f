//! The memory beyond its stack that a thread may change.
//!
//! That is the statics, the frames of the model's other threads, each allocation that the run has
//! made, and the older ones and the unknown pages that it can reach. Those pages and the test's own
//! allocations are taken in whole, or the region has a `Gap`. Of the other allocations, only those
//! nearest to the statics and to the thread's stack are taken.

use std::ops::Range;

use super::allocations::Allocations;
use super::heap;
use super::lasting::{Lasting, Room};
use super::lines::Lines;
use super::mappings::Mappings;
use super::nearby::Nearby;
use super::reader::{Span, bytes_of, targets_in, words};
use super::snapshot::{MAX_BYTES, Snapshot};
use super::statics::statics;
use crate::rt::op::Site;

/// The room of a search that is cut short anyway, since large regions are slow to compare.
const BYTES_AFTER_GAP: usize = 256 << 10;

/// The room for allocations that may be no part of the model. Those near the statics have so much,
/// and so do those near the thread's stack.
const NEAR_SHARED_BYTES: usize = 64 << 10;
const WIDE_SHARED_BYTES: usize = 2 << 20;

/// The runtime runs at most this far below a thread's frames.
const RUNTIME_BYTES: usize = 128 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Near,
    Wide,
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
}

#[derive(Default)]
pub struct Region {
    statics: Vec<Range<usize>>,
    is_recorded: bool,
    lasting: Lasting,
    mappings: Mappings,
    closure: Range<usize>,
    /// Whether no copy has been made in this round.
    is_new_round: bool,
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
            (self.statics, self.is_recorded) = (statics(), heap::is_recorded());
        }
        (self.gap, self.closure) = (None, closure.clone());
        self.allocations = self.is_recorded.then(|| {
            let shared = if scope == Scope::Wide { WIDE_SHARED_BYTES } else { NEAR_SHARED_BYTES };
            let room = Room { own: self.own_room(), shared };
            let old = self.lasting.reach(closure, &self.statics, room);
            Allocations::begin(old, shared)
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
        if self.nearby.is_some() || !self.mappings.begin(scope, snapshots[0].start) {
            self.note_gap(Gap::Allocator);
        }
        let captured = targets_in(&self.closure).into_iter().map(|(_, target)| target);
        self.follow(captured.collect());
    }

    /// Called with the words of the thread's stack, and the addresses of its changes so far.
    pub fn begin_round(&mut self, words: impl Iterator<Item = usize>) {
        self.is_new_round = true;
        self.follow(words.collect());
    }

    /// Adds what these words lead to.
    fn follow(&mut self, mut next: Vec<usize>) {
        if let Some(nearby) = &mut self.nearby {
            return nearby.follow(&mut self.lines, next);
        }
        while let Some(allocations) = self.allocations.as_mut().filter(|_| !next.is_empty()) {
            allocations.add_nearest(next.iter().copied(), &mut self.lines);
            next = self.add_unknown_pages(next.into_iter());
        }
    }

    /// Adds the unknown pages to which these words point, and gives their words.
    fn add_unknown_pages(&mut self, pointers: impl Iterator<Item = usize>) -> Vec<usize> {
        let (before, room) = (self.lines.spans().len(), self.own_room());
        if !self.mappings.add_unknown(pointers, &mut self.lines, room) {
            self.note_gap(Gap::Size);
        }
        words(&bytes_of(&self.lines.spans()[before..])).collect()
    }

    /// Like `copy_to`, when the user's code is about to run. The first copy of a round shows which
    /// unknown pages the region leads to.
    pub fn copy_before_stretch(&mut self, snapshot: &mut Snapshot) {
        self.copy_to(snapshot);
        while self.is_new_round && self.allocations.is_some() {
            let behind = self.add_unknown_pages(snapshot.words());
            self.is_new_round = !behind.is_empty();
            if self.is_new_round {
                self.follow(behind);
                self.copy_to(snapshot);
            }
        }
        self.mappings.expire();
    }

    pub fn is_allocated(&self, address: usize) -> bool {
        self.allocations.is_some() && heap::around(address).is_some()
    }

    pub fn copy_to(&mut self, snapshot: &mut Snapshot) {
        let room = self.own_room().saturating_sub(self.lines.bytes());
        self.spans.clear();
        self.spans.extend_from_slice(self.lines.spans());
        if self.allocations.as_ref().is_some_and(|all| !all.list_within(room, &mut self.spans)) {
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
            assert!(region.allocations.as_ref().unwrap().list_within(MAX_BYTES, &mut spans));
            spans.contains(&span)
        };
        assert!(is_listed());
        drop(captured);
        assert!(!is_listed());
    }
}
