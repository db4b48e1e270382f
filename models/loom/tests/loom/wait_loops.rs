//! Loops that wait end with no bound, and loops that only look like them lose nothing.

use std::future::poll_fn;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::task::Poll;

use corogate_loom::cell::Cell;
use corogate_loom::future::block_on;
use corogate_loom::model::{Builder, Verdict};
use corogate_loom::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use corogate_loom::{hint, thread};

use crate::{breaks, collect, holds, results, search};

/// Each thread adds one to a cell, inside `locked`.
fn count_under(threads: usize, locked: impl Fn(&dyn Fn())) {
    let count = Cell::new(0);
    thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| locked(&|| count.set(count.get() + 1)));
        }
    });
    assert_eq!(count.get(), threads);
}

fn ticket_lock(threads: usize, release: Ordering) {
    let (next, serving) = (AtomicUsize::new(0), AtomicUsize::new(0));
    count_under(threads, |work| {
        let ticket = next.fetch_add(1, Relaxed);
        while serving.load(Acquire) != ticket {
            hint::spin_loop();
        }
        work();
        serving.store(ticket + 1, release);
    });
}

#[test]
fn a_ticket_lock_with_four_threads() {
    holds(|| ticket_lock(4, Release));
    breaks("no-data-race", || ticket_lock(4, Relaxed));
}

#[test]
fn a_lock_that_swaps() {
    holds(|| {
        let locked = AtomicBool::new(false);
        count_under(3, |work| {
            while locked.swap(true, Acquire) {
                thread::yield_now();
            }
            work();
            locked.store(false, Release);
        });
    });
}

#[test]
fn a_lock_whose_failed_attempt_writes_and_undoes_it() {
    let lock = |acquire| {
        let holders = AtomicUsize::new(0);
        count_under(3, |work| {
            while holders.fetch_add(1, acquire) != 0 {
                holders.fetch_sub(1, Relaxed);
                thread::yield_now();
            }
            work();
            holders.fetch_sub(1, Release);
        });
    };
    holds(move || lock(Acquire));
    breaks("no-data-race", move || lock(Relaxed));
}

#[test]
fn another_thread_can_see_each_of_many_rounds_that_write_and_undo() {
    for (looks_first, yields) in [(true, false), (false, false), (true, true)] {
        let peaks = results(move || {
            let (level, done) = (AtomicUsize::new(0), AtomicBool::new(false));
            thread::scope(|scope| {
                scope.spawn(|| {
                    while !(looks_first && done.load(Relaxed)) {
                        level.store(1, Relaxed);
                        level.store(0, Relaxed);
                        if !looks_first && done.load(Relaxed) {
                            break;
                        }
                        thread::yield_now();
                    }
                });
                let seen =
                    [(); 8].map(|()| (yields.then(thread::yield_now), level.load(Relaxed)).1);
                done.store(true, Relaxed);
                seen.windows(2).filter(|pair| pair == &[0, 1]).count()
            })
        });
        assert_eq!(peaks, [0, 1, 2, 3, 4]);
    }
}

#[test]
fn a_waker_that_wakes_itself_while_it_is_contended() {
    holds(|| {
        let locked = AtomicBool::new(false);
        count_under(2, |work| {
            block_on(poll_fn(|context| {
                if locked.compare_exchange(false, true, Acquire, Relaxed).is_ok() {
                    return Poll::Ready(());
                }
                context.waker().clone().wake_by_ref();
                Poll::Pending
            }));
            work();
            locked.store(false, Release);
        });
    });
}

#[test]
fn a_self_waking_loop_ends_when_another_wake_can_cut_it_short() {
    holds(|| {
        let busy = AtomicBool::new(true);
        thread::scope(|scope| {
            let mut is_first = true;
            block_on(poll_fn(|context| {
                if std::mem::take(&mut is_first) {
                    let (busy, waker) = (&busy, context.waker().clone());
                    scope.spawn(move || (busy.store(false, Release), waker.wake()));
                }
                if busy.compare_exchange(false, true, Acquire, Acquire).is_ok() {
                    return Poll::Ready(());
                }
                context.waker().wake_by_ref();
                hint::spin_loop();
                Poll::Pending
            }));
        });
    });
}

#[test]
fn a_loop_ends_when_a_later_write_of_the_same_value_would_end_it() {
    holds(|| {
        let (level, done) = (AtomicUsize::new(0), AtomicBool::new(false));
        thread::scope(|scope| {
            scope.spawn(|| (done.store(true, Relaxed), level.store(0, Release)));
            scope.spawn(|| {
                while level.load(Acquire) == 0 && !done.load(Relaxed) {
                    hint::spin_loop();
                }
            });
        });
    });
}

#[test]
fn petersons_lock_needs_seq_cst() {
    let peterson = |store, load| {
        let wants = [AtomicBool::new(false), AtomicBool::new(false)];
        let (turn, ids) = (AtomicUsize::new(0), std::cell::Cell::new(0));
        count_under(2, |work| {
            let me = ids.replace(1);
            wants[me].store(true, store);
            turn.store(1 - me, store);
            while wants[1 - me].load(load) && turn.load(load) != me {
                hint::spin_loop();
            }
            work();
            wants[me].store(false, store);
        });
    };
    holds(move || peterson(SeqCst, SeqCst));
    breaks("no-data-race", move || peterson(Release, Acquire));
}

