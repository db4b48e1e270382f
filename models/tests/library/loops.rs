//! Loops end, and the verdict says on what grounds.

use std::sync::atomic;

use corogate::Ordering::*;
use corogate::{
    AtomicBool, AtomicU32, Check, MemoryModel, Verdict, choose, reach, retry, spin_until,
};

use crate::{ENGINES, expect, expect_violation};

/// One thread sets a word, and another runs `wait` on it.
fn handshake(wait: fn(AtomicU32)) -> Check {
    Check::new("handshake", move |setup| {
        let word = AtomicU32::new("word", 0);
        setup.thread("waiter", move || wait(word));
        setup.thread("setter", move || word.store(1, Release));
    })
}

/// Three threads each add one to a counter, inside `lock`.
fn counter(lock: fn(AtomicBool)) -> Check {
    Check::new("counter", move |setup| {
        let (locked, count) = (AtomicBool::new("locked", false), AtomicU32::new("count", 0));
        setup.identical_threads("adder", 3, move || {
            lock(locked);
            count.store(count.load(Relaxed) + 1, Relaxed);
            locked.store(false, Release);
        });
        setup.at_end("no-lost-update", move || count.load(Relaxed) == 3);
    })
}

#[track_caller]
fn expect_assumption(check: &Check) {
    let report =
        expect(check, Verdict::Bounded, "For `holds`, promise that with `corogate::spin_until`");
    assert!(report.to_string().contains("library/loops.rs:"), "{report}");
    expect(&check.clone().engine(ENGINES[1]), Verdict::Bounded, "loom");
    expect(&check.clone().engine(ENGINES[2]), Verdict::Sampled, "shuttle");
}

#[test]
fn a_bare_spin_ends_as_bounded() {
    expect_assumption(&handshake(|word| while word.load(Acquire) != 1 {}));
    expect_assumption(&handshake(|word| {
        while word.load(Acquire) != 1 {
            std::hint::spin_loop();
        }
    }));
}

#[test]
fn bare_spin_locks_end_as_bounded() {
    expect_assumption(&counter(|lock| while lock.swap(true, Acquire) {}));
    expect_assumption(&counter(|lock| {
        while lock.compare_exchange(false, true, Acquire, Relaxed).is_err() {}
    }));
    expect_assumption(&counter(|lock| {
        while lock.compare_exchange_weak(false, true, Acquire, Relaxed).is_err() {}
    }));
}

#[test]
fn a_promise_turns_bounded_into_holds() {
    expect(&handshake(|word| spin_until(|| word.load(Acquire) == 1)), Verdict::Holds, "");
    let weak = counter(|lock| {
        retry(|| lock.compare_exchange_weak(false, true, Acquire, Relaxed).ok());
    });
    expect(&weak.also(ENGINES[1]).also(ENGINES[2]), Verdict::Holds, "shuttle: sampled");
}

#[test]
fn a_broken_lock_is_caught_through_its_spin() {
    let bare = counter(|lock| {
        while lock.load(Acquire) {}
        lock.store(true, Relaxed);
    });
    let promised = counter(|lock| {
        spin_until(|| !lock.load(Acquire));
        lock.store(true, Relaxed);
    });
    for check in [bare, promised] {
        expect_violation(&check, "no-lost-update", "count = ");
    }
}

#[test]
fn a_bare_exchange_loop_needs_no_assumption() {
    let check = Check::new("increment", |setup| {
        let count = AtomicU32::new("count", 0);
        setup.identical_threads("adder", 3, move || {
            let mut seen = count.load(Relaxed);
            while let Err(newer) = count.compare_exchange(seen, seen + 1, AcqRel, Relaxed) {
                seen = newer;
            }
        });
        setup.at_end("no-lost-update", move || count.load(Relaxed) == 3);
    });
    expect(&check.also(ENGINES[1]), Verdict::Holds, "");
}

#[test]
fn a_loop_that_gives_up_is_searched_exactly() {
    let check = handshake(|word| assert!((0..40).any(|_| word.load(Acquire) == 1), "gave up"));
    expect_violation(&check, "no-panic", "gave up");
    let check =
        handshake(|word| assert_ne!((0..40).position(|_| word.load(Acquire) == 1), Some(37)));
    expect_violation(&check, "no-panic", "Some(37)");
    expect(&handshake(|word| _ = (0..40).any(|_| word.load(Acquire) == 1)), Verdict::Holds, "");
}

#[test]
fn a_loop_that_gives_up_very_late_is_no_deadlock() {
    let check = handshake(|word| _ = (0..50_000).any(|_| word.load(Acquire) == 2));
    expect(&check, Verdict::Incomplete, "smaller bound");
}

#[test]
fn a_spin_that_nobody_ends_is_a_deadlock() {
    let bare = handshake(|word| while word.load(Acquire) != 2 {});
    let promised = handshake(|word| spin_until(|| word.load(Acquire) == 2));
    for engine in ENGINES {
        for check in [&bare, &promised] {
            expect_violation(&check.clone().engine(engine), "no-deadlock", "waiter spins for ever");
        }
    }
}

