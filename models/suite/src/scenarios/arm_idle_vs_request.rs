//! The idle handshake alone, with a source of the user's own that is only Relaxed.

use corogate_core::Registry;
use corogate_core::atomics::Atomic;
use corogate_core::atomics::Ordering::Relaxed;
use corogate_engine::model::Script;
use corogate_engine::runtime::{call, reach};
use corogate_harness::outcome::{COALESCED, IDLE_WAKE, SLEPT};
use corogate_harness::property::*;
use corogate_harness::{Capacities, Fixture, Owner, ScenarioBuilder, Word};

use super::producer_pinning::close_gate;
use super::{Scenario, Sizes};

const ARM_LOST: &str = "a request beat the arming";
const COMMIT_LOST: &str = "a request beat the commit";

pub(super) fn scenario() -> Scenario {
    Scenario::new(
        "arm-idle-vs-request",
        "Producers add work and request while the owner arms idle, commits and blocks.",
        &[NO_LOST_WAKE, ONE_DOORBELL, NO_TOUCH_AFTER_RELEASE, NO_FALSE_REFUSAL],
        Sizes { unfused: [2, 3, 4], fused: [4, 6, 8], weak: [3, 4, 5] },
        build,
    )
}

fn build(setup: &ScenarioBuilder<'_>) {
    let fixture = Fixture::new(setup, Capacities::SMALLEST);
    let work = Word::new("work", &[], 0);
    let mut owner = Owner::new(&fixture);
    let gate = owner.register();
    let expected = setup.producers as u64;
    let serve = Script::new().until(move |owner: &mut Owner| {
        owner.on_gate("acknowledge", Registry::acknowledge);
        let is_done =
            call("drain", || work.load("source.drain", Relaxed), u64::to_string) == expected;
        if !is_done {
            sleep(owner);
        }
        is_done
    });
    let producer = Script::new()
        .then(move |()| {
            _ = call("post", || work.fetch_add("source.post", 1, Relaxed), |_| "".into())
        })
        .then(move |()| _ = fixture.request(gate));

    setup.builder.thread("owner", serve.and(close_gate()).start(owner));
    setup.add_producers(&producer, |_| ());
    setup.must_reach(&[ARM_LOST, COMMIT_LOST, SLEPT, IDLE_WAKE]);
    setup.must_reach_with_two(&[COALESCED]);
}

fn sleep(owner: &mut Owner) {
    let armed = owner.on_gate("arm-idle", Registry::arm_idle);
    if !owner.beat_requests(armed) {
        return reach(ARM_LOST);
    }
    let committed = owner.on_gate("commit-sleep", Registry::commit_sleep);
    if owner.beat_requests(committed) {
        reach(SLEPT);
        owner.block();
    } else {
        reach(COMMIT_LOST);
    }
    owner.on_gate("leave-idle", Registry::leave_idle);
}
