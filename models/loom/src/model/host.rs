//! The search as a part of another program, such as `corogate check`. This is no stable interface.

use std::panic::{self, Location};
use std::sync::Arc;
use std::thread;

use corogate_engine::heartbeat::watched;

use super::{Builder, Outcome, Trace, Verdict};
pub use crate::report::Program;
use crate::report::{self, Body};
pub use crate::rt::note;
use crate::rt::{self, Failure, Limit, Script, Settings};

/// The parameter of a trace that holds its execution's choices.
const SCRIPT: &str = "script";

/// How one execution went when it was run again.
pub enum Replayed {
    /// It fails, though perhaps in another way.
    Fails(Trace),
    /// It passes.
    Passes,
    /// The choices fit the code only for the steps of this trace.
    Diverges(Trace),
}

/// Ends the execution as a failure. Unlike a panic, nothing can catch it and no destructor runs.
#[track_caller]
pub fn fail(property: &'static str, message: String) -> ! {
    let site = Location::caller();
    loop {
        let broken = Failure::Broken { property, message: message.clone(), site };
        rt::with(|execution| execution.fail::<()>(broken));
        rt::suspend();
    }
}

/// Searches on a thread of its own, and prints nothing. After each run, `should_stop` is told the
/// number of executions so far.
pub fn search(
    builder: &Builder,
    program: Program,
    mut should_stop: impl FnMut(u64) -> bool + Send,
    body: impl Fn() + Send + Sync + 'static,
) -> Outcome {
    let body: Body = Arc::new(body);
    on_own_thread(|| {
        let settings = Settings { is_quiet: true, ..builder.settings() };
        // The inner call ends one visit and begins the next, so a watchdog times each run.
        let searched = watched(|| {
            builder.run(settings, &body, |searched, _| watched(|| should_stop(searched.executions)))
        });
        let verdict = match searched.limit {
            _ if searched.last.failure.is_some() => {
                let mut trace = report::explain_in(program, &searched.last, &body).trace;
                let script = searched.last.path.script().to_string();
                trace.parameters.other.insert(SCRIPT.into(), script);
                Verdict::Violated(Box::new(trace))
            }
            None => Verdict::Holds,
            Some(Limit::Preemptions(_)) => Verdict::Bounded,
            Some(limit) => Verdict::Incomplete(limit.to_string()),
        };
        Outcome { verdict, executions: searched.executions, runs: searched.runs }
    })
}

/// Runs the execution of a trace that [`search`] gave. `None` if the trace does not name one.
pub fn replay(
    builder: &Builder,
    program: Program,
    trace: &Trace,
    body: impl Fn() + Send + Sync + 'static,
) -> Option<Replayed> {
    let script: Script = trace.parameters.other.get(SCRIPT)?.parse().ok()?;
    let body: Body = Arc::new(body);
    Some(on_own_thread(|| {
        let settings = Settings { script: Some(script), is_quiet: true, ..builder.settings() };
        let last = builder.run(settings, &body, |_, _| false).last;
        let trace = || report::explain_in(program, &last, &body).trace;
        match last.failure {
            None => Replayed::Passes,
            Some(Failure::Diverged { .. }) => Replayed::Diverges(trace()),
            Some(_) => Replayed::Fails(trace()),
        }
    }))
}

/// A failed execution may leave its thread in the middle of a panic.
fn on_own_thread<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let ended = thread::scope(|scope| scope.spawn(work).join());
    ended.unwrap_or_else(|payload| panic::resume_unwind(payload))
}
