//! Loops that poll under a lock end, and see each change of its data.

use std::collections::{BTreeSet, VecDeque};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;

use corogate_loom::cell::Cell;
use corogate_loom::sync::atomic::{AtomicBool, AtomicUsize};
use corogate_loom::sync::{Condvar, Mutex, RwLock, mpsc};
use corogate_loom::{hint, thread};

use crate::{holds, results};

#[test]
fn polling_under_a_mutex_sees_each_change() {
    let orders = results(|| {
        let queue = Mutex::new(VecDeque::new());
        let mut got = Vec::new();
        thread::scope(|scope| {
            for items in [&[1, 2][..], &[3]] {
                let queue = &queue;
                scope.spawn(move || items.iter().for_each(|&n| queue.lock().unwrap().push_back(n)));
            }
            while got.len() < 3 {
                got.extend(queue.lock().unwrap().pop_front());
                thread::yield_now();
            }
        });
        got
    });
    assert_eq!(orders, [[1, 2, 3], [1, 3, 2], [3, 1, 2]]);
}

/// Two threads poll a flag under `try_locked`, which a third sets without the lock.
fn poll_under(try_locked: impl Fn(&dyn Fn() -> bool) -> bool) {
    let flag = AtomicBool::new(false);
    thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                while !try_locked(&|| flag.load(Relaxed)) {
                    thread::yield_now();
                }
            });
        }
        scope.spawn(|| flag.store(true, Relaxed));
    });
}

#[test]
fn two_threads_that_poll_under_one_lock_do_not_keep_each_other_going() {
    holds(|| {
        let lock = Mutex::new(());
        poll_under(|look| lock.try_lock().is_ok_and(|_guard| look()));
    });
    for waits in [false, true] {
        holds(move || {
            let locked = AtomicBool::new(false);
            poll_under(|look| {
                while locked.compare_exchange(false, true, Acquire, Relaxed).is_err() {
                    if !waits {
                        return false;
                    }
                    while locked.load(Relaxed) {
                        hint::spin_loop();
                    }
                }
                (look(), locked.store(false, Release)).0
            });
        });
    }
}

#[test]
fn a_poller_sees_each_time_that_a_value_comes_back() {
    let changes = results(|| {
        let (lock, level) = (Mutex::new(()), AtomicUsize::new(0));
        thread::scope(|scope| {
            scope.spawn(|| [1, 0, 1, 0, 1, 0, 1, 2].map(|value| level.store(value, Relaxed)));
            let (mut last, mut changes) = (0, 0);
            while last != 2 {
                let seen = lock.lock().map(|_guard| level.load(Relaxed)).unwrap();
                changes += usize::from(std::mem::replace(&mut last, seen) != seen);
                thread::yield_now();
            }
            changes
        })
    });
    assert_eq!(changes, [1, 2, 3, 4, 5, 6, 7, 8]);
}

#[test]
fn loops_of_timed_waits_end() {
    holds(|| {
        let (ready, changed) = (Mutex::new(false), Condvar::new());
        let wait = || {
            let mut guard = ready.lock().unwrap();
            while !*guard {
                guard = changed.wait_timeout(guard, Duration::from_secs(1)).unwrap().0;
            }
        };
        thread::scope(|scope| {
            scope.spawn(wait);
            scope.spawn(|| *ready.lock().unwrap() = true);
            wait();
        });
    });
}

#[test]
fn a_poller_sees_each_change_of_the_heap_behind_a_lock() {
    let seen = results(|| {
        let level = Mutex::new(Box::new(0));
        thread::scope(|scope| {
            scope.spawn(|| {
                for value in 1..=4 {
                    thread::yield_now();
                    **level.lock().unwrap() = value;
                }
            });
            let mut seen = BTreeSet::new();
            while !seen.contains(&4) {
                seen.insert(**level.lock().unwrap());
                thread::yield_now();
            }
            seen.len()
        })
    });
    assert_eq!(seen, [1, 2, 3, 4, 5]);
}

#[test]
fn a_loop_may_hold_its_lock_while_it_yields() {
    holds(|| {
        let ready = Mutex::new(false);
        thread::scope(|scope| {
            scope.spawn(|| *ready.lock().unwrap() = true);
            while let Ok(guard) = ready.lock()
                && !*guard
            {
                thread::yield_now();
            }
        });
    });
}

#[test]
fn polling_a_cell_under_a_spin_lock_is_not_cut_short() {
    holds(|| {
        let (locked, ready) = (AtomicBool::new(false), Cell::new(false));
        let under_lock = |work: &dyn Fn() -> bool| {
            while locked.swap(true, Acquire) {
                hint::spin_loop();
            }
            (work(), locked.store(false, Release)).0
        };
        thread::scope(|scope| {
            scope.spawn(|| under_lock(&|| ready.replace(true)));
            while !under_lock(&|| ready.get()) {
                thread::yield_now();
            }
        });
    });
}

#[test]
fn polling_a_primitive_needs_no_yield() {
    holds(|| {
        let ready = Mutex::new(false);
        thread::scope(|scope| {
            scope.spawn(|| *ready.lock().unwrap() = true);
            while !*ready.lock().unwrap() {}
        });
    });
    holds(|| {
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || sender.send(()));
        while receiver.try_recv().is_err() {}
    });
}

#[test]
fn two_readers_poll_an_rwlock_and_let_its_writer_in() {
    holds(|| {
        let lock = RwLock::new(false);
        let poll = || {
            while !*lock.read().unwrap() {
                thread::yield_now();
            }
        };
        thread::scope(|scope| {
            scope.spawn(poll);
            scope.spawn(|| *lock.write().unwrap() = true);
            poll();
        });
    });
}

#[test]
fn a_loop_may_pass_a_message_round() {
    holds(|| {
        let (sender, receiver) = mpsc::channel();
        sender.send(()).unwrap();
        crate::waiting::while_waiting(|| _ = receiver.recv().map(|()| sender.send(())));
    });
}
