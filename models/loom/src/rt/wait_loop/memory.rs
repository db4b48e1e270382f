//! The memory that a thread can reach, and what the thread itself changes in it.
//!
//! Types and sizes are unknown here. So, as in a conservative garbage collector, any word may be a
//! pointer, and what lies near its target counts as reached. That takes in data of the runtime and
//! of other tests too. So the bytes are compared over each *stretch* of the user's code, and a word
//! that also changes between two stretches is not the thread's.

use std::hint::black_box;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::reader::{PAGE, is_static, read, words};
use crate::rt::fingerprint::fingerprint;

const WORD: usize = size_of::<usize>();

/// The longest chain of pointers that is followed.
const MAX_DEPTH: usize = 4;

/// The later pointers of all chains may add so many pages for each of the first. The nearest win.
const FURTHER_PAGES: usize = 2;

/// The bytes before and after a target that may hold further pointers, and those that are compared.
/// A hash table's entries lie before the address that it keeps.
const FOLLOWED: (usize, usize) = (64, 256);
const COMPARED: (usize, usize) = (1024, PAGE);

/// glibc keeps an allocation's size in the word before it. A larger word is taken for none.
const MAX_SIZE: usize = 64 << 10;

/// glibc keeps so many freed chunks of each size up to this one for the thread that freed them.
const CACHED_CHUNKS: usize = 7;
const MAX_CACHED_BYTES: usize = 1032;

/// An allocator gives each of the system's threads memory from few aligned blocks of this size.
const BLOCK: usize = 64 << 20;

/// The runtime's frames, and the system's data about its thread, lie this near to known frames.
const RUNTIME_BYTES: usize = 128 << 10;

/// The parts of the heap that the search's thread allocates from. It is made before the first run.
pub struct OwnHeap {
    blocks: [usize; 3],
    /// An allocator first gives out the small chunks that the thread has freed, and those may lie
    /// among another thread's. Here they are kept from the test.
    _cached: Vec<Vec<u8>>,
}

impl Default for OwnHeap {
    fn default() -> Self {
        let allocate = |size| black_box(Vec::<u8>::with_capacity(size));
        let sizes = (24..=MAX_CACHED_BYTES).step_by(16).flat_map(|size| [size; CACHED_CHUNKS]);
        let _cached = sizes.map(allocate).collect();
        let chunks = [16, 256, 2 * MAX_CACHED_BYTES].map(allocate);
        Self { blocks: chunks.each_ref().map(|chunk| chunk.as_ptr().addr() / BLOCK), _cached }
    }
}

#[derive(Default)]
pub struct Memory {
    /// Chains of pointers are followed only into these. Others hold the heaps of other tests.
    own_blocks: [usize; 3],
    /// The stacks on which the thread and the scheduler run, which are left out.
    stacks: [Range<usize>; 2],
    followed: FxHashSet<usize>,
    pages: Vec<usize>,
    /// Three copies of the pages: from the end of the last stretch, the start of this, and its end.
    copies: Vec<u8>,
    has_first_copy: bool,
    /// The bits that the thread has changed, by the address of their word.
    changes: FxHashMap<usize, usize>,
    /// What others change, as `unit` names it.
    foreign: FxHashSet<usize>,
}

impl Memory {
    pub fn new(heap: &OwnHeap) -> Self {
        Self { own_blocks: heap.blocks, ..Self::default() }
    }

    /// Adds what these words reach, and what has changed: progress may go on next to that.
    pub fn begin_round(&mut self, roots: impl Iterator<Item = usize>, frames: Range<usize>) {
        let scheduler = (&raw const frames).addr();
        self.stacks = [frames, scheduler..scheduler]
            .map(|frames| frames.start - RUNTIME_BYTES..frames.end + RUNTIME_BYTES);
        self.reach(roots.chain(self.changes.keys().copied()).collect());
    }

