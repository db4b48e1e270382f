//! The memory beyond its stack that a thread may change.
//!
//! That is the statics, the frames of the model's other threads, and what pointers lead to. Types
//! are unknown here. So, as in a conservative garbage collector, any word may be a pointer. The
//! model's own memory is taken in whole, or the region has a `Gap`. Of what the model shares with
//! the rest of the process, only the nearest part is.

mod captured;
mod lasting;
mod reachable;
mod roots;
mod shared;

use std::ops::Range;

use corogate_engine::fiber::spare_stacks;
use rustc_hash::FxHashSet;

use super::arena::Arena;
use super::chunk::Mapped;
use super::heap::OwnHeap;
use super::hidden::{Hidden, hide};
use super::lines::{Lines, MAX_BYTES};
use super::pinned::Pinned;
use super::reader::{PAGE, WORD, mapped_around, page_of, pages_of};
use super::statics::{constants, statics};
use crate::rt::op::Site;
use captured::Captured;
use lasting::Lasting;
use roots::Roots;
use shared::Heaps;

/// The wide scope takes in the mapped pages this near to the thread's first allocations.
const HEAP_BYTES: usize = 256 << 10;

/// The most allocations of the model. Each takes as long to find as a page takes to compare.
const MAX_ALLOCATIONS: usize = 1 << 14;

/// The room of a search that is cut short anyway, since large regions are slow to compare.
const BYTES_AFTER_GAP: usize = 1 << 20;
const ALLOCATIONS_AFTER_GAP: usize = 128;

/// The runtime runs at most this far below a thread's frames.
const RUNTIME_BYTES: usize = 128 << 10;

/// The frames of the scheduler and of its callers lie this near to each other.
const SCHEDULER_BYTES: usize = 16 << 10;

/// A process maps its memory this near to its statics, its heap or its stacks.
const SPREAD: usize = usize::MAX >> usize::BITS.saturating_sub(40);

/// The bits of a pointer that are no tag or counter.
const ADDRESS_BITS: usize = u64::MAX.unbounded_shr(16) as usize;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Scope {
    Near,
    /// It takes in more of the shared memory, and the whole heap if that is small.
    #[default]
    Wide,
}

/// Why a region may lack memory that its thread can reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    /// Where its allocations begin and end is not known.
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
    /// The thread's frames point to these too, and they would lead to all of the runtime.
    pub runtime: Vec<Range<usize>>,
}

#[derive(Default)]
pub struct Region {
    heap: OwnHeap,
    arena: Option<Arena>,
    closure: Range<usize>,
    captured: Captured,
    mapped: Mapped,
    pinned: Pinned,
    new_pins: usize,
    /// Those that compare memory.
    runs: usize,
    statics: Vec<Range<usize>>,
    constants: Vec<Range<usize>>,
    free_lists: Vec<Range<usize>>,
    /// Those of the model's threads, whether they are in use or not.
    stacks: Vec<Range<usize>>,
    /// Words outside these are taken for numbers. Many are pairs of small ones, and each try is slow.
    plausible: [Range<usize>; 3],
    lasting: Lasting,
    roots: Roots,
    /// The worst one in this run's comparison, and the yield of its loop.
    pub gap: Option<(Gap, Site)>,
    /// The worst one that the search has had to accept.
    pub accepted_gap: Option<(Gap, Site)>,
    scope: Scope,
    places: Places,
    /// The thread's stack and the copies, which are never read.
    left_out: [Range<usize>; 2],
    lines: Lines,
    /// The targets that have been followed, and the starts of their allocations.
    reached: FxHashSet<Hidden>,
    scanned: FxHashSet<Hidden>,
}

pub fn addresses_of<T: ?Sized>(value: &T) -> Range<usize> {
    let start = std::ptr::from_ref(value).addr();
    start..start + size_of_val(value)
}

impl Region {
    /// Called before the first run, with the addresses of the test's closure.
    pub fn begin_search(&mut self, closure: Range<usize>) {
        (self.closure, self.statics) = (closure, statics());
        for statics in self.statics.iter().filter(|statics| statics.len() <= MAX_BYTES) {
            let whole = statics.start.next_multiple_of(WORD)..statics.end;
            self.pinned.for_each_word(whole, |_, word| {
                self.roots.first_statics.extend(self.heap.may_contain(word).then(|| hide(word)));
            });
        }
    }

