//! Tells a watchdog which threads are inside the code under test, so that it can notice one that
//! never leaves. No budget can stop a loop that makes no modelled operation.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

/// Set while the thread is inside. The bits above it count entries and exits.
const INSIDE: u64 = 1;
/// Each thread counts from its own multiple of this, so that no two visits look alike.
const COUNTS_PER_THREAD: u64 = 1 << 44;

static COUNTERS: Mutex<Vec<Weak<AtomicU64>>> = Mutex::new(Vec::new());

thread_local!(static COUNTER: Arc<AtomicU64> = register());

fn counters() -> MutexGuard<'static, Vec<Weak<AtomicU64>>> {
    let mut counters = COUNTERS.lock().unwrap_or_else(PoisonError::into_inner);
    counters.retain(|counter| counter.strong_count() > 0);
    counters
}

fn register() -> Arc<AtomicU64> {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    let counter = Arc::new(AtomicU64::new(NEXT.fetch_add(COUNTS_PER_THREAD, Relaxed)));
    counters().push(Arc::downgrade(&counter));
    counter
}

/// Returns whether the thread was inside before.
fn beat(is_inside: bool) -> bool {
    let beat = |counter: &Arc<AtomicU64>| {
        let before = counter.load(Relaxed);
        counter.store((before | INSIDE).wrapping_add(1 + u64::from(is_inside)), Relaxed);
        before & INSIDE != 0
    };
    COUNTER.try_with(beat).unwrap_or(false)
}

/// Runs code under test, which returns within milliseconds if it is sound.
#[inline]
pub fn watched<T>(code: impl FnOnce() -> T) -> T {
    struct Leave(bool);
    impl Drop for Leave {
        fn drop(&mut self) {
            beat(self.0);
        }
    }
    let _leave = Leave(beat(true));
    code()
}

/// For each thread that has ever run such code: a number for the visit that it is in, if any.
pub fn visits() -> Vec<Option<u64>> {
    let counters = counters();
    let counts = counters.iter().filter_map(Weak::upgrade).map(|counter| counter.load(Relaxed));
    counts.map(|count| (count & INSIDE != 0).then_some(count)).collect()
}
