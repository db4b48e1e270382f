//! A wake that has claimed its slot outlives its task, and must not reach the slot's next one.

use corogate_core::{ActionKind, Post};

use super::{Scenario, Sizes};
use crate::harness::{Act, Owner, Shape, Stage, World, property::*};
use crate::model::{Script, Word, call, fail, reach};

const HELD: &str = "a wake in flight held the slot";
const TOO_LATE: &str = "a wake found the task ended";
const STALE: &str = "a wake found the slot reused";

pub(super) fn scenario() -> Scenario {
    Scenario::new(
        "wake-vs-end",
        "Producers wake a task while it ends, and a new task takes its slot and suspends.",
        &[STALE_IS_HARMLESS, NO_FALSE_REFUSAL],
        Sizes { unfused: [2, 4, 6], fused: [0; 3], loom: [1, 2, 2] },
        build,
    )
}

fn build(stage: &Stage<'_>) {
    let world = World::new(stage, Shape { tasks: 2, ..Shape::SMALLEST });
    let for_ever = Act::SuspendUntil(Word::new("work", 0, &[], 32, 0), 1);
    let (mut owner, _) = Owner::bound(&world);
    owner.spawn([for_ever.clone()]);
    let task = owner.spawn([]);
    let waker = owner.wake_handle(task);
    owner.run_until(|owner| owner.is_at(ActionKind::Destroy));

    let reuse_the_slot = move |owner: &mut Owner| {
        owner.poll();
        let Ok(task) = owner.try_spawn([for_ever.clone()]) else {
            reach(HELD);
            return false;
        };
        owner.wake_handle(task);
        true
    };
    let script = Script::new()
        .then(|owner: &mut Owner| _ = owner.step())
        .until(move |owner| owner.once_producers_left(&reuse_the_slot))
        .then(Owner::park_all)
        .then(|owner| {
            owner.poll();
            if owner.core().ready_tasks().next().is_some() {
                fail(STALE_IS_HARMLESS, "a wake of a task that has ended readies a later one");
            }
        })
        .then(Owner::begin_teardown);
    let producer = Script::new().then(move |()| {
        let wake = || world.inbox.wake(waker);
        match call("post-wake t2", wake, |heard| format!("{heard:?}").to_lowercase()) {
            Post::Closed => reach(TOO_LATE),
            Post::Stale => reach(STALE),
            _ => {}
        }
    });

    stage.builder.thread("owner", script.and(Owner::to_the_end()).start(owner));
    stage.add_producers(&producer, |_| ());
    stage.must_reach(&[HELD, TOO_LATE, STALE]);
}
