//! Teardown: the run ends although tasks are left.

use corogate_core::{Ending, Policy};

use super::{Scenario, Sizes};
use crate::harness::outcome::{CANCELLED, CLOSE_WON, CONFIRM_REFUSED, POST_CLOSED, POST_WON};
use crate::harness::{Act, Owner, Shape, Stage, World, property::*};

pub(super) fn scenario() -> Scenario {
    Scenario::new(
        "main-return-with-children",
        "Main returns while one child is ready and others are parked on waits that get notified.",
        &[DESTROY_ONCE, ONE_OUTCOME, CLOSE_IS_EXACT, NO_FALSE_REFUSAL],
        Sizes::HEAVIEST,
        |stage| build(stage, Ending::Complete),
    )
}

/// One task ends the run as `ending` says, and its peers are cancelled.
pub(super) fn build(stage: &Stage<'_>, ending: Ending) {
    let count = stage.producers;
    let shape = Shape { tasks: count + 2, waits: count, awaits: count + 1, ..Shape::SMALLEST };
    let world = World::new(stage, shape);
    let (mut owner, gate) = Owner::bound(&world);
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

    stage.builder.thread("owner", run.start(owner));
    stage.add_producers(&world.poster(gate), |index| Some(waits[index]));
    stage.must_reach(&[POST_WON, POST_CLOSED, CANCELLED, CLOSE_WON, CONFIRM_REFUSED]);
}
