//! Liveness: no stream of requests can hold up a poll or the terminal close.

use std::sync::Arc;

use corogate_core::Request;
use corogate_engine::model::Script;
use corogate_engine::op::LocationId;
use corogate_engine::runtime::event;
use corogate_harness::outcome::{CLOSE_WON, COALESCED, CONFIRM_REFUSED, REQUEST_WON};
use corogate_harness::property::*;
use corogate_harness::{Act, Capacities, Fixture, Gate, Owner, ScenarioBuilder};

use super::{Scenario, Sizes};

/// A search for cycles follows every thread and every operation.
const SIZES: Sizes = Sizes { unfused: [2, 2, 3], fused: [0; 3], weak: [2, 3, 3] };

pub(super) fn scenario() -> Scenario {
    let scenario = Scenario::new(
        "endless-requests",
        "Producers request for ever, and the owner must still get through its polls and its close.",
        &[OWNER_MAKES_PROGRESS, CLOSE_IS_EXACT],
        SIZES,
        build,
    );
    Scenario { ends: false, ..scenario }
}

fn build(setup: &ScenarioBuilder<'_>) {
    let fixture = Fixture::new(setup, Capacities::SMALLEST);
    let (mut owner, gate) = Owner::bound(&fixture);
    owner.spawn([Act::Yield]);
    let owed = setup.builder.ghost("the owner's end");
    set(owed, 1);
    let message = "the owner keeps taking steps, and never gets to the end of its close";
    setup.builder.eventually(owed, "owner", OWNER_MAKES_PROGRESS, message);

    setup.builder.thread("owner", Owner::to_the_end().then(move |_| set(owed, 0)).start(owner));
    setup.add_producers(&requester(&fixture, gate, true), |_| ());
    setup.must_reach(&[REQUEST_WON, COALESCED, CLOSE_WON, CONFIRM_REFUSED]);
}

pub(super) fn set(word: LocationId, value: u64) {
    event(move |ghost| {
        ghost.set(word, value);
        Ok(())
    });
}

/// Requests until it hears closed, each time under a new pin if it `pins`.
pub(super) fn requester(fixture: &Arc<Fixture>, gate: Gate, pins: bool) -> Script<()> {
    let fixture = fixture.clone();
    Script::new().until(move |()| {
        let is_pinned = pins && fixture.pin(gate);
        let heard = fixture.request(gate);
        if is_pinned {
            fixture.unpin(gate);
        }
        heard == Request::Closed
    })
}
