//! A task that only a deadline can wake.

use corogate_core::Ending;
use corogate_engine::model::Script;
use corogate_harness::outcome::{IDLE_WAKE, SLEPT, TIMED_OUT};
use corogate_harness::property::*;
use corogate_harness::{Act, Capacities, Fixture, Owner, ScenarioBuilder};

use super::{Scenario, Sizes};

pub(super) fn scenario() -> Scenario {
    Scenario::new(
        "deadline-vs-sleep",
        "The last task waits for a timer, while producers request and so end sleeps early.",
        &[NO_LOST_WAKE, ONE_DOORBELL, NO_TOUCH_AFTER_RELEASE],
        Sizes { unfused: [2, 2, 3], fused: [0; 3], weak: [2, 2, 3] },
        build,
    )
}

fn build(setup: &ScenarioBuilder<'_>) {
    let fixture = Fixture::new(setup, Capacities::SMALLEST);
    let mut owner = Owner::new(&fixture);
    let gate = owner.start();
    let task = owner.spawn([Act::Suspend]);
    owner.sources().timers.set(task);
    while owner.core().parked_count() == 0 {
        let _ = owner.dispatch();
    }
    owner.spurious_wakes = 1;
    let producer = Script::new().then(move |()| _ = fixture.request(gate));

    let dispatcher = Owner::dispatched(|end| end.ending == Ending::Complete);
    setup.builder.thread("owner", dispatcher.start(owner));
    setup.add_producers(&producer, |_| ());
    setup.must_reach(&[SLEPT, TIMED_OUT, IDLE_WAKE]);
}
