//! Tells a watchdog which threads are inside the core, so that it can notice one that never leaves.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

/// Set while the thread is inside. The bits above it count entries and exits.
const INSIDE: u64 = 1;
/// Each thread counts from its own multiple of this, so that no two visits look alike.
const COUNTS_PER_THREAD: u64 = 1 << 44;

static PULSES: Mutex<Vec<Weak<AtomicU64>>> = Mutex::new(Vec::new());

thread_local!(static PULSE: Arc<AtomicU64> = register());

fn pulses() -> MutexGuard<'static, Vec<Weak<AtomicU64>>> {
    let mut pulses = PULSES.lock().unwrap_or_else(PoisonError::into_inner);
    pulses.retain(|pulse| pulse.strong_count() > 0);
    pulses
}

fn register() -> Arc<AtomicU64> {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    let pulse = Arc::new(AtomicU64::new(NEXT.fetch_add(COUNTS_PER_THREAD, Relaxed)));
    pulses().push(Arc::downgrade(&pulse));
    pulse
}

/// Returns whether the thread was inside before.
fn beat(is_inside: bool) -> bool {
    let beat = |pulse: &Arc<AtomicU64>| {
        let before = pulse.load(Relaxed);
        pulse.store((before | INSIDE).wrapping_add(1 + u64::from(is_inside)), Relaxed);
        before & INSIDE != 0
    };
    PULSE.try_with(beat).unwrap_or(false)
}

/// Runs code that calls the core, and that a sound core finishes within milliseconds.
#[inline]
pub fn inside_core<T>(code: impl FnOnce() -> T) -> T {
    struct Leave(bool);
    impl Drop for Leave {
        fn drop(&mut self) {
            beat(self.0);
        }
    }
    let _leave = Leave(beat(true));
    code()
}

/// For each thread that has ever called the core: a number for the visit that it is in, if any.
pub fn visits() -> Vec<Option<u64>> {
    let pulses = pulses();
    let counts = pulses.iter().filter_map(Weak::upgrade).map(|pulse| pulse.load(Relaxed));
    counts.map(|count| (count & INSIDE != 0).then_some(count)).collect()
}
