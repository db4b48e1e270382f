//! Guesses what a thread may change, where allocations are not recorded.
//!
//! Any word may be a pointer. What lies around its target is taken, and the pointers next to the
//! target are followed in turn. That finds most progress, and proves nothing.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::lines::{LINE, Lines};
use super::reader::{PAGE, WORD, page_of, pages_of, read, target_of, targets_in};
use super::region::Scope;
use super::snapshot::MAX_BYTES;
use super::statics::constants;

/// The longest chain of pointers that is followed.
const MAX_DEPTH: usize = 4;

/// The bytes before and after a target that may hold further pointers.
const FOLLOWED: (usize, usize) = (64, 256);

pub struct Nearby {
    scope: Scope,
    statics: Vec<Range<usize>>,
    /// The thread's stack, the snapshots and the constants.
    left_out: Vec<Range<usize>>,
    followed: FxHashSet<usize>,
}

impl Nearby {
    pub fn new(scope: Scope, statics: Vec<Range<usize>>, mut left_out: Vec<Range<usize>>) -> Self {
        left_out.extend(constants());
        Self { scope, statics, left_out, followed: FxHashSet::default() }
    }

    /// Adds what these words and those of the statics lead to, the nearest first.
    pub fn add_to(&mut self, lines: &mut Lines, words: impl Iterator<Item = usize>) {
        let statics = self.statics.iter().filter(|statics| statics.len() <= MAX_BYTES);
        let in_statics = statics.flat_map(targets_in).map(|(_, target)| target);
        let mut targets: Vec<_> = words.filter_map(target_of).chain(in_statics).collect();
        let mut most_bytes = MAX_BYTES;
        for _ in 0..MAX_DEPTH {
            let mut further = Vec::new();
            for target in targets {
                if self.spent(lines) < most_bytes && self.add_around(lines, target) {
                    let next = targets_in(&(target - FOLLOWED.0..target + FOLLOWED.1));
                    further.extend(next.into_iter().map(|(_, target)| target));
                }
            }
            most_bytes = most_bytes.min(self.spent(lines) + self.scope.shared_room() / MAX_DEPTH);
            targets = further;
        }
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
        let margin = if self.scope == Scope::Wide { PAGE } else { 1024 };
        let around = target - margin..target + margin;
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
