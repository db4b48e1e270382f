//! The allocations in the arena from which glibc's `malloc` serves this thread.
//!
//! Each chunk begins with its size, so a walk from the first one finds them all. Looking back from
//! an address for such a header is not enough, since a test's data may look like one.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::iter::{once, successors};
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::chunk::{ALIGNMENT, Chunk};
use super::heap::block_of;
use super::pinned::{Pinned, Words};
use super::reader::{PAGE, WORD, mapped_around, read_word, read_words};
use crate::rt::fingerprint::fingerprint;

/// A long walk leaves a landmark after so many chunks, and after fewer within a page of its goal.
const CHUNKS_PER_LANDMARK: usize = 256;
const CHUNKS_NEAR_GOAL: usize = 16;

/// A landmark holds while so many chunks from it are as they were. Freeing them changes one.
const CHECKED_CHUNKS: usize = 6;

/// A walk fails if a thread that shares the arena changes it meanwhile. It is tried so often.
const WALKS: usize = 4;

/// What is at an address of the arena.
#[derive(Debug, PartialEq, Eq)]
pub enum Found {
    Allocation(Range<usize>),
    Free,
    /// The walk did not get there.
    Unknown,
}

pub struct Arena {
    /// The header of its first chunk.
    first: usize,
    /// Where glibc keeps its state. The main arena's is a static, and is left out.
    state: Option<usize>,
    end_of_state: usize,
    /// The bytes of all its heaps, when they were last looked at.
    size: Option<usize>,
    /// The state of the arena that each block is a heap of, as far as they were asked about.
    blocks: FxHashMap<usize, Option<usize>>,
    /// Headers from which a walk can start, with the fingerprints of their chunks. They are counted
    /// in words, so that none is taken for a pointer.
    landmarks: BTreeMap<usize, u64>,
}

impl Arena {
    /// `None` if the test's allocations do not come from glibc.
    pub fn find(statics: &[Range<usize>]) -> Option<Self> {
        // This is too large for the thread's cache, which may hold another arena's chunks.
        let sample = black_box(Vec::<u8>::with_capacity(2000));
        Self::around(sample.as_ptr().addr(), statics)
    }

    /// The arena that has an allocation, if that is glibc's.
    pub fn around(address: usize, statics: &[Range<usize>]) -> Option<Self> {
        let (start, state) = if address < program_break()? {
            // Its heap may follow the statics with no gap.
            let ends = statics.iter().map(|statics| statics.end).filter(|&end| end <= address);
            (ends.fold(mapped_around(address, usize::MAX).start, usize::max), None)
        } else {
            let state = read_word(block_of(address))?;
            (end_of_state(state)?, Some(state))
        };
        let pinned = Pinned::default();
        let mut words = pinned.words();
        let (end_of_state, start) = (start, start.checked_next_multiple_of(ALIGNMENT)?);
        let mut headers = (start + WORD..start.checked_add(2 * PAGE)?).step_by(ALIGNMENT);
        let first = headers.find(|&header| fingerprint_at(&mut words, header).is_some())?;

        let (blocks, landmarks) = <_>::default();
        let mut arena = Self { first, state, end_of_state, size: None, blocks, landmarks };
        matches!(arena.look_up(&pinned, address)?, Found::Allocation(_)).then_some(arena)
    }

    pub fn contains(&mut self, address: usize) -> bool {
        self.first_header_before(address).is_some()
    }

    /// Called when an arena may have got or lost a heap. This one cannot while its size stays.
    pub fn forget_blocks(&mut self, pinned: &Pinned) {
        let size = pinned.words().get(self.end_of_state - 2 * WORD);
        let has_grown = std::mem::replace(&mut self.size, size) != size;
        self.blocks.retain(|_, state| state.is_none() && !has_grown);
    }

