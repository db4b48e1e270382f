//! What lasts for one execution. The search does not see it, so it orders nothing.

use std::cell::RefCell;
use std::collections::BTreeSet;

use corogate_loom::thread::{Builder, JoinHandle};

use crate::{sys, tracked};

/// What a scenario gives `run_for`. That counts it down while it waits for a producer, so the search
/// must take as many rounds.
pub const RUN_BUDGET: usize = 64;

// All threads of an execution share one thread of the system.
thread_local! {
    static THREADS: RefCell<Vec<JoinHandle<()>>> = const { RefCell::new(Vec::new()) };
    static OUTCOMES: RefCell<BTreeSet<&'static str>> = const { RefCell::new(BTreeSet::new()) };
}

/// Runs a scenario and its threads to their end, and gives the outcomes that it reached.
pub fn run(scenario: impl FnOnce()) -> BTreeSet<&'static str> {
    // An execution that failed has left these behind.
    THREADS.take();
    OUTCOMES.take();
    sys::reset();
    tracked::reset();

    scenario();
    join_threads();
    tracked::expect_all_dropped();
    OUTCOMES.take()
}

/// Starts a thread, which is joined at the end of the scenario if not before.
#[track_caller]
pub fn thread(name: &str, body: impl FnOnce() + 'static) {
    let handle = Builder::new().name(name.to_owned()).spawn(body).expect("it never fails");
    THREADS.with_borrow_mut(|threads| threads.push(handle));
}

/// Waits for every thread. Only the main thread may start one.
#[track_caller]
pub fn join_threads() {
    for handle in THREADS.take() {
        handle.join().expect("a panic ends the execution");
    }
}

/// Records that this execution is one of those that the scenario is about.
pub fn reach(outcome: &'static str) {
    OUTCOMES.with_borrow_mut(|outcomes| outcomes.insert(outcome));
}
