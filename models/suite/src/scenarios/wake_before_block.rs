//! The window between the commit and the block, and a ring that outlasts its sleep.

use corogate_core::Phase;
use corogate_engine::model::Script;
use corogate_harness::outcome::{IDLE_WAKE, POST_DUPLICATE, SPURIOUS_WAKE};
use corogate_harness::property::*;
use corogate_harness::{Act, Capacities, Fixture, Owner, ScenarioBuilder};

use super::{Scenario, Sizes};

pub(super) fn scenario() -> Scenario {
    Scenario::new(
        "wake-before-block",
        "Producers notify one wait after the owner has committed to sleep; it may wake unprompted.",
        &[NO_LOST_WAKE, ONE_DOORBELL, ONE_OUTCOME, NO_TOUCH_AFTER_RELEASE],
        Sizes { unfused: [3, 4, 6], fused: [4, 6, 8], weak: [3, 4, 5] },
        build,
    )
}

fn build(setup: &ScenarioBuilder<'_>) {
    let fixture = Fixture::new(setup, Capacities { waits: 1, ..Capacities::SMALLEST });
    let (mut owner, gate) = Owner::bound(&fixture);
    let wait = owner.wait_open();
    owner.spawn([Act::Park(wait), Act::Finish(wait)]);
    owner.run_until(|owner| owner.core().phase() == Phase::Asleep);
    owner.spurious_wakes = 1;
    let producer = Script::new().then(move |value| _ = fixture.notify(wait, *value, gate));

    setup.builder.thread("owner", Owner::to_the_end().start(owner));
    setup.add_producers(&producer, Fixture::value);
    setup.must_reach(&[IDLE_WAKE, SPURIOUS_WAKE]);
    setup.must_reach_with_two(&[POST_DUPLICATE]);
}
