//! Exhaustive checks of corogate-core, and of your own lock-free code.
//!
//! A [`Check`] runs threads, written as ordinary closures, through every execution that their
//! memory orderings allow. It needs no `cfg` and no `RUSTFLAGS`: call it from a `#[test]`.
//!
//! ```
//! use corogate::{AtomicU32, Check, Ordering::Relaxed, Verdict};
//!
//! let check = Check::new("counter", |setup| {
//!     let count = AtomicU32::new("count", 0);
//!     for name in ["left", "right"] {
//!         setup.thread(name, move || count.store(count.load(Relaxed) + 1, Relaxed));
//!     }
//!     setup.at_end("no-lost-update", move || count.load(Relaxed) == 2);
//! });
//! // `check.assert()` would panic with the shortest trace of the lost update.
//! assert_eq!(check.run().verdict(), Verdict::Violated);
//! ```
//!
//! | to | use |
//! |---|---|
//! | declare threads, invariants and outcomes | [`Check::new`], [`Setup`], [`reach`] |
//! | share memory | [`AtomicBool`], [`AtomicU32`], [`AtomicU64`], [`AtomicUsize`], [`fence`], [`Cell`] |
//! | spin, or block in a system call | [`spin_until`], [`retry`], [`platform`] |
//! | make a search smaller, or sample | [`Check::memory`], [`Engine`] |
//! | make a trace easier to read | [`call`], [`AtomicU32::with_fields`] |
//! | read, save and replay a failure | [`Report`], [`Trace`], [`Check::replay`] |
//! | check a backend of corogate-core | [`Check::backend`] |
//!
//! The default features add loom and shuttle as second opinions, and the `corogate` command, which
//! checks the core itself. A crate that only runs checks can do without both.

mod check;

pub use std::sync::atomic::Ordering;

pub use check::{Check, Engine, Replay, Report};
pub use corogate_check::{
    AtomicBool, AtomicU32, AtomicU64, AtomicUsize, Cell, Setup, call, choose, fence, platform,
    reach, retry, spin_until,
};
pub use corogate_core::atomics::Field;
pub use corogate_engine::memory::MemoryModel;
pub use corogate_engine::verdict::Verdict;
pub use corogate_trace::{TextOptions, Trace};

#[cfg(doctest)]
mod guides {
    #[doc = include_str!("../guides/explorer.md")]
    struct Explorer;

    #[doc = include_str!("../guides/porting.md")]
    struct Porting;

    #[doc = include_str!("../guides/state-search.md")]
    struct StateSearch;
}
