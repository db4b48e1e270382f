//! Each kind of failure is found, and its trace says where.

use std::cell::RefCell;
use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release, SeqCst};

use corogate_loom::alloc::{self, Layout, Track};
use corogate_loom::cell::{Cell, UnsafeCell};
use corogate_loom::model::{Builder, Verdict};
use corogate_loom::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use corogate_loom::sync::{Arc, Mutex};
use corogate_loom::thread;
use corogate_trace::{Cure, Trace};

use crate::{breaks, collect, holds};

/// Each change of a cure, as its operation and its new ordering.
fn cure(trace: &Trace) -> Vec<String> {
    let Some(Cure::Strengthen(changes)) = &trace.cure else { panic!("{:?}", trace.cure) };
    let mut changes: Vec<_> =
        changes.iter().map(|it| format!("{} {}", it.operation, it.to)).collect();
    changes.sort();
    changes
}

pub fn publish(store: Ordering, load: Ordering) {
    let data = Cell::new(0);
    let ready = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            data.set(1);
            ready.store(true, store);
        });
        if ready.load(load) {
            assert_eq!(data.get(), 1);
        }
    });
}

#[test]
fn a_race_names_both_accesses_and_its_cure() {
    holds(|| publish(Release, Acquire));
    let trace = breaks("no-data-race", || publish(Relaxed, Acquire));
    let [write, read] = trace.data_race.unwrap().map(|step| &trace.steps[step]);
    assert_eq!(trace.words[write.word.unwrap()].name, "data");
    let read = read.location.as_ref().unwrap();
    assert!(trace.sources[&read.file][&read.line].contains("data.get()"));
    assert_eq!(cure(&trace), ["store Release"]);

    let trace = breaks("no-data-race", || publish(Relaxed, Relaxed));
    assert_eq!(cure(&trace), ["load Acquire", "store Release"]);
}

#[test]
fn a_trial_that_leaves_a_thread_local_borrowed_does_not_hide_the_cure() {
    std::thread_local!(static LOG: RefCell<()> = const { RefCell::new(()) });
    let trace = breaks("no-data-race", || LOG.with_borrow_mut(|()| publish(Relaxed, Acquire)));
    assert_eq!(cure(&trace), ["store Release"]);
}

#[test]
fn a_race_that_no_ordering_mends_says_so() {
    let trace = breaks("no-data-race", || {
        let cell = Cell::new(0);
        thread::scope(|scope| (scope.spawn(|| cell.set(1)), cell.get()).1);
    });
    assert_eq!(trace.cure, Some(Cure::NoneFound));
}

#[test]
fn a_stale_read_is_cured_by_seq_cst() {
    let trace = breaks("no-panic", || {
        let (x, y) = (AtomicBool::new(false), AtomicBool::new(false));
        thread::scope(|scope| {
            let other = scope.spawn(|| (x.store(true, SeqCst), y.load(Acquire)).1);
            y.store(true, SeqCst);
            assert!(x.load(SeqCst) | other.join().unwrap());
        });
    });
    assert!(trace.steps.iter().any(|step| step.missed.is_some()));
    assert_eq!(cure(&trace), ["load SeqCst"]);
}

#[test]
fn a_plain_interleaving_is_shown_as_one() {
    let trace = breaks("no-panic", || {
        let count = AtomicUsize::new(0);
        let add = || count.store(count.load(Relaxed) + 1, Relaxed);
        thread::scope(|scope| (scope.spawn(add), add()).1);
        assert_eq!(count.load(Relaxed), 2);
    });
    assert!(trace.steps.iter().all(|step| step.missed.is_none()));
    assert_eq!((trace.failed_at.unwrap().line, trace.cure), (line!() - 3, None));
}

#[test]
fn an_access_lasts_as_long_as_its_pointer() {
    breaks("no-data-race", || {
        let (cell, done) = (UnsafeCell::new(0), AtomicBool::new(false));
        thread::scope(|scope| {
            scope.spawn(|| done.load(Acquire).then(|| cell.with(|_| ())));
            cell.with_mut(|_| done.store(true, Release));
        });
    });
    breaks("no-misuse", || {
        let cell = UnsafeCell::new(0);
        let _both = (cell.get(), cell.get_mut());
    });
}

