//! Two executors on two threads, and one inbox.

use corogate_core::{Cause, Executor};
use corogate_engine::model::Script;
use corogate_engine::runtime::{call, fail, reach};
use corogate_harness::property::*;
use corogate_harness::{Capacities, Fixture, Home, ScenarioBuilder, must};

use super::Scenario;
use super::relaxed::Conflict;

const IN_USE: &str = "the inbox was in use";
const TAKEN_OVER: &str = "the second owner took the inbox over";

pub(super) fn scenario() -> Scenario {
    Scenario::fixed(
        "inbox-handover",
        "Two executors share an inbox, and each tries to bind, or to open and retire a wait in it.",
        &[STALE_IS_HARMLESS, NO_FALSE_REFUSAL, REFUSAL_IS_PURE],
        build,
    )
}

fn build(setup: &ScenarioBuilder<'_>) {
    let fixture = Fixture::new(setup, Capacities { waits: 1, ..Capacities::SMALLEST });
    let gate = must(fixture.registry.register());
    let first_life =
        Conflict::new(setup.builder, STALE_IS_HARMLESS, "the same handle is issued twice");
    let use_a_wait = Script::new().then(move |core: &mut Executor<Home>| {
        let wait = match call("wait-open", || core.wait_open(), granted) {
            Err(error) if error.cause == Cause::InboxInUse => return reach(IN_USE),
            opened => must(opened),
        };
        first_life.report_if(wait.generation == 1);
        if wait.generation == 2 {
            reach(TAKEN_OVER);
        }
        let retire = || {
            let _ = (core.wait_close(wait)?, core.wait_quiesce(wait)?);
            core.wait_finish(wait)
        };
        must(call("wait-close, quiesce, finish", retire, granted));
    });
    let bind = Script::new().then(move |core: &mut Executor<Home>| {
        if call("bind", || core.bind(gate), granted).is_err() {
            let view = call("inspect", || core.home().0.registry.inspect(gate), |_| "".into());
            if view.is_none_or(|view| view.bound) {
                fail(REFUSAL_IS_PURE, "a bind is refused, and yet the gate stays bound");
            }
        }
    });

    let executor = || must(Executor::with_capacity(Home(fixture.clone()), (), 0));
    setup.builder.thread("owner 1", use_a_wait.start(executor()));
    setup.builder.thread("owner 2", use_a_wait.and(bind).start(executor()));
    setup.must_reach(&[IN_USE, TAKEN_OVER]);
}

fn granted<T, E>(result: &Result<T, E>) -> String {
    if result.is_ok() { "ok" } else { "refused" }.into()
}
