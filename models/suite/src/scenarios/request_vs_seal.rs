//! The close between tasks, and tables that are freed once the platform has joined every caller.

use corogate_engine::model::Script;
use corogate_engine::runtime::reach;
use corogate_harness::outcome::{CLOSE_WON, CONFIRM_REFUSED, REQUEST_WON};
use corogate_harness::property::*;
use corogate_harness::{Capacities, Fixture, Owner, ScenarioBuilder};

use super::{Scenario, Sizes};

const SEAL_LOST: &str = "a request beat the seal";

pub(super) fn scenario() -> Scenario {
    Scenario::new(
        "request-vs-seal",
        "Producers request while the owner closes between tasks, cancels one and frees its tables.",
        &[CLOSE_IS_EXACT, NO_TOUCH_AFTER_RELEASE, NO_FALSE_REFUSAL, REFUSAL_IS_PURE, DESTROY_ONCE],
        Sizes::LIGHT,
        build,
    )
}

fn build(setup: &ScenarioBuilder<'_>) {
    let fixture = Fixture::new(
        setup,
        Capacities { callers_to_join: Some(setup.producers), ..Capacities::SMALLEST },
    );
    let (mut owner, gate) = Owner::bound(&fixture);
    owner.spawn([]);
    let seal = Script::new().until(|owner: &mut Owner| {
        let is_sealed = owner.begin_close();
        if !is_sealed {
            reach(SEAL_LOST);
            owner.poll();
        }
        is_sealed
    });

    setup.builder.thread("owner", seal.and(Owner::to_the_end()).start(owner));
    setup
        .add_producers(&fixture.requester(gate).then(move |_| fixture.leave_for_good()), |_| false);
    setup.must_reach(&[REQUEST_WON, SEAL_LOST, CLOSE_WON, CONFIRM_REFUSED]);
}
