//! The memory beyond its stack that a thread may change.
//!
//! That is the statics, the frames of the model's other threads, and what pointers lead to. Types
//! and sizes are unknown here. So, as in a conservative garbage collector, any word may be a
//! pointer, and what lies near its target counts as reached.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::copies::Copies;
use super::heap::{OwnHeap, is_in_same_block};
use super::lines::Lines;
use super::reader::{PAGE, WORD, mapped_around, page_of, pages_of, read, words};
use super::statics::{constants, statics};

/// The most bytes of one kind of statics.
const MAX_STATICS_BYTES: usize = 2 << 20;

/// The wide scope takes in the mapped pages this near to the thread's first allocations.
const HEAP_BYTES: usize = 256 << 10;

/// The longest chain of pointers that is followed.
const MAX_DEPTH: usize = 4;

/// The most bytes that the later pointers of some chains may add. The nearest come first.
const FURTHER_BYTES: usize = 256 << 10;

/// The bytes before and after a target that may hold further pointers, if its size is not known.
const FOLLOWED: (usize, usize) = (64, 256);

/// The largest allocation that counts as a whole.
const MAX_SIZE: usize = 64 << 10;

/// The runtime runs at most this far below a thread's frames.
const RUNTIME_BYTES: usize = 128 << 10;

/// The frames of the scheduler and of its callers lie this near to each other.
const SCHEDULER_BYTES: usize = 16 << 10;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Scope {
    Near,
    /// It takes in more of what pointers lead to, and the whole heap if that is small.
    #[default]
    Wide,
}

impl Scope {
    /// The bytes that count on each side of a target. A hash table's entries lie before the address
    /// that it keeps.
    fn margin(self, has_size: bool) -> usize {
        match self {
            Self::Near if has_size => 128,
            Self::Near => 1024,
            Self::Wide => PAGE,
        }
    }
}

/// Where things are in one execution.
#[derive(Default)]
pub struct Places {
    /// The frames of the thread itself, which are compared elsewhere, and those of the others.
    pub frames: Range<usize>,
    pub other_frames: Vec<Range<usize>>,
    /// The thread's frames point to these too, and they would lead to all of the runtime.
    pub runtime: Vec<Range<usize>>,
}

#[derive(Default)]
pub struct Region {
    heap: OwnHeap,
    statics: Vec<Range<usize>>,
    constants: Vec<Range<usize>>,
    scope: Scope,
    places: Places,
    /// The stack on which the thread runs, and the copies.
    left_out: [Range<usize>; 3],
    lines: Lines,
    /// The targets of this round.
    followed: FxHashSet<usize>,
    /// Where each page that has been looked at in this round is in `copy`, if it could be read.
    offsets: FxHashMap<usize, Option<usize>>,
    copy: Copies<1>,
}

pub fn addresses_of<T: ?Sized>(value: &T) -> Range<usize> {
    let start = std::ptr::from_ref(value).addr();
    start..start + size_of_val(value)
}

impl Region {
    /// Starts again with what needs no pointer. The scheduler calls it, with where it keeps copies.
    pub fn begin(&mut self, scope: Scope, mut places: Places, copies: Range<usize>) {
        if self.statics.is_empty() {
            let limited = |all: Range<usize>| all.start..all.end.min(all.start + MAX_STATICS_BYTES);
            self.statics = statics().into_iter().map(limited).collect();
            self.constants = constants();
        }
        let scheduler = (&raw const copies).addr();
        places.runtime.push(scheduler - SCHEDULER_BYTES..scheduler + SCHEDULER_BYTES);
        let stack = places.frames.start - RUNTIME_BYTES..places.frames.end;
        self.left_out = [stack, addresses_of(self.copy.all()), copies];

        self.lines.clear();
        for range in self.statics.iter().chain(&places.other_frames) {
            self.lines.add(range.clone());
        }
        if scope == Scope::Wide {
            self.add_heap();
        }
        (self.scope, self.places) = (scope, places);
    }

    fn add_heap(&mut self) {
        for sample in self.heap.samples {
            for page in pages_of(&mapped_around(sample, HEAP_BYTES)) {
                if self.may_add(page) {
                    self.lines.add(page..page + PAGE);
                }
            }
        }
    }

    /// Adds what these words and the statics reach now.
    pub fn begin_round(&mut self, roots: Vec<usize>) {
        self.followed.clear();
        self.offsets.clear();
        self.reach(roots);
        let mut roots = Vec::new();
        for statics in self.statics.clone() {
            self.list_pointers(statics.start.next_multiple_of(WORD)..statics.end, &mut roots);
        }
        self.reach(roots);
    }

    /// Adds what lies next to these words, since progress may go on there.
    pub fn add_neighbours(&mut self, changed: impl Iterator<Item = usize>) {
        let most_bytes = self.lines.bytes() + FURTHER_BYTES;
        for address in changed {
            if self.lines.bytes() < most_bytes && self.is_own(address) {
                self.add_target(address);
            }
        }
    }

    pub fn lines(&self) -> &Lines {
        &self.lines
    }

    /// Whether an address is of this search or of the statics, and not of another test's heap.
    fn is_own(&self, address: usize) -> bool {
        self.heap.may_contain(address)
            || contains(&self.statics, address)
            || contains(&self.places.other_frames, address)
    }

