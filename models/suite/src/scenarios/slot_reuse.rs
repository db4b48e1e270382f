//! A registry slot that one thread gives back and another takes.

use corogate_core::{Error, ExecutorHandle};
use corogate_engine::model::Script;
use corogate_engine::runtime::{call, fail, reach};
use corogate_harness::property::*;
use corogate_harness::{Capacities, Fixture, ScenarioBuilder, must};

use super::Scenario;

const REUSED: &str = "a slot was reused";

pub(super) fn scenario() -> Scenario {
    Scenario::fixed(
        "slot-reuse",
        "One thread retires a gate of a full registry while another registers twice.",
        &[STALE_IS_HARMLESS],
        build,
    )
}

fn build(setup: &ScenarioBuilder<'_>) {
    let fixture = Fixture::new(setup, Capacities { executors: 2, ..Capacities::SMALLEST });
    let [old, kept] = [(); 2].map(|()| must(fixture.registry.register()));
    let _ = (must(fixture.registry.seal(old)), must(fixture.registry.quiesce(old)));

    let giver = fixture.clone();
    let retire =
        move |(): &mut ()| call("retire", || must(giver.registry.retire(old)), |()| "ok".into());
    let register =
        move |(): &mut ()| match call("register", || fixture.registry.register(), describe) {
            Ok(new) if new == old || new.slot == kept.slot => {
                fail(STALE_IS_HARMLESS, "the same handle is issued twice")
            }
            Ok(_) => reach(REUSED),
            Err(_) => {}
        };
    setup.builder.thread("old owner", Script::new().then(retire).start(()));
    setup
        .builder
        .thread("new owner", Script::new().then(register.clone()).then(register).start(()));
    setup.must_reach(&[REUSED]);
}

fn describe(registered: &Result<ExecutorHandle, Error>) -> String {
    registered.as_ref().map_or("refused".into(), |new| format!("{}:{}", new.slot, new.generation))
}
