//! Destructors run on the values of a real execution, or not at all.

use std::panic::catch_unwind;
use std::sync::Arc;

use corogate::Ordering::*;
use corogate::{AtomicBool, AtomicU32, Check, Verdict, spin_until};

use crate::{ENGINES, expect, expect_violation};

struct OnDrop<F: Fn()>(F);

impl<F: Fn()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

#[test]
fn one_that_runs_in_a_caught_panic_is_part_of_the_model() {
    let check = Check::new("caught", |setup| {
        let over = AtomicBool::new("over", false);
        setup.thread("worker", move || {
            _ = catch_unwind(move || {
                let _guard = OnDrop(|| over.store(true, Release));
                panic!("the job fails on purpose");
            });
        });
        setup.thread("waiter", move || spin_until(|| over.load(Acquire)));
    });
    expect(&check.also(ENGINES[1]).also(ENGINES[2]), Verdict::Holds, "");
}

#[test]
fn one_that_waits_while_it_unwinds_leaves_the_other_threads_calm() {
    let check = Check::new("waits", |setup| {
        let (go, done) = (AtomicBool::new("go", false), AtomicBool::new("done", false));
        setup.thread("worker", move || {
            _ = catch_unwind(move || {
                let _guard = OnDrop(|| spin_until(|| go.load(Acquire)));
                panic!("the job fails on purpose");
            });
            done.store(!std::thread::panicking(), Relaxed);
        });
        setup.thread("other", move || go.store(true, Release));
        setup.at_end("done", move || done.load(Relaxed));
    });
    expect(&check, Verdict::Holds, "");
}

#[test]
fn one_that_asserts_is_never_given_a_made_up_value() {
    let check = Check::new("tickets", |setup| {
        let (next, serving) = (AtomicU32::new("next", 0), AtomicU32::new("serving", 0));
        setup.identical_threads("customer", 2, move || {
            let ticket = next.fetch_add(1, Relaxed);
            let _guard = OnDrop(|| assert_eq!(serving.fetch_add(1, Release), ticket));
            spin_until(|| serving.load(Acquire) == ticket);
        });
    });
    expect(&check.also(ENGINES[1]).also(ENGINES[2]), Verdict::Holds, "");
}

#[test]
fn one_that_fails_while_its_thread_unwinds_is_a_violation_and_no_abort() {
    let check = Check::new("twice", |setup| {
        let word = AtomicU32::new("word", 0);
        setup.thread("only", move || {
            let _guard = OnDrop(|| assert_eq!(word.load(Relaxed), 1));
            assert_eq!(word.load(Relaxed), 1);
        });
    });
    expect_violation(&check, "no-panic", "a destructor panics while its thread unwinds");
}

#[test]
fn one_of_a_shared_value_runs_at_each_end() {
    let check = |push: fn(AtomicU32)| {
        Check::new("shared", move |setup| {
            let length = AtomicU32::new("length", 0);
            let queue = Arc::new(OnDrop(move || assert_eq!(length.load(Relaxed), 2)));
            setup.identical_threads("pusher", 2, move || {
                let _queue = &queue;
                push(length);
            });
        })
    };
    expect(&check(|length| _ = length.fetch_add(1, Relaxed)), Verdict::Holds, "");
    let racy = check(|length| length.store(length.load(Relaxed) + 1, Relaxed));
    expect_violation(&racy, "no-panic", "after the threads have ended");
}
