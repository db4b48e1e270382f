//! A wait's value across two lives of its slot.

use corogate_core::atomics::{Atomic, Ordering::Relaxed};
use corogate_core::{Post, WaitHandle};

use super::Scenario;
use crate::harness::{Mark, Owner, Shape, Stage, World, property::*};
use crate::model::{Script, Word, call, reach};

const REPOSTED: &str = "the second life was posted";
const UNORDERED: &str = "nothing orders the read of a wait's value before the next life's write";

pub(super) fn scenario() -> Scenario {
    Scenario::fixed(
        "wait-reuse",
        "The owner reads a wait's value, reopens the slot, and hands the new handle over Relaxed.",
        &[ONE_OUTCOME],
        build,
    )
}

fn build(stage: &Stage<'_>) {
    let world = World::new(stage, Shape { waits: 1, reopened_waits: 1, ..Shape::SMALLEST });
    let (mut owner, _) = Owner::bound(&world);
    let first = owner.wait_open();
    world.post(first, World::value(1), false);
    // No search lets a load see a later write, so a write stands for the owner's read.
    let (value_read, handed) = (Mark::new("value-read"), Word::new("handle", 0, &[], 32, 0));

    let reopen = Script::new().then(move |owner: &mut Owner| {
        owner.poll();
        value_read.write();
        owner.wait_finish(first);
        let generation = owner.wait_open().handle.generation.into();
        call("share handle", || handed.store("handle.share", generation, Relaxed), |()| "".into());
    });
    let post = Script::new().then(move |()| {
        let generation =
            call("receive handle", || handed.load("handle.receive", Relaxed), u64::to_string);
        let second = WaitHandle { generation: generation as u32, ..first.handle };
        let post = || world.inbox.post(second, World::value(2));
        if generation != 0
            && call("post w2", post, |heard| format!("{heard:?}").to_lowercase()) == Post::Posted
        {
            reach(REPOSTED);
            value_read.expect_ordered(ONE_OUTCOME, UNORDERED);
        }
    });
    stage.builder.thread("owner", reopen.start(owner));
    stage.builder.thread("producer", post.start(()));
    stage.must_reach(&[REPOSTED]);
}
