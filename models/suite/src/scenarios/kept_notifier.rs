//! A `Notifier` of one run, used on the wait and the task of the next.

use corogate_core::atomics::{Atomic, Ordering::Acquire, Ordering::Release};
use corogate_core::{ExecutorHandle, Phase, Post, Status, WaitHandle, WakeHandle};

use super::Scenario;
use corogate_harness::outcome::IDLE_WAKE;
use corogate_harness::outcome::SLEPT;
use corogate_harness::Act;
use corogate_harness::Gate;
use corogate_harness::Owner;
use corogate_harness::Capacities;
use corogate_harness::ScenarioBuilder;
use corogate_harness::Wait;
use corogate_harness::Fixture;
use corogate_harness::property::*;
use corogate_engine::model::Script;
use corogate_harness::Word;
use corogate_engine::runtime::call;
use corogate_engine::runtime::choose;
use corogate_engine::runtime::fail;
use corogate_engine::runtime::reach;
use corogate_engine::runtime::WaitLoop;

const TURNED_AWAY: &str = "the kept notifier was turned away";

/// The handles of the second run. The kept notifier uses them with nothing to order that.
const GATE: Gate = Gate { handle: ExecutorHandle { slot: 1, generation: 2 }, life: 2 };
const WAIT: Wait = Wait { handle: WaitHandle { slot: 1, generation: 1 }, life: 1 };
const WAKER: WakeHandle = WakeHandle { slot: 1, generation: 1 };

pub(super) fn scenario() -> Scenario {
    let scenario = Scenario::fixed(
        "kept-notifier",
        "A notifier of the last run and a fresh one both try the next run's wait or task.",
        &[NO_LOST_WAKE, STALE_IS_HARMLESS, ONE_OUTCOME],
        build,
    );
    Scenario { has_long_executions: true, ..scenario }
}

fn build(setup: &ScenarioBuilder<'_>) {
    let fixture = Fixture::new(setup, Capacities { waits: 1, ..Capacities::SMALLEST });
    let handed_out = Word::new("handed out", &[], 0);
    let mut owner = Owner::new(&fixture);
    let old_gate = owner.start();
    while owner.core().phase() != Phase::Closing {
        let _ = owner.dispatch();
    }

    let second_run = move |owner: &mut Owner| {
        let (gate, wait) = (owner.start(), owner.wait_open());
        let task = owner.spawn([Act::Park(wait), Act::Finish(wait), Act::Suspend]);
        assert_eq!((gate, wait, owner.wake_handle(task)), (GATE, WAIT, WAKER));
        call("hand out", || handed_out.store("handles.publish", 1, Release), |()| "".into());
    };
    let script = Script::new()
        .until(|owner: &mut Owner| matches!(owner.dispatch(), Status::Done(_)))
        .then(second_run)
        .and(Owner::dispatched(|_| true));
    setup.builder.thread("owner", script.start(owner));

    let kept_world = fixture.clone();
    let kept = Script::new().then(move |()| {
        let heard = if choose("to wake the task", 2) == 1 {
            kept_world.with_notifier("wake t1 e1", old_gate, |notifier| notifier.wake(WAKER))
        } else {
            kept_world.with_notifier("notify w1 e1", old_gate, |it| it.notify(WAIT.handle, 1))
        };
        if heard.post == Post::Posted {
            fail(NO_LOST_WAKE, "a notifier hears posted, and cannot wake the owner of that run");
        }
        reach(TURNED_AWAY);
    });
    setup.builder.thread("kept notifier", kept.start(()));

    let (notifies, wakes) = (fixture.clone(), fixture);
    let fresh = Script::new()
        .then(move |()| {
            let has_handles = || handed_out.load("handles.read", Acquire) == 1;
            call("await handles", || WaitLoop { what: "the handles", stuck: None }.until(has_handles), |()| "".into());
        })
        .then(move |()| {
            let value = Fixture::value(1);
            let heard = notifies.with_notifier("notify w1 e2", GATE, |it| it.notify(WAIT.handle, value));
            expect_posted(heard.post);
            notifies.notified(WAIT, value);
        })
        .then(move |()| expect_posted(wakes.with_notifier("wake t1 e2", GATE, |it| it.wake(WAKER)).post));
    setup.builder.thread("fresh notifier", fresh.start(()));
    setup.must_reach(&[TURNED_AWAY, SLEPT, IDLE_WAKE]);
}

fn expect_posted(heard: Post) {
    if heard != Post::Posted {
        fail(STALE_IS_HARMLESS, format_args!("the notifier of the live run hears {heard:?}"));
    }
}
