//! The core's `sys.rs`, on the graph search.

mod atomics;
mod memory;
pub mod thread;

pub use std::sync::atomic::Ordering;

pub use atomics::{Atomics, decode_words, gates_made, limit_generations, word_name};
pub use corogate_loom::sync::{MutexGuard, OnceLock};
pub use corogate_loom::thread::yield_now as pause_thread;
pub(crate) use corogate_loom::thread_local as per_thread;
pub use memory::{Arc, AtomicBool, Mutex, UnsafeCell};

use crate::atomics::{Atomics as _, WordName};
use crate::backend::Event;
use crate::park::Park;

pub type Parker = Event<atomics::Word, Park>;

pub fn parker() -> Parker {
    let flag = Atomics::word(WordName { name: "doorbell", slot: 0, fields: &[] });
    Event::new(flag, Park::default())
}

/// Forgets the last execution.
pub fn reset() {
    atomics::reset();
    thread::reset();
    memory::release_quarantine();
}
