//! A `Notifier` of one run, used on the wait and the task of the next.

use corogate_core::{Phase, Post, Status, WaitHandle, WakeHandle};
use corogate_engine::model::Script;
use corogate_engine::runtime::{choose, fail, reach};
use corogate_harness::property::*;
use corogate_harness::{Act, Capacities, Fixture, Owner, ScenarioBuilder};

use super::Scenario;

const TURNED_AWAY: &str = "the kept notifier was turned away";

/// The handles of the second run. The kept notifier uses them with nothing to order that.
const WAIT: WaitHandle = WaitHandle { slot: 1, generation: 1 };
const WAKER: WakeHandle = WakeHandle { slot: 1, generation: 1 };

pub(super) fn scenario() -> Scenario {
    Scenario::fixed(
        "kept-notifier",
        "A notifier of the last run tries the next run's wait or task, while that run begins.",
        &[NO_LOST_WAKE, STALE_IS_HARMLESS],
        build,
    )
}

fn build(setup: &ScenarioBuilder<'_>) {
    let fixture = Fixture::new(setup, Capacities { waits: 1, ..Capacities::SMALLEST });
    let mut owner = Owner::new(&fixture);
    let old_gate = owner.start();
    while owner.core().phase() != Phase::Closing {
        let _ = owner.dispatch();
    }

    let second_run = |owner: &mut Owner| {
        let (_, wait) = (owner.start(), owner.wait_open());
        let task = owner.spawn([Act::Suspend]);
        assert_eq!((wait.handle, owner.wake_handle(task)), (WAIT, WAKER));
    };
    let fresh_wake = |owner: &mut Owner| {
        let heard = owner.fixture().wake(WAKER, owner.gate());
        if heard != Post::Posted {
            fail(STALE_IS_HARMLESS, format_args!("the first wake of the live run hears {heard:?}"));
        }
    };
    let script = Script::new()
        .until(|owner: &mut Owner| matches!(owner.dispatch(), Status::Done(_)))
        .then(second_run)
        .then(fresh_wake);
    setup.builder.thread("owner", script.start(owner));

    let kept = Script::new().then(move |()| {
        let heard = if choose("to wake the task", 2) == 1 {
            fixture.with_notifier("wake t1 e1", old_gate, |notifier| notifier.wake(WAKER))
        } else {
            fixture.with_notifier("notify w1 e1", old_gate, |notifier| notifier.notify(WAIT, 1))
        };
        if heard.post == Post::Posted {
            fail(NO_LOST_WAKE, "a notifier hears posted, and cannot wake the owner of that run");
        }
        reach(TURNED_AWAY);
    });
    setup.builder.thread("kept notifier", kept.start(()));
    setup.must_reach(&[TURNED_AWAY]);
}
