//! What `corogate check` checks, and at which size: the core's scenarios, its known faults, its
//! orderings and its fuzzers.
//!
//! This crate serves the command, and has no stable interface of its own. Each module imports only
//! those that are declared before it.

#![expect(missing_docs, reason = "its items are public only for the command")]

pub mod watchdog;

pub mod faults;

pub mod scenarios;

pub mod scenario_file;

pub mod sources;

pub mod weakening;

pub mod case;

pub mod check;

pub mod plan;

pub mod calls;

pub mod orderings;

pub mod fuzzing;

#[cfg(test)]
mod soundness;
