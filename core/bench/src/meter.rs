//! Times a run of operations from inside it.

use std::cell::Cell;

/// The processor time of this process, which other programs disturb less than the wall clock.
fn nanoseconds() -> u64 {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to one `timespec`.
    assert_eq!(unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &raw mut now) }, 0);
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
}

/// The time of one call of `operation`.
pub fn time_each(operations: u64, mut operation: impl FnMut()) -> f64 {
    (0..operations / 16).for_each(|_| operation());
    let start = nanoseconds();
    (0..operations).for_each(|_| operation());
    (nanoseconds() - start) as f64 / operations as f64
}

/// Counts down through a warm-up and then through the operations that it times.
pub struct Meter {
    left: Cell<u64>,
    operations: u64,
    start: Cell<u64>,
    elapsed: Cell<Option<u64>>,
}

impl Meter {
    pub fn new(warm_up: u64, operations: u64) -> Self {
        let left = Cell::new(warm_up + operations + 1);
        Self { left, operations, start: Cell::new(0), elapsed: Cell::new(None) }
    }

    /// A meter whose operation is a burst of `size`, and that times about `operations` in all.
    pub fn in_bursts(size: usize, operations: u64) -> Self {
        Self::new(2, operations.div_ceil(size as u64))
    }

    /// Whether to do another operation.
    #[inline]
    pub fn tick(&self) -> bool {
        let left = self.left.get();
        if left <= 1 {
            self.stop();
            return false;
        }
        self.left.set(left - 1);
        if left - 1 == self.operations {
            self.start.set(nanoseconds());
        }
        true
    }

    #[cold]
    fn stop(&self) {
        if !self.is_over() {
            self.elapsed.set(Some(nanoseconds() - self.start.get()));
        }
    }

    #[inline]
    pub fn is_over(&self) -> bool {
        self.elapsed.get().is_some()
    }

    /// The time of one operation.
    pub fn result(&self) -> f64 {
        self.elapsed.get().expect("every operation ran") as f64 / self.operations as f64
    }
}
