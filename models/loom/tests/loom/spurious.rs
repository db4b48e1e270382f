//! A weak exchange and a wait on a `Condvar` may return for no reason. Loops lose no time by that.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use corogate_loom::cell::Cell;
use corogate_loom::model::{Builder, Verdict};
use corogate_loom::sync::atomic::{AtomicBool, AtomicUsize, fence};
use corogate_loom::sync::{Condvar, Mutex};
use corogate_loom::thread;

use crate::{breaks, collect, holds, results};

fn try_lock(lock: &AtomicBool) -> bool {
    lock.compare_exchange_weak(false, true, Acquire, Relaxed).is_ok()
}

#[test]
fn a_weak_exchange_can_fail_on_the_value_that_it_expects() {
    let seen = results(|| AtomicUsize::new(7).compare_exchange_weak(7, 8, Relaxed, Relaxed));
    assert_eq!(seen, [Ok(7), Err(7)]);
    let trace = breaks("no-panic", || assert!(try_lock(&AtomicBool::new(false))));
    assert!(trace.to_json().contains("fails for no reason"));
}

#[test]
fn a_spurious_failure_has_only_the_ordering_of_a_failure() {
    breaks("no-data-race", || {
        let (data, state) = (Cell::new(0), AtomicUsize::new(0));
        thread::scope(|scope| {
            scope.spawn(|| (data.set(1), state.store(1, Release)));
            if let Ok(1) | Err(1) = state.compare_exchange_weak(1, 2, Acquire, Relaxed) {
                data.get();
            }
        });
    });
}

#[test]
fn a_loop_around_one_call_does_not_hide_another_call() {
    breaks("no-panic", || {
        let lock = AtomicBool::new(false);
        while !try_lock(&lock) {}
        lock.store(false, Release);
        assert!(try_lock(&lock));
    });
    breaks("no-panic", || {
        let lock = AtomicBool::new(false);
        assert!([try_lock(&lock), try_lock(&lock)][0]);
    });
}

#[test]
fn a_loop_of_weak_exchanges_has_the_executions_of_one_of_strong_ones() {
    let count = |is_weak| {
        holds(move || {
            let word = AtomicUsize::new(0);
            let exchange = |old| match is_weak {
                true => word.compare_exchange_weak(old, old + 1, Relaxed, Relaxed),
                false => word.compare_exchange(old, old + 1, Relaxed, Relaxed),
            };
            let add = || while exchange(word.load(Relaxed)).is_err() {};
            thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(add)));
            assert_eq!(word.load(Relaxed), 3);
        })
    };
    assert_eq!(count(true), count(false));
}

#[test]
fn a_wait_on_a_condvar_needs_its_loop() {
    let wait = |has_loop: bool| {
        let (ready, changed) = (Mutex::new(false), Condvar::new());
        thread::scope(|scope| {
            scope.spawn(|| {
                *ready.lock().unwrap() = true;
                changed.notify_one();
            });
            let mut guard = ready.lock().unwrap();
            while !*guard {
                guard = changed.wait(guard).unwrap();
                assert!(has_loop || *guard);
            }
        });
    };
    holds(move || wait(true));
    let trace = breaks("no-panic", move || wait(false));
    assert!(trace.to_json().contains("wakes for no reason"));
}

#[test]
fn what_only_follows_a_retry_is_searched() {
    breaks("no-panic", || {
        let (lock, count) = (AtomicBool::new(false), AtomicUsize::new(0));
        thread::scope(|scope| {
            scope.spawn(|| count.fetch_add(1, Relaxed));
            if try_lock(&lock) {
                count.fetch_add(1, Relaxed);
            } else {
                while !try_lock(&lock) {}
                count.store(count.load(Relaxed) + 1, Relaxed);
            }
        });
        assert_eq!(count.load(Relaxed), 2);
    });
}

fn count_tries() -> usize {
    let lock = AtomicBool::new(false);
    (1..).find(|_| try_lock(&lock)).unwrap()
}

/// Another thread may see the number of tries for a moment. No event has that number.
pub fn show_tries_under_a_lock() {
    let shown = Mutex::new(0);
    thread::scope(|scope| {
        scope.spawn(|| assert!(*shown.lock().unwrap() < 2));
        *shown.lock().unwrap() = count_tries();
        *shown.lock().unwrap() = 0;
    });
}

#[test]
fn a_small_test_is_searched_after_each_retry() {
    breaks("no-panic", show_tries_under_a_lock);
}

#[test]
fn a_large_test_that_asks_for_more_rounds_is_searched_after_each_retry() {
    let mut builder = Builder::exhaustive();
    builder.min_rounds = 3;
    let (outcome, _) = collect(&builder, || {
        (0..300_000).for_each(|_| fence(Acquire));
        show_tries_under_a_lock();
    });
    assert!(matches!(outcome.verdict, Verdict::Violated(_)), "{outcome:?}");
}

#[test]
fn a_large_test_is_searched_after_a_retry_that_writes_a_new_number() {
    breaks("no-panic", || {
        let shown = AtomicUsize::new(0);
        (0..300_000).for_each(|_| fence(Acquire));
        thread::scope(|scope| {
            scope.spawn(|| assert!(shown.load(Relaxed) < 2));
            shown.store(count_tries(), Relaxed);
            shown.store(0, Relaxed);
        });
    });
}

#[test]
fn a_loop_after_one_value_does_not_hide_a_bare_call_after_another() {
    for has_loop in [true, false] {
        breaks("no-panic", move || {
            let (lock, flag) = (AtomicBool::new(false), AtomicBool::new(false));
            thread::scope(|scope| {
                scope.spawn(|| flag.store(true, Relaxed));
                let may_retry = flag.load(Relaxed) == has_loop;
                while !try_lock(&lock) {
                    assert!(may_retry);
                }
            });
        });
    }
}