#[test]
fn a_loop_that_never_yields_ends_too() {
    let lock = |acquire| {
        let locked = AtomicBool::new(false);
        count_under(2, |work| {
            while locked.load(Relaxed) || locked.swap(true, acquire) {}
            work();
            locked.store(false, Release);
        });
    };
    holds(move || lock(Acquire));
    breaks("no-data-race", move || lock(Relaxed));
}

#[test]
fn what_follows_a_thousand_spins_is_searched() {
    breaks("no-deadlock", || {
        let flag = AtomicBool::new(false);
        thread::scope(|scope| {
            scope.spawn(|| flag.store(true, Relaxed));
            if !(0..1000).any(|_| (hint::spin_loop(), flag.load(Relaxed)).1) {
                thread::park();
            }
        });
    });
}

#[test]
fn a_back_off_is_one_round() {
    holds(|| {
        let flag = AtomicBool::new(false);
        thread::scope(|scope| {
            scope.spawn(|| flag.store(true, Relaxed));
            let mut spins = 1;
            while !flag.load(Relaxed) {
                (0..spins).for_each(|_| hint::spin_loop());
                spins = 64.min(spins * 2);
            }
        });
    });
}

#[test]
fn a_loop_that_gives_up_is_searched_to_its_end() {
    let rounds = results(|| {
        let flag = AtomicBool::new(false);
        thread::scope(|scope| {
            scope.spawn(|| flag.store(true, Relaxed));
            (0..40).find(|_| {
                thread::yield_now();
                flag.load(Relaxed)
            })
        })
    });
    assert_eq!(rounds, [None].into_iter().chain((0..40).map(Some)).collect::<Vec<_>>());
}

#[test]
fn each_round_of_a_handshake_is_searched() {
    breaks("no-panic", || {
        let [request, answer, data] = [(); 3].map(|()| AtomicBool::new(false));
        let wait = |flag: &AtomicBool, value| {
            while flag.load(Relaxed) != value {
                thread::yield_now();
            }
        };
        thread::scope(|scope| {
            scope.spawn(|| {
                for value in [true, false].repeat(3) {
                    wait(&request, value);
                    answer.store(value, Relaxed);
                }
                wait(&request, true);
                assert!(data.load(Relaxed));
            });
            for value in [true, false].repeat(3) {
                request.store(value, Relaxed);
                wait(&answer, value);
            }
            data.store(true, Relaxed);
            request.store(true, Relaxed);
        });
    });
}

#[test]
fn a_wait_that_can_miss_its_value_never_finishes() {
    let trace = breaks("terminates", || {
        let level = AtomicUsize::new(0);
        thread::scope(|scope| {
            scope.spawn(|| (0..2).for_each(|_| _ = level.fetch_add(1, AcqRel)));
            while level.load(Acquire) != 1 {
                thread::yield_now();
            }
        });
    });
    assert!(trace.message.contains("main loops for ever at"), "{}", trace.message);
}

#[test]
fn a_loop_that_is_cut_with_more_to_show_never_holds() {
    let busy = search(|| {
        let (stop, beats) = (AtomicBool::new(false), AtomicUsize::new(0));
        thread::scope(|scope| {
            scope.spawn(|| stop.store(true, Relaxed));
            while !stop.load(Relaxed) {
                beats.fetch_add(1, Relaxed);
                thread::yield_now();
            }
        });
    });
    assert!(matches!(busy.verdict, Verdict::Incomplete(why) if why.contains("every round")));
}

#[test]
fn a_loop_that_takes_no_step_fails_before_it_fills_memory() {
    breaks("terminates", || {
        let ready = Cell::new(false);
        while !ready.get() {}
    });
}

/// A search that ends by itself long before its limit.
#[track_caller]
fn ends(bound: Option<usize>, body: impl Fn() + Send + Sync + 'static) {
    let mut builder = Builder::exhaustive();
    (builder.preemption_bound, builder.max_permutations) = (bound, Some(2000));
    let (outcome, _) = collect(&builder, body);
    assert!(outcome.executions < 2000 && !matches!(outcome.verdict, Verdict::Violated(_)));
}

#[test]
fn a_loop_that_makes_an_atomic_in_each_round_ends() {
    ends(None, || {
        let flag = AtomicBool::new(false);
        thread::scope(|scope| {
            scope.spawn(|| flag.store(true, Relaxed));
            while !flag.load(Relaxed) {
                AtomicUsize::new(0).store(1, Relaxed);
                thread::yield_now();
            }
        });
    });
}

#[test]
fn three_threads_that_give_way_to_each_other_end() {
    ends(Some(0), || {
        let (wants, ids) = ([(); 3].map(|()| AtomicBool::new(false)), std::cell::Cell::new(0));
        count_under(3, |work| {
            let me = ids.replace(ids.get() + 1);
            wants[me].store(true, SeqCst);
            while (1..3).any(|next| wants[(me + next) % 3].load(SeqCst)) {
                wants[me].store(false, SeqCst);
                thread::yield_now();
                wants[me].store(true, SeqCst);
            }
            work();
            wants[me].store(false, SeqCst);
        });
    });
}