    /// `None` if the address is not in the arena.
    pub fn look_up(&mut self, pinned: &Pinned, address: usize) -> Option<Found> {
        let first = self.first_header_before(address)?;
        let mut walks = (0..WALKS).map(|_| self.walk(pinned, first, address));
        Some(walks.find(|found| *found != Found::Unknown).unwrap_or(Found::Unknown))
    }

    /// Its heaps, as far as the end of an allocation. A heap's second word is the address of
    /// the one before it, and its third is its size.
    pub fn heaps_up_to(&mut self, end: usize) -> Vec<Range<usize>> {
        let Some(first) = self.first_header_before(end) else { return Vec::new() };
        let last = self.state.map(|_| block_of(end));
        let earlier = successors(last, |&heap| read_word(heap + WORD).filter(|&heap| heap != 0));
        let whole =
            earlier.skip(1).map_while(|heap| Some(heap..heap + read_word(heap + 2 * WORD)?));
        whole.chain(once(first..end)).collect()
    }

    /// The first header of the arena's heap that has this address. Each but the main arena's is a
    /// block that begins with the address of the state.
    fn first_header_before(&mut self, address: usize) -> Option<usize> {
        let Some(state) = self.state else {
            return (self.first..program_break()?).contains(&address).then_some(self.first);
        };
        let block = block_of(address);
        if block == block_of(state) {
            return Some(self.first);
        }
        (self.state_of(block) == Some(state)).then_some(block + (state - block_of(state)) + WORD)
    }

    /// Whether an address is in a heap of any arena but the main one.
    pub fn is_in_a_heap(&mut self, address: usize) -> bool {
        self.state_of(block_of(address)).is_some()
    }

    /// A state follows the header of its arena's first heap.
    fn state_of(&mut self, block: usize) -> Option<usize> {
        let is_state =
            |&it: &usize| it - block_of(it) < PAGE && read_word(block_of(it)) == Some(it);
        *self.blocks.entry(block).or_insert_with(|| read_word(block).filter(is_state))
    }

    fn walk(&mut self, pinned: &Pinned, first: usize, address: usize) -> Found {
        if address <= first {
            return Found::Free;
        }
        'walk: loop {
            // Landmarks are on the heap too, so it is read anew after each change to them.
            let mut words = pinned.words();
            let mut header = first;
            let mut before = self.landmarks.range(first / WORD..address / WORD);
            if let Some((&landmark, &known)) = before.next_back() {
                header = landmark * WORD;
                if fingerprint_at(&mut words, header) != Some(known) {
                    self.landmarks.remove(&landmark);
                    continue;
                }
            }
            for passed in 1.. {
                let Some(chunk) = Chunk::at(&mut words, header) else {
                    return if is_last(&mut words, header) { Found::Free } else { Found::Unknown };
                };
                // A pointer may be one past the end.
                if address <= chunk.bytes.end {
                    return if chunk.is_free {
                        Found::Free
                    } else {
                        Found::Allocation(chunk.bytes)
                    };
                }
                header = chunk.bytes.end;
                let is_near = passed >= CHUNKS_NEAR_GOAL && address - header < PAGE;
                if (is_near || passed >= CHUNKS_PER_LANDMARK)
                    && header + WORD <= address
                    && let Some(known) = fingerprint_at(&mut words, header)
                {
                    self.landmarks.insert(header / WORD, known);
                    continue 'walk;
                }
            }
        }
    }
}

/// The state's size depends on the version of glibc, and its bitmap of bins may look like a header.
/// It ends with the bytes that the arena has and the most that it has had. An unused word follows.
fn end_of_state(state: usize) -> Option<usize> {
    let words = read_words(state..state.checked_add(PAGE)?)?;
    let is_pages = |bytes: usize| bytes > 0 && bytes.is_multiple_of(PAGE);
    let is_end = |last: &[usize]| is_pages(last[0]) && is_pages(last[1]) && last[2] == 0;
    Some(state + WORD * (words.windows(3).position(is_end)? + 2))
}

