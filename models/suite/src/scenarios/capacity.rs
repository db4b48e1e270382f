//! Full tables, worn-out slots, and threads that fight over the registry.

use corogate_core::{Cause, Error, Executor, ExecutorHandle, Frame, Race, Resource};
use corogate_engine::model::{Script, ensure};
use corogate_engine::op::LocationId;
use corogate_engine::runtime::{call, event, fail, reach};
use corogate_harness::property::*;
use corogate_harness::{Capacities, Fixture, Owner, ScenarioBuilder, must};

use super::{Scenario, Sizes};

/// Each slot has three lives.
const GENERATION_BITS: u32 = 2;
const LIVES: usize = 3;
const SLOTS: usize = 2;

const FULL: &str = "the registry was full";
const REUSED: &str = "a slot was reused";

pub(super) fn scenario() -> Scenario {
    let scenario = Scenario::new(
        "capacity",
        "Threads register and retire gates in two slots, while the owner fills and wears out its own.",
        &[NO_FALSE_REFUSAL, REFUSAL_IS_PURE, STALE_IS_HARMLESS],
        Sizes { unfused: [2, 3, 4], fused: [3, 4, 5], weak: [2, 2, 3] },
        build,
    );
    Scenario { generation_bits: GENERATION_BITS, ..scenario }
}

fn build(setup: &ScenarioBuilder<'_>) {
    let capacities = Capacities {
        executors: SLOTS,
        waits: 1,
        reopened_waits: LIVES - 1,
        ..Capacities::SMALLEST
    };
    let fixture = Fixture::new(setup, capacities);
    let mut owner = Owner::new(&fixture);
    exhaust_own_tables(&mut owner);
    inherit_worn_waits(&fixture);

    let issued = setup.builder.ghost("issued handles");
    let (taker, giver) = (fixture.clone(), fixture.clone());
    let take = move |held: &mut Option<ExecutorHandle>| *held = register(&taker, issued);
    let give_back = move |held: &mut Option<ExecutorHandle>| retire(&giver, held.take());
    let once = Script::new().then(take.clone()).then(give_back.clone());

    // Holding one gate while it takes another, the owner can find the registry full.
    let (first, second) = (take.clone(), give_back.clone());
    let nested = Script::new()
        .then(move |(outer, _): &mut (_, _)| first(outer))
        .then(move |(_, inner)| take(inner))
        .then(move |(outer, _)| second(outer))
        .then(move |(_, inner)| give_back(inner));
    setup.builder.thread("owner", nested.start((None, None)));
    setup.add_producers(&once, |_| None);
    setup.must_reach(&[FULL, REUSED]);

    let layout = corogate_harness::Layout::of(setup.builder);
    let (usage, live) = (layout.word("registry.usage"), layout.mask("registry.usage", "live"));
    setup.builder.at_end(move |ghost, _| {
        ensure(
            ghost.get(usage) & live == 0,
            NO_FALSE_REFUSAL,
            "every gate is retired, yet some count as live",
        )
    });
}

fn exhaust_own_tables(owner: &mut Owner) {
    let expect = |result: Result<(), Error>, cause| {
        if result.map_err(|error| error.cause) != Err(cause) {
            fail(STALE_IS_HARMLESS, format_args!("a call is not refused although {cause}"));
        }
    };
    owner.spawn([]);
    expect(
        owner.attempt("spawn", |core| core.spawn(Frame(0))).map(drop),
        Cause::Full(Resource::Tasks),
    );
    for _ in 0..LIVES {
        let wait = owner.wait_open();
        expect(
            owner.attempt("wait-open", |core| core.wait_open()).map(drop),
            Cause::Full(Resource::Waits),
        );
        owner.wait_cancel(wait);
        owner.wait_finish(wait);
    }
    expect(
        owner.attempt("wait-open", |core| core.wait_open()).map(drop),
        Cause::WornOut(Resource::Waits),
    );
}

/// The next executor on the inbox knows nothing of the wear.
fn inherit_worn_waits(fixture: &Fixture) {
    let mut heir = must(Executor::with_capacity((&fixture.registry, &fixture.inbox), (), 0));
    if heir.wait_open().is_ok() {
        fail(STALE_IS_HARMLESS, "a second executor opens a wait in a slot that is worn out");
    }
    if !fixture.inbox.is_unused() {
        fail(REFUSAL_IS_PURE, "`wait-open` is refused, and yet keeps the inbox in use");
    }
}

/// No handle may be issued twice.
fn register(fixture: &Fixture, issued: LocationId) -> Option<ExecutorHandle> {
    let describe = |result: &Result<ExecutorHandle, _>| match result {
        Ok(handle) => format!("{}:{}", handle.slot, handle.generation),
        Err(_) => "refused".into(),
    };
    let Ok(handle) = call("register", || fixture.registry.register(), describe) else {
        reach(FULL);
        return None;
    };
    let (slot, generation) = handle.split();
    if !(1..=LIVES as u64).contains(&generation) {
        fail(STALE_IS_HARMLESS, format_args!("generation {generation} is issued, of {LIVES}"));
    }
    if generation > 1 {
        reach(REUSED);
    }
    let bit = 1 << (u64::from(slot) * 8 + generation);
    event(move |ghost| {
        let before = ghost.get(issued);
        ghost.set(issued, before | bit);
        ensure(before & bit == 0, STALE_IS_HARMLESS, "the same handle is issued twice")
    });
    Some(handle)
}

fn retire(fixture: &Fixture, handle: Option<ExecutorHandle>) {
    let Some(handle) = handle else { return };
    let registry = &fixture.registry;
    let close = || {
        let won = Race::Won(());
        if must(registry.seal(handle)) != won || must(registry.quiesce(handle)) != won {
            fail(NO_FALSE_REFUSAL, "a gate that nobody else knows cannot be closed");
        }
        must(registry.retire(handle));
    };
    call("seal, quiesce, retire", close, |()| "ok".into());
}
