//! The switch of the planted bugs.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

const NONE: usize = usize::MAX;

static PLANTED: AtomicUsize = AtomicUsize::new(NONE);

/// Turns on the bug with this index, and no other, for the whole process.
pub fn switch_on(bug: Option<usize>) {
    PLANTED.store(bug.unwrap_or(NONE), Relaxed);
}

pub(crate) fn is_on(bug: usize) -> bool {
    PLANTED.load(Relaxed) == bug
}
