//! Work that arrives through a source of the embedder's, while the executor has no task.

use corogate_core::atomics::Atomic;
use corogate_core::atomics::Ordering::Relaxed;
use corogate_engine::model::Script;
use corogate_engine::runtime::call;
use corogate_harness::outcome::{IDLE_WAKE, SLEPT};
use corogate_harness::property::*;
use corogate_harness::{Capacities, Fixture, Owner, ScenarioBuilder, Word};

use super::{Scenario, Sizes};

pub(super) fn scenario() -> Scenario {
    Scenario::new(
        "job-vs-sleep",
        "An executor is kept alive, and its source spawns a task for each producer's job.",
        &[NO_LOST_WAKE, DESTROY_ONCE, NO_FALSE_REFUSAL],
        Sizes { unfused: [2, 2, 3], fused: [0; 3], weak: [3, 3, 4] },
        build,
    )
}

fn build(setup: &ScenarioBuilder<'_>) {
    let fixture =
        Fixture::new(setup, Capacities { tasks: setup.producers, ..Capacities::SMALLEST });
    let (jobs, all) = (Word::new("jobs", &[], 0), setup.producers as u64);
    let mut owner = Owner::new(&fixture);
    let gate = owner.start();
    owner.set_keep_alive(true);
    owner.sources().jobs = Some((jobs, 0));

    let end_after_the_last_job = move |owner: &mut Owner| {
        if owner.sources().jobs == Some((jobs, all)) && owner.core().task_count() == 0 {
            owner.set_keep_alive(false);
        }
    };
    let producer = Script::new()
        .then(move |()| {
            _ = call("add job", || jobs.fetch_add("jobs.add", 1, Relaxed), |_| "".into())
        })
        .then(move |()| _ = fixture.request(gate));

    setup.builder.thread("owner", Owner::dispatched_to_a_stop(end_after_the_last_job).start(owner));
    setup.add_producers(&producer, |_| ());
    setup.must_reach(&[SLEPT, IDLE_WAKE]);
}
