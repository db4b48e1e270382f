//! A wait ends once, whoever wins.

use super::{Scenario, Sizes};
use corogate_harness::outcome::CANCELLED;
use corogate_harness::outcome::POST_CLOSED;
use corogate_harness::outcome::POST_DUPLICATE;
use corogate_harness::outcome::POST_WON;
use corogate_harness::Act;
use corogate_harness::Owner;
use corogate_harness::Capacities;
use corogate_harness::ScenarioBuilder;
use corogate_harness::Fixture;
use corogate_harness::property::*;
use corogate_engine::model::Script;
use corogate_engine::runtime::reach;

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
