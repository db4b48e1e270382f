//! Old handles against the later lives of their slots.

use super::{Scenario, Sizes};
use crate::harness::outcome::{POST_CLOSED, STALE_POST, STALE_REQUEST};
use crate::harness::{Act, Gate, Owner, Shape, Stage, Wait, World, property::*};
use crate::model::{Script, choose, fail};

/// With two bits, the third life of the wait slot is its last.
const GENERATION_BITS: u32 = 2;

pub(super) fn scenario() -> Scenario {
    let scenario = Scenario::new(
        "stale-generation",
        "Callers hold old handles while a gate and a wait are retired, reused and bound again.",
        &[STALE_IS_HARMLESS, NO_FALSE_REFUSAL, CLOSE_IS_EXACT, ONE_OUTCOME],
        Sizes { unfused: [2, 3, 4], fused: [3, 5, 7], loom: [1, 1, 2] },
        build,
    );
    Scenario { generation_bits: GENERATION_BITS, ..scenario }
}

fn build(stage: &Stage<'_>) {
    let world = World::new(stage, Shape { waits: 1, reopened_waits: 2, ..Shape::SMALLEST });
    let (mut owner, old_gate) = Owner::bound(&world);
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

    stage.builder.thread("owner", first_life.and(second_life).and(Owner::to_the_end()).start(owner));
    stage.add_producers(&late_caller(&world, old_gate, old_wait), |_| false);
    stage.must_reach(&[STALE_REQUEST, STALE_POST, POST_CLOSED]);
}

/// Only an old handle could have posted to the wait.
fn cancel(owner: &mut Owner, wait: Wait) {
    if owner.wait_cancel(wait).is_none() {
        fail(STALE_IS_HARMLESS, format_args!("a post with an old handle has won {wait}"));
    }
    owner.wait_finish(wait);
}

fn late_caller(world: &std::sync::Arc<World>, gate: Gate, wait: Wait) -> Script<bool> {
    let poster = world.clone();
    let post = Script::new().then(move |_| {
        if choose("to post", 2) == 1 {
            poster.post(wait, World::value(0), false);
        }
    });
    post.and(world.requester(gate))
}
