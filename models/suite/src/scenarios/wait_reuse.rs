//! A wait's value across two lives of its slot.

use corogate_core::atomics::Atomic;
use corogate_core::atomics::Ordering::Relaxed;
use corogate_core::{Post, WaitHandle};
use corogate_engine::model::Script;
use corogate_engine::runtime::{call, reach};
use corogate_harness::property::*;
use corogate_harness::{Capacities, Fixture, Owner, ScenarioBuilder, Word};

use super::Scenario;

const REPOSTED: &str = "the second life was posted";

pub(super) fn scenario() -> Scenario {
    Scenario::fixed(
        "wait-reuse",
        "The owner reads a wait's value, reopens the slot, and hands the new handle over Relaxed.",
        &[ONE_OUTCOME],
        build,
    )
}

fn build(setup: &ScenarioBuilder<'_>) {
    let fixture =
        Fixture::new(setup, Capacities { waits: 1, reopened_waits: 1, ..Capacities::SMALLEST });
    let (mut owner, _) = Owner::bound(&fixture);
    let first = owner.wait_open();
    fixture.post(first, Fixture::value(1), false);
    let handed = Word::new("handle", &[], 0);

    let reopen = Script::new().then(move |owner: &mut Owner| {
        owner.poll();
        owner.wait_finish(first);
        let generation = owner.wait_open().handle.generation.into();
        call("share handle", || handed.store("handle.share", generation, Relaxed), |()| "".into());
    });
    let post = Script::new().then(move |()| {
        let generation =
            call("receive handle", || handed.load("handle.receive", Relaxed), u64::to_string);
        let second = WaitHandle { generation: generation as u32, ..first.handle };
        let post = || fixture.inbox.post(second, Fixture::value(2));
        if generation != 0
            && call("post w2", post, |heard| format!("{heard:?}").to_lowercase()) == Post::Posted
        {
            reach(REPOSTED);
        }
    });
    setup.builder.thread("owner", reopen.start(owner));
    setup.builder.thread("producer", post.start(()));
    setup.must_reach(&[REPOSTED]);
}
