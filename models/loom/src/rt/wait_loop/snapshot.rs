//! A copy of some spans of memory, and how two such copies differ.

use std::cell::LazyCell;
use std::ops::Range;

use memmap2::MmapMut;

use super::reader::{Span, WORD, read_spans, words};
use super::region::addresses_of;
use super::statics::coverage_counters;

/// The most that the model's own memory may weigh.
pub const MAX_BYTES: usize = 8 << 20;

/// The most bytes of a snapshot, which has some shared memory too.
const CAPACITY: usize = 2 * MAX_BYTES;

/// What counts of an allocation, since even a small one takes time.
pub fn weight(len: usize) -> usize {
    len.max(512)
}

/// The number of its spans, the spans, and their bytes. They are mapped when they are first needed.
/// On the heap, taking one snapshot would be a change that the next one sees.
pub struct Snapshot(LazyCell<MmapMut>);

impl Default for Snapshot {
    fn default() -> Self {
        Self(LazyCell::new(|| MmapMut::map_anon(CAPACITY).expect("memory for a snapshot")))
    }
}

impl Snapshot {
    pub fn addresses(&self) -> Range<usize> {
        addresses_of(&self.0[..])
    }

    /// Copies what the spans hold now. They must be sorted.
    pub fn take(&mut self, spans: &[Span]) {
        let (head, bytes) = self.0.split_at_mut(WORD + size_of_val(spans));
        let (count, pairs) = head.as_chunks_mut().0.split_first_mut().expect("it has a word");
        *count = spans.len().to_ne_bytes();
        for (pair, span) in pairs.as_chunks_mut().0.iter_mut().zip(spans) {
            *pair = [span.start.to_ne_bytes(), span.len.to_ne_bytes()];
        }
        read_spans(spans, bytes);
    }

    pub fn words(&self) -> impl Iterator<Item = usize> {
        self.parts().flat_map(|(_, bytes)| words(bytes))
    }

    /// Visits the words that both have and that differ, each with its address and its two values.
    pub fn for_each_change(&self, later: &Self, mut visit: impl FnMut(usize, usize, usize)) {
        let counters = coverage_counters();
        for (start, old, new) in self.parts_beside(later) {
            let Some(new) = new.filter(|&new| new != old) else { continue };
            for_each_different_word(start, old, new, |address, old, new| {
                if !counters.contains(&address) {
                    visit(address, old, new);
                }
            });
        }
    }

    /// Visits the words, other than zeros, of the spans that the other lacks.
    pub fn for_each_word_not_in(&self, other: &Self, mut visit: impl FnMut(usize, usize)) {
        if self.head_and_bytes().0 == other.head_and_bytes().0 {
            return;
        }
        for (start, bytes, _) in self.parts_beside(other).filter(|(.., theirs)| theirs.is_none()) {
            let words = (start..).step_by(WORD).zip(words(bytes));
            words.filter(|&(_, word)| word != 0).for_each(|(address, word)| visit(address, word));
        }
    }

    /// The start and the bytes of each span, with the other's bytes if that has the same span.
    fn parts_beside<'a>(
        &'a self,
        other: &'a Self,
    ) -> impl Iterator<Item = (usize, &'a [u8], Option<&'a [u8]>)> {
        let mut others = other.parts().peekable();
        self.parts().map(move |(span, bytes)| {
            while others.next_if(|(other, _)| *other < span).is_some() {}
            (span.start, bytes, others.next_if(|(other, _)| *other == span).map(|(_, bytes)| bytes))
        })
    }

    fn parts(&self) -> impl Iterator<Item = (Span, &[u8])> {
        let (head, mut bytes) = self.head_and_bytes();
        head.as_chunks().0.as_chunks().0.iter().map(move |&[start, len]| {
            let span = Span { start: usize::from_ne_bytes(start), len: usize::from_ne_bytes(len) };
            (span, bytes.split_off(..span.len).expect("it fitted"))
        })
    }

    fn head_and_bytes(&self) -> (&[u8], &[u8]) {
        let (&count, rest) = self.0.split_first_chunk().expect("it has a word");
        rest.split_at(size_of::<Span>() * usize::from_ne_bytes(count))
    }
}

fn for_each_different_word(
    start: usize,
    old: &[u8],
    new: &[u8],
    mut visit: impl FnMut(usize, usize, usize),
) {
    // Few words differ, and `memcmp` passes the others fast.
    const CHUNK: usize = 256;
    let chunks = (start..).step_by(CHUNK).zip(old.chunks(CHUNK).zip(new.chunks(CHUNK)));
    for (start, (old, new)) in chunks.filter(|(_, (old, new))| old != new) {
        for (address, (old, new)) in (start..).step_by(WORD).zip(words(old).zip(words(new))) {
            if old != new {
                visit(address, old, new);
            }
        }
    }
}
