//! A wake that merges into an earlier one must still show the task what its producer did.

use corogate_harness::property::*;

use super::{Scenario, Sizes, wake_vs_suspend};

pub(super) fn scenario() -> Scenario {
    Scenario::new(
        "wake-coalescing",
        "Producers add work with Relaxed writes and wake a task whose last wake is not drained.",
        &[NO_LOST_WAKE],
        Sizes { unfused: [1, 2, 3], fused: [0; 3], weak: [3, 3, 4] },
        |setup| wake_vs_suspend::build(setup, true),
    )
}
