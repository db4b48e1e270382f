//! A loop that counts its rounds is searched to its end, or the search says that it was not.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use corogate_loom::model::Verdict;
use corogate_loom::sync::atomic::{AtomicBool, AtomicUsize};
use corogate_loom::sync::mpsc;
use corogate_loom::{hint, thread};

use crate::waiting::{MOST, limit_in_a_late_history, while_waiting};
use crate::{breaks, holds, search};

/// Waits for a flag that another thread sets, and calls `give_up` after each look in vain.
fn wait_unless(mut give_up: impl FnMut() -> bool) -> bool {
    let flag = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| flag.store(true, Relaxed));
        while !flag.load(Relaxed) {
            if give_up() {
                return false;
            }
            hint::spin_loop();
        }
        true
    })
}

fn count_to(count: &mut u64, most: u64) -> bool {
    *count += 1;
    *count == most
}

#[track_caller]
fn is_cut_short(body: impl Fn() + Send + Sync + 'static) {
    let verdict = search(body).verdict;
    let says_so = matches!(&verdict, Verdict::Incomplete(why) if why.contains("counts its rounds") || why.contains("clock"));
    assert!(says_so, "{verdict:?}");
}

#[test]
fn what_follows_a_long_count_is_searched_wherever_the_count_is_kept() {
    breaks("no-panic", || {
        let mut count = 0;
        assert!(wait_unless(|| count_to(&mut count, 20_000)));
    });
    breaks("no-panic", || {
        let mut count = std::hint::black_box(Box::new(0));
        assert!(wait_unless(|| count_to(&mut count, 10_000)));
    });
}

#[test]
fn a_loop_whose_counts_were_not_all_searched_never_holds() {
    for most in [2000, 1_000_000, u64::MAX] {
        is_cut_short(move || {
            let mut count = 0;
            wait_unless(|| count_to(&mut count, most));
        });
    }
}

#[test]
fn a_count_on_the_stack_of_another_thread_is_seen() {
    is_cut_short(|| {
        let mut count = 0;
        thread::scope(|scope| _ = scope.spawn(|| wait_unless(|| count_to(&mut count, u64::MAX))));
    });
}

#[test]
fn a_count_that_moves_through_a_ring_is_seen() {
    is_cut_short(|| {
        let (sender, receiver) = mpsc::channel();
        sender.send(0_u32).unwrap();
        wait_unless(|| sender.send(receiver.recv().unwrap() + 1).is_err());
    });
}

#[test]
fn a_loop_that_looks_at_a_clock_never_holds() {
    is_cut_short(|| {
        let start = Instant::now();
        wait_unless(|| start.elapsed() > Duration::from_secs(3600));
    });
}

#[test]
fn rounds_that_differ_in_one_run_are_not_taken_for_a_clock() {
    for odd_run in 0..6 {
        let runs = AtomicU64::new(0);
        holds(move || {
            // It stands for an allocator that tidies up, and leaves other bytes on the stack.
            let is_odd = runs.fetch_add(1, Relaxed) == odd_run;
            while_waiting(|| _ = is_odd.then(Instant::now));
        });
    }
}

#[test]
fn beside_a_clock_only_a_panic_that_comes_again_fails() {
    let verdict = |failing_runs: u64| {
        let runs = AtomicU64::new(0);
        let outcome = search(move || {
            // As with a clock, each run gives up after another number of rounds.
            let (run, mut count) = (runs.fetch_add(1, Relaxed), 0);
            wait_unless(|| count_to(&mut count, 50 + run));
            assert!(run >= failing_runs);
        });
        outcome.verdict
    };
    // The first four runs are probes, whose panics never count.
    let delayed = verdict(6);
    // More rounds would give a real deadline the time to pass.
    let expected = "looks at a clock or at new addresses, and only 2 in a row";
    assert!(matches!(&delayed, Verdict::Incomplete(why) if why.contains(expected)), "{delayed:?}");
    assert!(matches!(verdict(100), Verdict::Violated(_)));
}

#[test]
fn a_helper_that_waited_for_ever_once_may_count_the_next_time() {
    breaks("no-panic", || {
        for most in [None, Some(5)] {
            let mut left: Option<u8> = std::hint::black_box(most);
            assert!(wait_unless(|| {
                left = left.map(|left| left - 1);
                left == Some(0)
            }));
        }
    });
}

#[test]
fn a_long_loop_that_no_thread_can_disturb_is_searched_in_full() {
    holds(|| {
        let flag = AtomicBool::new(false);
        assert!((0..2000).all(|_| !flag.load(Relaxed)));
    });
}

#[test]
fn a_wait_for_something_outside_the_model_never_holds() {
    is_cut_short(|| {
        let (flag, is_set) = (AtomicBool::new(false), std::cell::Cell::new(false));
        thread::scope(|scope| {
            scope.spawn(|| {
                while !flag.load(Relaxed) && !is_set.get() {
                    hint::spin_loop();
                }
            });
            (0..10).for_each(|_| (thread::yield_now(), _ = AtomicBool::new(false).load(Relaxed)).0);
            is_set.set(true);
        });
    });
}

#[test]
fn what_follows_a_long_pause_is_searched() {
    breaks("no-panic", || {
        let mut count = 0;
        assert!(wait_unless(|| {
            (0..10_000).for_each(|_| hint::spin_loop());
            count_to(&mut count, 3)
        }));
    });
}

#[test]
fn a_pause_that_only_something_outside_the_model_ends_never_holds() {
    let verdict = search(|| {
        let (flag, is_set) = (AtomicBool::new(false), std::cell::Cell::new(false));
        thread::scope(|scope| {
            scope.spawn(|| (flag.load(Relaxed), is_set.set(true)));
            while !is_set.get() {
                hint::spin_loop();
            }
            flag.store(true, Relaxed);
        });
    });
    assert!(matches!(verdict.verdict, Verdict::Incomplete(why) if why.contains("outside")));
}

/// Looks at the flags that `next` picks, until it finds the one that another thread sets.
fn scan(flags: usize, mut next: impl FnMut() -> usize) {
    let flags: Vec<_> = (0..flags).map(|_| AtomicBool::new(false)).collect();
    thread::scope(|scope| {
        scope.spawn(|| flags[1].store(true, Relaxed));
        while !flags[next() % flags.len()].load(Relaxed) {
            hint::spin_loop();
        }
    });
}

#[test]
fn a_long_scan_ends_and_one_in_no_order_never_holds() {
    holds(|| {
        let mut indices = (0..100).cycle();
        scan(100, || indices.next().unwrap());
    });
    is_cut_short(|| {
        let mut rng = fastrand::Rng::with_seed(1);
        scan(8, || rng.usize(..8));
    });
}

#[test]
fn what_follows_some_rounds_that_each_start_a_thread_is_searched() {
    corogate_loom::lazy_static! {
        static ref STARTED: AtomicUsize = AtomicUsize::new(0);
    }
    #[inline(never)]
    fn start(is_wanted: bool) {
        if is_wanted {
            thread::spawn(|| assert_ne!(STARTED.fetch_add(1, Relaxed), 2));
        }
    }
    breaks("no-panic", || {
        let limit = limit_in_a_late_history();
        while_waiting(|| start(limit == MOST));
    });
}
