//! A stop from outside, on an executor that has nothing else to wake for.

use corogate_engine::model::Script;
use corogate_harness::outcome::{COALESCED, IDLE_WAKE, SLEPT};
use corogate_harness::property::*;
use corogate_harness::{Capacities, Fixture, Owner, ScenarioBuilder};

use super::{Scenario, Sizes};

pub(super) fn scenario() -> Scenario {
    Scenario::new(
        "stop-vs-sleep",
        "An executor with no task is kept alive, while one producer stops it and others request.",
        &[NO_LOST_WAKE, ONE_DOORBELL, CLOSE_IS_EXACT, NO_TOUCH_AFTER_RELEASE],
        Sizes { weak: [3, 4, 5], ..Sizes::HEAVY },
        build,
    )
}

fn build(setup: &ScenarioBuilder<'_>) {
    let fixture = Fixture::new(setup, Capacities::SMALLEST);
    let mut owner = Owner::new(&fixture);
    let gate = owner.start();
    owner.set_keep_alive(true);
    let producer = Script::new().then(move |stops: &mut bool| {
        let _ = if std::mem::take(stops) { fixture.stop(gate) } else { fixture.request(gate) };
    });

    setup.builder.thread("owner", Owner::dispatched_to_a_stop(|_| ()).start(owner));
    setup.add_producers(&producer, |index| index == 0);
    setup.must_reach(&[SLEPT, IDLE_WAKE]);
    setup.must_reach_with_two(&[COALESCED]);
}
