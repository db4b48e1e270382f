//! The memory that a thread can reach, and what the thread itself changes in it.
//!
//! Types and sizes are unknown here. So, as in a conservative garbage collector, any word may be a
//! pointer, and what lies near its target counts as reached. That takes in data of the runtime and
//! of other tests too. So the bytes are compared over each *stretch* of the user's code, and a word
//! that also changes between two stretches is not the thread's.

use std::cell::Cell;
use std::hint::black_box;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::reader::{PAGE, is_static, read, words};
use crate::rt::fingerprint::fingerprint;

const WORD: usize = size_of::<usize>();

/// The longest chain of pointers that is followed.
const MAX_DEPTH: usize = 4;

/// The most pages that the later pointers of some chains may add. The nearest come first.
const FURTHER_PAGES: usize = 64;

/// The bytes before and after a target that may hold further pointers, and those that are compared.
/// A hash table's entries lie before the address that it keeps.
const FOLLOWED: (usize, usize) = (64, 256);
const COMPARED: (usize, usize) = (PAGE, PAGE);

/// glibc keeps an allocation's size in the word before it, with flags in bits 0 and 2. A larger
/// word is taken for none.
const MAX_SIZE: usize = 64 << 10;

/// `Scope::Heap` takes in the mapped pages this near to the thread's first allocations.
const HEAP_BYTES: usize = 256 << 10;

/// An allocation of this size gets a mapping of its own, so the copies are no part of the heap.
const COPIES_BYTES: usize = 33 << 20;

/// Most of a page is unchanged, so it is compared in parts of this size first.
const PART: usize = 128;

/// glibc keeps so many freed chunks of each size for the thread that freed them. Those that one
/// thread frees for another are small.
const CACHED_CHUNKS: usize = 7;
const MAX_CACHED_BYTES: usize = 520;

/// An allocator gives each of the system's threads memory from few aligned blocks of this size.
const BLOCK: usize = 64 << 20;

/// The runtime's frames, and the system's data about its thread, lie this near to known frames.
const RUNTIME_BYTES: usize = 128 << 10;

pub fn may_be_pointer(word: usize) -> bool {
    (16 * PAGE..isize::MAX as usize).contains(&word) && word.is_multiple_of(WORD)
}

/// The parts of the heap that the search's thread allocates from. It is made before the first run.
pub struct OwnHeap {
    /// Where allocations of four sizes have been.
    samples: [usize; 4],
    /// An allocator first gives out the small chunks that the thread has freed, and those may lie
    /// among another thread's. Here they are kept from the test.
    _cached: Vec<Vec<u8>>,
}

impl Default for OwnHeap {
    fn default() -> Self {
        let allocate = |size| black_box(Vec::<u8>::with_capacity(size));
        let sizes = (24..=MAX_CACHED_BYTES).step_by(16).flat_map(|size| [size; CACHED_CHUNKS]);
        let _cached = sizes.map(allocate).collect();
        let chunks = [16, 256, 2048, 32 << 10].map(allocate);
        Self { samples: chunks.each_ref().map(|chunk| chunk.as_ptr().addr()), _cached }
    }
}

/// What is compared, and how many pages that reads for a stretch. Each takes in those before it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// What the data of the locks and cells that the thread writes reach.
    Data = 16,
    /// What its stack reaches.
    Reached = 64,
    /// Its whole heap, if that is small.
    Heap = 200,
}

pub struct Memory {
    pub scope: Scope,
    /// Chains of pointers are followed only into the blocks of these. Others are of other tests.
    samples: [usize; 4],
    /// The stacks on which the thread and the scheduler run, which are left out.
    stacks: [Range<usize>; 2],
    followed: FxHashSet<usize>,
    /// The pages that pointers have led to.
    reached: FxHashSet<usize>,
    pages: Vec<usize>,
    /// The index of each in `pages`.
    indices: FxHashMap<usize, usize>,
    /// Three copies of the pages: from the end of the last stretch, the start of this, and its end.
    copies: Vec<u8>,
    has_first_copy: bool,
    /// What the thread has added to each word, by its address. Another may have added to it too.
    changes: FxHashMap<usize, usize>,
    /// What others change, as `unit` names it.
    foreign: FxHashSet<usize>,
    /// The pages that are taken to have been read. The true number differs from run to run.
    pub cost: usize,
}

