//! A stop from outside, on an executor that has nothing else to wake for.

use super::{Scenario, Sizes};
use crate::harness::outcome::{COALESCED, IDLE_WAKE, SLEPT};
use crate::harness::{Owner, Shape, Stage, World, property::*};
use crate::model::Script;

pub(super) fn scenario() -> Scenario {
    Scenario::new(
        "stop-vs-sleep",
        "An executor with no task is kept alive, while one producer stops it and others request.",
        &[NO_LOST_WAKE, ONE_DOORBELL, CLOSE_IS_EXACT, NO_TOUCH_AFTER_RELEASE],
        Sizes::HEAVY,
        build,
    )
}

fn build(stage: &Stage<'_>) {
    let world = World::new(stage, Shape::SMALLEST);
    let mut owner = Owner::new(&world);
    let gate = owner.start();
    owner.set_keep_alive(true);
    let producer = Script::new().then(move |stops: &mut bool| {
        let _ = if std::mem::take(stops) { world.stop(gate) } else { world.request(gate) };
    });

    stage.builder.thread("owner", Owner::dispatched_to_a_stop(|_| ()).start(owner));
    stage.add_producers(&producer, |index| index == 0);
    stage.must_reach(&[SLEPT, IDLE_WAKE]);
    stage.must_reach_with_two(&[COALESCED]);
}
