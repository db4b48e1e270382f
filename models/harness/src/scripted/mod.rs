//! The calls of the `.seq` language, in any order, under the checks of the harness.
//!
//! A built-in scenario makes only legal calls. A script may make any, so here a refusal is a
//! result like another, and is judged against what the owner knows.

mod driver;
mod handles;
mod owner_calls;
mod producer;
mod refusal;
mod stall;
mod turns;

use std::ops::Range;

pub use driver::{Driver, Run};
pub use producer::Producer;
pub use refusal::{Answer, Refusal};
pub use stall::{EVERY_THREAD_ENDS, Stalls};

use crate::names::FRAME_BASE;

/// The numbers that stand for frames. As a result value, one would look like a kept frame.
pub const FRAME_ADDRESSES: Range<u64> = FRAME_BASE as u64..FRAME_BASE as u64 + 0x1000;
