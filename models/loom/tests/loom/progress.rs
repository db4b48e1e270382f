//! A loop that would wait for ever, and makes progress meanwhile, is searched until that ends.

use std::sync::atomic::Ordering::Relaxed;

use corogate_loom::model::{Builder, Verdict};
use corogate_loom::sync::Mutex;
use corogate_loom::sync::atomic::AtomicBool;
use corogate_loom::thread;

use crate::waiting::while_waiting;
use crate::{breaks, collect, results};

/// The model must hold, and give each number up to the last.
#[track_caller]
pub fn counts_to(last: usize, body: impl Fn() -> usize + Send + Sync + 'static) {
    assert_eq!(results(body), (0..=last).collect::<Vec<_>>());
}

#[test]
fn a_count_that_stops_has_each_of_its_values_after_the_loop() {
    for most in [1, 2, 3, 4, 5, 40] {
        counts_to(most, move || {
            let mut count = 0;
            while_waiting(|| count = most.min(count + 1));
            count
        });
    }
}

#[test]
fn a_count_that_wraps_has_each_of_its_values_after_the_loop() {
    for period in [2, 3, 16] {
        counts_to(period - 1, move || {
            let mut count = 0;
            while_waiting(|| count = (count + 1) % period);
            count
        });
    }
}

#[test]
fn slots_behind_a_lock_are_emptied_one_by_one() {
    // Those of the second kind lie on many pages.
    fn empty<const BYTES: usize>() -> usize {
        let slots = Mutex::new(vec![Some([1_u8; BYTES]); 9]);
        while_waiting(|| _ = slots.lock().unwrap().iter_mut().find_map(Option::take));
        slots.into_inner().unwrap().iter().filter(|slot| slot.is_none()).count()
    }
    counts_to(9, empty::<1>);
    counts_to(9, empty::<2000>);
}

#[test]
fn a_loop_that_had_nothing_to_do_once_may_have_work_the_next_time() {
    counts_to(6, || {
        let slots = Mutex::new(vec![None; 6]);
        for work in [None, Some(())] {
            slots.lock().unwrap().fill(work);
            while_waiting(|| _ = slots.lock().unwrap().iter_mut().find_map(Option::take));
        }
        slots.into_inner().unwrap().into_iter().flatten().count()
    });
}

#[test]
fn what_follows_some_rounds_of_an_endless_count_is_searched() {
    breaks("no-panic", || {
        let mut spins = 0_u64;
        while_waiting(|| spins += 1);
        assert_ne!(spins, 20);
    });
    // This one's calls leave other bytes on the stack in each round, as those to a clock do.
    breaks("no-panic", || {
        let (sender, receiver) = std::sync::mpsc::channel();
        while_waiting(|| sender.send(()).unwrap());
        assert!(receiver.try_iter().count() < 4);
    });
}

#[test]
fn a_search_that_cannot_afford_all_rounds_says_so_and_can_be_told_to() {
    let two_waits = || {
        [(); 2].map(|()| {
            // These only make each execution long.
            (0..600).for_each(|_| _ = AtomicBool::new(false).load(Relaxed));
            let mut count = 0;
            while_waiting(|| count = 40.min(count + 1));
            count
        })
    };
    let mut builder = Builder::exhaustive();
    let verdict = collect(&builder, two_waits).0.verdict;
    let says_so = matches!(&verdict, Verdict::Incomplete(why) if why.contains("makes progress"));
    assert!(says_so, "{verdict:?}");

    builder.min_rounds = 50;
    let (outcome, counts) = collect(&builder, two_waits);
    assert_eq!((outcome.verdict, counts.len()), (Verdict::Holds, 41 * 41));
}

#[test]
fn two_loops_hand_over_many_items_through_a_slot_on_the_heap() {
    const ITEMS: usize = 3;
    let has_waited = results(|| {
        let slot = Mutex::new(Box::new(None));
        let mut has_waited = [false; ITEMS];
        thread::scope(|scope| {
            scope.spawn(|| {
                thread::yield_now();
                for (item, has_waited) in has_waited.iter_mut().enumerate() {
                    while *slot.lock().unwrap().get_or_insert(item) != item {
                        *has_waited = true;
                        thread::yield_now();
                    }
                }
            });
            let mut taken = 0;
            while taken < ITEMS {
                taken += usize::from(slot.lock().unwrap().take().is_some());
                thread::yield_now();
            }
        });
        has_waited
    });
    assert_eq!(has_waited.len(), 1 << (ITEMS - 1));
}

#[test]
fn a_poller_sees_any_number_of_changes_on_the_heap() {
    let mut builder = Builder::exhaustive();
    builder.min_rounds = 8;
    let (outcome, changes) = collect(&builder, || {
        let level = Mutex::new(Box::new(0));
        thread::scope(|scope| {
            let (mut last, mut changes) = (0, 0);
            scope.spawn(|| {
                for value in 1..=12 {
                    thread::yield_now();
                    // Nothing can be seen of the first ones, which keeps the search small.
                    **level.lock().unwrap() = if value < 10 { 0 } else { value };
                }
            });
            while last != 12 {
                let seen = **level.lock().unwrap();
                changes += usize::from(std::mem::replace(&mut last, seen) != seen);
                thread::yield_now();
            }
            changes
        })
    });
    assert_eq!((outcome.verdict, changes), (Verdict::Holds, [1, 2, 3].into()));
}
