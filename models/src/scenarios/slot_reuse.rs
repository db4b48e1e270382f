//! A registry slot that one thread gives back and another takes.

use corogate_core::{Error, ExecutorHandle};

use super::Scenario;
use crate::harness::{Shape, Stage, World, must, property::*};
use crate::model::{Script, call, fail, reach};

const REUSED: &str = "a slot was reused";

pub(super) fn scenario() -> Scenario {
    Scenario::fixed(
        "slot-reuse",
        "One thread retires a gate of a full registry while another registers twice.",
        &[STALE_IS_HARMLESS],
        build,
    )
}

fn build(stage: &Stage<'_>) {
    let world = World::new(stage, Shape { executors: 2, ..Shape::SMALLEST });
    let [old, kept] = [(); 2].map(|()| must(world.registry.register()));
    let _ = (must(world.registry.seal(old)), must(world.registry.quiesce(old)));

    let giver = world.clone();
    let retire =
        move |(): &mut ()| call("retire", || must(giver.registry.retire(old)), |()| "ok".into());
    let register = move |(): &mut ()| match call("register", || world.registry.register(), describe)
    {
        Ok(new) if new == old || new.slot == kept.slot => {
            fail(STALE_IS_HARMLESS, "the same handle is issued twice")
        }
        Ok(_) => reach(REUSED),
        Err(_) => {}
    };
    stage.builder.thread("old owner", Script::new().then(retire).start(()));
    stage
        .builder
        .thread("new owner", Script::new().then(register.clone()).then(register).start(()));
    stage.must_reach(&[REUSED]);
}

fn describe(registered: &Result<ExecutorHandle, Error>) -> String {
    registered.as_ref().map_or("refused".into(), |new| format!("{}:{}", new.slot, new.generation))
}
