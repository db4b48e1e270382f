//! A second wake against the drain of the first, with no request to order either.

use corogate_core::{Post, TaskId};
use corogate_engine::model::Script;
use corogate_engine::runtime::{call, reach};
use corogate_harness::property::*;
use corogate_harness::{Capacities, Fixture, Owner, ScenarioBuilder};

use super::Scenario;
use super::relaxed::{Conflict, Flag};

const MERGED: &str = "a wake merged into an earlier one";
const REPOSTED: &str = "a wake followed the drain";
const UNSEEN: &str = "a wake is a duplicate, and yet the woken task does not see its work";

pub(super) fn scenario() -> Scenario {
    Scenario::fixed(
        "rearm-vs-wake",
        "The owner drains a task's wake while a producer adds work and wakes the task again.",
        &[NO_LOST_WAKE],
        build,
    )
}

fn build(setup: &ScenarioBuilder<'_>) {
    let fixture = Fixture::new(setup, Capacities::SMALLEST);
    let (mut owner, _) = Owner::bound(&fixture);
    let task = owner.spawn([]);
    wake_twice(setup, owner, task);
}

/// Wakes `task`, and lets its drain race a second wake.
pub(super) fn wake_twice(setup: &ScenarioBuilder<'_>, mut owner: Owner, task: TaskId) {
    let fixture = owner.fixture();
    let waker = owner.wake_handle(task);
    fixture.inbox.wake(waker);
    let work = Flag::new("work");
    let lost = Conflict::new(setup.builder, NO_LOST_WAKE, UNSEEN);

    let drain = Script::new().then(move |owner: &mut Owner| {
        owner.poll();
        lost.report_if(!work.is_seen());
    });
    let wake = Script::new().then(move |()| {
        work.set();
        let heard = call(
            "wake t1",
            || fixture.inbox.wake(waker),
            |heard| format!("{heard:?}").to_lowercase(),
        );
        reach(if heard == Post::Posted { REPOSTED } else { MERGED });
        lost.report_if(heard == Post::Duplicate);
    });
    setup.builder.thread("owner", drain.start(owner));
    setup.builder.thread("producer", wake.start(()));
    setup.must_reach(&[MERGED, REPOSTED]);
}
