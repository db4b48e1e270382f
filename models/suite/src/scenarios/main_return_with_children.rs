//! Teardown: the run ends although tasks are left.

use corogate_core::{Ending, Policy};
use corogate_harness::outcome::{CANCELLED, CLOSE_WON, CONFIRM_REFUSED, POST_CLOSED, POST_WON};
use corogate_harness::property::*;
use corogate_harness::{Act, Capacities, Fixture, Owner, ScenarioBuilder};

use super::{Scenario, Sizes};

pub(super) fn scenario() -> Scenario {
    Scenario::new(
        "main-return-with-children",
        "Main returns while one child is ready and others are parked on waits that get notified.",
        &[DESTROY_ONCE, ONE_OUTCOME, CLOSE_IS_EXACT, NO_FALSE_REFUSAL],
        Sizes::HEAVIEST,
        |setup| build(setup, Ending::Complete),
    )
}

/// One task ends the run as `ending` says, and its peers are cancelled.
pub(super) fn build(setup: &ScenarioBuilder<'_>, ending: Ending) {
    let count = setup.producers;
    let capacities =
        Capacities { tasks: count + 2, waits: count, awaits: count + 1, ..Capacities::SMALLEST };
    let fixture = Fixture::new(setup, capacities);
    let (mut owner, gate) = Owner::bound(&fixture);
    let waits: Vec<_> = (0..count).map(|_| owner.wait_open()).collect();
    for &wait in &waits {
        owner.spawn([Act::Await(vec![Act::Park(wait), Act::Finish(wait), Act::YieldToOthers])]);
    }
    owner.park_all();
    let (plan, fatal_panics) = match ending {
        Ending::Panic(value) => (vec![Act::Yield, Act::Await(vec![Act::Panic(value)])], true),
        _ => (vec![Act::Yield], false),
    };
    let task = owner.spawn(plan);
    owner.spawn([Act::YieldToOthers]);
    owner.set_policy(Policy { main: (!fatal_panics).then_some(task), fatal_panics });
    let run = Owner::dispatched(move |end| end.task == task && end.ending == ending);

    setup.builder.thread("owner", run.start(owner));
    setup.add_producers(&fixture.poster(gate), |index| Some(waits[index]));
    setup.must_reach(&[POST_WON, POST_CLOSED, CANCELLED, CLOSE_WON, CONFIRM_REFUSED]);
}
