//! A cancelled task gives up its wait in a destructor, while producers post to it.

use corogate_core::{ActionKind, Outcome, Status};

use super::{Scenario, Sizes};
use crate::harness::outcome::{ABANDONED_UNDER_POST, CANCELLED, POST_CLOSED};
use crate::harness::{Act, Owner, Shape, Stage, World, must, property::*};
use crate::model::{Script, fail, reach};

const JUST_LANDED: &str = "the abandon returned a post";

pub(super) fn scenario() -> Scenario {
    Scenario::new(
        "abandon-vs-post",
        "A task that is parked two frames deep is cancelled, and abandons its wait against posts.",
        &[ONE_OUTCOME, DESTROY_ONCE, NO_FALSE_REFUSAL, NO_TOUCH_AFTER_RELEASE],
        Sizes::HEAVY,
        build,
    )
}

fn build(stage: &Stage<'_>) {
    let world = World::new(stage, Shape { waits: 1, awaits: 1, ..Shape::SMALLEST });
    let mut owner = Owner::new(&world);
    let (gate, wait) = (owner.start(), owner.wait_open());
    let task = owner.spawn([Act::Await(vec![Act::Park(wait)])]);
    while owner.core().parked_count() == 0 {
        let _ = owner.dispatch();
    }

    let abandon = move |owner: &mut Owner| {
        if let Some(Outcome::Completed(_)) = must(owner.wait_abandon(wait)) {
            reach(JUST_LANDED);
        }
    };
    let script = Script::new()
        .then(|owner: &mut Owner| owner.poll())
        .then(move |owner| must(owner.cancel(task)))
        .until(|owner| owner.dispatch() == Status::Busy && owner.is_at(ActionKind::CancelDestroy))
        .then(abandon)
        .until(|owner| matches!(owner.dispatch(), Status::Done(_)))
        .then(|owner| {
            if owner.take_abandoned().is_some() {
                fail(ONE_OUTCOME, "the dispatcher is done, and has not reported an abandoned post");
            }
        })
        .then(Owner::leave);
    let producer = Script::new().then(move |number: &mut usize| {
        world.notify(wait, World::value(std::mem::take(number)), gate);
    });

    stage.builder.thread("owner", script.start(owner));
    stage.add_producers(&producer, |index| index + 1);
    stage.must_reach(&[JUST_LANDED, ABANDONED_UNDER_POST, CANCELLED, POST_CLOSED]);
}
