//! The join alone, before any confirm has drained what it found.

use corogate_engine::model::Script;
use corogate_engine::runtime::{call, touch};
use corogate_harness::outcome::{POST_CLOSED, POST_WON};
use corogate_harness::property::*;
use corogate_harness::{Capacities, Fixture, Layout, Owner, ScenarioBuilder};

use super::Scenario;

pub(super) fn scenario() -> Scenario {
    Scenario::fixed(
        "join-vs-last-touch",
        "A producer posts twice, while the owner tears down, joins and overwrites what was posted.",
        &[ONE_OUTCOME],
        build,
    )
}

fn build(setup: &ScenarioBuilder<'_>) {
    let fixture = Fixture::new(setup, Capacities { waits: 2, ..Capacities::SMALLEST });
    let (mut owner, _) = Owner::bound(&fixture);
    let [early, late] = [(); 2].map(|()| owner.wait_open());
    let values = Layout::of(setup.builder).all("wait.value");

    let join = Script::new().then(Owner::begin_teardown).then(move |owner| {
        if call("is-joined", || owner.core().is_joined(), bool::to_string) {
            values.iter().for_each(|value| touch(*value, true));
        }
    });
    // With two posts in flight, the join has to follow a link.
    let post = Script::new().then(move |()| {
        fixture.post(early, Fixture::value(1), false);
        fixture.post(late, Fixture::value(2), false);
    });
    setup.builder.thread("owner", join.start(owner));
    setup.builder.thread("producer", post.start(()));
    setup.must_reach(&[POST_WON, POST_CLOSED]);
}
