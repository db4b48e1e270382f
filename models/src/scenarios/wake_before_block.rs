//! The window between the commit and the block, and a ring that outlasts its sleep.

use corogate_core::Phase;

use super::{Scenario, Sizes};
use crate::harness::outcome::{IDLE_WAKE, POST_DUPLICATE, SPURIOUS_WAKE};
use crate::harness::{Act, Owner, Shape, Stage, World, property::*};
use crate::model::Script;

pub(super) fn scenario() -> Scenario {
    Scenario::new(
        "wake-before-block",
        "Producers notify one wait after the owner has committed to sleep; it may wake unprompted.",
        &[NO_LOST_WAKE, ONE_DOORBELL, ONE_OUTCOME, NO_TOUCH_AFTER_RELEASE],
        Sizes { unfused: [3, 4, 6], fused: [4, 6, 8], loom: [2, 2, 3] },
        build,
    )
}

fn build(stage: &Stage<'_>) {
    let world = World::new(stage, Shape { waits: 1, ..Shape::SMALLEST });
    let (mut owner, gate) = Owner::bound(&world);
    let wait = owner.wait_open();
    owner.spawn([Act::Park(wait), Act::Finish(wait)]);
    owner.run_until(|owner| owner.core().phase() == Phase::Asleep);
    owner.spurious_wakes = 1;
    let producer = Script::new().then(move |value| _ = world.notify(wait, *value, gate));

    stage.builder.thread("owner", Owner::to_the_end().start(owner));
    stage.add_producers(&producer, World::value);
    stage.must_reach(&[IDLE_WAKE, SPURIOUS_WAKE]);
    stage.must_reach_with_two(&[POST_DUPLICATE]);
}
