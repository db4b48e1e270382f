//! A task that only a deadline can wake.

use corogate_core::Ending;

use super::{Scenario, Sizes};
use crate::harness::outcome::{IDLE_WAKE, SLEPT, TIMED_OUT};
use crate::harness::{Act, Owner, Shape, Stage, World, property::*};
use crate::model::Script;

pub(super) fn scenario() -> Scenario {
    Scenario::new(
        "deadline-vs-sleep",
        "One task waits for a timer and then for a post, while producers notify and request.",
        &[NO_LOST_WAKE, ONE_DOORBELL, NO_TOUCH_AFTER_RELEASE],
        Sizes { unfused: [2, 2, 3], fused: [0; 3], loom: [1, 1, 2] },
        build,
    )
}

fn build(stage: &Stage<'_>) {
    let world = World::new(stage, Shape { waits: 1, ..Shape::SMALLEST });
    let mut owner = Owner::new(&world);
    let (gate, wait) = (owner.start(), owner.wait_open());
    let task = owner.spawn([Act::Suspend, Act::Park(wait), Act::Finish(wait)]);
    owner.sources().timers.set(task);
    while owner.core().parked_count() == 0 {
        let _ = owner.dispatch();
    }
    owner.spurious_wakes = 1;
    let producer = Script::new().then(move |notifies: &mut bool| {
        if std::mem::take(notifies) {
            world.notify(wait, World::value(1), gate);
        } else {
            world.request(gate);
        }
    });

    let dispatcher = Owner::dispatched(|end| end.ending == Ending::Complete);
    stage.builder.thread("owner", dispatcher.start(owner));
    stage.add_producers(&producer, |index| index == 0);
    stage.must_reach(&[SLEPT, TIMED_OUT, IDLE_WAKE]);
}
