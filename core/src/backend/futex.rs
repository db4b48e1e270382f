//! A doorbell made of one word that the kernel can wait on.

use core::time::Duration;

use super::{Backend, Pause, Progress, RUNG, SILENT, SystemError};
use crate::atomics::Atomic;
use crate::atomics::Ordering::{Acquire, Release};

/// The system calls of a futex on a word of type `W`.
pub trait FutexCalls<W>: Pause {
    /// Blocks if `word` holds `expected`, as one atomic step. A changed word, a signal and a
    /// spurious wake are all `Ok`.
    fn wait(&self, word: &W, expected: u32) -> Result<(), SystemError>;

    /// As `wait`, for at most `timeout`, whose end is `Ok` too. The default only pauses.
    fn wait_for(&self, word: &W, expected: u32, timeout: Duration) -> Result<(), SystemError> {
        let _ = (word, expected, timeout);
        self.pause();
        Ok(())
    }

    /// Wakes the thread that is blocked on `word`, if there is one.
    fn wake(&self, word: &W);
}

/// The word keeps the ring, and the kernel compares it before it blocks.
#[derive(Debug, Default)]
pub struct Futex<W, C> {
    word: W,
    calls: C,
}

impl<W, C> Futex<W, C> {
    /// A silent doorbell. `word` must hold zero.
    pub const fn new(word: W, calls: C) -> Self {
        Self { word, calls }
    }
}

impl<W: Atomic, C> Futex<W, C> {
    /// Comes after the block and never before it, where it would wipe the ring for this sleep.
    #[inline]
    fn reset(&self) -> Progress {
        // Acquire pairs with `futex.ring`.
        self.word.swap("futex.reset", SILENT, Acquire);
        Progress::Now
    }
}

impl<W: Atomic, C: FutexCalls<W>> Backend for Futex<W, C> {
    #[inline]
    fn ring(&self) {
        // Release pairs with `futex.reset`: an owner that wipes this ring sees its request.
        self.word.swap("futex.ring", RUNG, Release);
        self.calls.wake(&self.word);
    }

    #[inline]
    fn wait(&self) -> Result<Progress, SystemError> {
        self.calls.wait(&self.word, SILENT as u32)?;
        Ok(self.reset())
    }

    fn wait_for(&self, timeout: Duration) -> Result<Progress, SystemError> {
        self.calls.wait_for(&self.word, SILENT as u32, timeout)?;
        Ok(self.reset())
    }

    fn pause(&self) -> Progress {
        self.calls.pause();
        Progress::Now
    }
}
