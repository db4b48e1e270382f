//! A wait on an address, after futex(2).

use std::sync::atomic::Ordering::Relaxed;

use corogate_core::backend::{FutexCalls, SystemError};
use corogate_engine::op::{Effect, Transition};
use corogate_engine::runtime;

use super::KernelState;
use crate::AtomicU32;

/// The queue has two bits for each waiter, which hold one of the values below.
const SLOTS: u64 = 32;
const FREE: u64 = 0;
/// It has yet to compare the word.
const ENTERING: u64 = 1;
const ASLEEP: u64 = 2;
const WOKEN: u64 = 3;

/// The argument of [`WAKE`] that wakes every sleeper.
const ALL: u64 = u64::MAX;

fn slots_with(queue: u64, status: u64) -> impl Iterator<Item = u64> + Clone {
    (0..SLOTS).filter(move |slot| queue >> (2 * slot) & 3 == status)
}

fn with_status(queue: u64, slot: u64, status: u64) -> u64 {
    queue & !(3 << (2 * slot)) | status << (2 * slot)
}

static ENTER: Transition = Transition {
    name: "enter",
    apply: |queue, _| match slots_with(queue, FREE).next() {
        Some(slot) => with_status(queue, slot, ENTERING),
        None => queue,
    },
};

static SLEEP: Transition = Transition {
    name: "sleep",
    apply: |queue, slot| match slots_with(queue, ENTERING).any(|entering| entering == slot) {
        true => with_status(queue, slot, ASLEEP),
        false => queue,
    },
};

static LEAVE: Transition =
    Transition { name: "leave", apply: |queue, slot| with_status(queue, slot, FREE) };

/// Wakes the sleeper of this rank, or the first if there is none. A waiter that is still entering
/// returns too, as it may for no reason. That makes its comparison and its block as one.
static WAKE: Transition = Transition {
    name: "wake",
    apply: |queue, rank| {
        let sleepers = slots_with(queue, ASLEEP);
        let chosen = sleepers.clone().nth(rank as usize).or(sleepers.clone().next());
        let woken = sleepers.filter(|slot| rank == ALL || Some(*slot) == chosen);
        let returning = woken.chain(slots_with(queue, ENTERING));
        returning.fold(queue, |queue, slot| with_status(queue, slot, WOKEN))
    },
};

/// The kernel's queue for one word, with room for 32 waiters.
///
/// A wake ends the wait of any one of them, and is not kept for a later one. A wait compares the word
/// with nothing older than an earlier call has seen in it. No call orders any other memory.
#[derive(Clone, Copy, Debug)]
pub struct Futex {
    word: AtomicU32,
    queue: KernelState,
}

impl Futex {
    /// The futex of `word`. A call with any other word panics.
    #[track_caller]
    pub fn on(word: AtomicU32) -> Self {
        Self { word, queue: KernelState::new("futex queue", &[]) }
    }

    /// Wakes every thread that is blocked on `word`.
    #[track_caller]
    pub fn wake_all(&self, word: &AtomicU32) {
        self.load(word);
        self.queue.apply(&WAKE, ALL, Relaxed);
    }

    #[track_caller]
    fn load(&self, word: &AtomicU32) -> u64 {
        let (own, other) = (self.word.0, word.0);
        assert!(own == other, "the futex of {} is called with {}", own.name, other.name);
        own.perform(Effect::KernelLoad, Relaxed)
    }
}

impl FutexCalls<AtomicU32> for Futex {
    #[track_caller]
    fn wait(&self, word: &AtomicU32, expected: u32) -> Result<(), SystemError> {
        let Some(slot) = slots_with(self.queue.apply(&ENTER, 0, Relaxed), FREE).next() else {
            runtime::refuse(format!("a modelled futex has room for {SLOTS} waiters"))
        };
        if self.load(word) == u64::from(expected) && !self.queue.returns_early() {
            self.queue.apply(&SLEEP, slot, Relaxed);
            self.queue.block("the futex", 3 << (2 * slot), ASLEEP << (2 * slot));
        }
        self.queue.apply(&LEAVE, slot, Relaxed);
        Ok(())
    }

    #[track_caller]
    fn wake(&self, word: &AtomicU32) {
        self.load(word);
        let rank = match slots_with(self.queue.look(Relaxed), ASLEEP).count() as u32 {
            0 | 1 => 0,
            sleepers => runtime::choose("the waiter to wake", sleepers),
        };
        self.queue.apply(&WAKE, rank.into(), Relaxed);
    }
}
