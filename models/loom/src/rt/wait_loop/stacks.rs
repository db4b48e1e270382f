//! Tells whether the threads' local variables come back to values that they have had before.
//!
//! A suspended thread has all its registers on its stack, so the bytes of the stacks are compared.
//! As in Brent's cycle detection, a snapshot is taken at each power of two.

use std::ptr;

use crate::rt::snapshot::{Snapshot, has_changed, snapshot};
use crate::rt::threads::{Status, Thread};

/// The longest cycle that is seen, in rounds. A byte that wraps has one of this length.
const MAX_CYCLE: usize = 256;

/// The switch to the scheduler saves registers at most this far below `Stack::suspended_at`.
const SWITCH_BYTES: usize = 512;

/// The addresses between which a thread has its frames.
#[derive(Clone, Copy, Default)]
pub struct Stack {
    pub base: usize,
    /// 0 until the thread is first suspended.
    pub suspended_at: usize,
}

#[derive(Default)]
pub struct Stacks {
    /// The start and the bytes of each stack, as they were after the round `taken_at`.
    snapshots: Vec<(usize, Snapshot)>,
    taken_at: usize,
    pub have_repeated: bool,
}

impl Stacks {
    /// Called on the scheduler's stack, after each round.
    pub fn compare(&mut self, threads: &[Thread], round: usize) {
        if self.have_repeated {
            return;
        }
        if self.taken_at > 0 && round - self.taken_at <= MAX_CYCLE {
            let mut pairs = frames(threads).zip(&self.snapshots);
            self.have_repeated = pairs.all(|((start, _), (old_start, old))| {
                // SAFETY: the snapshot is of these bytes, and their thread is suspended.
                start == *old_start
                    && unsafe { !has_changed(Some(old), ptr::with_exposed_provenance(start)) }
            });
        }
        if round.is_power_of_two() {
            self.taken_at = round;
            // SAFETY: the bytes are of a stack that is mapped, and whose thread is suspended.
            let take = |(start, size)| unsafe {
                (start, snapshot(ptr::with_exposed_provenance(start), size))
            };
            self.snapshots = frames(threads).map(take).collect();
        }
    }
}

/// The start and size of the frames of each suspended thread. One may have lent another a local.
fn frames(threads: &[Thread]) -> impl Iterator<Item = (usize, usize)> {
    let is_suspended =
        |thread: &&Thread| thread.stack.suspended_at != 0 && thread.status != Status::Finished;
    threads.iter().filter(is_suspended).map(|thread| {
        let start = thread.stack.suspended_at - SWITCH_BYTES;
        (start, thread.stack.base - start)
    })
}
