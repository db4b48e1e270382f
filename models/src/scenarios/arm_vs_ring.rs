//! What the owner does to its doorbell before it arms must come before the ring.

use corogate_core::{Registry, Request};

use super::Scenario;
use crate::harness::outcome::IDLE_WAKE;
use crate::harness::{Mark, Owner, Shape, Stage, World, property::*};
use crate::model::{Script, fail};

const UNORDERED: &str =
    "nothing orders the doorbell's reset before the ring, so it can wipe that ring";

pub(super) fn scenario() -> Scenario {
    Scenario::fixed(
        "arm-vs-ring",
        "The owner resets its doorbell with a Relaxed write and arms, while a producer requests.",
        &[NO_LOST_WAKE],
        build,
    )
}

fn build(stage: &Stage<'_>) {
    let world = World::new(stage, Shape::SMALLEST);
    let mut owner = Owner::new(&world);
    let (gate, reset) = (owner.register(), Mark::new("doorbell-reset"));

    let arm = Script::new().then(move |owner: &mut Owner| {
        reset.write();
        let race = owner.on_gate("arm-idle", Registry::arm_idle);
        let observe = |registry: &Registry<_>, handle| Ok(registry.observe(handle));
        if !owner.beat_requests(race) && !owner.on_gate("observe", observe) {
            fail(NO_LOST_WAKE, "a request has beaten the arming, and yet cannot be observed");
        }
    });
    let request = Script::new().then(move |()| {
        if world.request(gate) == Request::IdleWake {
            reset.expect_ordered(NO_LOST_WAKE, UNORDERED);
        }
    });
    stage.builder.thread("owner", arm.start(owner));
    stage.builder.thread("producer", request.start(()));
    stage.must_reach(&[IDLE_WAKE]);
}
