//! A cancelled task gives up its wait in a destructor, while producers post to it.

use corogate_core::{ActionKind, Outcome, Status};
use corogate_engine::model::Script;
use corogate_engine::runtime::{fail, reach};
use corogate_harness::outcome::{ABANDONED_UNDER_POST, CANCELLED, POST_CLOSED};
use corogate_harness::property::*;
use corogate_harness::{Act, Capacities, Fixture, Owner, ScenarioBuilder, must};

use super::{Scenario, Sizes};

const JUST_LANDED: &str = "the abandon returned a post";

pub(super) fn scenario() -> Scenario {
    Scenario::new(
        "abandon-vs-post",
        "A task that is parked two frames deep is cancelled, and abandons its wait against posts.",
        &[ONE_OUTCOME, DESTROY_ONCE, NO_FALSE_REFUSAL, NO_TOUCH_AFTER_RELEASE],
        Sizes { weak: [3, 4, 5], ..Sizes::HEAVY },
        build,
    )
}

fn build(setup: &ScenarioBuilder<'_>) {
    let fixture = Fixture::new(setup, Capacities { waits: 1, awaits: 1, ..Capacities::SMALLEST });
    let mut owner = Owner::new(&fixture);
    let (gate, wait) = (owner.start(), owner.wait_open());
    let task = owner.spawn([Act::Await(vec![Act::Park(wait)])]);
    while owner.core().parked_count() == 0 {
        let _ = owner.dispatch();
    }

    let abandon = move |owner: &mut Owner| {
        if let Some(Outcome::Completed(_)) = must(owner.wait_abandon(wait)) {
            reach(JUST_LANDED);
        }
    };
    let script = Script::new()
        .then(|owner: &mut Owner| owner.poll())
        .then(move |owner| must(owner.cancel(task)))
        .until(|owner| owner.dispatch() == Status::Busy && owner.is_at(ActionKind::CancelDestroy))
        .then(abandon)
        .until(|owner| matches!(owner.dispatch(), Status::Done(_)))
        .then(|owner| {
            if owner.take_abandoned().is_some() {
                fail(ONE_OUTCOME, "the dispatcher is done, and has not reported an abandoned post");
            }
        })
        .then(Owner::leave);
    let producer = Script::new().then(move |number: &mut usize| {
        fixture.notify(wait, Fixture::value(std::mem::take(number)), gate);
    });

    setup.builder.thread("owner", script.start(owner));
    setup.add_producers(&producer, |index| index + 1);
    setup.must_reach(&[JUST_LANDED, ABANDONED_UNDER_POST, CANCELLED, POST_CLOSED]);
}
