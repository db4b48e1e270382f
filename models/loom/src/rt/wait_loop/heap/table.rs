//! The recorded allocations of the process, by their addresses.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::Test;
use super::pages::{MAX_LEN, claim};
use super::sparse::SparseArray;
use crate::rt::wait_loop::reader::{PAGE, page_of};

/// Allocations start at multiples of this.
pub const GRANULE: usize = 16;

/// An entry has a length, the number of a test, and a bit for `is_of_search`.
const LENGTHS: u64 = 1 << 32;
pub const TESTS: u32 = 1 << 31;

/// The entry of the allocation that starts at each granule, or 0.
static STARTS: SparseArray = SparseArray::new(claim);

/// The start of the last allocation that has reached into each page from an earlier one.
static PAGES: SparseArray = SparseArray::new(claim);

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
