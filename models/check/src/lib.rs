//! What a check of a user's own code is written with: named atomics, plain cells, wait loops and
//! models of the platform.
//!
//! Use it through the crate `corogate`, which exports the stable part and has the examples.

mod atomics;
mod cell;
mod location;
pub mod platform;
mod setup;
mod steps;

pub use atomics::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};
pub use cell::Cell;
pub use location::{describe, stray_use};
pub use setup::{Declare, Setup, build_model};
pub use steps::{call, choose, fence, reach, retry, spin_until};
