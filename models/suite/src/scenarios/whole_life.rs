//! An executor from its first word to its last, run by the shipped dispatcher.

use std::sync::Arc;

use corogate_core::atomics::{Atomic, Field, Ordering};
use corogate_core::{Ending, ExecutorHandle, WaitHandle};
use corogate_engine::model::Script;
use corogate_engine::runtime::{WaitLoop, call};
use corogate_harness::outcome::{CLOSE_WON, CONFIRM_REFUSED, IDLE_WAKE, POST_DUPLICATE, SLEPT};
use corogate_harness::property::*;
use corogate_harness::{Act, Capacities, Fixture, Gate, Owner, ScenarioBuilder, Wait, Word};

use super::{Scenario, Sizes};

pub(super) fn scenario() -> Scenario {
    Scenario::new(
        "whole-life",
        "Bind, park, sleep, notify, wake, return, terminal close, join and release, with no setup.",
        &[NO_LOST_WAKE, NO_TOUCH_AFTER_RELEASE, ONE_OUTCOME, DESTROY_ONCE, UNBIND_LAST],
        Sizes { unfused: [2, 3, 5], fused: [3, 5, 7], weak: [2, 3, 4] },
        build,
    )
}

/// How the owner hands its handles to the producers, as a callback's argument would.
const HANDLES: [Field; 4] = [
    Field::number("gate", 0, 8),
    Field::number("gate-gen", 8, 8),
    Field::number("wait", 16, 8),
    Field::number("wait-gen", 24, 8),
];

fn build(setup: &ScenarioBuilder<'_>) {
    let capacities = Capacities {
        waits: 1,
        awaits: 1,
        callers_to_join: Some(setup.producers),
        ..Capacities::SMALLEST
    };
    let fixture = Fixture::new(setup, capacities);
    let handles = Word::new("handles", &HANDLES, 0);
    let start = Script::new().then(move |owner: &mut Owner| {
        let (gate, wait) = (owner.start().handle, owner.wait_open());
        owner.spawn([Act::Await(vec![Act::Park(wait), Act::Finish(wait)])]);
        let parts = [gate.slot, gate.generation, wait.handle.slot, wait.handle.generation];
        let packed =
            HANDLES.iter().zip(parts).map(|(field, part)| u64::from(part) << field.shift).sum();
        call(
            "share handles",
            || handles.store("handles.share", packed, Ordering::Release),
            |()| "".into(),
        );
    });
    let run = Owner::dispatched(|end| end.ending == Ending::Complete);

    setup.builder.thread("owner", start.and(run).start(Owner::new(&fixture)));
    setup.add_producers(&producer(fixture, handles), |index| Some(Fixture::value(index)));
    setup.must_reach(&[SLEPT, IDLE_WAKE, CLOSE_WON, CONFIRM_REFUSED]);
    setup.must_reach_with_two(&[POST_DUPLICATE]);
}

fn producer(fixture: Arc<Fixture>, handles: Word) -> Script<Option<u64>> {
    let leaver = fixture.clone();
    let notify = move |value: &mut Option<u64>| {
        let packed = std::cell::Cell::new(0);
        let receive = || {
            WaitLoop { what: "the handles", stuck: None }.until(|| {
                packed.set(handles.load("handles.receive", Ordering::Acquire));
                packed.get() != 0
            });
        };
        call("receive handles", receive, |()| "".into());
        let part = |index: usize| HANDLES[index].of(packed.get()) as u32;
        let gate = Gate { handle: ExecutorHandle { slot: part(0), generation: part(1) }, life: 1 };
        let wait = Wait { handle: WaitHandle { slot: part(2), generation: part(3) }, life: 1 };
        fixture.notify(wait, value.take().expect("a producer starts with its value"), gate);
    };
    Script::new().then(notify).then(move |_| leaver.leave_for_good())
}
