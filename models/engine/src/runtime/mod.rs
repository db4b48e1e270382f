//! Runs the real code of a model's threads, and is what that code calls.
//!
//! Each step of a thread's script runs in a coroutine, which suspends at every operation. Whoever
//! holds the coroutine gives the result: a search that learns what the thread does, a replay of
//! given results, or an [`Execution`] of all threads.

mod alone;
mod audit;
mod builder;
mod context;
mod coroutine;
mod execution;
mod panics;
mod services;
mod wait_loop;

pub use alone::{catch, observe, run_alone};
pub use builder::Builder;
pub(crate) use context::{Arrival, Mode, Next};
pub use context::{FORGOTTEN, Taken};
pub(crate) use coroutine::{Progress, Replayed, StepRun, not_deterministic, replay_step};
pub(crate) use execution::{Entry, MAX_SILENT_STEPS, local_divergence};
pub use execution::{Execution, Move};
pub(crate) use panics::outside_panic;
pub use services::*;
pub use wait_loop::{Ban, SPIN, WaitLoop, ban_in_force, banning_waits, wait_set};
