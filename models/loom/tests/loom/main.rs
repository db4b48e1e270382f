//! The tests of `corogate-loom`, as one binary.

mod failures;
mod harness;
mod litmus;
mod primitives;
mod wait_loops;

use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use corogate_loom::model::{Builder, Outcome, Trace, Verdict};

fn search(body: impl Fn() + Send + Sync + 'static) -> Outcome {
    Builder::exhaustive().search(&AtomicBool::new(false), body)
}

/// The number of executions of a model that must hold.
#[track_caller]
fn holds(body: impl Fn() + Send + Sync + 'static) -> u64 {
    let outcome = search(body);
    assert_eq!(outcome.verdict, Verdict::Holds);
    outcome.executions
}

/// The trace of a model that must break this property.
#[track_caller]
fn breaks(property: &str, body: impl Fn() + Send + Sync + 'static) -> Trace {
    let outcome = search(body);
    let Verdict::Violated(trace) = outcome.verdict else { panic!("it passed: {outcome:?}") };
    assert_eq!(trace.property, property, "{}", trace.message);
    assert_eq!(trace.validate(), Ok(()));
    *trace
}

/// All that a model, which must hold, can return.
#[track_caller]
fn results<T: Ord + Send + 'static>(body: impl Fn() -> T + Send + Sync + 'static) -> Vec<T> {
    let seen = Arc::new(Mutex::new(BTreeSet::new()));
    let theirs = seen.clone();
    holds(move || {
        let result = body();
        theirs.lock().unwrap().insert(result);
    });
    let seen = std::mem::take(&mut *seen.lock().unwrap());
    seen.into_iter().collect()
}
