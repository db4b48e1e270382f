//! Each worker's own memory of the states that it has lately handed to stateright.
//!
//! Most steps lead to a state that the worker has just met. Turning those away here spares the
//! shared table a cache miss and a lock, for which the workers would fight.

use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::model::scramble;

const SLOTS: usize = 1 << 14;

thread_local! {
    static KEYS: RefCell<Vec<u64>> = RefCell::new(vec![0; SLOTS]);
}

/// A thread can outlive a search, so each search scrambles its keys in a way of its own.
pub(super) struct Recent {
    salt: u64,
}

impl Recent {
    pub fn new() -> Self {
        static SEARCHES: AtomicU64 = AtomicU64::new(1);
        Self { salt: scramble(SEARCHES.fetch_add(1, Relaxed)) }
    }

    /// Returns `false` only if this worker has added the fingerprint before.
    #[inline]
    pub fn add(&self, fingerprint: u64) -> bool {
        let key = fingerprint ^ self.salt;
        KEYS.with_borrow_mut(|keys| std::mem::replace(&mut keys[key as usize % SLOTS], key) != key)
    }
}
