//! A close turns requests away some steps before it shuts admission.

use corogate_core::Request;

use super::{Scenario, Sizes};
use crate::harness::outcome::{CLOSE_WON, REQUEST_WON};
use crate::harness::{Owner, Shape, Stage, World, property::*};
use crate::model::{Script, fail};

pub(super) fn scenario() -> Scenario {
    Scenario::new(
        "pin-after-closed",
        "Producers request during a teardown, and those who hear closed then ask for a pin.",
        &[CLOSE_IS_EXACT, PIN_HOLDS_CLOSE],
        Sizes { unfused: [2, 4, 6], fused: [0; 3], loom: [1, 2, 2] },
        build,
    )
}

fn build(stage: &Stage<'_>) {
    let world = World::new(stage, Shape::SMALLEST);
    let (owner, gate) = Owner::bound(&world);
    let producer = Script::new().then(move |()| {
        if world.request(gate) == Request::Closed && world.pin(gate) {
            fail(CLOSE_IS_EXACT, "a producer that has heard closed is admitted");
        }
    });

    stage.builder.thread("owner", Owner::to_the_end().start(owner));
    stage.add_producers(&producer, |_| ());
    stage.must_reach(&[REQUEST_WON, CLOSE_WON]);
}
