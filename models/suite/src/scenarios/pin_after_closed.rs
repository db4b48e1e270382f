//! A close turns requests away some steps before it shuts admission.

use corogate_core::Request;
use corogate_engine::model::Script;
use corogate_engine::runtime::fail;
use corogate_harness::outcome::{CLOSE_WON, REQUEST_WON};
use corogate_harness::property::*;
use corogate_harness::{Capacities, Fixture, Owner, ScenarioBuilder};

use super::{Scenario, Sizes};

pub(super) fn scenario() -> Scenario {
    Scenario::new(
        "pin-after-closed",
        "Producers request during a teardown, and those who hear closed then ask for a pin.",
        &[CLOSE_IS_EXACT, PIN_HOLDS_CLOSE],
        Sizes { unfused: [2, 4, 6], fused: [0; 3], weak: [3, 4, 6] },
        build,
    )
}

fn build(setup: &ScenarioBuilder<'_>) {
    let fixture = Fixture::new(setup, Capacities::SMALLEST);
    let (owner, gate) = Owner::bound(&fixture);
    let producer = Script::new().then(move |()| {
        if fixture.request(gate) == Request::Closed && fixture.pin(gate) {
            fail(CLOSE_IS_EXACT, "a producer that has heard closed is admitted");
        }
    });

    setup.builder.thread("owner", Owner::to_the_end().start(owner));
    setup.add_producers(&producer, |_| ());
    setup.must_reach(&[REQUEST_WON, CLOSE_WON]);
}
