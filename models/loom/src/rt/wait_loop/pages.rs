//! The pages that a search for pointers has looked at, and the allocations that they show.

use std::hint::black_box;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::copies::Copies;
use super::pinned::Pinned;
use super::reader::{PAGE, WORD, page_of, pages_of, words};

/// The largest allocation that is recognized.
pub const MAX_SIZE: usize = 64 << 10;

/// glibc's allocations start at multiples of this.
const ALIGNMENT: usize = 2 * WORD;

/// The bits of its sizes that are no part of the number.
const FLAGS: usize = 0b111;

#[derive(Default)]
pub struct Pages {
    /// What is never read.
    pub left_out: Vec<Range<usize>>,
    /// Where each page is in `copy`, if it could be read.
    offsets: FxHashMap<usize, Option<usize>>,
    pub copy: Copies<1>,
    pub pinned: Pinned,
    /// Whether the allocator is known not to be glibc's. Its words would then give wrong sizes.
    lacks_sizes: bool,
}

pub struct Allocation {
    pub bytes: Range<usize>,
    pub is_free: bool,
}

impl Pages {
    /// Finds out whether allocations can be recognized.
    pub fn try_allocator(&mut self) {
        let samples = [24, 1000, 5000].map(|size| black_box(Vec::<u8>::with_capacity(size)));
        self.clear();
        self.lacks_sizes = !samples.iter().all(|sample| {
            let found = self.allocation_at(sample.as_ptr().addr(), 0);
            // The allocator may give a little more than it was asked for.
            found.is_some_and(|it| it.bytes.len().wrapping_sub(sample.capacity()) < 48)
        });
    }

    /// Makes this thread's heap and the statics be read directly, if the allocator is glibc's. So no
    /// sanitizer sees that, since each has an allocator of its own.
    pub fn pin(&mut self, statics: &[Range<usize>]) {
        let pin = Pinned::new_pin();
        self.clear();
        if cfg!(target_os = "linux") && self.allocation_at(pin.as_ptr().addr(), 0).is_some() {
            // SAFETY: the pin's header says that it is in a heap, and the loader has told the statics.
            self.pinned = unsafe { Pinned::new(pin, statics) };
        }
    }

    pub fn has_sizes(&self) -> bool {
        !self.lacks_sizes
    }

    /// Makes each page be read anew.
    pub fn clear(&mut self) {
        self.offsets.clear();
    }

    pub fn is_left_out(&self, page: usize) -> bool {
        self.left_out.iter().any(|range| (page_of(range.start)..range.end).contains(&page))
    }

    /// The bytes of a page, unless it is not mapped or is left out.
    pub fn get(&mut self, page: usize) -> Option<&[u8]> {
        let offset = match self.offsets.get(&page) {
            Some(&offset) => offset,
            None => self.load(page),
        };
        offset.map(|offset| &self.copy.get(0)[offset..][..PAGE])
    }

    fn load(&mut self, page: usize) -> Option<usize> {
        let offset = PAGE * self.offsets.len();
        let is_read = !self.is_left_out(page)
            && self.pinned.read(page, self.copy.get_mut(0).get_mut(offset..offset + PAGE)?);
        self.offsets.insert(page, is_read.then_some(offset));
        is_read.then_some(offset)
    }

    fn word(&mut self, address: usize) -> Option<usize> {
        words(&self.get(page_of(address))?[address % PAGE..]).next()
    }

    /// Lists the words of a range that pass a test. The range starts at a whole word.
    pub fn list(&mut self, range: Range<usize>, test: fn(usize) -> bool, list: &mut Vec<usize>) {
        for page in pages_of(&range) {
            if let Some(bytes) = self.get(page) {
                let part = &bytes[range.start.saturating_sub(page)..PAGE.min(range.end - page)];
                list.extend(words(part).filter(|&word| test(word)));
            }
        }
    }

    /// What looks like an allocation that has this address, and starts at most so far before it.
    pub fn allocation_at(&mut self, address: usize, distance: usize) -> Option<Allocation> {
        let mut start = address - address % ALIGNMENT;
        let first = start.saturating_sub(distance);
        while !self.lacks_sizes && start >= first {
            let header = start.checked_sub(WORD)?;
            let page = self.get(page_of(header))?;
            // Most words are no size, and this passes over them quickly.
            let sizes = words(&page[..header % PAGE + WORD]).rev().step_by(ALIGNMENT / WORD);
            let may_fit = |&(start, size): &(usize, usize)| {
                is_size(size) && size <= MAX_SIZE && start + (size & !FLAGS) - WORD > address
            };
            let found = (first..=start).rev().step_by(ALIGNMENT).zip(sizes).find(may_fit);
            let Some((candidate, size)) = found else {
                start = page_of(header);
                continue;
            };
            if let Some(allocation) = self.confirm(candidate, size & !FLAGS) {
                return Some(allocation);
            }
            start = candidate - ALIGNMENT;
        }
        None
    }

    /// Bit 0 of the next allocation's size says that this one is in use. A free one ends with its
    /// own size.
    fn confirm(&mut self, start: usize, size: usize) -> Option<Allocation> {
        let end = start + size - WORD;
        let is_free = self.word(end).filter(|&next| is_size(next))? & 1 == 0;
        let is_whole = !is_free || self.word(end - WORD)? == size;
        is_whole.then_some(Allocation { bytes: start..end, is_free })
    }
}

/// glibc keeps an allocation's size in the word before it, with flags in bits 0 and 2.
fn is_size(word: usize) -> bool {
    (32..u32::MAX as usize).contains(&word) && word & 0b1010 == 0
}

#[cfg(all(test, target_env = "gnu", target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn an_allocation_is_found_from_any_address_that_is_near_enough_to_its_start() {
        for size in [24, 1000, 5000, 60_000] {
            let bytes = black_box(vec![0xff_u8; size]);
            let (start, mut pages) = (bytes.as_ptr().expose_provenance(), Pages::default());
            // What it has read before the samples are made must not mislead it.
            pages.get(page_of(start)).unwrap();
            pages.try_allocator();
            for offset in [0, 16, size / 2, size - 1] {
                let found = pages.allocation_at(start + offset, offset).unwrap();
                assert_eq!((found.bytes.start, found.is_free), (start, false));
                // The allocator may give a little more than it was asked for.
                assert!((size..size + 48).contains(&found.bytes.len()));
            }
            assert!(pages.allocation_at(start + 16, 0).is_none());
        }
    }
}
