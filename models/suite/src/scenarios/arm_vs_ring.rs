//! What the owner does to its doorbell before it arms must come before the ring.

use corogate_core::{Registry, Request};
use corogate_engine::model::Script;
use corogate_engine::runtime::{fail, touch};
use corogate_harness::outcome::IDLE_WAKE;
use corogate_harness::property::*;
use corogate_harness::{Capacities, Fixture, Owner, ScenarioBuilder};

use super::Scenario;

const UNORDERED: &str =
    "nothing orders the doorbell's reset before the ring, so it can wipe that ring";

pub(super) fn scenario() -> Scenario {
    Scenario::fixed(
        "arm-vs-ring",
        "The owner resets its doorbell with a plain write and arms, while a producer requests.",
        &[NO_LOST_WAKE],
        build,
    )
}

fn build(setup: &ScenarioBuilder<'_>) {
    let fixture = Fixture::new(setup, Capacities::SMALLEST);
    let mut owner = Owner::new(&fixture);
    let gate = owner.register();
    let doorbell = setup.builder.protected("the doorbell's state", NO_LOST_WAKE, UNORDERED);

    let arm = Script::new().then(move |owner: &mut Owner| {
        touch(doorbell, true);
        let race = owner.on_gate("arm-idle", Registry::arm_idle);
        let observe = |registry: &Registry<_>, handle| Ok(registry.observe(handle));
        if !owner.beat_requests(race) && !owner.on_gate("observe", observe) {
            fail(NO_LOST_WAKE, "a request has beaten the arming, and yet cannot be observed");
        }
    });
    let request = Script::new().then(move |()| {
        if fixture.request(gate) == Request::IdleWake {
            touch(doorbell, true);
        }
    });
    setup.builder.thread("owner", arm.start(owner));
    setup.builder.thread("producer", request.start(()));
    setup.must_reach(&[IDLE_WAKE]);
}
