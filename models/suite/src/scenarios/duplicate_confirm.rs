//! A confirm counts once, and "unbound" is the last thing that it publishes.

use corogate_core::ActionKind;
use corogate_engine::model::Script;
use corogate_engine::runtime::{call, fail, reach};
use corogate_harness::outcome::{CLOSE_WON, CONFIRM_REFUSED};
use corogate_harness::property::*;
use corogate_harness::{Capacities, Fixture, Gate, Owner, ScenarioBuilder};

use super::{Scenario, Sizes};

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

fn build(setup: &ScenarioBuilder<'_>) {
    let fixture = Fixture::new(setup, Capacities::SMALLEST);
    let (mut owner, gate) = Owner::bound(&fixture);
    owner.spawn([]);
    owner.run_until(|owner| owner.is_at(ActionKind::Destroy));
    let script =
        Script::new().then(confirm_out_of_turn).until(Owner::step).then(confirm_out_of_turn);

    setup.builder.thread("owner", script.then(Owner::leave).start(owner));
    setup.add_producers(&fixture.requester(gate), |_| false);
    setup
        .builder
        .thread("observer", Script::new().then(move |()| observe(&fixture, gate)).start(()));
    setup.must_reach(&[CLOSE_WON, CONFIRM_REFUSED, SAW_UNBOUND]);
}

fn confirm_out_of_turn(owner: &mut Owner) {
    owner.misuse(DESTROY_ONCE, "confirm-terminal", |core| core.confirm_terminal());
    owner.misuse(DESTROY_ONCE, "confirm-close", |core| core.confirm_close());
}

fn observe(fixture: &Fixture, gate: Gate) {
    if call("is-bound", || fixture.inbox.is_bound(), bool::to_string) {
        return;
    }
    reach(SAW_UNBOUND);
    let is_gone =
        || fixture.registry.inspect(gate.handle).is_none() && fixture.registry.is_unused();
    if !call("is-released", is_gone, bool::to_string) {
        fail(UNBIND_LAST, "the observer sees \"unbound\", and then a gate that is still in use");
    }
}
