//! A wake that has claimed its slot outlives its task. It must neither keep the slot from the next
//! task, nor reach that task, nor swallow that task's own wake.

use corogate_core::atomics::Atomic;
use corogate_core::atomics::Ordering::Relaxed;
use corogate_core::{ActionKind, Post};
use corogate_engine::model::Script;
use corogate_engine::runtime::{call, choose, fail, reach};
use corogate_harness::property::*;
use corogate_harness::{Act, Capacities, Fixture, Owner, ScenarioBuilder, Word};

use super::{Scenario, Sizes};

const IN_FLIGHT: &str = "a wake got in before the task ended";
const TOO_LATE: &str = "a wake found the task ended";
const STALE: &str = "a wake found the slot reused";

pub(super) fn scenario() -> Scenario {
    Scenario::new(
        "wake-vs-end",
        "Producers wake a task while it ends, and a new task takes its slot and suspends.",
        &[STALE_IS_HARMLESS, NO_FALSE_REFUSAL, NO_LOST_WAKE],
        Sizes { unfused: [2, 3, 4], fused: [0; 3], weak: [3, 4, 5] },
        build,
    )
}

fn build(setup: &ScenarioBuilder<'_>) {
    let fixture = Fixture::new(setup, Capacities::SMALLEST);
    let work = Word::new("work", &[], 0);
    let (mut owner, gate) = Owner::bound(&fixture);
    owner.set_keep_alive(true);
    let task = owner.spawn([]);
    let old_waker = owner.wake_handle(task);
    owner.run_until(|owner| owner.is_at(ActionKind::Destroy));

    let reuse_the_slot = move |owner: &mut Owner| {
        owner.set_keep_alive(false);
        let task = owner.spawn([Act::SuspendUntil(work, 1)]);
        owner.wake_handle(task);
    };
    let expect_no_wake = |owner: &mut Owner| {
        owner.park_all();
        owner.poll();
        if owner.core().ready_tasks().next().is_some() {
            fail(STALE_IS_HARMLESS, "a wake of a task that has ended readies a later one");
        }
    };
    // The owner plays the new task's producer, which keeps the search small.
    let wake_the_new_task = move |owner: &mut Owner| {
        let task = owner.core().tasks().next().expect("it has not ended");
        call("add work", || work.store("work.add", 1, Relaxed), |()| "".into());
        if owner.fixture().wake(owner.wake_handle(task), gate) != Post::Posted {
            fail(STALE_IS_HARMLESS, "a wake of a task that has ended stands for a later task's");
        }
    };
    let script = Script::new()
        .then(|owner: &mut Owner| _ = owner.step())
        .then(reuse_the_slot)
        .then(expect_no_wake)
        .then(move |owner| {
            if choose("to wake the new task", 2) == 1 {
                wake_the_new_task(owner);
            } else {
                owner.begin_teardown();
            }
        });
    let producer = Script::new().then(move |()| match fixture.wake(old_waker, gate) {
        Post::Posted => reach(IN_FLIGHT),
        Post::Closed => reach(TOO_LATE),
        Post::Stale => reach(STALE),
        _ => {}
    });

    setup.builder.thread("owner", script.and(Owner::to_the_end()).start(owner));
    setup.add_producers(&producer, |_| ());
    setup.must_reach(&[IN_FLIGHT, TOO_LATE, STALE]);
}
