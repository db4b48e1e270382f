//! How long an access to a cell lasts.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use corogate_loom::cell::UnsafeCell;
use corogate_loom::sync::atomic::AtomicBool;
use corogate_loom::thread;

use crate::{breaks, holds};

/// Runs `first`, and another thread that writes the cell once it sees the flag.
fn hand_over(first: fn(&UnsafeCell<u8>, &AtomicBool)) -> impl Fn() {
    move || {
        let (cell, is_free) = (UnsafeCell::new(0), AtomicBool::new(false));
        thread::scope(|scope| {
            scope.spawn(|| is_free.load(Acquire).then(|| cell.with_mut(|_| ())));
            first(&cell, &is_free);
        });
    }
}

#[test]
fn a_guard_may_unlock_before_it_drops_its_pointer() {
    holds(hand_over(|cell, is_free| {
        let pointer = cell.get_mut();
        pointer.with(|_| ());
        is_free.load(Relaxed);
        is_free.store(true, Release);
    }));
    holds(hand_over(|cell, is_free| {
        let _pointers = (cell.get(), cell.get());
        is_free.store(true, Release);
    }));
}

#[test]
fn a_use_after_the_unlock_is_a_race() {
    let uses: [fn(&UnsafeCell<u8>, &AtomicBool); 7] = [
        |cell, is_free| cell.with(|_| is_free.store(true, Release)),
        |cell, is_free| cell.with_mut(|_| is_free.store(true, Release)),
        |cell, is_free| cell.get().with(|_| is_free.store(true, Release)),
        |cell, is_free| cell.get_mut().with(|_| is_free.store(true, Release)),
        |cell, is_free| {
            let pointer = cell.get();
            is_free.store(true, Release);
            // SAFETY: the cell is alive.
            unsafe { pointer.deref() };
        },
        |cell, is_free| {
            let pointer = cell.get_mut();
            is_free.store(true, Release);
            // SAFETY: the cell is alive, and this is the only reference.
            unsafe { pointer.deref() };
        },
        |cell, is_free| {
            let _pointer = cell.get();
            is_free.store(true, Release);
            is_free.load(Relaxed);
        },
    ];
    for first in uses {
        let trace = breaks("no-data-race", hand_over(first));
        let steps = trace.data_race.expect("both accesses are marked");
        assert_eq!(trace.steps[steps[0]].word, trace.steps[steps[1]].word);
    }
}
