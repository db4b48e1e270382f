//! Progress that no comparison of memory sees. It shows when the test fails after a probe.

use std::fs::File;
use std::hint::black_box;
use std::io::Write;
use std::sync::atomic::Ordering::Relaxed;

use corogate_loom::cell::UnsafeCell;
use corogate_loom::model::{Builder, Verdict};
use corogate_loom::sync::atomic::{AtomicBool, AtomicU32};
use corogate_loom::thread;
use corogate_trace::Cure;

use crate::waiting::{limit_in_a_late_history, while_waiting};
use crate::{breaks, holds, search};

/// Waits, and gives the rounds in which it has added a byte to the file.
fn count_in_file(mut file: &File, is_counting: bool) -> u64 {
    file.set_len(0).unwrap();
    while_waiting(|| file.write_all(&[0][..is_counting.into()]).unwrap());
    file.metadata().unwrap().len()
}

/// Each write goes to its end, so it starts anew once it is emptied.
fn log() -> File {
    tempfile::Builder::new().append(true).tempfile().unwrap().into_file()
}

#[test]
fn a_count_in_a_file_breaks_a_test_with_the_rounds_that_it_needs() {
    for most in [3, 6, 100] {
        let file = log();
        let trace = breaks("no-panic", move || {
            let rounds = count_in_file(&file, true);
            assert!(rounds < most, "{rounds} rounds");
        });
        assert!(trace.message.contains(&format!("{most} rounds")), "{}", trace.message);
    }
}

#[test]
fn it_does_so_under_a_bound() {
    let (mut builder, file) = (Builder::exhaustive(), log());
    builder.preemption_bound = Some(0);
    let outcome = builder.search(&false.into(), move || assert!(count_in_file(&file, true) < 20));
    assert!(matches!(outcome.verdict, Verdict::Violated(_)), "{outcome:?}");
}

#[test]
fn a_count_that_only_one_history_keeps() {
    let file = log();
    breaks("no-panic", move || assert!(count_in_file(&file, limit_in_a_late_history() > 0) < 40));
}

#[test]
fn a_count_that_leads_to_a_failure_other_than_a_panic() {
    let file = log();
    breaks("no-deadlock", move || {
        if count_in_file(&file, true) > 20 {
            thread::park();
        }
    });
    let file = log();
    breaks("no-data-race", move || {
        let data = Shared(UnsafeCell::new(()));
        if count_in_file(&file, true) > 20 {
            thread::scope(|scope| (0..2).for_each(|_| _ = scope.spawn(|| data.write())));
        }
    });
}

struct Shared(UnsafeCell<()>);

// SAFETY: it has no bytes.
unsafe impl Sync for Shared {}

impl Shared {
    fn write(&self) {
        self.0.with_mut(|_| ());
    }
}

#[test]
fn a_loop_with_two_yields_is_searched_further_at_both() {
    let file = log();
    breaks("no-panic", move || {
        let stop = AtomicBool::new(false);
        file.set_len(0).unwrap();
        thread::scope(|scope| {
            scope.spawn(|| stop.store(true, Relaxed));
            while !stop.load(Relaxed) {
                (&file).write_all(&[0]).unwrap();
                thread::yield_now();
                _ = stop.load(Relaxed);
                thread::yield_now();
            }
        });
        assert!(file.metadata().unwrap().len() < 20);
    });
}

#[test]
fn a_failure_that_needs_more_rounds_than_a_search_takes_cuts_it_short() {
    let file = log();
    let verdict = search(move || assert!(count_in_file(&file, true) < 5000)).verdict;
    let says_so =
        matches!(&verdict, Verdict::Incomplete(why) if why.contains("made the test fail"));
    assert!(says_so, "{verdict:?}");
}

#[test]
fn the_rounds_that_a_test_asks_for_are_searched() {
    let (mut builder, file) = (Builder::exhaustive(), log());
    builder.min_rounds = 2000;
    let outcome = builder.search(&false.into(), move || assert!(count_in_file(&file, true) < 6));
    assert!(matches!(outcome.verdict, Verdict::Violated(_)), "{outcome:?}");
}

