//! The lost wake-up.

use super::{Scenario, Sizes};
use crate::harness::outcome::{COALESCED, IDLE_WAKE, SLEPT, STAYED_AWAKE};
use crate::harness::{Act, Layout, Owner, Shape, Stage, World, property::*};
use crate::model::SlotSymmetry;

pub(super) fn scenario() -> Scenario {
    Scenario::new(
        "post-vs-sleep",
        "Each producer notifies the wait of one parked task while the owner tries to sleep.",
        &[NO_LOST_WAKE, ONE_DOORBELL, ONE_OUTCOME, NO_TOUCH_AFTER_RELEASE, OWNER_MAKES_PROGRESS],
        Sizes { unfused: [2, 2, 3], fused: [4, 6, 7], loom: [1, 2, 2] },
        build,
    )
}

fn build(stage: &Stage<'_>) {
    let count = stage.producers;
    let world = World::new(stage, Shape { tasks: count, waits: count, ..Shape::SMALLEST });
    let (mut owner, gate) = Owner::bound(&world);
    let waits: Vec<_> = (0..count).map(|_| owner.wait_open()).collect();
    for &wait in &waits {
        owner.spawn([Act::Park(wait), Act::Finish(wait)]);
    }
    owner.park_all();

    stage.builder.thread("owner", Owner::to_the_end().start(owner));
    let threads = stage.add_producers(&world.poster(gate), |index| Some(waits[index]));
    // The owner meets a wait only on the list, and has retired them all before it closes.
    let word = Layout::of(stage.builder).word("wait.posted");
    stage.builder.promise(SlotSymmetry { threads, word });
    stage.must_reach(&[SLEPT, STAYED_AWAKE, IDLE_WAKE]);
    stage.must_reach_with_two(&[COALESCED]);
}
