//! The terminal close after a panic, whose value must outlive the frames.

use corogate_engine::model::Script;
use corogate_engine::runtime::{choose, reach};
use corogate_harness::outcome::{CLOSE_WON, CONFIRM_REFUSED, REQUEST_WON};
use corogate_harness::property::*;
use corogate_harness::{Act, Capacities, Fixture, Owner, ScenarioBuilder};

use super::{Scenario, Sizes};

const ROOT_PANICS: &str = "the root panicked";
const CHILD_PANICS: &str = "a child panicked";

pub(super) fn scenario() -> Scenario {
    Scenario::new(
        "panic-terminal-close",
        "The last task panics, in its root or two awaits deep, while producers request.",
        &[DESTROY_ONCE, HANDLE_FREE_CLOSE, CLOSE_IS_EXACT, PIN_HOLDS_CLOSE],
        Sizes::LIGHT,
        build,
    )
}

fn build(setup: &ScenarioBuilder<'_>) {
    let fixture = Fixture::new(setup, Capacities { awaits: 2, ..Capacities::SMALLEST });
    let (owner, gate) = Owner::bound(&fixture);
    let spawn = Script::new().then(|owner: &mut Owner| {
        let in_child = choose("to panic in a child", 2) == 1;
        reach(if in_child { CHILD_PANICS } else { ROOT_PANICS });
        let panic = vec![Act::Panic(13)];
        owner.spawn(if in_child { vec![Act::Await(vec![Act::Await(panic)])] } else { panic });
    });

    setup.builder.thread("owner", spawn.and(Owner::to_the_end()).start(owner));
    setup.add_producers(&fixture.requester(gate), |_| false);
    setup.must_reach(&[ROOT_PANICS, CHILD_PANICS, REQUEST_WON, CLOSE_WON, CONFIRM_REFUSED]);
}