thread_local! {
    /// Its pages are mapped already.
    static SPARE_COPIES: Cell<Vec<u8>> = Cell::new(Vec::with_capacity(COPIES_BYTES));
}

impl Drop for Memory {
    fn drop(&mut self) {
        SPARE_COPIES.set(std::mem::take(&mut self.copies));
    }
}

impl Memory {
    pub fn new(heap: &OwnHeap, scope: Scope) -> Self {
        Self {
            scope,
            samples: heap.samples,
            stacks: Default::default(),
            followed: Default::default(),
            reached: Default::default(),
            pages: Vec::new(),
            indices: Default::default(),
            copies: SPARE_COPIES.take(),
            has_first_copy: false,
            changes: Default::default(),
            foreign: Default::default(),
            cost: 0,
        }
    }

    /// Adds what these words reach, and what has changed: progress may go on next to that.
    pub fn begin_round(&mut self, roots: impl Iterator<Item = usize>, frames: Range<usize>) {
        let scheduler = (&raw const frames).addr();
        self.stacks = [frames, scheduler..scheduler]
            .map(|frames| frames.start - RUNTIME_BYTES..frames.end + RUNTIME_BYTES);
        let roots = roots.filter(|_| self.scope != Scope::Data);
        let roots = roots.chain(self.changes.keys().copied()).collect();
        if self.scope == Scope::Heap && self.pages.is_empty() {
            self.add_heap();
        }
        self.reach(roots);
    }

    fn add_heap(&mut self) {
        for sample in self.samples {
            let distances = (0..HEAP_BYTES.min(sample)).step_by(PAGE);
            let mut add =
                |address: &usize| self.is_own(*address) && self.add_page(*address).is_some();
            distances.clone().map(|distance| sample - distance).find(|address| !add(address));
            distances.map(|distance| sample + distance).find(|address| !add(address));
        }
    }

    /// Adds what can be reached from these words.
    pub fn reach(&mut self, mut targets: Vec<usize>) {
        let mut most_pages = usize::MAX;
        for depth in 1..=MAX_DEPTH {
            let mut further = Vec::new();
            for target in targets {
                let has_room = depth == 1 || self.is_own(target) && self.reached.len() < most_pages;
                if may_be_pointer(target) && has_room && self.followed.insert(target) {
                    further.extend(self.add_target(target).unwrap_or_default());
                }
            }
            most_pages = most_pages.min(self.reached.len() + FURTHER_PAGES);
            targets = further;
        }
        let missing =
            3 * PAGE * self.pages.len() - self.copies.len().min(3 * PAGE * self.pages.len());
        // Unlike `resize`, this is quick in a build with no optimization too.
        self.copies.append(&mut vec![0; missing]);
    }

    /// Adds the pages around a target, and gives the words near it.
    fn add_target(&mut self, target: usize) -> Option<Vec<usize>> {
        self.add_page(target)?;
        let is_size = |word: &usize| (32..=MAX_SIZE).contains(word) && word & 0b1010 == 0;
        let size = self.words(target - WORD..target).pop().filter(is_size).map(|size| size & !0xf);
        let end = target + size.unwrap_or(0).max(COMPARED.1);
        let pages = (target - COMPARED.0) / PAGE..=end / PAGE;
        for page in pages.map(|page| page * PAGE).filter(|page| page / BLOCK == target / BLOCK) {
            if self.add_page(page).is_some() {
                self.reached.insert(page);
            }
        }
        Some(self.words(match size {
            Some(size) => target..target + size.min(PAGE) - WORD,
            None => target - FOLLOWED.0..target + FOLLOWED.1,
        }))
    }

