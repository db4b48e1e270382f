//! Why a script's call gave `refused`.

use std::fmt;

use corogate_core::{Cause, Error};
use corogate_seq::lang::Reply;

/// A call's result, or why it was refused.
pub type Answer = Result<Reply, Refusal>;

#[derive(Clone, Copy, Debug)]
pub enum Refusal {
    /// The core's own error.
    Core(Error),
    /// The core was called, and a race or a close went against the call.
    Lost(&'static str),
    /// The core was not called.
    NotMade(&'static str),
}

impl Refusal {
    pub const NO_SUCH_NAME: Self = Self::NotMade("one of its names has not been made");

    /// Whether a table had no free slot.
    pub fn is_about_capacity(self) -> bool {
        matches!(self, Self::Core(error) if matches!(error.cause, Cause::Full(_) | Cause::WornOut(_)))
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Core(error) => error.fmt(out),
            Self::Lost(reason) | Self::NotMade(reason) => out.write_str(reason),
        }
    }
}
