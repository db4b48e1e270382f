//! The terminal close after a panic, whose value must outlive the frames.

use super::{Scenario, Sizes};
use crate::harness::outcome::{CLOSE_WON, CONFIRM_REFUSED, REQUEST_WON};
use crate::harness::{Act, Owner, Shape, Stage, World, property::*};
use crate::model::{Script, choose, reach};

const ROOT_PANICS: &str = "the root panicked";
const CHILD_PANICS: &str = "a child panicked";

pub(super) fn scenario() -> Scenario {
    Scenario::new(
        "panic-terminal-close",
        "The last task panics, in its root or two awaits deep, while producers request.",
        &[DESTROY_ONCE, HANDLE_FREE_CLOSE, CLOSE_IS_EXACT, PIN_HOLDS_CLOSE],
        Sizes::LIGHT,
        build,
    )
}

fn build(stage: &Stage<'_>) {
    let world = World::new(stage, Shape { awaits: 2, ..Shape::SMALLEST });
    let (owner, gate) = Owner::bound(&world);
    let spawn = Script::new().then(|owner: &mut Owner| {
        let in_child = choose("to panic in a child", 2) == 1;
        reach(if in_child { CHILD_PANICS } else { ROOT_PANICS });
        let panic = vec![Act::Panic(13)];
        owner.spawn(if in_child { vec![Act::Await(vec![Act::Await(panic)])] } else { panic });
    });

    stage.builder.thread("owner", spawn.and(Owner::to_the_end()).start(owner));
    stage.add_producers(&world.requester(gate), |_| false);
    stage.must_reach(&[ROOT_PANICS, CHILD_PANICS, REQUEST_WON, CLOSE_WON, CONFIRM_REFUSED]);
}
