//! Verdicts, traces, exit codes and replays.

use corogate::Ordering::*;
use corogate::{AtomicU32, Check, Engine, Replay, Trace, Verdict, reach};

use crate::{ENGINES, expect, expect_violation};

fn adders(add: fn(AtomicU32)) -> Check {
    Check::new("adders", move |setup| {
        let count = AtomicU32::new("count", 0);
        setup.identical_threads("adder", 2, move || add(count));
        setup.at_end("no-lost-update", move || count.load(Relaxed) == 2);
    })
}

fn racy(count: AtomicU32) {
    count.store(count.load(Relaxed) + 1, Relaxed);
}

fn atomic(count: AtomicU32) {
    count.fetch_add(1, Relaxed);
}

#[test]
fn only_the_exhaustive_engine_says_holds() {
    let verdicts = ENGINES.map(|engine| adders(atomic).engine(engine).run().verdict());
    assert_eq!(verdicts, [Verdict::Holds, Verdict::Bounded, Verdict::Sampled]);
}

#[test]
fn every_engine_gives_the_shortest_trace_with_its_source() {
    for engine in ENGINES {
        let report = expect_violation(&adders(racy).engine(engine), "no-lost-update", "count = 1");
        let trace = report.trace().unwrap();
        assert_eq!((report.exit_code(), trace.steps.len()), (1, 4));
        assert!(trace.to_html().unwrap().contains("count.store(count.load(Relaxed) + 1"));
    }
}

#[test]
#[should_panic = "store count: 0 → 1"]
fn assert_panics_with_the_trace() {
    adders(racy).assert();
}

#[test]
fn a_saved_trace_replays() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("adders.json");
    adders(racy).run().trace().unwrap().write(&file).unwrap();
    let trace = Trace::read(&file).unwrap();

    let again = adders(racy).replay(&trace);
    assert!(matches!(&again, Replay::StillFails { property, .. } if property == "no-lost-update"));
    let unrelated = Check::new("other", |setup| setup.thread("only", || {}));
    let replays = [again, adders(atomic).replay(&trace), unrelated.replay(&trace)];
    assert_eq!(replays.map(|replay| replay.exit_code()), [1, 0, 3]);
}

#[test]
fn an_invariant_sees_a_state_that_no_end_shows() {
    let check = Check::new("blip", |setup| {
        let word = AtomicU32::new("word", 0);
        setup.thread("only", move || {
            [9, 0].into_iter().for_each(|value| word.store(value, Relaxed))
        });
        setup.invariant("small", move || word.load(Relaxed) < 5);
    });
    for engine in ENGINES {
        expect_violation(&check.clone().engine(engine), "small", "word = 9");
    }
}

#[test]
fn a_panic_is_a_counterexample_wherever_it_is() {
    let in_thread = adders(|count| assert_eq!(count.fetch_add(1, Relaxed), 0, "second"));
    for engine in ENGINES {
        expect_violation(&in_thread.clone().engine(engine), "no-panic", "library/reports.rs:");
    }
    expect_violation(&Check::new("setup", |_| panic!("too early")), "no-panic", "too early");
    let in_invariant = Check::new("meddler", |setup| {
        let word = AtomicU32::new("word", 0);
        setup.thread("only", || {});
        setup.invariant("pure", move || word.swap(1, Relaxed) == 0);
    });
    expect_violation(&in_invariant, "pure", "may only load");
}

#[test]
fn an_outcome_that_is_never_reached_is_vacuous() {
    let check = |outcome: u32| {
        Check::new("outcomes", move |setup| {
            let word = AtomicU32::new("word", 0);
            for value in [1, 2] {
                setup.thread(value, move || word.store(value, Relaxed));
            }
            setup.at_end("any", move || {
                reach(&format!("it ends as {}", word.load(Relaxed)));
                true
            });
            setup.must_reach(format_args!("it ends as {outcome}"));
        })
    };
    expect(&check(1), Verdict::Holds, "");
    assert_eq!(expect(&check(3), Verdict::Vacuous, "it ends as 3").exit_code(), 1);

    // The other engines can show that an outcome is reached, but not that it cannot be.
    for engine in [Engine::loom(2), Engine::shuttle(1, 100)] {
        assert_eq!(check(1).engine(engine).run().exit_code(), 0);
        let alone = check(3).engine(engine);
        assert_eq!(expect(&alone, Verdict::Incomplete, "not seen: it ends as 3").exit_code(), 3);
        expect(&alone.also(Engine::stateright()), Verdict::Vacuous, "it ends as 3");
    }
}

#[test]
fn identical_threads_reach_the_same_ends_in_fewer_states() {
    let states = |is_identical: bool| {
        let check = Check::new("racers", move |setup| {
            let count = AtomicU32::new("count", 0);
            match is_identical {
                true => setup.identical_threads("racer", 4, move || racy(count)),
                false => (0..4).for_each(|name| setup.thread(name, move || racy(count))),
            }
            (1..=4).for_each(|end| setup.must_reach(end));
            setup.at_end("in-range", move || {
                reach(&count.load(Relaxed).to_string());
                (1..=4).contains(&count.load(Relaxed))
            });
        });
        expect(&check, Verdict::Holds, "").states()
    };
    assert!(4 * states(true) < states(false));
}
