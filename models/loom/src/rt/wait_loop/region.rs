//! The memory beyond its stack that a thread may change.
//!
//! That is the statics, the frames of the model's other threads, and what pointers lead to. Types
//! and sizes are unknown here. So, as in a conservative garbage collector, any word may be a
//! pointer, and what lies near its target counts as reached.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::heap::{OwnHeap, is_in_same_block};
use super::lines::{LINE, Lines};
use super::pages::{MAX_SIZE, Pages};
use super::reader::{PAGE, WORD, mapped_around, page_of, pages_of};
use super::statics::{allocators_locals, constants, statics};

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

/// After so many comparisons it pays to read the heap directly.
const COMPARISONS_UNTIL_PINNED: usize = 8;

/// The size of glibc's `malloc_state`.
const ARENA_BYTES: usize = 2200;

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
    fn margin(self, is_start: bool) -> usize {
        match self {
            Self::Near if is_start => 128,
            Self::Near => 1024,
            Self::Wide => PAGE,
        }
    }

    /// How far before a target the start of its allocation is looked for.
    fn distance_to_start(self) -> usize {
        match self {
            Self::Near => 1024,
            Self::Wide => MAX_SIZE,
        }
    }
}

/// Where the later pointers of a chain may lead.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Heaps {
    Own,
    /// Those of the system's other threads too, which may have built some of the test's data.
    Any,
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
    free_lists: Vec<Range<usize>>,
    /// Smaller words are taken for numbers. Many are pairs of small ones, and each try is slow.
    lowest: usize,
    comparisons: usize,
    scope: Scope,
    places: Places,
    lines: Lines,
    /// The targets of the chains that are being followed.
    followed: FxHashSet<usize>,
    pages: Pages,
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
            // These are the C library's own, whatever allocator the test has.
            self.free_lists = self.find_free_lists();
            self.pages.try_allocator();
        }
        let scheduler = (&raw const copies).addr();
        places.runtime.push(scheduler - SCHEDULER_BYTES..scheduler + SCHEDULER_BYTES);
        places.runtime.extend_from_slice(&self.free_lists);
        let stack = places.frames.start - RUNTIME_BYTES..places.frames.end;
        self.pages.left_out = vec![stack, addresses_of(self.pages.copy.all()), copies];

        self.comparisons += 1;
        if self.comparisons == COMPARISONS_UNTIL_PINNED {
            self.pages.pin(&self.statics);
        }
        let known = self.statics.iter().map(|statics| statics.start).chain(self.heap.samples);
        self.lowest = known.fold(places.frames.start, usize::min) / 2;

        self.lines.clear();
        for range in self.statics.iter().chain(&places.other_frames) {
            self.lines.add(range.clone());
        }
        if scope == Scope::Wide {
            self.add_heap();
        }
        (self.scope, self.places) = (scope, places);
    }

    /// A call to glibc's allocator leaves pointers to its cache and its arena on the stack, and those
    /// lead to all free memory. Its thread-locals say where they are.
    fn find_free_lists(&mut self) -> Vec<Range<usize>> {
        let mut targets = Vec::new();
        self.pages.list(allocators_locals(), may_be_pointer, &mut targets);
        let extent = |target| match self.pages.allocation_at(target, 0) {
            Some(cache) => cache.bytes,
            None => target..target + ARENA_BYTES,
        };
        targets.into_iter().map(extent).collect()
    }

    fn add_heap(&mut self) {
        for sample in self.heap.samples {
            for page in pages_of(&mapped_around(sample, HEAP_BYTES)) {
                if !self.pages.is_left_out(page) {
                    self.lines.add(page..page + PAGE);
                }
            }
        }
    }

    /// Adds what these words and the statics reach now.
    pub fn begin_round(&mut self, roots: Vec<usize>) {
        self.pages.clear();
        // Old pointers on a stack lead to all that other tests have, and those change it.
        self.follow(roots, Heaps::Own);
        let mut roots = Vec::new();
        for statics in &self.statics {
            let words = statics.start.next_multiple_of(WORD)..statics.end;
            self.pages.list(words, may_be_pointer, &mut roots);
        }
        self.follow(roots, if self.scope == Scope::Wide { Heaps::Any } else { Heaps::Own });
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

    /// Copies the lines. It allocates nothing.
    pub fn copy_to(&self, copy: &mut [u8]) {
        self.pages.pinned.read_spans(self.lines.spans(), copy);
    }

    /// Whether an address is of this search or of the statics, and not of another test's heap.
    fn is_own(&self, address: usize) -> bool {
        self.heap.may_contain(address)
            || contains(&self.statics, address)
            || contains(&self.places.other_frames, address)
    }

    /// Adds what can be reached from words that are in use, such as those of a lock's data.
    pub fn reach(&mut self, data: Vec<usize>) {
        if !self.pages.has_sizes() {
            for &target in &data {
                if self.is_worth_following(target) && self.is_own(target) {
                    self.add_lines(target, target..target + MAX_SIZE);
                }
            }
        }
        self.follow(data, Heaps::Any);
    }

    fn follow(&mut self, mut targets: Vec<usize>, heaps: Heaps) {
        // A target that ended another chain may begin one here.
        self.followed.clear();
        let mut most_bytes = usize::MAX;
        for depth in 1..=MAX_DEPTH {
            let mut further = Vec::new();
            for target in targets {
                let is_foreign = depth > 1 && !self.is_own(target);
                let has_room = depth == 1 || self.size() < most_bytes;
                let add = if is_foreign { Self::add_allocation } else { Self::add_target };
                if has_room
                    && (!is_foreign || heaps == Heaps::Any)
                    && self.is_worth_following(target)
                    && self.followed.insert(target)
                    && let Some(near) = add(self, target)
                {
                    self.pages.list(near, may_be_pointer, &mut further);
                }
            }
            most_bytes = most_bytes.min(self.size() + FURTHER_BYTES);
            targets = further;
        }
    }

    /// A target counts even if it adds nothing, since it takes time.
    fn size(&self) -> usize {
        self.lines.bytes() + LINE * self.followed.len()
    }

    /// All of the statics are roots anyway.
    fn is_worth_following(&self, target: usize) -> bool {
        may_be_pointer(target)
            && target >= self.lowest
            && !contains(&self.places.runtime, target)
            && (self.heap.may_contain(target)
                || !contains(&self.constants, target) && !contains(&self.statics, target))
    }

    /// Adds the bytes around a target, and gives those that may hold further pointers.
    fn add_target(&mut self, target: usize) -> Option<Range<usize>> {
        self.pages.get(page_of(target))?;
        // What lies around a target in another test's heap is likely to change.
        let scope = if self.is_own(target) { self.scope } else { Scope::Near };
        let allocation = self.pages.allocation_at(target, scope.distance_to_start());
        let is_free = allocation.as_ref().is_some_and(|allocation| allocation.is_free);
        let bytes = allocation.filter(|_| !is_free).map(|allocation| allocation.bytes);
        // A reference into an `Rc` or an `Arc` points behind its two counts.
        let is_start = bytes.as_ref().is_some_and(|bytes| target - bytes.start <= 2 * WORD);
        let margin = scope.margin(is_start);
        let whole = bytes.clone().unwrap_or(target..target);
        self.add_lines(target, whole.start.min(target - margin)..whole.end.max(target + margin));
        match bytes {
            Some(bytes) => Some(bytes.start.max(target - PAGE)..bytes.end.min(target + PAGE)),
            None => (!is_free).then_some(target - FOLLOWED.0..target + FOLLOWED.1),
        }
    }

    /// Like `add_target`, but it takes only an allocation that starts there, and nothing around it.
    fn add_allocation(&mut self, target: usize) -> Option<Range<usize>> {
        let bytes = self.pages.allocation_at(target, 2 * WORD).filter(|it| !it.is_free)?.bytes;
        self.add_lines(target, bytes.clone());
        Some(bytes.start..bytes.end.min(target + PAGE))
    }

    fn add_lines(&mut self, target: usize, around: Range<usize>) {
        for page in pages_of(&around).filter(|&page| is_in_same_block(page, target)) {
            if self.lines.has_part_of(page) || self.pages.get(page).is_some() {
                self.lines.add(around.start.max(page)..around.end.min(page + PAGE));
            }
        }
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
