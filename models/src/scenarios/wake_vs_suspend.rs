//! Repeatable wakes, as a Rust `Waker` makes them.

use corogate_core::Post;
use corogate_core::atomics::{Atomic, Ordering::Relaxed};

use super::{Scenario, Sizes};
use crate::harness::outcome::{CONFIRM_REFUSED, IDLE_WAKE, SLEPT};
use crate::harness::{Act, Owner, Shape, Stage, World, property::*};
use crate::model::{Script, Word, call, reach};

const MERGED: &str = "a wake merged into an earlier one";
const TOO_LATE: &str = "a wake found the task ended";

pub(super) fn scenario() -> Scenario {
    Scenario::new(
        "wake-vs-suspend",
        "Producers add work with Relaxed writes and wake a task that suspends until it has all.",
        &[NO_LOST_WAKE, ONE_DOORBELL, NO_FALSE_REFUSAL, NO_TOUCH_AFTER_RELEASE],
        Sizes { unfused: [2, 3, 3], fused: [3, 5, 7], loom: [1, 2, 2] },
        |stage| build(stage, false),
    )
}

pub(super) fn build(stage: &Stage<'_>, is_woken_before: bool) {
    let world = World::new(stage, Shape { tasks: 1 + usize::from(is_woken_before), ..Shape::SMALLEST });
    let work = Word::new("work", 0, &[], 32, 0);
    let (mut owner, gate) = Owner::bound(&world);
    let task = owner.spawn([Act::SuspendUntil(work, stage.producers as u64)]);
    let waker = owner.wake_handle(task);
    if is_woken_before {
        // A peer's wake lies behind the task's on the list, where a reused link would lose it.
        let peer = owner.spawn([]);
        world.wake(owner.wake_handle(peer), gate);
        world.wake(waker, gate);
        stage.must_reach(&[MERGED]);
    }
    let producer = Script::new()
        .then(move |()| _ = call("add work", || work.fetch_add("work.add", 1, Relaxed), |_| "".into()))
        .then(move |()| match world.wake(waker, gate) {
            Post::Duplicate => reach(MERGED),
            Post::Closed => reach(TOO_LATE),
            _ => {}
        });

    stage.builder.thread("owner", Owner::to_the_end().start(owner));
    stage.add_producers(&producer, |_| ());
    stage.must_reach(&[SLEPT, IDLE_WAKE, TOO_LATE, CONFIRM_REFUSED]);
    stage.must_reach_with_two(&[MERGED]);
}
