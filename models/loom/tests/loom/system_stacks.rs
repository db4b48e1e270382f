//! Progress on the stacks that the system gives to its threads, and in what they point to.
#![cfg(all(target_os = "linux", target_pointer_width = "64"))]

use std::hint::black_box;
use std::iter::repeat_with;
use std::panic::catch_unwind;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use corogate_loom::model::{Builder, Verdict};

use crate::progress::counts_to;
use crate::waiting::{
    ALMOST, MOST, count_in, far_below, limit_in_a_late_history, while_waiting, word_at,
};
use crate::{breaks, holds, search};

/// Searches on a new thread of the system, with a count at the address that `find` gives.
fn a_child_sees_the_count(find: impl Fn() -> usize + Send + Sync + 'static) {
    let body = move || count_in(limit_in_a_late_history(), &|| word_at(find()));
    std::thread::spawn(move || counts_to(MOST, body)).join().unwrap();
}

#[test]
fn a_count_among_the_locals_of_the_test() {
    let counts = [const { AtomicUsize::new(0) }; 10_000];
    let start = counts.as_ptr().expose_provenance();
    let find = move || word_at(black_box(start) + 40_000);
    counts_to(MOST, move || count_in(limit_in_a_late_history(), &find));

    static START: AtomicUsize = AtomicUsize::new(0);
    START.store(start, Relaxed);
    let body = || assert_ne!(count_in(MOST, &|| word_at(START.load(Relaxed) + 40_000)), ALMOST);
    assert!(catch_unwind(|| Builder::exhaustive().check(body)).is_err());
    START.store(0, Relaxed);
}

#[test]
fn a_count_that_another_thread_has_put_behind_a_local() {
    let count = std::thread::spawn(|| Box::new(AtomicUsize::new(0))).join().unwrap();
    let local = (&raw const count).expose_provenance();
    let find = move || word_at(word_at(local).load(Relaxed));
    counts_to(MOST, move || count_in(limit_in_a_late_history(), &find));
}

#[test]
fn a_count_behind_a_local_comes_before_the_allocations_of_other_threads() {
    let others = std::thread::spawn(|| [0; 200].map(Box::new)).join().unwrap();
    let count = far_below(|| Box::new(Box::new(AtomicUsize::new(0))));
    let local = (&raw const count).expose_provenance();
    let find = move || word_at(word_at(word_at(local).load(Relaxed)).load(Relaxed));
    counts_to(MOST, move || count_in(limit_in_a_late_history(), &find));
    black_box(&others);
}

#[test]
fn a_count_on_the_stack_of_another_thread_of_the_system() {
    let counts = [const { AtomicUsize::new(0) }; 3000];
    let start = counts.as_ptr().expose_provenance();
    for offset in [0, 20_000] {
        a_child_sees_the_count(move || black_box(start) + offset);
    }
}

#[test]
fn a_count_so_far_up_such_a_stack_that_only_a_wide_comparison_has_it() {
    let counts = [const { AtomicUsize::new(0) }; 20_000];
    let start = counts.as_ptr().expose_provenance();
    let body = move || assert_ne!(count_in(MOST, &|| word_at(black_box(start) + 100_000)), ALMOST);
    std::thread::spawn(move || breaks("no-panic", body)).join().unwrap();
}

#[test]
fn a_count_in_a_thread_local_of_another_thread() {
    thread_local!(static COUNT: AtomicUsize = const { AtomicUsize::new(0) });
    let address = COUNT.with(AtomicUsize::as_ptr).expose_provenance();
    a_child_sees_the_count(move || address);
}

#[test]
fn a_deep_stack_leaves_room_for_another() {
    let table = [0_u8; 70_000];
    for offset in (0..40_000).step_by(4096) {
        let deep = black_box(&table[offset..]).as_ptr().addr();
        let parent = move || {
            let count = AtomicUsize::new(0);
            let addresses = [deep, count.as_ptr().expose_provenance()];
            a_child_sees_the_count(move || black_box(addresses)[1]);
        };
        std::thread::spawn(parent).join().unwrap();
    }
}

#[test]
fn a_count_that_only_such_a_stack_leads_to() {
    let count = Box::new(AtomicUsize::new(0));
    let local = (&raw const count).expose_provenance();
    a_child_sees_the_count(move || word_at(local).load(Relaxed));
}

#[test]
fn such_a_count_among_more_pointers_than_a_near_comparison_follows() {
    let counts = [(); 300].map(|()| Box::new(AtomicUsize::new(0)));
    for count in [&counts[0], &counts[299]] {
        let local = std::ptr::from_ref(count).expose_provenance();
        a_child_sees_the_count(move || word_at(local).load(Relaxed));
    }
}

#[test]
fn such_a_count_at_the_end_of_a_large_allocation() {
    let counts: Vec<_> = (0..20_000).map(|_| AtomicUsize::new(0)).collect();
    let start = counts.as_ptr().expose_provenance();
    let local = (&raw const start).expose_provenance();
    a_child_sees_the_count(move || word_at(local).load(Relaxed) + 150_000);
}

#[test]
fn a_stack_that_another_thread_keeps_changing_is_no_progress() {
    let (address, stop) = (AtomicUsize::new(0), AtomicBool::new(false));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let words = [const { AtomicUsize::new(0) }; 500];
            address.store(words.as_ptr().expose_provenance(), Relaxed);
            for (turn, word) in words.iter().cycle().take_while(|_| !stop.load(Relaxed)).enumerate()
            {
                word.store(turn, Relaxed);
                std::thread::sleep(Duration::from_micros(1));
            }
        });
        let address = repeat_with(|| address.load(Relaxed)).find(|&it| it != 0);
        let outcome = search(move || while_waiting(|| _ = black_box(address)));
        stop.store(true, Relaxed);
        assert_eq!(outcome.verdict, Verdict::Holds);
    });
}

#[test]
fn a_list_that_another_thread_keeps_filling_is_no_progress() {
    for pause in [10, 100, 1000].map(Duration::from_micros) {
        let ((sender, receiver), (tell, told)) = (channel::<()>(), channel());
        let helper = std::thread::spawn(move || {
            let mut samples = black_box(Vec::with_capacity(5000));
            tell.send((&raw const samples).addr()).unwrap();
            while receiver.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                black_box(&mut samples).push(pause.subsec_nanos());
            }
        });
        let address = told.recv().unwrap();
        holds(move || {
            black_box(limit_in_a_late_history());
            while_waiting(|| _ = black_box(address));
        });
        drop(sender);
        helper.join().unwrap();
    }
}
