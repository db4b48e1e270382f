//! A thread that takes no part in a close, and only asks whether it is over.

use corogate_core::Executor;
use corogate_engine::model::Script;
use corogate_engine::runtime::{call, fail, reach};
use corogate_harness::property::*;
use corogate_harness::{Capacities, Fixture, Home, ScenarioBuilder, must};

use super::Scenario;

const UNUSED: &str = "the registry was seen unused";
const UNBOUND: &str = "the inbox was seen unbound";

pub(super) fn scenario() -> Scenario {
    Scenario::fixed(
        "unbind-vs-observer",
        "While the owner confirms a close, another thread asks whether the tables are still in use.",
        &[UNBIND_LAST],
        build,
    )
}

fn build(setup: &ScenarioBuilder<'_>) {
    let fixture = Fixture::new(setup, Capacities::SMALLEST);
    let mut core = must(Executor::with_capacity(Home(fixture.clone()), (), 0));
    let gate = must(fixture.registry.register());
    let _ = (must(core.bind(gate)), must(core.begin_close()));

    let confirm = Script::new().then(|core: &mut Executor<Home>| {
        let _ = call("confirm-close", || must(core.confirm_close()), |_| "ok".into());
    });
    let observe = Script::new().then(move |()| {
        let expect_retired = |outcome: &str| {
            reach(outcome);
            let describe =
                |view: &Option<_>| if view.is_some() { "registered" } else { "retired" }.into();
            if call("inspect", || fixture.registry.inspect(gate), describe).is_some() {
                fail(UNBIND_LAST, format_args!("{outcome}, and then its gate not yet retired"));
            }
        };
        if call("is-unused", || fixture.registry.is_unused(), bool::to_string) {
            expect_retired(UNUSED);
        }
        if !call("is-bound", || fixture.inbox.is_bound(), bool::to_string) {
            expect_retired(UNBOUND);
        }
    });
    setup.builder.thread("owner", confirm.start(core));
    setup.builder.thread("observer", observe.start(()));
    setup.must_reach(&[UNUSED, UNBOUND]);
}