#[test]
fn a_deadlock_names_each_wait() {
    let trace = breaks("no-deadlock", || {
        let left = Mutex::new(());
        let right = Mutex::new(());
        thread::scope(|scope| {
            scope.spawn(|| drop((left.lock(), right.lock())));
            drop((right.lock(), left.lock()));
        });
    });
    for wait in ["main is blocked on left at", "thread 1 is blocked on right at"] {
        assert!(trace.message.contains(wait), "{}", trace.message);
    }
}

#[test]
fn leaks_are_found() {
    breaks("no-leak", || std::mem::forget(Arc::new(1)));
    breaks("no-leak", || std::mem::forget(Track::new(1)));
    // SAFETY: the layout has a size.
    breaks("no-leak", || _ = unsafe { alloc::alloc(Layout::new::<u8>()) });
}

#[test]
fn a_destructor_that_waits_for_ever_while_unwinding_shows_the_panic() {
    struct Parks;
    impl Drop for Parks {
        fn drop(&mut self) {
            thread::park();
        }
    }
    let trace = breaks("no-panic", || {
        let _parks = Parks;
        panic!("the first cause");
    });
    assert_eq!(trace.message, "the first cause");
}

#[test]
fn a_test_that_is_not_deterministic_is_refused() {
    let runs = std::sync::atomic::AtomicUsize::new(0);
    breaks("deterministic", move || {
        let word = AtomicUsize::new(0);
        for _ in 0..runs.fetch_add(1, Relaxed) {
            word.load(Relaxed);
        }
        thread::scope(|scope| (scope.spawn(|| word.store(1, Relaxed)), word.swap(2, Relaxed)).1);
    });
}

#[test]
fn an_object_of_an_earlier_execution_is_refused() {
    let kept = std::sync::OnceLock::new();
    breaks("no-misuse", move || {
        let word = kept.get_or_init(|| AtomicUsize::new(0));
        thread::scope(|scope| (scope.spawn(|| word.store(1, Relaxed)), word.load(Relaxed)).1);
    });
}

#[test]
fn an_execution_that_is_too_long_fails() {
    let trace = breaks("terminates", || {
        let count = AtomicUsize::new(1);
        while count.fetch_add(1, Relaxed) != 0 {}
    });
    assert!(trace.message.contains("must call `yield_now`"), "{}", trace.message);
}

#[test]
fn a_test_whose_addresses_decide_its_steps_in_every_execution_does_not_fail() {
    let runs = std::sync::atomic::AtomicUsize::new(0);
    let (outcome, _) = collect(&Builder::exhaustive(), move || {
        let count = AtomicUsize::new(0);
        let add = || (0..7).for_each(|_| _ = count.fetch_add(1, Relaxed));
        thread::scope(|scope| (scope.spawn(add), add()).1);
        // As a shard is picked by an address.
        let shards = [(); 32].map(|()| AtomicPtr::<u8>::default());
        let shard = &shards[runs.fetch_add(1, Relaxed) % shards.len()];
        thread::scope(|scope| {
            scope.spawn(|| shard.store(std::ptr::dangling_mut(), Relaxed));
            shard.load(Relaxed);
        });
    });
    let says_so = matches!(&outcome.verdict, Verdict::Incomplete(why) if why.contains("address"));
    assert!(says_so, "{outcome:?}");
}

#[test]
fn an_address_that_comes_back_in_only_some_runs_cuts_the_search_short() {
    let runs = std::sync::atomic::AtomicUsize::new(0);
    let (outcome, seen) = collect(&Builder::exhaustive(), move || {
        let address = |number| std::ptr::without_provenance_mut::<u8>(number);
        let again = address(if runs.fetch_add(1, Relaxed) == 0 { 8 } else { 16 });
        let (head, other) = (AtomicPtr::new(again), AtomicPtr::new(again));
        if head.compare_exchange(address(8), again, Relaxed, Relaxed).is_ok() {
            head.load(Relaxed);
        }
        thread::scope(|scope| {
            scope.spawn(|| other.store(address(0), Relaxed));
            other.load(Relaxed).addr()
        })
    });
    let verdict = outcome.verdict;
    assert!(
        matches!(&verdict, Verdict::Incomplete(why) if why.contains("allocator")),
        "{verdict:?}"
    );
    assert!(seen.contains(&0) && seen.contains(&16), "{seen:?}");
}
