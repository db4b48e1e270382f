//! The user's choice of a search.

use crate::engines::stateright::{Granularity, Symmetry};
use crate::suite::Method;

/// How a [`Check`](crate::Check) searches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Engine(pub(super) Method);

impl Engine {
    /// Visits every state of every interleaving. Only this engine can say
    /// [`Holds`](crate::Verdict::Holds).
    ///
    /// Every load sees the latest write, so it does not test memory orderings.
    pub const fn stateright() -> Self {
        Self(Method::Exhaust { granularity: Granularity::Folded, symmetry: Symmetry::Threads })
    }

    /// Tries executions under weak memory, each with at most `preemptions` forced switches of
    /// thread. Two or three find most bugs. It runs at most five threads.
    pub const fn loom(preemptions: u8) -> Self {
        Self(Method::Loom { preemptions: Some(preemptions as usize) })
    }

    /// Tries `schedules` random schedules, for a check that is too large for the others. One seed
    /// always gives the same ones. Every load sees the latest write.
    pub const fn shuttle(seed: u64, schedules: usize) -> Self {
        Self(Method::Sample { seed, runs: schedules })
    }
}
