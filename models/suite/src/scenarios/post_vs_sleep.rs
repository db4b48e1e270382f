//! The lost wake-up.

use corogate_engine::model::SlotSymmetry;
use corogate_harness::outcome::{COALESCED, IDLE_WAKE, SLEPT, STAYED_AWAKE};
use corogate_harness::property::*;
use corogate_harness::{Act, Capacities, Fixture, Layout, Owner, ScenarioBuilder};

use super::{Scenario, Sizes};

pub(super) fn scenario() -> Scenario {
    Scenario::new(
        "post-vs-sleep",
        "Each producer notifies the wait of one parked task while the owner tries to sleep.",
        &[NO_LOST_WAKE, ONE_DOORBELL, ONE_OUTCOME, NO_TOUCH_AFTER_RELEASE, OWNER_MAKES_PROGRESS],
        Sizes { unfused: [2, 2, 3], fused: [4, 6, 7], weak: [2, 3, 4] },
        build,
    )
}

fn build(setup: &ScenarioBuilder<'_>) {
    let count = setup.producers;
    let fixture =
        Fixture::new(setup, Capacities { tasks: count, waits: count, ..Capacities::SMALLEST });
    let (mut owner, gate) = Owner::bound(&fixture);
    let waits: Vec<_> = (0..count).map(|_| owner.wait_open()).collect();
    for &wait in &waits {
        owner.spawn([Act::Park(wait), Act::Finish(wait)]);
    }
    owner.park_all();

    setup.builder.thread("owner", Owner::to_the_end().start(owner));
    let threads = setup.add_producers(&fixture.poster(gate), |index| Some(waits[index]));
    // The owner meets a wait only on the list, and has retired them all before it closes.
    let location = Layout::of(setup.builder).word("wait.posted");
    setup.builder.promise(SlotSymmetry { threads, location });
    setup.must_reach(&[SLEPT, STAYED_AWAKE, IDLE_WAKE]);
    setup.must_reach_with_two(&[COALESCED]);
}