    /// Adds what can be reached from these words.
    pub fn reach(&mut self, mut targets: Vec<usize>) {
        let (known_pages, mut most_pages) = (self.pages.len(), usize::MAX);
        for depth in 1..=MAX_DEPTH {
            let mut further = Vec::new();
            for target in targets {
                let may_be_pointer = (16 * PAGE..isize::MAX as usize).contains(&target)
                    && target.is_multiple_of(WORD)
                    && (depth == 1 || self.is_own(target));
                if may_be_pointer && self.pages.len() < most_pages && self.followed.insert(target) {
                    further.extend(self.add_target(target).unwrap_or_default());
                }
            }
            if depth == 1 {
                let first_pages = 2.max(self.pages.len() - known_pages);
                most_pages = self.pages.len() + FURTHER_PAGES * first_pages;
            }
            targets = further;
        }
        self.copies.resize(3 * PAGE * self.pages.len(), 0);
    }

    /// Adds the pages around a target, and gives the words near it.
    fn add_target(&mut self, target: usize) -> Option<Vec<usize>> {
        self.add_page(target)?;
        let size = self.word(target - WORD).filter(|&size| size <= MAX_SIZE).unwrap_or(0);
        let pages = (target - COMPARED.0) / PAGE..=(target + size.max(COMPARED.1)) / PAGE;
        for page in pages.map(|page| page * PAGE).filter(|page| page / BLOCK == target / BLOCK) {
            self.add_page(page);
        }
        let near = (target..target + FOLLOWED.1).chain(target - FOLLOWED.0..target);
        Some(near.step_by(WORD).filter_map(|address| self.word(address)).collect())
    }

    /// `None` unless the page of this address is compared. Its first copy is as it is now.
    fn add_page(&mut self, address: usize) -> Option<()> {
        let page = address - address % PAGE;
        if self.pages.contains(&page) {
            return Some(());
        }
        let is_stack = self.stacks.iter().any(|stack| stack.contains(&page)) && !self.is_own(page);
        let start = PAGE * self.pages.len();
        self.copies.resize(self.copies.len().max(start + PAGE), 0);
        (!is_stack && !is_static(page) && read(page, &mut self.copies[start..][..PAGE]))
            .then(|| self.pages.push(page))
    }

    /// A word as the first copy has it.
    fn word(&self, address: usize) -> Option<usize> {
        let index = self.pages.iter().position(|&page| page == address - address % PAGE)?;
        words(&self.copies[index * PAGE + address % PAGE..]).next()
    }

    fn is_own(&self, address: usize) -> bool {
        self.own_blocks.contains(&(address / BLOCK))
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
        if std::mem::replace(&mut self.has_first_copy, true) {
            for (address, _) in self.differences(0) {
                self.foreign.insert(self.unit(address));
            }
        }
        let mut changes = std::mem::take(&mut self.changes);
        for (address, bits) in self.differences(1) {
            *changes.entry(address).or_default() ^= bits;
        }
        changes.retain(|&address, bits| *bits != 0 && !self.foreign.contains(&self.unit(address)));
        self.changes = changes;
        self.copies.copy_within(2 * PAGE * self.pages.len().., 0);
    }

    /// Names all that the thread has changed and not undone.
    pub fn fingerprint(&self) -> u64 {
        let names = self.changes.iter().map(|(&address, &bits)| fingerprint([address, bits, 0]));
        names.fold(0, u64::wrapping_add)
    }

    fn copy(&mut self, which: usize) {
        let copy = &mut self.copies[which * PAGE * self.pages.len()..];
        for (&page, bytes) in self.pages.iter().zip(copy.chunks_exact_mut(PAGE)) {
            // One that has been unmapped since keeps its old bytes.
            read(page, bytes);
        }
    }

    /// The address and the bits of each word in which a copy differs from the next.
    fn differences(&self, which: usize) -> Vec<(usize, usize)> {
        let copies = self.copies.as_ptr().addr()..self.copies.as_ptr().addr() + self.copies.len();
        let copy = |which: usize| self.copies[which * PAGE * self.pages.len()..].chunks_exact(PAGE);
        let pairs = self.pages.iter().zip(copy(which).zip(copy(which + 1)));
        let changed = pairs.filter(|(_, (old, new))| old != new).flat_map(|(&page, (old, new))| {
            (page..).step_by(WORD).zip(words(old).zip(words(new)).map(|(old, new)| old ^ new))
        });
        changed.filter(|(address, bits)| *bits != 0 && !copies.contains(address)).collect()
    }
}
