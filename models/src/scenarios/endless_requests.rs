//! Liveness: no stream of requests can hold up a poll or the terminal close.

use std::sync::Arc;

use corogate_core::Request;

use super::{Scenario, Sizes};
use crate::harness::outcome::{CLOSE_WON, COALESCED, CONFIRM_REFUSED, REQUEST_WON};
use crate::harness::{Act, Gate, Owner, Shape, Stage, World, property::*};
use crate::model::{Script, WordId, event};

/// A search for cycles follows every thread and every operation.
const SIZES: Sizes = Sizes { unfused: [2, 2, 3], fused: [0; 3], loom: [1, 2, 2] };

pub(super) fn scenario() -> Scenario {
    Scenario::new(
        "endless-requests",
        "Producers request for ever, and the owner must still get through its polls and its close.",
        &[OWNER_MAKES_PROGRESS, CLOSE_IS_EXACT],
        SIZES,
        build,
    )
}

fn build(stage: &Stage<'_>) {
    let world = World::new(stage, Shape::SMALLEST);
    let (mut owner, gate) = Owner::bound(&world);
    owner.spawn([Act::Yield]);
    let owed = stage.builder.ghost("the owner's end");
    set(owed, 1);
    let message = "the owner keeps taking steps, and never gets to the end of its close";
    stage.builder.eventually(owed, OWNER_MAKES_PROGRESS, message);

    stage.builder.thread("owner", Owner::to_the_end().then(move |_| set(owed, 0)).start(owner));
    stage.add_producers(&requester(stage, &world, gate, true), |_| 0);
    stage.must_reach(&[REQUEST_WON, COALESCED, CLOSE_WON, CONFIRM_REFUSED]);
}

pub(super) fn set(word: WordId, value: u64) {
    event(move |ghost| {
        ghost.set(word, value);
        Ok(())
    });
}

/// Requests until it hears closed, each time under a new pin if it `pins`. Under the engines that
/// follow each execution to its end, it stops after one request, or two with pins.
pub(super) fn requester(stage: &Stage<'_>, world: &Arc<World>, gate: Gate, pins: bool) -> Script<u8> {
    let (world, counts) = (world.clone(), !stage.endless);
    Script::new().until(move |made| {
        let is_pinned = pins && world.pin(gate);
        let heard = world.request(gate);
        if is_pinned {
            world.unpin(gate);
        }
        *made += u8::from(counts);
        heard == Request::Closed || *made > u8::from(pins)
    })
}
