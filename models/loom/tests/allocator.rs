//! A loop's progress is seen with an allocator that does not keep its sizes as glibc's does.

use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;
use std::sync::atomic::Ordering::Relaxed;

use corogate_loom::model::{Builder, Verdict};
use corogate_loom::sync::Mutex;
use corogate_loom::sync::atomic::AtomicBool;
use corogate_loom::thread;

/// Puts each allocation's size before it, where it can be mistaken for glibc's.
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

/// One loop waits twice, and counts only the second time, when less memory is compared.
#[track_caller]
fn is_seen<T: 'static>(make: fn() -> T, count: fn(&mut T) -> &mut u8) {
    let outcome = Builder::exhaustive().search(&false.into(), move || {
        let data = Mutex::new(make());
        for step in 0..black_box(2) {
            let stop = AtomicBool::new(false);
            thread::scope(|scope| {
                scope.spawn(|| stop.store(true, Relaxed));
                while !stop.load(Relaxed) {
                    let mut data = data.lock().unwrap();
                    *count(&mut data) = 7.min(*count(&mut data) + step);
                    drop(data);
                    thread::yield_now();
                }
            });
        }
        assert_ne!(*count(&mut data.lock().unwrap()), 5);
    });
    assert!(matches!(outcome.verdict, Verdict::Violated(_)), "{outcome:?}");
}

#[test]
fn a_count_at_the_end_of_a_large_allocation() {
    is_seen(|| vec![0; 30_000], |bytes| bytes.last_mut().unwrap());
}

#[test]
fn a_count_behind_the_last_pointer_of_an_allocation() {
    let make = || (0..16).map(|_| Box::new([0; 100_000])).collect::<Vec<_>>();
    is_seen(make, |boxes| &mut boxes[15][0]);
}
