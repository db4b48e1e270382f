//! What the shortcuts of a search with a bound on preemptions must not lose.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use corogate_loom::cell::Cell;
use corogate_loom::model::{Builder, Outcome, Verdict};
use corogate_loom::sync::Mutex;
use corogate_loom::sync::atomic::{AtomicU64, fence};
use corogate_loom::thread;

use crate::collect;

fn within<T: Ord + Send + 'static>(
    preemptions: usize,
    body: impl Fn() -> T + Send + Sync + 'static,
) -> (Outcome, BTreeSet<T>) {
    let mut builder = Builder::exhaustive();
    builder.preemption_bound = Some(preemptions);
    collect(&builder, body)
}

#[test]
fn the_retries_that_its_preemptions_cause() {
    for preemptions in 1..=3 {
        let (outcome, attempts) = within(preemptions, || {
            let (word, mut attempts) = (AtomicU64::new(0), 0);
            thread::scope(|scope| {
                scope.spawn(|| {
                    word.update(Relaxed, Relaxed, |old| (attempts += 1, old + 10).1);
                });
                scope.spawn(|| (0..8).for_each(|_| _ = word.fetch_add(1, Relaxed)));
            });
            attempts
        });
        assert_eq!(outcome.verdict, Verdict::Bounded);
        // Each retry takes a preemption of each thread, but the last takes only one.
        assert!(attempts.last() > Some(&preemptions.div_ceil(2)), "{preemptions}");
    }
}

#[test]
fn a_long_loop_of_work_under_a_lock_has_no_free_switch() {
    let (outcome, _) = within(0, || {
        let count = Mutex::new(0);
        thread::scope(|scope| {
            scope.spawn(|| (0..100).for_each(|_| *count.lock().unwrap() += 1));
            scope.spawn(|| *count.lock().unwrap());
        });
    });
    assert!(outcome.executions < 10, "{outcome:?}");
}

#[test]
fn a_retry_after_a_free_switch() {
    let (_, seen) = within(0, || {
        let (word, other) = (AtomicU64::new(0), AtomicU64::new(0));
        thread::scope(|scope| {
            scope.spawn(|| (word.store(1, SeqCst), other.store(1, Relaxed)));
            let old = word.load(SeqCst);
            thread::yield_now();
            let other = other.load(Relaxed);
            let exchange = |old| word.compare_exchange(old, 2, SeqCst, SeqCst);
            let is_retried = exchange(old).map_err(exchange).is_err();
            (other, is_retried)
        })
    });
    // Only the first of its kind would be free anyway.
    assert!(seen.contains(&(0, true)) && seen.contains(&(1, true)), "{seen:?}");
}

#[test]
fn a_newer_write_of_the_same_value_that_releases_less() {
    let (outcome, _) = within(1, || {
        let (data, flag) = (Cell::new(0), AtomicU64::new(0));
        thread::scope(|scope| {
            scope.spawn(|| (data.set(1), flag.store(1, Release), flag.store(1, Relaxed)));
            scope.spawn(|| (flag.load(Acquire) == 1).then(|| data.get()));
        });
    });
    assert!(
        matches!(outcome.verdict, Verdict::Violated(trace) if trace.property == "no-data-race")
    );
}

#[test]
fn a_newer_write_of_the_same_value_that_a_fence_allows_more_after() {
    let (_, seen) = within(1, || {
        let (x, y) = (AtomicU64::new(0), AtomicU64::new(0));
        thread::scope(|scope| {
            let other = scope.spawn(|| {
                y.store(0, Relaxed);
                // So the other thread has both writes to choose from, before this fence rules one out.
                thread::yield_now();
                fence(SeqCst);
                x.load(Relaxed)
            });
            scope.spawn(|| (x.store(1, Relaxed), fence(SeqCst), y.load(Relaxed)));
            other.join().unwrap()
        })
    });
    assert_eq!(seen, [0, 1].into());
}

#[test]
fn a_newer_write_of_the_same_value_whose_writer_needs_no_preemption() {
    let race = || {
        let (word, answer) = (AtomicU64::new(0), AtomicU64::new(0));
        let answer = thread::scope(|scope| {
            let first = scope.spawn(|| {
                word.store(1, Relaxed);
                word.store(2, Relaxed);
                answer.load(Relaxed)
            });
            scope.spawn(|| word.store(1, Relaxed));
            scope.spawn(|| answer.store(word.load(Relaxed), Relaxed));
            first.join().unwrap()
        });
        (answer, word.into_inner())
    };
    // The search may go one preemption beyond its bound, but not one for each race.
    let (_, seen) = within(0, move || (0..3).all(|_| race() == (1, 1)));
    // The first thread runs last, and its stores land before that of the second.
    assert!(seen.contains(&true));
}
