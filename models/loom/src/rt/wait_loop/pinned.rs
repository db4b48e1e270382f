//! Memory that stays mapped, and so can be read with no call to the system.
//!
//! glibc gives back only the top of an arena's last heap. So one allocation that is kept pins all below it.

use std::hint::black_box;
use std::ops::Range;

use super::arena::{Arena, is_at_top};
use super::hidden::wipe_spare;
use super::reader::{self, PAGE, Span, WORD, page_of, pages_of, words, words_at};

/// The pin is the last of so many allocations from the top of the heap, which leaves room below
/// it for the test's. The gaps further down are filled first, up to a limit.
const ALLOCATIONS: usize = 16;
const MAX_ALLOCATIONS: usize = 1024;
const ALLOCATION_BYTES: usize = 60 << 10;

/// The spans that are sorted in one go, on the stack.
const BATCH: usize = 128;

#[derive(Default)]
pub struct Pinned {
    /// Each is of whole pages.
    ranges: Vec<Range<usize>>,
    pin: Vec<u8>,
}

impl Pinned {
    /// Pins this thread's heaps, and takes the statics as they are. No sanitizer sees these reads,
    /// since each has an allocator of its own.
    pub fn new(arena: &mut Arena, statics: &[Range<usize>]) -> Self {
        let (mut all, mut at_top) = (Vec::with_capacity(MAX_ALLOCATIONS), 0);
        while at_top < ALLOCATIONS && all.len() < MAX_ALLOCATIONS {
            let allocation = black_box(Vec::<u8>::with_capacity(ALLOCATION_BYTES));
            at_top = if is_at_top(allocation.as_ptr().addr()) { at_top + 1 } else { 0 };
            all.push(allocation);
        }
        let pin = all.pop().unwrap_or_default();
        all.clear();
        wipe_spare(&mut all);
        let heaps = arena.heaps_up_to(pin.as_ptr().addr() + pin.capacity());
        let pages = |range: &Range<usize>| page_of(range.start)..range.end.next_multiple_of(PAGE);
        let statics = statics.iter().filter(|range| reader::read(range.start, &mut [0]));
        Self { ranges: heaps.iter().chain(statics).map(pages).collect(), pin }
    }

    pub fn pin(&self) -> Range<usize> {
        self.pin.as_ptr().addr()..self.pin.as_ptr().addr() + self.pin.capacity()
    }

    /// A reader for words that lie near each other. It does not see later changes.
    pub fn words(&self) -> Words<'_> {
        Words { pinned: self, page: None }
    }

    /// Visits the words of a range that are mapped, with their addresses. It starts at a whole word.
    pub fn for_each_word(&self, range: Range<usize>, mut visit: impl FnMut(usize, usize)) {
        for page in pages_of(&range) {
            let part = range.start.max(page)..range.end.min(page + PAGE) / WORD * WORD;
            let mut visit = |(index, word)| visit(part.start + WORD * index, word);
            if self.contains(page) {
                // SAFETY: the page is pinned.
                unsafe { words_at(part.clone()) }.enumerate().for_each(&mut visit);
            } else {
                let mut bytes = [0; PAGE];
                let bytes = &mut bytes[..part.len()];
                if reader::read(part.start, bytes) {
                    words(bytes).enumerate().for_each(&mut visit);
                }
            }
        }
    }

    /// Like `reader::read_spans`, for spans that each lie in one page.
    pub fn read_spans(&self, spans: impl Iterator<Item = Span>, mut copy: &mut [u8]) {
        let mut spans = spans.peekable();
        while spans.peek().is_some() {
            let mut batch = [Span { start: 0, len: 0 }; BATCH];
            let len = batch.iter_mut().zip(&mut spans).map(|(slot, span)| *slot = span).count();
            let spans = &batch[..len];
            let (mut others, mut count) = ([Span { start: 0, len: 0 }; BATCH], 0);
            for span in spans.iter().filter(|span| !self.contains(span.start)) {
                others[count] = *span;
                count += 1;
            }
            // One call puts the others at the front. They move to their places from the last one.
            let total = |spans: &[Span]| spans.iter().map(|span| span.len).sum::<usize>();
            let (mut from, mut to) = (total(&others[..count]), total(spans));
            let bytes = copy.split_off_mut(..to).expect("the copy has room");
            reader::read_spans(&others[..count], bytes);
            for span in spans.iter().rev() {
                to -= span.len;
                if !self.read_directly(span.start, &mut bytes[to..][..span.len]) {
                    from -= span.len;
                    bytes.copy_within(from..from + span.len, to);
                }
            }
        }
    }

    pub fn contains(&self, address: usize) -> bool {
        self.ranges.iter().any(|range| range.contains(&address))
    }

    fn read_directly(&self, start: usize, bytes: &mut [u8]) -> bool {
        let is_pinned = self.contains(start) && start % PAGE + bytes.len() <= PAGE;
        if is_pinned {
            // The compiler must not know what is read, since much of it is not in use.
            let copy: unsafe fn(*const u8, *mut u8, usize) = black_box(std::ptr::copy);
            // SAFETY: the page is mapped, and `bytes` has room.
            unsafe {
                copy(std::ptr::with_exposed_provenance(start), bytes.as_mut_ptr(), bytes.len())
            };
        }
        is_pinned
    }
}

pub struct Words<'a> {
    pinned: &'a Pinned,
    /// The last page that had to be read through the system.
    page: Option<(usize, [u8; PAGE])>,
}

impl Words<'_> {
    /// The word at an aligned address, if that is mapped.
    #[inline]
    pub fn get(&mut self, address: usize) -> Option<usize> {
        if self.pinned.contains(address) {
            // SAFETY: the page is pinned.
            return unsafe { words_at(address..address + WORD) }.next();
        }
        self.get_unpinned(address)
    }

    #[inline(never)]
    fn get_unpinned(&mut self, address: usize) -> Option<usize> {
        if self.page.as_ref().is_none_or(|(page, _)| *page != page_of(address)) {
            let mut bytes = [0; PAGE];
            let is_mapped = reader::read(page_of(address), &mut bytes);
            self.page = is_mapped.then_some((page_of(address), bytes));
        }
        words(&self.page.as_ref()?.1[address % PAGE..]).next()
    }
}

#[cfg(all(test, target_env = "gnu", target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn spans_come_in_their_order_whichever_way_they_are_read() {
        let bytes = || (0..PAGE).map(|at| (at % 251) as u8);
        let (on_heap, mut on_stack) = (Vec::from_iter(bytes()), [0; PAGE]);
        on_stack.iter_mut().zip(bytes().rev()).for_each(|(to, byte)| *to = byte);
        let pinned = Pinned::new(&mut Arena::find(&[]).unwrap(), &[]);
        assert!(pinned.contains(on_heap.as_ptr().addr()));
        assert!(!pinned.contains(on_stack.as_ptr().addr()));

        let mut random = fastrand::Rng::with_seed(1);
        let (mut spans, mut expected) = (Vec::new(), Vec::new());
        for _ in 0..3 * BATCH {
            let part = &[&on_heap[..], &on_stack][random.usize(..2)][random.usize(..PAGE - 8)..];
            let start = part.as_ptr().expose_provenance();
            let len = random.usize(1..8).min(PAGE - start % PAGE);
            spans.push(Span { start, len });
            expected.extend_from_slice(&part[..len]);
        }
        let mut copy = vec![0; expected.len()];
        pinned.read_spans(spans.into_iter(), &mut copy);
        assert_eq!(copy, expected);
    }
}