#[test]
fn another_loop_that_is_cut_short_hides_nothing() {
    let file = log();
    breaks("no-panic", move || {
        let mut spins = 0_u64;
        while_waiting(|| spins = black_box(spins + 1));
        assert!(count_in_file(&file, true) < 6);
    });
}

#[test]
fn a_failure_in_a_schedule_that_the_test_leaves_out_is_not_the_loops() {
    // A probe's execution switches threads in so long a test. The search sees no reason to.
    fn fails_if_preempted() {
        let lock = std::sync::Mutex::new(());
        let work = || {
            let (_guard, own) = (lock.try_lock().unwrap(), AtomicU32::new(0));
            (0..600).for_each(|value| own.store(value, Relaxed));
        };
        thread::scope(|scope| (0..2).for_each(|_| _ = scope.spawn(work)));
    }
    // A dead end's execution may switch threads too, and its failure counts. Only a probe's is long.
    let is_probed = |file: &File| count_in_file(file, true) > 2000;
    let file = log();
    holds(move || {
        if is_probed(&file) {
            corogate_loom::stop_exploring();
            fails_if_preempted();
        }
    });
    let (mut builder, file) = (Builder::exhaustive(), log());
    builder.preemption_bound = Some(0);
    let outcome = builder.search(&false.into(), move || {
        if is_probed(&file) {
            fails_if_preempted();
        }
    });
    assert!(matches!(outcome.verdict, Verdict::Holds | Verdict::Bounded), "{outcome:?}");
}

#[test]
fn a_panic_that_does_not_come_again_fails_no_test() {
    let (file, has_panicked) = (log(), std::sync::atomic::AtomicBool::new(false));
    // It stands for a test that times its wait, and is held up once.
    let outcome = search(move || {
        let rounds = count_in_file(&file, true);
        assert!(rounds < 5000 && (rounds != 50 || has_panicked.swap(true, Relaxed)));
    });
    assert!(matches!(outcome.verdict, Verdict::Incomplete(_)), "{outcome:?}");
}

#[test]
fn no_cure_is_named_that_mends_only_short_waits() {
    let file = log();
    let trace = breaks("no-data-race", move || {
        let (data, is_ready) = (Shared(UnsafeCell::new(())), AtomicBool::new(false));
        file.set_len(0).unwrap();
        thread::scope(|scope| {
            scope.spawn(|| {
                data.write();
                is_ready.store(true, Relaxed);
            });
            while !is_ready.load(Relaxed) {
                (&file).write_all(&[0]).unwrap();
                thread::yield_now();
            }
            if file.metadata().unwrap().len() >= 6 {
                data.write();
            }
        });
    });
    // It takes both a Release and an Acquire.
    let is_wrong = matches!(&trace.cure, Some(Cure::Strengthen(changes)) if changes.len() < 2);
    assert!(!is_wrong, "{:?}", trace.cure);
}

#[test]
fn a_loop_that_only_writes_a_log_holds() {
    let file = log();
    holds(move || _ = count_in_file(&file, true));
}

#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod in_memory {
    use super::*;
    use crate::waiting::{MOST, count_in, word_at};

    #[test]
    fn a_count_in_an_allocation_of_the_c_library() {
        // SAFETY: the text ends with a zero.
        let text = unsafe { libc::strdup(c"a word or two".as_ptr()) };
        let address = text.expose_provenance();
        word_at(address).store(0, Relaxed);
        breaks("no-panic", move || assert!(count_in(MOST, &|| word_at(address)) < MOST));
        // SAFETY: the search has ended.
        unsafe { libc::free(text.cast()) };
    }

    #[test]
    fn a_count_on_another_stack_to_which_only_the_heap_points() {
        let count = std::sync::atomic::AtomicUsize::new(0);
        let address = Box::new(count.as_ptr().expose_provenance());
        let body = move || assert!(count_in(MOST, &|| word_at(*address)) < MOST);
        std::thread::spawn(move || breaks("no-panic", body)).join().unwrap();
    }
}
