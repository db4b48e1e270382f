//! A confirm counts once, and "unbound" is the last thing that it publishes.

use corogate_core::ActionKind;

use super::{Scenario, Sizes};
use crate::harness::outcome::{CLOSE_WON, CONFIRM_REFUSED};
use crate::harness::{Gate, Owner, Shape, Stage, World, property::*};
use crate::model::{Script, call, fail, reach};

const SAW_UNBOUND: &str = "the observer saw unbound";

pub(super) fn scenario() -> Scenario {
    Scenario::new(
        "duplicate-confirm",
        "The owner confirms too early, in time and again, while an observer acts on \"unbound\".",
        &[DESTROY_ONCE, REFUSAL_IS_PURE, UNBIND_LAST, PIN_HOLDS_CLOSE],
        Sizes::LIGHT,
        build,
    )
}

fn build(stage: &Stage<'_>) {
    let world = World::new(stage, Shape::SMALLEST);
    let (mut owner, gate) = Owner::bound(&world);
    owner.spawn([]);
    owner.run_until(|owner| owner.is_at(ActionKind::Destroy));
    let script = Script::new().then(confirm_out_of_turn).until(Owner::step).then(confirm_out_of_turn);

    stage.builder.thread("owner", script.then(Owner::leave).start(owner));
    stage.add_producers(&world.requester(gate), |_| false);
    stage.builder.thread("observer", Script::new().then(move |()| observe(&world, gate)).start(()));
    stage.must_reach(&[CLOSE_WON, CONFIRM_REFUSED, SAW_UNBOUND]);
}

fn confirm_out_of_turn(owner: &mut Owner) {
    owner.misuse(DESTROY_ONCE, "confirm-terminal", |core| core.confirm_terminal());
    owner.misuse(DESTROY_ONCE, "confirm-close", |core| core.confirm_close());
}

fn observe(world: &World, gate: Gate) {
    if call("is-bound", || world.inbox.is_bound(), bool::to_string) {
        return;
    }
    reach(SAW_UNBOUND);
    let is_gone = || world.registry.inspect(gate.handle).is_none() && world.registry.is_unused();
    if !call("is-released", is_gone, bool::to_string) {
        fail(UNBIND_LAST, "the observer sees \"unbound\", and then a gate that is still in use");
    }
}
