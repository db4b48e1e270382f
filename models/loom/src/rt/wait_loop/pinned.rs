//! Memory that stays mapped, and so can be read with no call to the system.
//!
//! glibc gives back only the top of a heap. So one allocation that is kept pins all below it.

use std::hint::black_box;
use std::ops::Range;

use super::heap::block_of;
use super::reader::{self, PAGE, Span, mapped_around, page_of};

/// The pin is the highest of so many allocations, which leaves room below it for the test's.
const ALLOCATIONS: usize = 16;
const ALLOCATION_BYTES: usize = 60 << 10;

/// The most that is pinned.
const MAX_BYTES: usize = 4 << 20;

/// The spans that are sorted in one go, on the stack.
const BATCH: usize = 128;

#[derive(Default)]
pub struct Pinned {
    /// Each is of whole pages.
    ranges: Vec<Range<usize>>,
    _pin: Vec<u8>,
}

impl Pinned {
    /// An allocation high in this thread's heap.
    pub fn new_pin() -> Vec<u8> {
        let all = [(); ALLOCATIONS].map(|()| black_box(Vec::with_capacity(ALLOCATION_BYTES)));
        all.into_iter().max_by_key(|it| it.as_ptr()).unwrap_or_default()
    }

    /// # Safety
    ///
    /// The pin must lie in a heap of glibc's, and the statics must stay mapped.
    pub unsafe fn new(pin: Vec<u8>, statics: &[Range<usize>]) -> Self {
        let top = pin.as_ptr().addr();
        let heap = mapped_around(top, MAX_BYTES).start.max(block_of(top))..top;
        let pages = |range: &Range<usize>| page_of(range.start)..range.end.next_multiple_of(PAGE);
        let statics = statics.iter().filter(|range| reader::read(range.start, &mut [0]));
        Self { ranges: [heap].iter().chain(statics).map(pages).collect(), _pin: pin }
    }

    /// Like `reader::read`, for bytes of one page.
    pub fn read(&self, start: usize, bytes: &mut [u8]) -> bool {
        self.read_directly(start, bytes) || reader::read(start, bytes)
    }

    /// Like `reader::read_spans`, for spans that each lie in one page.
    pub fn read_spans(&self, spans: &[Span], mut copy: &mut [u8]) {
        for spans in spans.chunks(BATCH) {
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

    fn contains(&self, address: usize) -> bool {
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

#[cfg(all(test, target_env = "gnu", target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn spans_come_in_their_order_whichever_way_they_are_read() {
        let bytes = || (0..PAGE).map(|at| (at % 251) as u8);
        let (on_heap, mut on_stack) = (Vec::from_iter(bytes()), [0; PAGE]);
        on_stack.iter_mut().zip(bytes().rev()).for_each(|(to, byte)| *to = byte);
        // SAFETY: this is glibc.
        let pinned = unsafe { Pinned::new(Pinned::new_pin(), &[]) };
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
        pinned.read_spans(&spans, &mut copy);
        assert_eq!(copy, expected);
    }
}
