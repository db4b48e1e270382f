//! Liveness: a task whose wait was notified runs, however busy its peer is.

use corogate_core::Post;

use super::endless_requests::{requester, set};
use super::{Scenario, Sizes};
use crate::harness::outcome::{COALESCED, POST_WON};
use crate::harness::{Act, Owner, Shape, Stage, World, property::*};
use crate::model::{Script, event};

pub(super) fn scenario() -> Scenario {
    let scenario = Scenario::new(
        "yield-vs-post",
        "One task yields and one thread requests for ever, while producers notify a parked task.",
        &[POSTED_IS_DELIVERED, ONE_OUTCOME],
        Sizes { unfused: [1, 2, 3], fused: [0; 3], loom: [1, 1, 2] },
        build,
    );
    Scenario { spared_preemptions: 1, ..scenario }
}

fn build(stage: &Stage<'_>) {
    let world = World::new(stage, Shape { tasks: 2, waits: 1, ..Shape::SMALLEST });
    let (mut owner, gate) = Owner::bound(&world);
    let wait = owner.wait_open();
    owner.spawn([Act::Park(wait), Act::Finish(wait)]);
    owner.park_all();
    owner.spawn(if stage.endless { vec![Act::YieldToOthers] } else { vec![Act::Yield; 2] });

    let (owed, has_run) = (stage.builder.ghost("a run"), stage.builder.ghost("has run"));
    let message = "a task's wait was notified, and the task never runs again";
    stage.builder.eventually(owed, POSTED_IS_DELIVERED, message);
    let run = Script::new().until(move |owner: &mut Owner| {
        let is_over = owner.step();
        if owner.core().waits().next().is_none() {
            set(owed, 0);
            set(has_run, 1);
        }
        is_over
    });
    let endless = requester(stage, &world, gate, false);
    let producer = Script::new().then(move |()| {
        if world.notify(wait, World::value(0), gate) == Post::Posted {
            event(move |ghost| {
                ghost.set(owed, (ghost.get(has_run) == 0).into());
                Ok(())
            });
        }
    });

    stage.builder.thread("owner", run.then(Owner::leave).start(owner));
    stage.add_producers(&producer, |_| ());
    stage.builder.thread("requester", endless.start(0));
    stage.must_reach(&[POST_WON, COALESCED]);
}
