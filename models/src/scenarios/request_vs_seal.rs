//! The close between tasks, and tables that are freed once the platform has joined every caller.

use super::{Scenario, Sizes};
use crate::harness::outcome::{CLOSE_WON, CONFIRM_REFUSED, REQUEST_WON};
use crate::harness::{Owner, Shape, Stage, World, property::*};
use crate::model::{Script, reach};

const SEAL_LOST: &str = "a request beat the seal";

pub(super) fn scenario() -> Scenario {
    Scenario::new(
        "request-vs-seal",
        "Producers request while the owner closes between tasks, cancels one and frees its tables.",
        &[CLOSE_IS_EXACT, NO_TOUCH_AFTER_RELEASE, NO_FALSE_REFUSAL, REFUSAL_IS_PURE, DESTROY_ONCE],
        Sizes::LIGHT,
        build,
    )
}

fn build(stage: &Stage<'_>) {
    let world = World::new(stage, Shape { callers_to_join: Some(stage.producers), ..Shape::SMALLEST });
    let (mut owner, gate) = Owner::bound(&world);
    owner.spawn([]);
    let seal = Script::new().until(|owner: &mut Owner| {
        let is_sealed = owner.begin_close();
        if !is_sealed {
            reach(SEAL_LOST);
            owner.poll();
        }
        is_sealed
    });

    stage.builder.thread("owner", seal.and(Owner::to_the_end()).start(owner));
    stage.add_producers(&world.requester(gate).then(move |_| world.leave_for_good()), |_| false);
    stage.must_reach(&[REQUEST_WON, SEAL_LOST, CLOSE_WON, CONFIRM_REFUSED]);
}
