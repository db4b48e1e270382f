//! The seal can fall between a post and its request, so the confirm drains once more.

use corogate_core::{ActionKind, Outcome, Phase};
use corogate_engine::model::Script;
use corogate_engine::runtime::reach;
use corogate_harness::outcome::{CANCELLED, CLOSE_WON, CONFIRM_REFUSED, POST_CLOSED, POST_WON};
use corogate_harness::property::*;
use corogate_harness::{Capacities, Fixture, Owner, ScenarioBuilder};

use super::{Scenario, Sizes};

const LAST_DRAIN: &str = "the last drain delivered a post";

pub(super) fn scenario() -> Scenario {
    Scenario::new(
        "post-vs-close",
        "Each producer notifies a wait that is still open when the last task ends.",
        &[ONE_OUTCOME, CLOSE_IS_EXACT, NO_FALSE_REFUSAL, OWNER_MAKES_PROGRESS],
        Sizes::HEAVY,
        build,
    )
}

fn build(setup: &ScenarioBuilder<'_>) {
    let fixture =
        Fixture::new(setup, Capacities { waits: setup.producers, ..Capacities::SMALLEST });
    let (mut owner, gate) = Owner::bound(&fixture);
    let waits: Vec<_> = (0..setup.producers).map(|_| owner.wait_open()).collect();
    owner.spawn([]);
    owner.run_until(|owner| owner.is_at(ActionKind::Destroy));
    let script = Script::new().until(|owner: &mut Owner| {
        let (before, is_confirm) = (completed(owner), owner.core().phase() != Phase::Running);
        let is_over = owner.step();
        if is_confirm && completed(owner) > before {
            reach(LAST_DRAIN);
        }
        is_over
    });

    setup.builder.thread("owner", script.then(Owner::leave).start(owner));
    setup.add_producers(&fixture.poster(gate), |index| Some(waits[index]));
    setup.must_reach(&[POST_WON, POST_CLOSED, CANCELLED, CLOSE_WON, CONFIRM_REFUSED, LAST_DRAIN]);
}

fn completed(owner: &Owner) -> usize {
    let outcomes = owner.core().waits().map(|wait| owner.core().wait_outcome(wait));
    outcomes.filter(|outcome| matches!(outcome, Some(Outcome::Completed(_)))).count()
}
