//! Liveness: a task whose wait was notified runs, however busy its peer is.

use corogate_core::Post;
use corogate_engine::model::Script;
use corogate_engine::runtime::event;
use corogate_harness::outcome::{COALESCED, POST_WON};
use corogate_harness::property::*;
use corogate_harness::{Act, Capacities, Fixture, Owner, ScenarioBuilder};

use super::endless_requests::{requester, set};
use super::{Scenario, Sizes};

pub(super) fn scenario() -> Scenario {
    let scenario = Scenario::new(
        "yield-vs-post",
        "One task yields and one thread requests for ever, while producers notify a parked task.",
        &[POSTED_IS_DELIVERED, ONE_OUTCOME],
        Sizes { unfused: [1, 2, 3], fused: [0; 3], weak: [3, 3, 3] },
        build,
    );
    Scenario { ends: false, ..scenario }
}

fn build(setup: &ScenarioBuilder<'_>) {
    let fixture = Fixture::new(setup, Capacities { tasks: 2, waits: 1, ..Capacities::SMALLEST });
    let (mut owner, gate) = Owner::bound(&fixture);
    let wait = owner.wait_open();
    owner.spawn([Act::Park(wait), Act::Finish(wait)]);
    owner.park_all();
    owner.spawn([Act::YieldToOthers]);

    let (owed, has_run) = (setup.builder.ghost("a run"), setup.builder.ghost("has run"));
    let message = "a task's wait was notified, and the task never runs again";
    setup.builder.eventually(owed, "task t1", POSTED_IS_DELIVERED, message);
    let run = Script::new().until(move |owner: &mut Owner| {
        let is_over = owner.step();
        if owner.core().waits().next().is_none() {
            set(owed, 0);
            set(has_run, 1);
        }
        is_over
    });
    let endless = requester(&fixture, gate, false);
    let producer = Script::new().then(move |()| {
        if fixture.notify(wait, Fixture::value(0), gate) == Post::Posted {
            event(move |ghost| {
                ghost.set(owed, (ghost.get(has_run) == 0).into());
                Ok(())
            });
        }
    });

    setup.builder.thread("owner", run.then(Owner::leave).start(owner));
    setup.add_producers(&producer, |_| ());
    setup.builder.thread("requester", endless.start(()));
    setup.must_reach(&[POST_WON, COALESCED]);
}
