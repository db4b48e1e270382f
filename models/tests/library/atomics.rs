//! Modelled atomics behave as the standard ones do.

use corogate::Ordering::*;
use corogate::{
    AtomicBool, AtomicU32, AtomicU64, AtomicUsize, Check, Engine, Field, Verdict, choose, fence,
    reach,
};

use crate::{ENGINES, expect, expect_violation};

macro_rules! same_as_std {
    ($test:ident, $atomic:ident, $values:expr, $($method:ident)*) => {
        #[test]
        fn $test() {
            let check = Check::new("same", |setup| {
                let word = $atomic::new("word", $values[0]);
                setup.thread("only", move || {
                    let real = std::sync::atomic::$atomic::new($values[0]);
                    for value in $values {
                        $(assert_eq!(word.$method(value, AcqRel), real.$method(value, AcqRel));)*
                        assert_eq!(
                            word.compare_exchange(value, $values[1], SeqCst, Relaxed),
                            real.compare_exchange(value, $values[1], SeqCst, Relaxed)
                        );
                        assert_eq!(word.load(Acquire), real.load(Acquire));
                    }
                    reach("the end");
                });
                setup.must_reach("the end");
            });
            for engine in ENGINES {
                let report = check.clone().engine(engine).run();
                assert!(report.exit_code() == 0, "{report}");
            }
        }
    };
}

same_as_std!(booleans, AtomicBool, [false, true, true, false], fetch_xor fetch_or swap fetch_and);
same_as_std!(narrow_words, AtomicU32, [3, u32::MAX, 9, 0],
    fetch_sub fetch_max fetch_add fetch_xor fetch_or fetch_min fetch_and swap);
same_as_std!(wide_words, AtomicU64, [3, u64::MAX, 1 << 40, 0],
    fetch_sub fetch_max fetch_add fetch_xor fetch_or fetch_min fetch_and swap);
same_as_std!(sizes, AtomicUsize, [3, usize::MAX, 9, 0], fetch_add fetch_min fetch_sub swap);

#[test]
fn a_trace_names_fields_and_numbers_namesakes() {
    let check = Check::new("names", |setup| {
        let fields = [Field::flag("Locked", 1), Field::number("waiters", 1, 7)];
        let slots = [0, 0].map(|value| AtomicU32::with_fields("slot", value, &fields));
        setup.thread("only", move || slots[1].store(5, Relaxed));
        setup.at_end("untouched", move || slots[1].load(Relaxed) == 0);
    });
    let report = expect_violation(&check, "untouched", "slot[1]");
    let written = report.trace().unwrap().steps[0].after.as_ref().unwrap();
    assert_eq!(written.text, "Locked waiters=2");
}

fn message_passing(has_fences: bool) -> Check {
    let check = Check::new("message", move |setup| {
        let (data, flag) = (AtomicU32::new("data", 0), AtomicBool::new("flag", false));
        setup.thread("writer", move || {
            data.store(1, Relaxed);
            has_fences.then(|| fence(Release));
            flag.store(true, Relaxed);
        });
        setup.thread("reader", move || {
            if flag.load(Relaxed) {
                fence(Acquire);
                assert_eq!(data.load(Relaxed), 1);
            }
        });
    });
    check.also(Engine::loom(2))
}

#[test]
fn fences_order_relaxed_accesses() {
    expect(&message_passing(true), Verdict::Holds, "loom: bounded");
    expect_violation(&message_passing(false), "no-panic", "stale");
}

#[test]
fn a_weak_exchange_can_fail_spuriously() {
    let check = Check::new("weak", |setup| {
        let word = AtomicU32::new("word", 0);
        setup
            .thread("only", move || _ = word.compare_exchange_weak(0, 1, AcqRel, Acquire).unwrap());
    });
    for engine in ENGINES {
        expect_violation(&check.clone().engine(engine), "no-panic", "spuriously");
    }
}

#[test]
fn every_choice_is_tried() {
    let check = Check::new("choice", |setup| {
        setup.thread("only", || assert_ne!(choose("the input", 5), 3));
    });
    for engine in ENGINES {
        expect_violation(&check.clone().engine(engine), "no-panic", "the input = 3");
    }
}