#[test]
fn a_loop_that_backs_off_by_writing_ends() {
    let check = Check::new("polite", |setup| {
        let wants = [false; 2].map(|value| AtomicBool::new("wants", value));
        let inside = AtomicU32::new("inside", 0);
        for me in 0..2 {
            setup.thread(me, move || {
                loop {
                    wants[me].store(true, SeqCst);
                    if !wants[1 - me].load(SeqCst) {
                        break;
                    }
                    wants[me].store(false, SeqCst);
                    reach("a retreat");
                }
                assert_eq!(inside.swap(1, Relaxed), 0);
                inside.store(0, Relaxed);
                wants[me].store(false, SeqCst);
            });
        }
        setup.must_reach("a retreat");
    });
    assert!(!expect(&check, Verdict::Bounded, "assumed").to_string().contains("not seen"));
}

#[test]
fn threads_that_never_end_are_a_livelock() {
    let check = Check::new("ping-pong", |setup| {
        let turn = AtomicU32::new("turn", 0);
        for me in 0..2 {
            setup.thread(me, move || {
                loop {
                    spin_until(|| turn.load(Acquire) == me);
                    assert_eq!(turn.swap(1 - me, Release), me);
                }
            });
        }
        setup.at_end("never", || false);
    });
    expect_violation(&check, "no-livelock", "no end can be reached");
}

/// A reader that backs out by writing, against a writer that may leave without unlocking.
fn reader_and_writer(may_leak: bool) -> Check {
    const WRITER: u32 = 1 << 16;
    Check::new("read-write", move |setup| {
        let lock = AtomicU32::new("lock", 0);
        setup.thread("writer", move || {
            spin_until(|| lock.compare_exchange(0, WRITER, Acquire, Relaxed).is_ok());
            if !may_leak || choose("to unlock", 2) == 1 {
                lock.fetch_sub(WRITER, Release);
            }
        });
        setup.thread("reader", move || {
            spin_until(|| {
                let is_in = lock.fetch_add(1, Acquire) < WRITER;
                if !is_in {
                    lock.fetch_sub(1, Relaxed);
                }
                is_in
            });
            lock.fetch_sub(1, Release);
        });
    })
}

#[test]
fn a_spin_that_writes_must_be_able_to_end() {
    expect(&reader_and_writer(false), Verdict::Holds, "");
    let report = expect_violation(&reader_and_writer(true), "no-livelock", "reader loops for ever");
    let trace = report.trace().unwrap();
    assert!(trace.loop_start.is_some());
    assert_eq!(reader_and_writer(true).replay(trace).exit_code(), 1);
    assert_ne!(reader_and_writer(false).replay(trace).exit_code(), 1);
}

#[test]
fn an_attempt_that_stores_can_land_after_the_others_have_ended() {
    let check = |must_end_clear: bool| {
        Check::new("announce", move |setup| {
            let (go, waiting) = (AtomicBool::new("go", false), AtomicBool::new("waiting", false));
            setup.thread("waiter", move || {
                spin_until(|| {
                    let may_go = go.load(Acquire);
                    if !may_go {
                        waiting.store(true, Release);
                    }
                    may_go
                });
            });
            setup.thread("setter", move || {
                spin_until(|| waiting.load(Acquire));
                go.store(true, Release);
                waiting.store(false, Release);
            });
            setup.at_end("cleared", move || !must_end_clear || !waiting.load(Relaxed));
        })
    };
    expect_violation(&check(true), "cleared", "waiting = 1");
    expect(&check(false).memory(MemoryModel::Sc), Verdict::Holds, "");
    expect(&check(false), Verdict::Bounded, "A loop keeps writing waiting");
}

#[test]
fn a_bare_loop_does_not_excuse_an_outcome() {
    let check = Check::new("unreached", |setup| {
        let word = AtomicU32::new("word", 0);
        setup.thread("waiter", move || while word.load(Acquire) == 0 {});
        setup.thread("setter", move || word.store(1, Release));
        setup.must_reach("never");
    });
    expect(&check, Verdict::Vacuous, "never");
}

#[test]
fn an_update_that_counts_its_rounds_is_followed_through_each() {
    let check = Check::new("rounds", |setup| {
        let word = AtomicU32::new("word", 0);
        setup.identical_threads("adder", 2, move || {
            let mut rounds = 0;
            let _ = word.fetch_update(Relaxed, Relaxed, |old| {
                rounds += 1;
                Some(old + 1)
            });
            assert_eq!(rounds, 1);
        });
    });
    expect_violation(&check, "no-panic", "left: 2");
}

#[test]
fn a_promised_loop_that_counts_its_attempts_is_reported() {
    let gives_up = handshake(|word| {
        let tries = atomic::AtomicU32::new(0);
        spin_until(|| word.load(Acquire) == 1 || tries.fetch_add(1, Relaxed) == 500);
    });
    let uses_the_count = handshake(|word| {
        let tries = atomic::AtomicU32::new(0);
        spin_until(|| {
            tries.fetch_add(1, Relaxed);
            word.load(Acquire) == 1
        });
        assert!(tries.into_inner() < 50);
    });
    for check in [gives_up, uses_the_count] {
        expect(&check, Verdict::Incomplete, "breaks the promise");
    }
}
