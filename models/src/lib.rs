//! Exhaustive checks of corogate-core, and of your own lock-free code.
//!
//! A [`Check`] runs threads, written as ordinary closures, through every interleaving of their
//! atomic steps. It needs no `cfg` and no `RUSTFLAGS`: call it from a `#[test]`.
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
//! | share memory | [`AtomicBool`], [`AtomicU32`], [`AtomicU64`], [`AtomicUsize`], [`fence`] |
//! | spin, or block in a system call | [`spin_until`], [`retry`], [`platform`] |
//! | test memory orderings, or sample | [`Engine`] |
//! | make a trace easier to read | [`call`], [`AtomicU32::with_fields`] |
//! | read, save and replay a failure | [`Report`], [`Trace`], [`Check::replay`] |
//! | check a backend of corogate-core | [`Check::backend`] |
//!
//! The default engine lets every load see the latest write. To test your memory orderings too, add
//! `.also(Engine::loom(2))`.
//!
//! The crate also has the `corogate` command, which checks the core itself.

mod backend;
mod calls;
mod cli;
mod counterexample;
mod engines;
mod explore;
mod faults;
#[doc(hidden)]
pub mod fuzzing;
mod harness;
#[doc(hidden)]
pub mod measure;
mod model;
mod orderings;
pub mod platform;
mod scenario_file;
mod scenarios;
mod suite;
mod watchdog;

pub use std::sync::atomic::Ordering;

pub use corogate_core::atomics::Field;
pub use corogate_trace::{TextOptions, Trace};
pub use explore::{
    AtomicBool, AtomicU32, AtomicU64, AtomicUsize, Check, Engine, Replay, Report, Setup, call,
    choose, fence, reach, retry, spin_until,
};
pub use suite::Verdict;

#[doc(hidden)]
pub use cli::main as command;
