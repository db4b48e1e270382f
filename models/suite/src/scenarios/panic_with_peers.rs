//! Teardown after a panic that is fatal to its peers.

use corogate_core::Ending;
use corogate_harness::property::*;

use super::{Scenario, Sizes, main_return_with_children};

pub(super) fn scenario() -> Scenario {
    Scenario::new(
        "panic-with-peers",
        "A child frame's panic ends the run while peers are ready, or parked and being notified.",
        &[DESTROY_ONCE, ONE_OUTCOME, CLOSE_IS_EXACT, NO_FALSE_REFUSAL],
        Sizes::HEAVIEST,
        |setup| main_return_with_children::build(setup, Ending::Panic(13)),
    )
}
