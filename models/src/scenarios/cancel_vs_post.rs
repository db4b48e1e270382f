//! A wait ends once, whoever wins.

use super::{Scenario, Sizes};
use crate::harness::outcome::{CANCELLED, POST_CLOSED, POST_DUPLICATE, POST_WON};
use crate::harness::{Act, Owner, Shape, Stage, World, property::*};
use crate::model::{Script, reach};

const POST_BEAT_CLOSE: &str = "a post beat the close";

pub(super) fn scenario() -> Scenario {
    Scenario::new(
        "cancel-vs-post",
        "Producers notify one wait, each with its own value, while the owner cancels it.",
        &[ONE_OUTCOME, NO_LOST_WAKE, NO_FALSE_REFUSAL, REFUSAL_IS_PURE],
        Sizes { unfused: [3, 4, 6], fused: [4, 6, 8], loom: [2, 2, 3] },
        build,
    )
}

fn build(stage: &Stage<'_>) {
    let world = World::new(stage, Shape { waits: 1, ..Shape::SMALLEST });
    let (mut owner, gate) = Owner::bound(&world);
    let wait = owner.wait_open();
    owner.spawn([Act::Park(wait), Act::Finish(wait)]);
    owner.park_all();
    let cancel = Script::new().then(move |owner: &mut Owner| {
        if owner.wait_cancel(wait).is_none() {
            reach(POST_BEAT_CLOSE);
        }
    });
    let producer = Script::new().then(move |value| _ = world.notify(wait, *value, gate));

    stage.builder.thread("owner", cancel.and(Owner::to_the_end()).start(owner));
    stage.add_producers(&producer, World::value);
    stage.must_reach(&[POST_WON, POST_BEAT_CLOSE, CANCELLED, POST_CLOSED]);
    stage.must_reach_with_two(&[POST_DUPLICATE]);
}
