//! The pages that a search for pointers has looked at, and the allocations that they show.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::copies::Copies;
use super::reader::{PAGE, WORD, page_of, pages_of, read, words};

/// The largest allocation that is recognized.
pub const MAX_SIZE: usize = 64 << 10;

/// glibc's allocations start at multiples of this.
const ALIGNMENT: usize = 2 * WORD;

#[derive(Default)]
pub struct Pages {
    /// What is never read.
    pub left_out: Vec<Range<usize>>,
    /// Where each page is in `copy`, if it could be read.
    offsets: FxHashMap<usize, Option<usize>>,
    pub copy: Copies<1>,
}

pub struct Allocation {
    pub bytes: Range<usize>,
    pub is_free: bool,
}

impl Pages {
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
            && read(page, self.copy.get_mut(0).get_mut(offset..offset + PAGE)?);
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
        let last = address - address % ALIGNMENT;
        let starts = (last.saturating_sub(distance).max(ALIGNMENT)..last + 1).step_by(ALIGNMENT);
        starts
            .rev()
            .find_map(|start| self.allocation_from(start).filter(|it| it.bytes.end > address))
    }

    /// glibc keeps an allocation's size in the word before it, with flags in bits 0 and 2. Bit 0 of
    /// the next one's says that this one is in use. A free one ends with its size.
    fn allocation_from(&mut self, start: usize) -> Option<Allocation> {
        let is_size = |word: &usize| (32..u32::MAX as usize).contains(word) && word & 0b1010 == 0;
        let size = self.word(start - WORD).filter(is_size).filter(|&size| size <= MAX_SIZE)? & !0xf;
        let end = start + size - WORD;
        let is_free = self.word(end).filter(is_size)? & 1 == 0;
        (!is_free || self.word(end - WORD)? == size)
            .then_some(Allocation { bytes: start..end, is_free })
    }
}
