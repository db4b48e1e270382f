//! Runs a concurrent program and decides it. It knows nothing of any particular program.
//!
//! This crate serves `corogate` and `corogate-loom`, and has no stable interface of its own. Each
//! module imports only those that are declared before it.

// What both of corogate's engines share.
pub mod budget;
pub mod cure;
pub mod fiber;
pub mod heartbeat;
pub mod panic_hook;
pub mod rc11;

#[cfg(feature = "litmus")]
pub mod litmus;

// The state search.
#[cfg(feature = "state-search")]
mod bits;

#[cfg(feature = "state-search")]
pub mod op;

#[cfg(feature = "state-search")]
pub mod memory;

#[cfg(feature = "state-search")]
pub mod model;

#[cfg(feature = "state-search")]
pub mod runtime;

#[cfg(feature = "state-search")]
pub mod result;

#[cfg(feature = "state-search")]
pub mod sample;

#[cfg(feature = "state-search")]
pub mod search;

#[cfg(feature = "state-search")]
pub mod counterexample;

#[cfg(feature = "state-search")]
pub mod verdict;