/// Names the chunks from this header, if there are enough.
fn fingerprint_at(words: &mut Words<'_>, mut header: usize) -> Option<u64> {
    let mut ends = [0; CHECKED_CHUNKS];
    for end in &mut ends {
        let chunk = Chunk::at(words, header)?;
        header = chunk.bytes.end;
        *end = header + usize::from(chunk.is_free);
    }
    Some(fingerprint(ends))
}

/// A heap ends with a free chunk up to the end of a page, or with a marker just before that.
fn is_last(words: &mut Words<'_>, header: usize) -> bool {
    Chunk::end(words, header).is_some_and(|end| (end + 3 * WORD) % PAGE <= 4 * WORD)
}

/// Whether no chunk but a heap's last follows the allocation that starts here.
pub fn is_at_top(start: usize) -> bool {
    let pinned = Pinned::default();
    let mut words = pinned.words();
    Chunk::end(&mut words, start - WORD).is_none_or(|next| Chunk::at(&mut words, next).is_none())
}

/// The end of the main arena's heap.
fn program_break() -> Option<usize> {
    // SAFETY: with 0 it changes nothing.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    return Some(unsafe { libc::sbrk(0) }.addr());
    #[cfg(not(all(target_os = "linux", target_env = "gnu")))]
    None
}

#[cfg(all(test, target_os = "linux", target_env = "gnu"))]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_found(arena: &mut Arena, words: &Vec<usize>, index: usize) {
        let found = arena.look_up(&Pinned::default(), words.as_ptr().addr() + WORD * index);
        let Some(Found::Allocation(bytes)) = found else { panic!("{found:?}") };
        assert_eq!(bytes.start, words.as_ptr().addr());
        // The allocator may give a little more than it was asked for.
        assert!(bytes.len().wrapping_sub(WORD * words.capacity()) < 48, "{bytes:?}");
    }

    #[test]
    fn an_allocation_is_found_from_each_of_its_addresses_whatever_it_holds() {
        let mut arena = Arena::find(&[]).unwrap();
        let (mut random, mut all) = (fastrand::Rng::with_seed(1), Vec::<Vec<usize>>::new());
        for _ in 0..3000 {
            if random.u8(..200) == 0 {
                random.shuffle(&mut all);
                all.truncate(all.len() / 8);
            }
            // Some keep the old headers in their memory, and some hold what looks like headers.
            let mut words = black_box(Vec::with_capacity(130 + random.usize(..20).pow(3)));
            words.resize(random.usize(..2) * words.capacity(), 0b10_0101);
            all.push(words);
            let words = &all[random.usize(..all.len())];
            assert_found(&mut arena, words, random.usize(..=words.capacity()));
        }
    }

    #[test]
    fn the_state_ends_behind_its_bitmap_whatever_that_holds() {
        for bitmap in [[0, 0x40], [0, 0x41], [PAGE, PAGE], [PAGE, 0]] {
            let (bin, next) = (0x7f00_0000_0870, 0x7f00_0400_0030);
            let state = [bin, bin, bitmap[0], bitmap[1], next, 0, 1, 33 * PAGE, 40 * PAGE];
            let mut heap = black_box(vec![0; PAGE / WORD]);
            heap[..state.len()].copy_from_slice(&state);
            let start = heap.as_ptr().expose_provenance();
            assert_eq!(end_of_state(start), Some(start + size_of_val(&state)));
        }
    }

    #[test]
    fn an_allocation_is_found_when_the_arena_has_outgrown_its_first_heap() {
        let mut arena = Arena::find(&[]).unwrap();
        let all: Vec<Vec<usize>> = (0..1000).map(|_| Vec::with_capacity(10_000)).collect();
        let pinned = Pinned::new(&mut arena, &[]);
        for words in &all {
            assert_found(&mut arena, words, 5000);
            assert!(pinned.contains(words.as_ptr().addr()));
        }
    }
}
