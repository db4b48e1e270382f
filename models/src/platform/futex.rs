//! A wait on an address.

use corogate_core::backend::{FutexCalls, SystemError};

use super::{look, sleep};
use crate::AtomicU32;
use crate::Ordering::{AcqRel, Relaxed};

/// The kernel's queue for one word. A wake ends every wait on it, and is not kept for a later one.
#[derive(Clone, Copy, Debug)]
pub struct Futex {
    word: AtomicU32,
    wakes: AtomicU32,
}

impl Futex {
    /// The futex of `word`. A call with any other word panics.
    pub fn on(word: AtomicU32) -> Self {
        Self { word, wakes: AtomicU32::new("futex wakes", 0) }
    }

    #[track_caller]
    fn expect(&self, word: &AtomicU32) {
        let (own, other) = (self.word.name(), word.name());
        assert!(word.id() == self.word.id(), "the futex of {own} is called with {other}");
    }
}

impl FutexCalls<AtomicU32> for Futex {
    #[track_caller]
    fn wait(&self, word: &AtomicU32, expected: u32) -> Result<(), SystemError> {
        self.expect(word);
        // A wake after this look ends the sleep, so the comparison and the block are as one.
        let wakes = look(self.wakes);
        if word.load(Relaxed) == expected {
            sleep("the futex", self.wakes, wakes);
        }
        Ok(())
    }

    #[track_caller]
    fn wake(&self, word: &AtomicU32) {
        self.expect(word);
        self.wakes.fetch_add(1, AcqRel);
    }
}
