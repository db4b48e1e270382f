//! Old handles against the later lives of their slots.

use corogate_engine::model::Script;
use corogate_engine::runtime::{choose, fail};
use corogate_harness::outcome::{POST_CLOSED, STALE_POST, STALE_REQUEST};
use corogate_harness::property::*;
use corogate_harness::{Act, Capacities, Fixture, Gate, Owner, ScenarioBuilder, Wait};

use super::{Scenario, Sizes};

/// With two bits, the third life of the wait slot is its last.
const GENERATION_BITS: u32 = 2;

pub(super) fn scenario() -> Scenario {
    let scenario = Scenario::new(
        "stale-generation",
        "Callers hold old handles while a gate and a wait are retired, reused and bound again.",
        &[STALE_IS_HARMLESS, NO_FALSE_REFUSAL, CLOSE_IS_EXACT, ONE_OUTCOME],
        Sizes { unfused: [2, 3, 4], fused: [3, 5, 7], weak: [3, 3, 4] },
        build,
    );
    Scenario { generation_bits: GENERATION_BITS, ..scenario }
}

fn build(setup: &ScenarioBuilder<'_>) {
    let fixture =
        Fixture::new(setup, Capacities { waits: 1, reopened_waits: 2, ..Capacities::SMALLEST });
    let (mut owner, old_gate) = Owner::bound(&fixture);
    let old_wait = owner.wait_open();
    cancel(&mut owner, old_wait);
    owner.spawn([]);
    let first_life = Script::new().until(Owner::step);
    let second_life = Script::new()
        .then(|owner: &mut Owner| {
            let gate = owner.register();
            if !owner.bind(gate) {
                fail(STALE_IS_HARMLESS, "an old handle has requested the new generation");
            }
        })
        .then(|owner| {
            let wait = owner.wait_open();
            cancel(owner, wait);
        })
        .then(|owner| {
            owner.wait_open();
            owner.spawn([Act::Yield]);
        });

    setup
        .builder
        .thread("owner", first_life.and(second_life).and(Owner::to_the_end()).start(owner));
    setup.add_producers(&late_caller(&fixture, old_gate, old_wait), |_| false);
    setup.must_reach(&[STALE_REQUEST, STALE_POST, POST_CLOSED]);
}

/// Only an old handle could have posted to the wait.
fn cancel(owner: &mut Owner, wait: Wait) {
    if owner.wait_cancel(wait).is_none() {
        fail(STALE_IS_HARMLESS, format_args!("a post with an old handle has won {wait}"));
    }
    owner.wait_finish(wait);
}

fn late_caller(fixture: &std::sync::Arc<Fixture>, gate: Gate, wait: Wait) -> Script<bool> {
    let poster = fixture.clone();
    let post = Script::new().then(move |_| {
        if choose("to post", 2) == 1 {
            poster.post(wait, Fixture::value(0), false);
        }
    });
    post.and(fixture.requester(gate))
}
