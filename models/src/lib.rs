//! Exhaustive checks of corogate-core, and of your own lock-free code.

mod cli;
mod counterexample;
#[allow(dead_code, unused_imports, reason = "parts serve only tests and the library API")]
mod engines;
mod faults;
#[doc(hidden)]
pub mod fuzzing;
mod harness;
#[doc(hidden)]
pub mod measure;
#[allow(dead_code, unused_imports, reason = "parts serve only tests and the library API")]
mod model;
mod scenario_file;
mod scenarios;
mod suite;

#[doc(hidden)]
pub use cli::main as command;
