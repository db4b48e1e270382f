//! The recorded allocations of the process, by their addresses.
//!
//! The hooks call this from any thread, so it takes no lock and uses no allocator.

use std::mem::ManuallyDrop;
use std::ops::Range;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicUsize};

use memmap2::MmapMut;

use super::{Recording, Test};
use crate::rt::wait_loop::reader::{PAGE, WORD, page_of};

/// Allocations start at multiples of this.
pub const GRANULE: usize = 16;

/// An entry has a length, the number of a test, and a bit for `is_of_search`.
const LENGTHS: u64 = 1 << 32;
pub const TESTS: u32 = 1 << 31;

/// Of a longer allocation only so much is recorded. That is far too much to compare.
const MAX_LEN: usize = 1 << 30;

const BITS_PER_LEVEL: u32 = 16;

/// The entry of the allocation that starts at each granule, or 0.
static STARTS: SparseArray = SparseArray(AtomicUsize::new(0));

/// The start of the last allocation that has reached into each page from an earlier one.
static PAGES: SparseArray = SparseArray(AtomicUsize::new(0));

static IS_COMPLETE: AtomicBool = AtomicBool::new(true);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Allocation {
    pub start: usize,
    /// It is a multiple of a word.
    pub len: usize,
    pub test: Test,
    /// Whether an execution has made it.
    pub is_of_search: bool,
}

impl Allocation {
    pub fn bytes(self) -> Range<usize> {
        self.start..self.start + self.len
    }

    #[inline]
    fn from_entry(start: usize, entry: &AtomicUsize) -> Option<Self> {
        let entry = entry.load(Relaxed) as u64;
        let (len, maker) = ((entry % LENGTHS) as usize, (entry / LENGTHS) as u32);
        (len > 0).then_some(Self { start, len, test: Test(maker / 2), is_of_search: maker % 2 > 0 })
    }
}

/// Whether there has been room for each entry.
pub fn is_complete() -> bool {
    IS_COMPLETE.load(Relaxed)
}

#[inline]
pub fn insert(Allocation { start, len, test, is_of_search }: Allocation) {
    let (len, maker) = (len.min(MAX_LEN), 2 * test.0 + u32::from(is_of_search));
    STARTS.set(start / GRANULE, (u64::from(maker) * LENGTHS) as usize + len);
    // A pointer may be one past the end.
    for page in start / PAGE + 1..(start + len) / PAGE + 1 {
        PAGES.set(page, start);
    }
}

#[inline]
pub fn remove(start: usize) -> Option<Allocation> {
    let entry = STARTS.get(start / GRANULE)?;
    Allocation::from_entry(start, entry).inspect(|_| entry.store(0, Relaxed))
}

#[inline]
pub fn starting_at(start: usize) -> Option<Allocation> {
    Allocation::from_entry(start, STARTS.get(start / GRANULE)?)
}

/// The allocation that an address is in, or is the end of.
pub fn around(address: usize) -> Option<Allocation> {
    let page = page_of(address);
    let in_page = STARTS.leaf_from(page / GRANULE).and_then(|entries| {
        let mut before = entries[..=address % PAGE / GRANULE].iter().enumerate().rev();
        before.find_map(|(index, entry)| Allocation::from_entry(page + GRANULE * index, entry))
    });
    let last = in_page.or_else(|| starting_at(PAGES.get(page / PAGE)?.load(Relaxed)))?;
    (last.start..=last.start + last.len).contains(&address).then_some(last)
}

/// Zeros, of which only the parts that have been set take memory. It is a tree of three levels, and
/// this is the address of its root. No node is ever freed.
struct SparseArray(AtomicUsize);

impl SparseArray {
    #[inline]
    fn get(&self, index: usize) -> Option<&AtomicUsize> {
        self.leaf_from(index)?.first()
    }

    /// The entry at an index, and those that follow it in its leaf.
    #[inline]
    fn leaf_from(&self, index: usize) -> Option<&[AtomicUsize]> {
        let middle = node(&node(&self.0)?[digit(index, 2)])?;
        Some(&node(&middle[digit(index, 1)])?[digit(index, 0)..])
    }

    #[inline]
    fn set(&self, index: usize, value: usize) {
        match self.get(index).or_else(|| self.grow_to(index)) {
            Some(entry) => entry.store(value, Relaxed),
            None => IS_COMPLETE.store(false, Relaxed),
        }
    }

    #[cold]
    fn grow_to(&self, index: usize) -> Option<&AtomicUsize> {
        let _paused = Recording::paused();
        let mut link = &self.0;
        for level in [2, 1, 0] {
            if node(link).is_none() {
                let mut new = ManuallyDrop::new(MmapMut::map_anon(WORD << BITS_PER_LEVEL).ok()?);
                let address = new.as_mut_ptr().expose_provenance();
                if link.compare_exchange(0, address, AcqRel, Acquire).is_err() {
                    drop(ManuallyDrop::into_inner(new));
                }
            }
            link = &node(link)?[digit(index, level)];
        }
        Some(link)
    }
}

#[inline]
fn digit(index: usize, level: u32) -> usize {
    index.unbounded_shr(level * BITS_PER_LEVEL) % (1 << BITS_PER_LEVEL)
}

#[inline]
fn node(link: &AtomicUsize) -> Option<&[AtomicUsize; 1 << BITS_PER_LEVEL]> {
    // SAFETY: a link is 0, or the address of so many words that stay mapped.
    unsafe { std::ptr::with_exposed_provenance::<[_; _]>(link.load(Acquire)).as_ref() }
}
