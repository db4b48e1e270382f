//! `rearm-vs-wake`, for a task that took over its slot with an earlier task's wake still in it.

use corogate_core::ActionKind;
use corogate_harness::property::NO_LOST_WAKE;
use corogate_harness::{Capacities, Fixture, Owner, ScenarioBuilder};

use super::Scenario;
use super::rearm_vs_wake::wake_twice;

pub(super) fn scenario() -> Scenario {
    Scenario::fixed(
        "inherit-vs-wake",
        "The owner drains an ended task's wake while a producer wakes the slot's next task.",
        &[NO_LOST_WAKE],
        build,
    )
}

fn build(setup: &ScenarioBuilder<'_>) {
    let fixture = Fixture::new(setup, Capacities::SMALLEST);
    let (mut owner, _) = Owner::bound(&fixture);
    owner.set_keep_alive(true);
    let ending = owner.spawn([]);
    let old_waker = owner.wake_handle(ending);
    owner.run_until(|owner| owner.is_at(ActionKind::Destroy));
    fixture.inbox.wake(old_waker);
    owner.step();
    let task = owner.spawn([]);
    wake_twice(setup, owner, task);
}
