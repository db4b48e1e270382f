//! The race that the terminal close exists for.

use corogate_core::ActionKind;

use super::{Scenario, Sizes};
use crate::harness::outcome::{CLOSE_WON, COALESCED, CONFIRM_REFUSED, REQUEST_WON};
use crate::harness::{Owner, Shape, Stage, World, property::*};

pub(super) fn scenario() -> Scenario {
    Scenario::new(
        "request-vs-terminal-close",
        "Producers request, bare or pinned, while the owner destroys its last frame and closes.",
        &[CLOSE_IS_EXACT, PIN_HOLDS_CLOSE, DESTROY_ONCE, HANDLE_FREE_CLOSE, OWNER_MAKES_PROGRESS],
        Sizes { fused: [8, 12, 24], ..Sizes::LIGHT },
        build,
    )
}

fn build(stage: &Stage<'_>) {
    let world = World::new(stage, Shape::SMALLEST);
    let (mut owner, gate) = Owner::bound(&world);
    owner.spawn([]);
    owner.run_until(|owner| owner.is_at(ActionKind::Destroy));

    stage.builder.thread("owner", Owner::to_the_end().start(owner));
    stage.add_producers(&world.requester(gate), |_| false);
    stage.must_reach(&[REQUEST_WON, CLOSE_WON, CONFIRM_REFUSED]);
    stage.must_reach_with_two(&[COALESCED]);
}