    /// `None` unless the page of this address is compared. Its first copy is as it is now.
    fn add_page(&mut self, address: usize) -> Option<()> {
        let page = address - address % PAGE;
        if self.indices.contains_key(&page) {
            return Some(());
        }
        let is_stack = self.stacks.iter().any(|stack| stack.contains(&page)) && !self.is_own(page);
        let start = PAGE * self.pages.len();
        if self.copies.len() < start + PAGE {
            self.copies.extend_from_slice(&[0; PAGE]);
        }
        (!is_stack && !is_static(page) && read(page, &mut self.copies[start..][..PAGE])).then(
            || {
                self.indices.insert(page, self.pages.len());
                self.pages.push(page);
            },
        )
    }

    /// The words of a range, as far as the first copy has them.
    fn words(&self, range: Range<usize>) -> Vec<usize> {
        let part = |page: usize| {
            let copy = &self.copies[PAGE * self.indices.get(&page)?..][..PAGE];
            Some(&copy[range.start.saturating_sub(page)..PAGE.min(range.end - page)])
        };
        let pages = (range.start - range.start % PAGE..range.end).step_by(PAGE);
        pages.filter_map(part).flat_map(words).collect()
    }

    fn is_own(&self, address: usize) -> bool {
        self.samples.iter().any(|sample| sample / BLOCK == address / BLOCK)
    }

    /// What counts as another's once that has changed it: a word, or in another's heap the page.
    fn unit(&self, address: usize) -> usize {
        if self.is_own(address) { address } else { address - address % PAGE }
    }

    /// Called last before the user's code runs.
    pub fn begin_stretch(&mut self) {
        self.copy(1);
    }

    /// Called when another thread of the model runs. It may change what this one changes too.
    pub fn forget_last_stretch(&mut self) {
        self.has_first_copy = false;
    }

    /// Called first after the user's code has run.
    pub fn end_stretch(&mut self) {
        self.copy(2);
        self.cost += self.scope as usize;
        if std::mem::replace(&mut self.has_first_copy, true) {
            for (address, _) in self.differences(0) {
                self.foreign.insert(self.unit(address));
            }
        }
        let mut changes = std::mem::take(&mut self.changes);
        for (address, added) in self.differences(1) {
            let sum = changes.entry(address).or_default();
            *sum = sum.wrapping_add(added);
        }
        changes
            .retain(|&address, added| *added != 0 && !self.foreign.contains(&self.unit(address)));
        self.changes = changes;
        self.copies.copy_within(2 * PAGE * self.pages.len()..3 * PAGE * self.pages.len(), 0);
    }

    /// Names all that the thread has changed and not undone.
    pub fn fingerprint(&self) -> u64 {
        let names = self.changes.iter().map(|(&address, &added)| fingerprint([address, added, 0]));
        names.fold(0, u64::wrapping_add)
    }

    fn copy(&mut self, which: usize) {
        let copy = &mut self.copies[which * PAGE * self.pages.len()..];
        for (&page, bytes) in self.pages.iter().zip(copy.chunks_exact_mut(PAGE)) {
            // One that has been unmapped since keeps its old bytes.
            read(page, bytes);
        }
    }

    /// The address of each word in which the next copy differs from this one, and by how much.
    fn differences(&self, which: usize) -> Vec<(usize, usize)> {
        let copies = self.copies.as_ptr().addr()..self.copies.as_ptr().addr() + self.copies.len();
        let copy = |which: usize| self.copies[which * PAGE * self.pages.len()..].chunks_exact(PAGE);
        let mut found = Vec::new();
        for (&page, (old, new)) in self.pages.iter().zip(copy(which).zip(copy(which + 1))) {
            if old == new {
                continue;
            }
            let parts = (page..).step_by(PART).zip(old.chunks(PART).zip(new.chunks(PART)));
            for (start, (old, new)) in parts.filter(|(_, (old, new))| old != new) {
                let added = words(old).zip(words(new)).map(|(old, new)| new.wrapping_sub(old));
                found.extend((start..).step_by(WORD).zip(added));
            }
        }
        found.retain(|(address, added)| *added != 0 && !copies.contains(address));
        found
    }
}
