//! The parts from which tests build a wait loop that makes progress.

use std::hint::black_box;
use std::sync::atomic::{AtomicUsize as Word, Ordering::Relaxed};

use corogate_loom::sync::Mutex;
use corogate_loom::sync::atomic::{AtomicBool, AtomicUsize};
use corogate_loom::thread;

/// Where most counts stop.
pub const MOST: usize = 5;

/// Probes stop before this count or after it. So a test that fails on it does so only if the comparison
/// of memory has seen the progress.
pub const ALMOST: usize = MOST - 1;

/// Calls `work` once in each round of a wait for another thread.
pub fn while_waiting(mut work: impl FnMut()) {
    let stop = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| stop.store(true, Relaxed));
        while !stop.load(Relaxed) {
            work();
            thread::yield_now();
        }
    });
}

/// `MOST` in one history, and 0 in many before it. The search compares less memory by then.
pub fn limit_in_a_late_history() -> usize {
    const HISTORIES: usize = 12;
    let word = AtomicUsize::new(0);
    thread::scope(|scope| {
        scope.spawn(|| (1..HISTORIES).for_each(|value| word.store(value, Relaxed)));
        if word.load(Relaxed) == HISTORIES / 2 { MOST } else { 0 }
    })
}

/// Waits, and meanwhile counts up to the limit in one of so many bytes behind a lock.
pub fn count_in_buffer(bytes: usize, at: usize, limit: usize) -> usize {
    #[inline(never)]
    fn raise(buffer: &Mutex<Vec<u8>>, at: usize, limit: usize) {
        let count = &mut buffer.lock().unwrap()[at];
        *count = (*count + 1).min(limit as u8);
    }
    let buffer = Mutex::new(vec![0; bytes]);
    while_waiting(|| raise(&buffer, at, limit));
    buffer.into_inner().unwrap()[at].into()
}

/// Runs code so far down the stack that the pointers which it leaves there are never compared.
#[inline(never)]
#[cfg_attr(not(all(target_os = "linux", target_pointer_width = "64")), allow(dead_code))]
pub fn far_below<T>(code: impl FnOnce() -> T) -> T {
    #[inline(never)]
    fn call<T>(code: impl FnOnce() -> T) -> T {
        code()
    }
    let mut gap = [0_u8; 16 << 10];
    black_box(&mut gap);
    let result = call(code);
    black_box(&mut gap);
    result
}

#[cfg_attr(not(all(target_os = "linux", target_pointer_width = "64")), allow(dead_code))]
pub fn word_at<'a>(address: usize) -> &'a Word {
    // SAFETY: each test keeps its word for as long as it searches.
    unsafe { &*std::ptr::with_exposed_provenance_mut(address) }
}

/// Waits, and meanwhile counts up to the limit. It leaves no pointer to the count on the stack.
#[cfg_attr(not(all(target_os = "linux", target_pointer_width = "64")), allow(dead_code))]
pub fn count_in<'a>(limit: usize, find: &dyn Fn() -> &'a Word) -> usize {
    let update = |change: &dyn Fn(usize) -> usize| {
        far_below(|| find().swap(change(find().load(Relaxed)), Relaxed))
    };
    while_waiting(|| _ = update(&|count| limit.min(count + 1)));
    update(&|_| 0)
}
