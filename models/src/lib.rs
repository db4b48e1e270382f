//! Exhaustive checks of corogate-core, and of your own lock-free code.

mod backend;
mod cli;
mod counterexample;
#[allow(dead_code, unused_imports, reason = "parts serve only tests and the library API")]
mod engines;
mod explore;
mod faults;
#[doc(hidden)]
pub mod fuzzing;
mod harness;
#[doc(hidden)]
pub mod measure;
#[allow(dead_code, unused_imports, reason = "parts serve only tests and the library API")]
mod model;
pub mod platform;
mod scenario_file;
mod scenarios;
mod suite;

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
