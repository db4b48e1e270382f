//! A second wake against the drain of the first, with no request to order either.

use corogate_core::Post;

use super::Scenario;
use crate::harness::{Conflict, Mark, Owner, Shape, Stage, World, property::*};
use crate::model::{Script, call, reach};

const MERGED: &str = "a wake merged into an earlier one";
const REPOSTED: &str = "a wake followed the drain";
const UNSEEN: &str = "a wake is a duplicate, and yet the woken task does not see its work";
const UNORDERED: &str = "nothing orders the owner's use of a link before the next wake writes it";

pub(super) fn scenario() -> Scenario {
    Scenario::fixed(
        "rearm-vs-wake",
        "The owner drains a task's wake while a producer adds work and wakes the task again.",
        &[NO_LOST_WAKE],
        build,
    )
}

fn build(stage: &Stage<'_>) {
    let world = World::new(stage, Shape::SMALLEST);
    let (mut owner, _) = Owner::bound(&world);
    let task = owner.spawn([]);
    let waker = owner.wake_handle(task);
    world.inbox.wake(waker);
    // No search lets a load see a later write, so a write stands for the owner's read of the link.
    let (work, link_read) = (Mark::new("work"), Mark::new("link-read"));
    let lost = Conflict::new(stage.builder, NO_LOST_WAKE, UNSEEN);

    let drain = Script::new().then(move |owner: &mut Owner| {
        link_read.write();
        owner.poll();
        lost.report_if(!work.is_seen());
    });
    let wake = Script::new().then(move |()| {
        work.write();
        let heard = call(
            "wake t1",
            || world.inbox.wake(waker),
            |heard| format!("{heard:?}").to_lowercase(),
        );
        reach(if heard == Post::Posted { REPOSTED } else { MERGED });
        lost.report_if(heard == Post::Duplicate);
        if heard == Post::Posted {
            link_read.expect_ordered(NO_LOST_WAKE, UNORDERED);
        }
    });
    stage.builder.thread("owner", drain.start(owner));
    stage.builder.thread("producer", wake.start(()));
    stage.must_reach(&[MERGED, REPOSTED]);
}
