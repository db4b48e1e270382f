//! Repeatable wakes, as a Rust `Waker` makes them.

use corogate_core::Post;
use corogate_core::atomics::Atomic;
use corogate_core::atomics::Ordering::Relaxed;
use corogate_engine::model::Script;
use corogate_engine::runtime::{call, reach};
use corogate_harness::outcome::{CONFIRM_REFUSED, IDLE_WAKE, SLEPT};
use corogate_harness::property::*;
use corogate_harness::{Act, Capacities, Fixture, Owner, ScenarioBuilder, Word};

use super::{Scenario, Sizes};

const MERGED: &str = "a wake merged into an earlier one";
const TOO_LATE: &str = "a wake found the task ended";

pub(super) fn scenario() -> Scenario {
    Scenario::new(
        "wake-vs-suspend",
        "Producers add work with Relaxed writes and wake a task that suspends until it has all.",
        &[NO_LOST_WAKE, ONE_DOORBELL, NO_FALSE_REFUSAL, NO_TOUCH_AFTER_RELEASE],
        Sizes { unfused: [2, 3, 3], fused: [3, 5, 7], weak: [3, 3, 4] },
        |setup| build(setup, false),
    )
}

pub(super) fn build(setup: &ScenarioBuilder<'_>, is_woken_before: bool) {
    let fixture = Fixture::new(
        setup,
        Capacities { tasks: 1 + usize::from(is_woken_before), ..Capacities::SMALLEST },
    );
    let work = Word::new("work", &[], 0);
    let (mut owner, gate) = Owner::bound(&fixture);
    let task = owner.spawn([Act::SuspendUntil(work, setup.producers as u64)]);
    let waker = owner.wake_handle(task);
    if is_woken_before {
        // A peer's wake lies behind the task's on the list, where a reused link would lose it.
        let peer = owner.spawn([]);
        fixture.wake(owner.wake_handle(peer), gate);
        fixture.wake(waker, gate);
        setup.must_reach(&[MERGED]);
    }
    let producer = Script::new()
        .then(move |()| {
            _ = call("add work", || work.fetch_add("work.add", 1, Relaxed), |_| "".into())
        })
        .then(move |()| match fixture.wake(waker, gate) {
            Post::Duplicate => reach(MERGED),
            Post::Closed => reach(TOO_LATE),
            _ => {}
        });

    setup.builder.thread("owner", Owner::to_the_end().start(owner));
    setup.add_producers(&producer, |_| ());
    setup.must_reach(&[SLEPT, IDLE_WAKE, TOO_LATE, CONFIRM_REFUSED]);
    setup.must_reach_with_two(&[MERGED]);
}
