//! The memory beyond its stack that a thread may change.
//!
//! That is the statics, the frames of the model's other threads, each allocation that the run has
//! made, and the older ones that it can reach. The test's own are taken in whole, or the region has
//! a `Gap`. Of the others, only those nearest to the statics and to the thread's stack are taken.

use std::ops::Range;

use super::heap::{self, Allocation, Listing};
use super::lasting::{Lasting, Room};
use super::lines::Lines;
use super::nearby::Nearby;
use super::reader::{PAGE, Span, target_of};
use super::snapshot::{MAX_BYTES, Snapshot, weight};
use super::statics::statics;
use super::walk::Reached;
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

/// The allocations that a run can change.
struct Allocations {
    new: Listing,
    old: Reached,
    /// The room that is left for those to which only the thread's stack leads.
    spare_room: usize,
}

impl Allocations {
    /// Adds what these words lead to, such as a value that another thread of the system has made.
    /// Of an allocation that is too large, the bytes around a target go to the lines.
    fn add_nearest(&mut self, words: impl Iterator<Item = usize>, lines: &mut Lines) {
        let mut firsts = Vec::new();
        for target in words.filter_map(target_of) {
            let Some(it) = heap::around(target).filter(|it| !self.old.has(it.start)) else {
                continue;
            };
            if weight(it.len) <= self.spare_room {
                firsts.push(it);
            } else if self.spare_room >= 2 * PAGE && !self.new.has(it.start) {
                let before = lines.bytes();
                lines.add(it.start.max(target - PAGE)..it.bytes().end.min(target + PAGE));
                self.spare_room = self.spare_room.saturating_sub(lines.bytes() - before);
            }
        }
        self.spare_room -= self.old.add_nearest(firsts, self.spare_room);
    }

    /// Adds those that have not been freed. Gives whether the test's own fit in the room.
    fn list_within(&self, room: usize, spans: &mut Vec<Span>) -> bool {
        let (mut room, mut fits) = (room + self.old.shared_weight, !self.old.is_cut);
        let mut add = |allocation: Allocation| match room.checked_sub(weight(allocation.len)) {
            Some(left) => {
                room = left;
                spans.push(allocation.bytes().into());
            }
            None => fits = false,
        };
        let is_listed = self.new.for_each(&mut add);
        let is_there = |old: &Allocation| heap::starting_at(old.start) == Some(*old);
        self.old.allocations.iter().copied().filter(is_there).for_each(add);
        is_listed && fits
    }
}

#[derive(Default)]
pub struct Region {
    statics: Vec<Range<usize>>,
    is_recorded: bool,
    lasting: Lasting,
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
        self.gap = None;
        self.allocations = self.is_recorded.then(|| {
            let shared = if scope == Scope::Wide { WIDE_SHARED_BYTES } else { NEAR_SHARED_BYTES };
            let room = Room { own: self.own_room(), shared };
            let old = self.lasting.reach(closure, &self.statics, room);
            Allocations { new: Listing::begin(), old, spare_room: shared }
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
        if self.nearby.is_some() {
            self.note_gap(Gap::Allocator);
        }
    }

    /// Called with the words of the thread's stack, and the addresses of its changes so far.
    pub fn begin_round(&mut self, words: impl Iterator<Item = usize>) {
        if let Some(nearby) = &mut self.nearby {
            nearby.follow(&mut self.lines, words.collect());
        } else if let Some(allocations) = &mut self.allocations {
            allocations.add_nearest(words, &mut self.lines);
        }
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
