//! A flag that one thread waits for and clears, as in `park`.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::rt::{self, Guard, Object, Op, Role};

/// A word that is 0, or one more than the index of the thread that set it.
#[derive(Clone, Copy, Debug)]
pub struct Token(pub Object);

impl Token {
    #[track_caller]
    pub fn set(self, phrase: &'static str) {
        let own = own_mark();
        rt::access(self.0, Op::new(phrase, Role::Signal, Release), &|_| Some(own));
    }

    #[track_caller]
    pub fn take(self, phrase: &'static str) {
        let op = Op::new(phrase, Role::Signal, Acquire).guarded(Guard::Until(u32::MAX));
        // A thread that wakes itself is in a wait loop.
        if rt::access(self.0, op, &|_| Some(0)) == own_mark() {
            rt::yield_now();
        }
    }

    #[track_caller]
    pub fn try_take(self, phrase: &'static str) {
        let op = Op::new(phrase, Role::Signal, Acquire).or_else(Relaxed);
        rt::access(self.0, op, &|mark| (mark != 0).then_some(0));
    }
}

#[track_caller]
fn own_mark() -> u64 {
    rt::with(|execution| execution.active as u64 + 1)
}
