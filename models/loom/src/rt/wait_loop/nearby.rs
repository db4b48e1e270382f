//! Guesses what a thread may change, where allocations are not recorded.
//!
//! Any word may be a pointer. What lies around its target is taken, and the pointers next to the
//! target are followed in turn. That finds most progress, and proves nothing.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::lines::{LINE, Lines};
use super::reader::{PAGE, WORD, page_of, pages_of, read, target_of, targets_in};
use super::region::Scope;
use super::statics::constants;

/// The longest chain of pointers that is followed.
const MAX_DEPTH: usize = 4;

/// The bytes before and after a target that may hold further pointers.
const FOLLOWED: (usize, usize) = (64, 256);

/// The most bytes that the chains from the stack add, and those from the other roots.
const NEAR_ROOMS: [usize; 2] = [128 << 10, 32 << 10];
const WIDE_ROOMS: [usize; 2] = [1 << 20, 256 << 10];

pub struct Nearby {
    /// The bytes that are taken on each side of a target.
    margin: usize,
    room: usize,
    /// The thread's stack, the snapshots and the constants.
    left_out: Vec<Range<usize>>,
    followed: FxHashSet<usize>,
}

impl Nearby {
    /// Begins with what the lines point to.
    pub fn new(scope: Scope, lines: &mut Lines, mut left_out: Vec<Range<usize>>) -> Self {
        left_out.extend(constants());
        let (margin, [of_stack, room]) = match scope {
            Scope::Near => (1024, NEAR_ROOMS),
            Scope::Wide => (PAGE, WIDE_ROOMS),
        };
        let mut nearby = Self { margin, room, left_out, followed: FxHashSet::default() };
        // The frames of other threads come last, and matter more than the statics.
        let spans = lines.spans().iter().rev().map(|span| span.start..span.start + span.len);
        let targets = spans.flat_map(|span| targets_in(&span)).map(|(_, target)| target).collect();
        nearby.follow(lines, targets);
        nearby.followed.clear();
        Self { room: of_stack, ..nearby }
    }

    /// Adds what these words lead to, the nearest first.
    pub fn follow(&mut self, lines: &mut Lines, mut words: Vec<usize>) {
        let most_bytes = self.spent(lines) + self.room;
        for _ in 0..MAX_DEPTH {
            for target in std::mem::take(&mut words).into_iter().filter_map(target_of) {
                if self.spent(lines) < most_bytes && self.add_around(lines, target) {
                    let next = targets_in(&(target - FOLLOWED.0..target + FOLLOWED.1));
                    words.extend(next.into_iter().map(|(_, target)| target));
                }
            }
        }
        self.room = most_bytes.saturating_sub(self.spent(lines));
    }

    /// A target counts even if it adds nothing, since it takes time.
    fn spent(&self, lines: &Lines) -> usize {
        lines.bytes() + LINE * self.followed.len()
    }

    /// Gives whether the target is new, and is mapped.
    fn add_around(&mut self, lines: &mut Lines, target: usize) -> bool {
        if !target.is_multiple_of(WORD) || self.is_left_out(target) || !self.followed.insert(target)
        {
            return false;
        }
        let around = target - self.margin..target + self.margin;
        for page in pages_of(&around).filter(|&page| !self.is_left_out(page)) {
            if lines.has_part_of(page) || read(page, &mut [0]) {
                lines.add(around.start.max(page)..around.end.min(page + PAGE));
            }
        }
        lines.has_part_of(page_of(target))
    }

    fn is_left_out(&self, address: usize) -> bool {
        self.left_out.iter().any(|range| (page_of(range.start)..range.end).contains(&address))
    }
}
