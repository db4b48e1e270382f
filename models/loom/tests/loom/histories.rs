//! A loop that only waits in one execution may count in another, for a reason that it never read.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use corogate_loom::sync::Mutex;
use corogate_loom::sync::atomic::{AtomicPtr, AtomicU64};
use corogate_loom::thread;

use crate::progress::counts_to;
use crate::waiting::{MOST, while_waiting};

#[inline(never)]
fn count_to(limit: usize) -> usize {
    let mut count = 0;
    while_waiting(|| count = limit.min(count + 1));
    count
}

/// The limit that a race between a store of the second value and a load gives.
fn race(limits: [usize; 2], values: [u64; 2]) -> usize {
    let word = AtomicU64::new(values[0]);
    thread::scope(|scope| {
        scope.spawn(|| word.store(values[1], Relaxed));
        limits[usize::from(word.load(Relaxed) == values[1])]
    })
}

/// The search may come to the limit of 0 first or last.
#[track_caller]
fn counts_in_both_orders(body: fn([usize; 2]) -> usize) {
    for limits in [[0, MOST], [MOST, 0]] {
        counts_to(MOST, move || body(limits));
    }
}

#[test]
fn the_limit_comes_from_the_parent() {
    counts_in_both_orders(|limits| {
        let limit = race(limits, [0, 1]);
        thread::spawn(move || count_to(limit)).join().unwrap()
    });
}

#[test]
fn the_limit_comes_from_a_join() {
    counts_in_both_orders(|limits| {
        count_to(thread::spawn(move || race(limits, [0, 1])).join().unwrap())
    });
}

#[test]
fn the_limit_comes_from_the_last_thread_to_take_a_lock() {
    counts_in_both_orders(|limits| {
        let limit = Mutex::new(9);
        thread::scope(|scope| {
            for own in limits {
                let limit = &limit;
                scope.spawn(move || *limit.lock().unwrap() = own);
            }
        });
        count_to(limit.into_inner().unwrap())
    });
}

#[test]
fn the_limit_comes_from_a_large_number() {
    counts_in_both_orders(|limits| count_to(race(limits, [1 << 40, 1 << 41])));
}

#[test]
fn the_limit_comes_from_behind_one_of_two_pointers_of_one_writer() {
    counts_in_both_orders(|mut limits| {
        let [first, second] = limits.each_mut().map(|limit| AtomicPtr::new(limit));
        let pointer = AtomicPtr::new(std::ptr::null_mut());
        let found = thread::scope(|scope| {
            scope.spawn(|| [first, second].map(|it| pointer.store(it.into_inner(), SeqCst)));
            pointer.load(SeqCst)
        });
        // SAFETY: it is null, or points into `limits`.
        unsafe { found.as_ref() }.map_or(0, |&limit| count_to(limit))
    });
}

#[test]
fn the_limit_comes_from_an_exchange_that_has_failed_for_no_reason() {
    counts_in_both_orders(|limits| {
        let exchange = || AtomicU64::new(0).compare_exchange_weak(0, 1, Relaxed, Relaxed);
        count_to(limits[usize::from(thread::spawn(exchange).join().unwrap().is_ok())])
    });
}

#[test]
fn work_may_come_on_the_heap_after_rounds_that_had_none() {
    counts_in_both_orders(|limits| {
        let (work, mut count) = (Mutex::new(Box::new(0)), 0);
        thread::scope(|scope| {
            scope.spawn(|| {
                let limit = race(limits, [0, 1]);
                (0..3).for_each(|_| thread::yield_now());
                **work.lock().unwrap() = limit;
            });
            while_waiting(|| count = (count + 1).min(**work.lock().unwrap()));
        });
        count
    });
}
