//! Code that no search can vouch for gets a message, and never a pass.

use std::sync::{Mutex, OnceLock, atomic};
use std::time::Duration;

use corogate::Ordering::*;
use corogate::{AtomicU32, AtomicU64, Check, Verdict, spin_until};

use crate::{ENGINES, expect};

#[test]
fn state_outside_the_model_is_not_deterministic() {
    static TICKETS: atomic::AtomicU32 = atomic::AtomicU32::new(0);
    let check = Check::new("tickets", |setup| {
        let word = AtomicU32::new("word", 0);
        setup.identical_threads("taker", 2, move || {
            word.store(TICKETS.fetch_add(1, Relaxed), Relaxed)
        });
    });
    for engine in ENGINES {
        let report =
            expect(&check.clone().engine(engine), Verdict::Incomplete, "not deterministic");
        assert_eq!(report.exit_code(), 3);
    }
}

#[test]
fn a_counter_that_only_grows_never_ends() {
    let check = Check::new("endless", |setup| {
        let count = AtomicU64::new("count", 0);
        setup.identical_threads(
            "adder",
            2,
            move || while count.fetch_add(1, Relaxed) != u64::MAX {},
        );
    });
    for engine in ENGINES {
        expect(&check.clone().engine(engine), Verdict::Incomplete, "states never end");
    }
}

fn vast() -> Check {
    Check::new("vast", |setup| {
        let count = AtomicU64::new("count", 0);
        for name in 0..8 {
            setup.thread(name, move || (0..20).for_each(|_| _ = count.fetch_add(1, Relaxed)));
        }
    })
}

#[test]
fn the_limits_cut_a_search_short() {
    expect(
        &vast().time_limit(Duration::from_millis(100)),
        Verdict::Incomplete,
        "time limit of 100ms",
    );
    expect(&vast().memory_limit(1 << 20), Verdict::Incomplete, "memory limit of 1 MiB");
}

#[test]
fn a_thread_that_blocks_outside_the_model_does_not_hang_the_test() {
    static REAL_LOCK: Mutex<()> = Mutex::new(());
    let _held = REAL_LOCK.lock();
    let check = Check::new("stuck", |setup| setup.thread("only", || drop(REAL_LOCK.lock())));
    expect(&check.time_limit(Duration::from_secs(1)), Verdict::Incomplete, "not modelled");
}

#[test]
fn a_spin_on_a_real_atomic_is_named() {
    static REAL: atomic::AtomicBool = atomic::AtomicBool::new(false);
    let check =
        Check::new("real", |setup| setup.thread("only", || spin_until(|| REAL.load(Acquire))));
    expect(&check, Verdict::Incomplete, "waits for nothing that is modelled");
}

#[test]
fn the_number_of_threads_has_limits() {
    let crowd =
        |count| Check::new("crowd", move |setup| setup.identical_threads("idler", count, || {}));
    expect(&crowd(0), Verdict::Incomplete, "from 1 to 64 threads");
    expect(&crowd(usize::MAX), Verdict::Incomplete, "from 1 to 64 threads");
    expect(&crowd(6).engine(ENGINES[1]), Verdict::Incomplete, "limit of 5 threads");
    expect(&crowd(64), Verdict::Holds, "");
}

#[test]
fn a_sample_of_nothing_is_no_pass() {
    let check = Check::new("idle", |setup| setup.thread("only", || {}));
    expect(&check.engine(corogate::Engine::shuttle(1, 0)), Verdict::Incomplete, "no schedule");
}

#[test]
fn an_atomic_used_by_a_real_thread_is_misuse() {
    let check = Check::new("spawned", |setup| {
        let word = AtomicU32::new("word", 0);
        setup.thread("only", move || _ = std::thread::spawn(move || word.store(1, Relaxed)).join());
    });
    expect(&check, Verdict::Incomplete, "a thread that the check does not run");
}

#[test]
fn an_atomic_of_an_earlier_check_is_misuse() {
    static KEPT: OnceLock<AtomicU32> = OnceLock::new();
    let check = Check::new("kept", |setup| {
        let kept = *KEPT.get_or_init(|| AtomicU32::new("kept", 0));
        let _other = AtomicU32::new("other", 0);
        setup.thread("only", move || kept.store(1, Relaxed));
    });
    expect(&check, Verdict::Holds, "");
    expect(&check, Verdict::Incomplete, "keep it in no static");
}

#[test]
fn an_atomic_created_in_a_thread_is_misuse() {
    let check = Check::new("late", |setup| setup.thread("only", || _ = AtomicU32::new("late", 0)));
    for engine in ENGINES {
        expect(&check.clone().engine(engine), Verdict::Incomplete, "after the setup");
    }
}

#[test]
fn a_search_that_does_not_fit_names_the_smaller_model() {
    expect(&vast().time_limit(Duration::from_millis(50)), Verdict::Incomplete, "`--memory sc`");
}

#[test]
fn a_violation_is_reported_however_large_the_search_for_a_shorter_one_is() {
    let check = Check::new("late-failure", |setup| {
        let count = AtomicU64::new("count", 0);
        for name in 0..8 {
            setup.thread(name, move || (0..20).for_each(|_| _ = count.fetch_add(1, Relaxed)));
        }
        setup.at_end("never", || false);
    });
    for engine in ENGINES {
        let check = check.clone().engine(engine).memory_limit(4 << 20);
        crate::expect_violation(&check, "never", "the condition is false");
    }
}
