//! Follows pointers into memory that is no part of the model, and that other tests may use too.
//!
//! There can be any amount of that, such as the tables of a backtrace, so only what is nearest is
//! taken. The same is done for an allocator whose allocations are not known.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::{Region, Scope, contains};
use crate::rt::wait_loop::chunk::{ALIGNMENT, Chunk};
use crate::rt::wait_loop::heap::is_in_same_block;
use crate::rt::wait_loop::hidden::{Hidden, hide};
use crate::rt::wait_loop::lines::{LINE, MAX_BYTES};
use crate::rt::wait_loop::reader::{PAGE, WORD, page_of, pages_of, read_word};
use crate::rt::wait_loop::statics::allocators_locals;

/// The longest chain of pointers that is followed.
const MAX_DEPTH: usize = 4;

/// The most bytes that the later pointers of some chains may add. The nearest come first.
const FURTHER_BYTES: usize = 256 << 10;

/// The bytes before and after a target that may hold further pointers, if its size is not known.
const FOLLOWED: (usize, usize) = (64, 256);

/// The size of glibc's `malloc_state`.
const ARENA_BYTES: usize = 2200;

impl Scope {
    /// The bytes that count on each side of a target, if its allocation is not taken.
    fn margin(self) -> usize {
        match self {
            Self::Near => 1024,
            Self::Wide => PAGE,
        }
    }

    /// The largest allocation that is taken as the first link of a chain.
    fn largest(self) -> usize {
        match self {
            Self::Near => 64 << 10,
            Self::Wide => MAX_BYTES / 4,
        }
    }
}

/// Where the later pointers of a chain may lead.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Heaps {
    Own,
    /// Those of the system's other threads too, which may have built some of the test's data.
    Any,
}

impl Region {
    /// A call to glibc's allocator leaves pointers to its cache and its arena on the stack, and those
    /// lead to all free memory. Its thread-locals say where they are.
    pub(super) fn find_free_lists(&self) -> Vec<Range<usize>> {
        let mut targets = Vec::new();
        self.list_pointers(allocators_locals(), &mut targets);
        let extent = |target| self.allocation_from(target).unwrap_or(target..target + ARENA_BYTES);
        targets.into_iter().map(Hidden::get).map(extent).collect()
    }

    /// Adds what lies next to these words, since progress may go on there.
    pub fn add_neighbours(&mut self, changed: impl Iterator<Item = usize>) {
        let most_bytes = self.lines.bytes() + FURTHER_BYTES;
        for address in changed {
            if self.lines.bytes() < most_bytes && self.is_own(address) {
                self.add_around(address, self.scope.margin());
            }
        }
    }

    /// Whether an address is of this search or of the statics, and not of another test's heap.
    pub(super) fn is_own(&self, address: usize) -> bool {
        self.heap.may_contain(address)
            || contains(&self.statics, address)
            || contains(&self.places.other_frames, address)
    }

    pub(super) fn follow(&mut self, mut targets: Vec<Hidden>, heaps: Heaps) {
        let mut followed = FxHashSet::default();
        // The model's own memory needs the rest of the room.
        let mut most_bytes = self.most_bytes() / 2;
        for depth in 1..=MAX_DEPTH {
            let mut further = Vec::new();
            for target in targets.into_iter().map(Hidden::get) {
                // A target counts even if it adds nothing, since it takes time.
                let room = most_bytes.saturating_sub(self.lines.bytes() + LINE * followed.len());
                let is_near = depth == 1 || self.is_own(target);
                if room > 0
                    && (is_near || heaps == Heaps::Any)
                    && target.is_multiple_of(WORD)
                    && self.is_worth_following(target)
                    && followed.insert(hide(target))
                    && let Some(bytes) = self.add_target(target, room, is_near)
                {
                    self.list_pointers(bytes, &mut further);
                }
            }
            most_bytes = most_bytes.min(self.lines.bytes() + LINE * followed.len() + FURTHER_BYTES);
            targets = further;
        }
    }

    /// Like `follow`, for a chain of one pointer.
    pub(super) fn add_first_link(&mut self, target: usize) {
        if let Some(room) = (self.most_bytes() / 2).checked_sub(self.lines.bytes()) {
            self.add_target(target, room, true);
        }
    }

    /// Adds a target's allocation, or else what lies around it if it `is_near`. Gives the bytes that
    /// may hold further pointers.
    fn add_target(&mut self, target: usize, room: usize, is_near: bool) -> Option<Range<usize>> {
        if self.is_left_out(page_of(target)) {
            return None;
        }
        let allocation = self.extent_of(target).or_else(|| self.allocation_from(target));
        if let Some(bytes) = allocation.filter(|it| it.len() <= room.min(self.scope.largest())) {
            self.lines.add(bytes.clone());
            return Some(bytes.start.max(target - PAGE)..bytes.end.min(target + PAGE));
        }
        // What lies around a target in another test's heap is likely to change.
        let scope = if self.is_own(target) { self.scope } else { Scope::Near };
        (is_near && self.add_around(target, scope.margin()))
            .then_some(target - FOLLOWED.0..target + FOLLOWED.1)
    }

    /// What looks like an allocation that starts at this address, or at an `Arc`'s counts before it.
    fn allocation_from(&self, target: usize) -> Option<Range<usize>> {
        let (start, mut words) = (target - target % ALIGNMENT, self.pinned.words());
        let mut chunks = [start, start - ALIGNMENT].into_iter().map(|start| start - WORD);
        let chunk = chunks.find_map(|header| Chunk::at(&mut words, header))?;
        (!chunk.is_free && chunk.bytes.contains(&target)).then_some(chunk.bytes)
    }

    /// Gives whether the target is mapped.
    fn add_around(&mut self, target: usize, margin: usize) -> bool {
        let around = target - margin..target + margin;
        for page in pages_of(&around).filter(|&page| is_in_same_block(page, target)) {
            if self.lines.has_part_of(page) || !self.is_left_out(page) && read_word(page).is_some()
            {
                self.lines.add(around.start.max(page)..around.end.min(page + PAGE));
            }
        }
        self.lines.has_part_of(page_of(target))
    }
}
