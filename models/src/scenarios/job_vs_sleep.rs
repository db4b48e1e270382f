//! Work that arrives through a source of the embedder's, while the executor has no task.

use corogate_core::atomics::{Atomic, Ordering::Relaxed};

use super::{Scenario, Sizes};
use crate::harness::outcome::{IDLE_WAKE, SLEPT};
use crate::harness::{Owner, Shape, Stage, World, property::*};
use crate::model::{Script, Word, call};

pub(super) fn scenario() -> Scenario {
    Scenario::new(
        "job-vs-sleep",
        "An executor is kept alive, and its source spawns a task for each producer's job.",
        &[NO_LOST_WAKE, DESTROY_ONCE, NO_FALSE_REFUSAL],
        Sizes { unfused: [2, 2, 3], fused: [0; 3], loom: [1, 1, 2] },
        build,
    )
}

fn build(stage: &Stage<'_>) {
    let world = World::new(stage, Shape { tasks: stage.producers, ..Shape::SMALLEST });
    let (jobs, all) = (Word::new("jobs", 0, &[], 32, 0), stage.producers as u64);
    let mut owner = Owner::new(&world);
    let gate = owner.start();
    owner.set_keep_alive(true);
    owner.sources().jobs = Some((jobs, 0));

    let end_after_the_last_job = move |owner: &mut Owner| {
        if owner.sources().jobs == Some((jobs, all)) && owner.core().task_count() == 0 {
            owner.set_keep_alive(false);
        }
    };
    let producer = Script::new()
        .then(move |()| _ = call("add job", || jobs.fetch_add("jobs.add", 1, Relaxed), |_| "".into()))
        .then(move |()| _ = world.request(gate));

    stage.builder.thread("owner", Owner::dispatched_to_a_stop(end_after_the_last_job).start(owner));
    stage.add_producers(&producer, |_| ());
    stage.must_reach(&[SLEPT, IDLE_WAKE]);
}
