//! Runs the core's futures layer and its thread parker on the graph search.
//!
//! Those files take every shared thing from `crate::sys`. This crate compiles them unchanged, with a
//! `sys` that is made of `corogate-loom`'s types. It serves the `corogate` command, and has no
//! stable interface of its own.

// The included files reach the rest of the core through `crate::`.
use corogate_core::*;

include!(concat!(env!("OUT_DIR"), "/modules.rs"));

mod check;
mod execution;
#[cfg(feature = "planted")]
pub mod planted;
pub mod property;
mod scenarios;
mod sources;
mod sys;
mod tracked;

pub use check::{Checked, Scenario};
pub use scenarios::{find, scenarios};
