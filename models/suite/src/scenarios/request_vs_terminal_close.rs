//! The race that the terminal close exists for.

use corogate_core::ActionKind;
use corogate_harness::outcome::{CLOSE_WON, COALESCED, CONFIRM_REFUSED, REQUEST_WON};
use corogate_harness::property::*;
use corogate_harness::{Capacities, Fixture, Owner, ScenarioBuilder};

use super::{Scenario, Sizes};

pub(super) fn scenario() -> Scenario {
    Scenario::new(
        "request-vs-terminal-close",
        "Producers request, bare or pinned, while the owner destroys its last frame and closes.",
        &[CLOSE_IS_EXACT, PIN_HOLDS_CLOSE, DESTROY_ONCE, HANDLE_FREE_CLOSE, OWNER_MAKES_PROGRESS],
        Sizes { fused: [8, 12, 24], ..Sizes::LIGHT },
        build,
    )
}

fn build(setup: &ScenarioBuilder<'_>) {
    let fixture = Fixture::new(setup, Capacities::SMALLEST);
    let (mut owner, gate) = Owner::bound(&fixture);
    owner.spawn([]);
    owner.run_until(|owner| owner.is_at(ActionKind::Destroy));

    setup.builder.thread("owner", Owner::to_the_end().start(owner));
    setup.add_producers(&fixture.requester(gate), |_| false);
    setup.must_reach(&[REQUEST_WON, CLOSE_WON, CONFIRM_REFUSED]);
    setup.must_reach_with_two(&[COALESCED]);
}
