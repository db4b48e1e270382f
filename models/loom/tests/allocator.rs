//! A loop's progress is seen with an allocator that does not keep its sizes as glibc's does.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::Ordering::Relaxed;

use corogate_loom::model::{Builder, Verdict};
use corogate_loom::sync::Mutex;
use corogate_loom::sync::atomic::{AtomicBool, AtomicU8};
use corogate_loom::thread;

/// Puts each allocation's size before it, and so hides glibc's.
struct WithHeader;

#[global_allocator]
static ALLOCATOR: WithHeader = WithHeader;

/// The whole allocation, and the offset of the caller's part.
fn with_header(layout: Layout) -> (Layout, usize) {
    Layout::new::<u128>().extend(layout).unwrap()
}

// SAFETY: it gives a part of one of the system's allocations that fits the layout.
unsafe impl GlobalAlloc for WithHeader {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let (whole, offset) = with_header(layout);
        // SAFETY: the allocation has room for the header and the caller's part.
        unsafe {
            let start = System.alloc(whole);
            if start.is_null() {
                return start;
            }
            start.add(offset).cast::<usize>().sub(1).write(layout.size());
            start.add(offset)
        }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        let (whole, offset) = with_header(layout);
        // SAFETY: `alloc` has made it from the same layout.
        unsafe { System.dealloc(pointer.sub(offset), whole) }
    }
}

const MIDDLE: usize = 15_001;

#[inline(never)]
fn add(bytes: &Mutex<Vec<u8>>, step: u8) {
    let count = &mut bytes.lock().unwrap()[MIDDLE];
    *count = 7.min(*count + step);
}

#[test]
fn a_count_in_the_middle_of_a_large_allocation() {
    let outcome = Builder::exhaustive().search(&false.into(), || {
        let bytes = Mutex::new(vec![0; 2 * MIDDLE]);
        let (word, stop) = (AtomicU8::new(0), AtomicBool::new(false));
        // It counts only in a late history, when less memory is compared.
        let step = thread::scope(|scope| {
            scope.spawn(|| (1..12).for_each(|value| word.store(value, Relaxed)));
            u8::from(word.load(Relaxed) == 6)
        });
        thread::scope(|scope| {
            scope.spawn(|| stop.store(true, Relaxed));
            while !stop.load(Relaxed) {
                add(&bytes, step);
                thread::yield_now();
            }
        });
        assert_ne!(bytes.into_inner().unwrap()[MIDDLE], 5);
    });
    assert!(matches!(outcome.verdict, Verdict::Violated(_)), "{outcome:?}");
}