    /// Called before a run that will compare memory. Most searches have none.
    pub fn begin_run(&mut self, places: Places) {
        self.runs += 1;
        if self.runs == 1 {
            self.survey();
        }
        self.move_to(places);
        self.stacks = spare_stacks();
        self.capture(hide(self.closure.start));
        self.list_targets(self.closure.clone(), &mut Vec::new());
        self.find_owners();
        self.gap = None;
    }

    fn survey(&mut self) {
        self.constants = constants();
        let statics = self.statics.first().map_or(0, |statics| statics.start);
        self.plausible = [statics, self.heap.samples[0], around_scheduler().start]
            .map(|known| known.saturating_sub(SPREAD).max(known / 2)..known.saturating_add(SPREAD));
        self.free_lists = self.find_free_lists();
        self.arena = Arena::find(&self.statics);
        if let Some(arena) = &mut self.arena {
            self.pinned = Pinned::new(arena, &self.statics);
        }
        let stacks = [spare_stacks(), vec![around_scheduler()]].concat();
        self.mapped = Mapped::without([&stacks[..], &self.constants].concat());
    }

    fn move_to(&mut self, mut places: Places) {
        places.runtime.push(around_scheduler());
        places.runtime.extend_from_slice(&self.free_lists);
        places.runtime.push(self.pinned.pin());
        self.places = places;
    }

    /// Starts again with what needs no pointer. The scheduler calls it, with where it keeps copies.
    pub fn begin(&mut self, scope: Scope, places: Places, copies: Range<usize>) {
        self.left_out = [places.frames.start - RUNTIME_BYTES..places.frames.end, copies];
        self.scope = scope;
        self.move_to(places);
        match &mut self.arena {
            Some(arena) => arena.forget_blocks(&self.pinned),
            None => self.note_gap(Gap::Allocator),
        }

        self.lines.clear();
        self.scanned.clear();
        for range in [&self.statics[..], &self.places.other_frames].concat() {
            self.add_whole(range);
        }
        if scope == Scope::Wide {
            self.add_heap();
        }
    }

    /// An index or a packed pointer may lead there.
    fn add_heap(&mut self) {
        for sample in self.heap.samples {
            for page in pages_of(&mapped_around(sample, HEAP_BYTES)) {
                if !self.is_left_out(page) {
                    self.lines.add(page..page + PAGE);
                }
            }
        }
    }

    /// Adds what the words of the thread's stack and the statics reach now.
    pub fn begin_round(&mut self, stack: Vec<Hidden>) {
        self.forget_pointers();
        // Old pointers on a stack lead to all that other tests have, and those change it.
        self.add_from(stack, Heaps::Own);
        let heaps = if self.scope == Scope::Wide { Heaps::Any } else { Heaps::Own };
        self.add_from(self.pointers_in_statics(), heaps);
    }

    /// Called when pointers may have changed, so that all are followed again.
    pub fn forget_pointers(&mut self) {
        self.reached.clear();
        self.scanned.clear();
        self.mapped.forget_unmapped();
        self.check_heavy_roots();
    }

    /// Adds what can be reached from words that are in use, such as those of a lock's data.
    pub fn reach(&mut self, data: Vec<Hidden>) {
        self.add_from(data, Heaps::Any);
    }

    fn add_from(&mut self, mut roots: Vec<Hidden>, heaps: Heaps) {
        let shared = self.add_reachable(roots.clone());
        if heaps == Heaps::Own && self.arena.is_some() {
            roots.retain(|&root| !self.is_own(root.get()));
        }
        match self.scope {
            Scope::Near => shared.into_iter().for_each(|it| self.add_first_link(it.get())),
            Scope::Wide => roots.extend(shared),
        }
        self.follow(roots, heaps);
    }