    fn may_add(&self, page: usize) -> bool {
        let is_left_out = |range: &Range<usize>| (page_of(range.start)..range.end).contains(&page);
        !self.left_out.iter().any(is_left_out)
    }

    /// Adds what can be reached from these words.
    pub fn reach(&mut self, mut targets: Vec<usize>) {
        let mut most_bytes = usize::MAX;
        for depth in 1..=MAX_DEPTH {
            let mut further = Vec::new();
            for target in targets {
                let has_room = depth == 1 || self.lines.bytes() < most_bytes && self.is_own(target);
                if has_room
                    && self.is_worth_following(target)
                    && self.followed.insert(target)
                    && let Some(near) = self.add_target(target)
                {
                    self.list_pointers(near, &mut further);
                }
            }
            most_bytes = most_bytes.min(self.lines.bytes() + FURTHER_BYTES);
            targets = further;
        }
    }

    /// All of the statics are roots anyway.
    fn is_worth_following(&self, target: usize) -> bool {
        may_be_pointer(target)
            && !contains(&self.places.runtime, target)
            && !contains(&self.statics, target)
            && !contains(&self.constants, target)
    }

    /// Adds the bytes around a target, and gives those that may hold further pointers.
    fn add_target(&mut self, target: usize) -> Option<Range<usize>> {
        self.page(page_of(target))?;
        // A reference into an `Rc` or an `Arc` points behind its two counts.
        let end = [target, target - 2 * WORD].into_iter().find_map(|it| self.end_of_allocation(it));
        // What lies around a target in another test's heap is likely to change.
        let scope = if self.is_own(target) { self.scope } else { Scope::Near };
        let margin = scope.margin(end.is_some());
        let mut around = target - margin..end.unwrap_or(0).max(target + margin);
        if scope == Scope::Wide
            && end.is_none()
            && let Some(whole) = self.allocation_around(target)
        {
            around = around.start.min(whole.start)..around.end.max(whole.end);
        }
        for page in pages_of(&around).filter(|&page| is_in_same_block(page, target)) {
            if self.lines.has_part_of(page) || self.page(page).is_some() {
                self.lines.add(around.start.max(page)..around.end.min(page + PAGE));
            }
        }
        Some(match end {
            Some(end) => target..end.min(target + PAGE),
            None => target - FOLLOWED.0..target + FOLLOWED.1,
        })
    }

    /// What seems to be the allocation that a pointer leads into, as that of a hash table does.
    fn allocation_around(&mut self, target: usize) -> Option<Range<usize>> {
        let last = target - target % (2 * WORD);
        (last.saturating_sub(MAX_SIZE) + WORD..=last).rev().step_by(2 * WORD).find_map(|start| {
            self.end_of_allocation(start).filter(|&end| end > target).map(|end| start..end)
        })
    }

    /// glibc keeps an allocation's size in the word before it, with flags in bits 0 and 2. Bit 0 of
    /// the next one's says that this one is in use.
    fn end_of_allocation(&mut self, start: usize) -> Option<usize> {
        let is_size = |word: &usize| (32..u32::MAX as usize).contains(word) && word & 0b1010 == 0;
        let size = self.word(start - WORD).filter(is_size).filter(|&size| size <= MAX_SIZE)?;
        let end = start + (size & !0xf) - WORD;
        let next = self.word(end).filter(is_size)?;
        (start.is_multiple_of(2 * WORD) && next & 1 == 1).then_some(end)
    }

    fn word(&mut self, address: usize) -> Option<usize> {
        words(&self.page(page_of(address))?[address % PAGE..]).next()
    }

    fn list_pointers(&mut self, range: Range<usize>, pointers: &mut Vec<usize>) {
        for page in pages_of(&range) {
            if let Some(bytes) = self.page(page) {
                let part = &bytes[range.start.saturating_sub(page)..PAGE.min(range.end - page)];
                pointers.extend(words(part).filter(|&word| may_be_pointer(word)));
            }
        }
    }

    /// The bytes of a page, unless it is not mapped or is left out.
    fn page(&mut self, page: usize) -> Option<&[u8]> {
        if !self.offsets.contains_key(&page) {
            let offset = PAGE * self.offsets.len();
            let is_read = self.may_add(page)
                && read(page, self.copy.get_mut(0).get_mut(offset..offset + PAGE)?);
            self.offsets.insert(page, is_read.then_some(offset));
        }
        self.offsets[&page].map(|offset| &self.copy.get(0)[offset..][..PAGE])
    }
}

fn contains(ranges: &[Range<usize>], address: usize) -> bool {
    ranges.iter().any(|range| range.contains(&address))
}

fn may_be_pointer(word: usize) -> bool {
    (16 * PAGE..isize::MAX as usize).contains(&word) && word.is_multiple_of(WORD)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_wide_scope_has_the_heap_that_no_pointer_leads_to() {
        let mut region = Region::default();
        let sample = region.heap.samples[3];
        for scope in [Scope::Wide, Scope::Near] {
            let here = (&raw const scope).addr();
            region.begin(scope, Places { frames: here..here, ..Places::default() }, 0..0);
            assert_eq!(region.lines.has_part_of(page_of(sample)), scope == Scope::Wide);
        }
    }
}
