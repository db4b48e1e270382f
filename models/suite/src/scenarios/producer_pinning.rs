//! The registry's own close, as a runtime with a driver of its own makes it.

use corogate_core::{Race, Registry};
use corogate_engine::model::Script;
use corogate_harness::outcome::{CLOSE_WON, CONFIRM_REFUSED, REQUEST_WON};
use corogate_harness::property::*;
use corogate_harness::{Capacities, Fixture, Owner, ScenarioBuilder};

use super::{Scenario, Sizes};

pub(super) fn scenario() -> Scenario {
    Scenario::new(
        "producer-pinning",
        "Producers pin a gate and pause inside while the owner seals, quiesces and retires it.",
        &[PIN_HOLDS_CLOSE, CLOSE_IS_EXACT, NO_FALSE_REFUSAL, REFUSAL_IS_PURE],
        Sizes::LIGHT,
        build,
    )
}

fn build(setup: &ScenarioBuilder<'_>) {
    let fixture = Fixture::new(setup, Capacities::SMALLEST);
    let mut owner = Owner::new(&fixture);
    let gate = owner.register();

    setup.builder.thread("owner", close_gate().start(owner));
    setup.add_producers(&fixture.requester(gate), |_| false);
    setup.must_reach(&[REQUEST_WON, CLOSE_WON, CONFIRM_REFUSED]);
}

/// Seals, quiesces and retires the owner's unbound gate.
pub(super) fn close_gate() -> Script<Owner> {
    Script::new()
        .until(|owner: &mut Owner| {
            let race = owner.on_gate("seal", Registry::seal);
            let is_sealed = owner.beat_requests(race);
            if !is_sealed {
                owner.on_gate("acknowledge", Registry::acknowledge);
            }
            is_sealed
        })
        .until(|owner| {
            let handle = owner.gate().handle;
            owner.misuse(PIN_HOLDS_CLOSE, "retire", |core| core.registry().retire(handle));
            true
        })
        .until(|owner| {
            owner.once_producers_left(|owner| {
                owner.on_gate("quiesce", Registry::quiesce) != Race::Lost
            })
        })
        .then(|owner| {
            owner.free_doorbell();
            owner.on_gate("retire", Registry::retire);
        })
}
