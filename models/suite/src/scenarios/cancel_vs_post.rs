//! A wait ends once, whoever wins.

use corogate_engine::model::Script;
use corogate_engine::runtime::reach;
use corogate_harness::outcome::{CANCELLED, POST_CLOSED, POST_DUPLICATE, POST_WON};
use corogate_harness::property::*;
use corogate_harness::{Act, Capacities, Fixture, Owner, ScenarioBuilder};

use super::{Scenario, Sizes};

const POST_BEAT_CLOSE: &str = "a post beat the close";

pub(super) fn scenario() -> Scenario {
    Scenario::new(
        "cancel-vs-post",
        "Producers notify one wait, each with its own value, while the owner cancels it.",
        &[ONE_OUTCOME, NO_LOST_WAKE, NO_FALSE_REFUSAL, REFUSAL_IS_PURE],
        Sizes { unfused: [3, 4, 6], fused: [4, 6, 8], weak: [3, 4, 5] },
        build,
    )
}

fn build(setup: &ScenarioBuilder<'_>) {
    let fixture = Fixture::new(setup, Capacities { waits: 1, ..Capacities::SMALLEST });
    let (mut owner, gate) = Owner::bound(&fixture);
    let wait = owner.wait_open();
    owner.spawn([Act::Park(wait), Act::Finish(wait)]);
    owner.park_all();
    let cancel = Script::new().then(move |owner: &mut Owner| {
        if owner.wait_cancel(wait).is_none() {
            reach(POST_BEAT_CLOSE);
        }
    });
    let producer = Script::new().then(move |value| _ = fixture.notify(wait, *value, gate));

    setup.builder.thread("owner", cancel.and(Owner::to_the_end()).start(owner));
    setup.add_producers(&producer, Fixture::value);
    setup.must_reach(&[POST_WON, POST_BEAT_CLOSE, CANCELLED, POST_CLOSED]);
    setup.must_reach_with_two(&[POST_DUPLICATE]);
}
