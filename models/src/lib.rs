//! Exhaustive checks of corogate-core, and of your own lock-free code.

#![allow(dead_code, unused_imports)]

mod cli;
mod counterexample;
mod engines;
mod faults;
mod harness;
mod model;
mod scenarios;
mod suite;

#[doc(hidden)]
pub use cli::main as command;