    /// Whether this thread's allocations may come to lie at an address.
    pub fn is_for_allocations(&self, address: usize) -> bool {
        (self.heap.may_contain(address) || self.captured.contains(address))
            && !contains(&self.statics, address)
            && !contains(&self.free_lists, address)
    }

    pub fn lines(&self) -> &Lines {
        &self.lines
    }

    /// Copies the lines. It allocates nothing.
    pub fn copy_to(&self, copy: &mut [u8]) {
        self.pinned.read_spans(self.lines.spans(), copy);
    }

    /// Gives whether there is room for it.
    fn add_whole(&mut self, range: Range<usize>) -> bool {
        let most = if self.is_cut_short() { ALLOCATIONS_AFTER_GAP } else { MAX_ALLOCATIONS };
        let has_room =
            self.scanned.len() <= most && self.lines.add_within(range, self.most_bytes());
        if !has_room {
            self.note_gap(Gap::Size);
        }
        has_room
    }

    fn most_bytes(&self) -> usize {
        if self.is_cut_short() { BYTES_AFTER_GAP } else { MAX_BYTES }
    }

    fn is_cut_short(&self) -> bool {
        matches!(self.accepted_gap, Some((Gap::Size, _)))
    }

    fn note_gap(&mut self, gap: Gap) {
        if self.gap.is_none_or(|(worst, _)| worst < gap) {
            self.gap = self.places.last_yield.map(|site| (gap, site));
        }
    }

    fn pointers_in_statics(&self) -> Vec<Hidden> {
        let mut list = Vec::new();
        self.for_each_pointer_in_statics(|_, pointer| list.push(pointer));
        list
    }

    fn for_each_pointer_in_statics(&self, mut visit: impl FnMut(usize, Hidden)) {
        for statics in self.statics.iter().filter(|statics| statics.len() <= self.most_bytes()) {
            self.for_each_pointer(statics.clone(), &mut visit);
        }
    }

    pub fn list_pointers(&self, range: Range<usize>, list: &mut Vec<Hidden>) {
        self.for_each_pointer(range, |_, pointer| list.push(pointer));
    }

    /// Visits the words of a range that may be pointers, each with its address.
    fn for_each_pointer(&self, range: Range<usize>, mut visit: impl FnMut(usize, Hidden)) {
        let whole = range.start.next_multiple_of(WORD)..range.end;
        self.pinned.for_each_word(whole, |address, word| {
            if word >= PAGE && contains(&self.plausible, word & ADDRESS_BITS) {
                visit(address, hide(word));
            }
        });
    }

    /// All of the statics are compared anyway.
    fn is_worth_following(&self, target: usize) -> bool {
        contains(&self.plausible, target)
            && !contains(&self.places.runtime, target)
            && !contains(&self.statics, target)
            && !self.mapped.is_unmapped(target)
            && (!contains(&self.stacks, target) || contains(&self.places.other_frames, target))
            && (self.heap.may_contain(target) || !contains(&self.constants, target))
    }

    fn is_left_out(&self, page: usize) -> bool {
        self.left_out.iter().any(|range| (page_of(range.start)..range.end).contains(&page))
    }
}

/// The frames of the scheduler, which must be the caller, and those of its own callers.
fn around_scheduler() -> Range<usize> {
    let local = 0_u8;
    let here = std::hint::black_box(&raw const local).addr();
    here - SCHEDULER_BYTES..here + SCHEDULER_BYTES
}

/// It runs for most words, and with iterators takes a third of a debug build's time.
fn contains(mut ranges: &[Range<usize>], address: usize) -> bool {
    while let [range, rest @ ..] = ranges {
        if range.start <= address && address < range.end {
            return true;
        }
        ranges = rest;
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_wide_scope_has_the_heap_that_no_pointer_leads_to() {
        let mut region = Region::default();
        region.begin_search(0..0);
        let sample = region.heap.samples[3];
        for scope in [Scope::Wide, Scope::Near] {
            let here = (&raw const scope).addr();
            region.begin_run(Places::default());
            region.begin(scope, Places { frames: here..here, ..Places::default() }, 0..0);
            assert_eq!(region.lines.has_part_of(page_of(sample)), scope == Scope::Wide);
        }
    }
}
