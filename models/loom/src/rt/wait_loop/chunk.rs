//! How glibc's `malloc` marks its allocations: the word before each has its size and three flags.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::hidden::{HiddenRange, hide_range};
use super::pinned::Words;
use super::reader::{PAGE, WORD, first_words_backwards, page_of};

/// Allocations start at multiples of this.
pub const ALIGNMENT: usize = 2 * WORD;

const PREVIOUS_IS_IN_USE: usize = 1;
const IS_MAPPED: usize = 2;
const FLAGS: usize = 0b111;

/// The mapped allocations that are remembered.
const MAX_FOUND: usize = 256;

/// An allocation in a heap, or a gap between two.
pub struct Chunk {
    /// They end at the next header.
    pub bytes: Range<usize>,
    pub is_free: bool,
}

impl Chunk {
    /// The chunk that has this header, if the next header agrees. A free one ends with its size.
    #[inline]
    pub fn at(words: &mut Words<'_>, header: usize) -> Option<Self> {
        let end = Self::end(words, header)?;
        let is_free = words.get(end).filter(|&next| is_size(next))? & PREVIOUS_IS_IN_USE == 0;
        let is_whole = !is_free || words.get(end - WORD)? == end - header;
        is_whole.then_some(Self { bytes: header + WORD..end, is_free })
    }

    #[inline]
    pub fn end(words: &mut Words<'_>, header: usize) -> Option<usize> {
        header.checked_add(words.get(header).filter(|&size| is_size(size))? & !FLAGS)
    }
}

#[inline]
fn is_size(word: usize) -> bool {
    (ALIGNMENT..1 << (usize::BITS - 24)).contains(&word) && word & (IS_MAPPED | WORD) == 0
}

/// Finds the large allocations, for each of which `malloc` maps pages of its own.
#[derive(Default)]
pub struct Mapped {
    /// Pages from which no header is found further back, such as those of stacks.
    searched: Vec<Range<usize>>,
    /// Those that were found, since a way back through one may be long.
    found: Vec<HiddenRange>,
    unmapped: FxHashSet<usize>,
}

impl Mapped {
    /// It need not look through these ranges, which would take long.
    pub fn without(ranges: Vec<Range<usize>>) -> Self {
        Self { searched: ranges, ..Self::default() }
    }

    pub fn allocation_at(&mut self, address: usize) -> Option<Range<usize>> {
        if let Some(index) = self.found.iter().position(|bytes| bytes.get().contains(&address)) {
            let bytes = self.found[index].get();
            let size = first_words_backwards(page_of(bytes.start)).next().and_then(mapped_size);
            if size == Some(ALIGNMENT + bytes.len()) {
                return Some(bytes);
            }
            self.found.swap_remove(index);
        }
        let bytes = self.look_back_from(address)?;
        self.found.truncate(MAX_FOUND);
        self.found.push(hide_range(&bytes));
        Some(bytes)
    }

    fn look_back_from(&mut self, address: usize) -> Option<Range<usize>> {
        let last = page_of(address);
        // Pages may be mapped anew. An owner's pointer then lies just behind the header.
        let may_be_owner = address - last <= 2 * ALIGNMENT;
        if !may_be_owner && self.searched.iter().any(|searched| searched.contains(&last)) {
            return None;
        }
        let mut page = last;
        for size in first_words_backwards(last).map(mapped_size) {
            if let Some(size) = size {
                return Some(page + ALIGNMENT..page + size).filter(|bytes| address < bytes.end);
            }
            if let Some(searched) = self.searched.iter_mut().find(|it| it.contains(&page)) {
                searched.end = searched.end.max(last + PAGE);
                return None;
            }
            page -= PAGE;
        }
        if page == last {
            self.unmapped.insert(page);
        } else {
            self.searched.push(page + PAGE..last + PAGE);
        }
        None
    }

    /// Whether `allocation_at` has found nothing mapped there. Most such addresses are numbers.
    pub fn is_unmapped(&self, address: usize) -> bool {
        self.unmapped.contains(&page_of(address))
    }

    /// Called when pages may have been mapped.
    pub fn forget_unmapped(&mut self) {
        self.unmapped.clear();
    }
}

/// The size of the chunk that begins with these words, if it has pages of its own.
fn mapped_size([offset, size]: [usize; 2]) -> Option<usize> {
    (offset == 0 && size % PAGE == IS_MAPPED && is_size(size - IS_MAPPED)).then(|| size - IS_MAPPED)
}

#[cfg(all(test, target_os = "linux", target_env = "gnu"))]
mod tests {
    use super::*;

    #[test]
    fn a_mapped_allocation_is_found_from_each_of_its_addresses() {
        // `malloc` keeps nothing this large in a heap.
        let bytes = std::hint::black_box(Vec::<u8>::with_capacity(65 << 20));
        let (start, mut mapped) = (bytes.as_ptr().addr(), Mapped::default());
        for offset in [0, 3 * PAGE + 1, bytes.capacity()] {
            let found = mapped.allocation_at(start + offset).unwrap();
            assert_eq!(found.start, start);
            assert!(found.len().wrapping_sub(bytes.capacity()) < PAGE);
            assert_eq!(mapped.allocation_at((&raw const found).addr()), None);
        }
        // Something else may have had these pages before.
        let before = page_of(start)..start + PAGE;
        assert!(Mapped::without(vec![before]).allocation_at(start).is_some());
    }
}
