//! The search as a part of another program, such as `corogate check`. This is no stable interface.

use std::panic::{self, Location};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread;

use corogate_engine::heartbeat::watched;

use super::{Builder, Outcome, Trace, Verdict};
pub use crate::report::Program;
use crate::report::{self, Body};
use crate::rt::{self, Content, Failure, Object, Op, Role, Script, Settings};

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

/// An atomic word on which a whole loop of compare-exchanges can be one step.
pub struct Word(Object);

impl Word {
    /// One that holds zero.
    #[track_caller]
    pub fn zero() -> Self {
        Self(rt::create(Content::Unsigned, 0))
    }

    /// Reads any value that the memory model allows.
    #[track_caller]
    pub fn load(&self, order: Ordering) -> u64 {
        rt::access(self.0, Op::new("load", Role::Load, order), &|_| None)
    }

    /// Writes a value.
    #[track_caller]
    pub fn store(&self, value: u64, order: Ordering) {
        rt::store(self.0, Op::new("store", Role::Store, order), value);
    }

    /// A read-modify-write. It gives the old value.
    #[track_caller]
    pub fn modify(&self, name: &'static str, order: Ordering, change: impl Fn(u64) -> u64) -> u64 {
        rt::access(self.0, Op::new(name, Role::Update, order), &|old| Some(change(old)))
    }

    /// A read-modify-write, or a load where `change` gives `None`. `change` must be pure.
    #[track_caller]
    pub fn try_modify(
        &self,
        name: &'static str,
        (success, failure): (Ordering, Ordering),
        change: impl Fn(u64) -> Option<u64>,
    ) -> Result<u64, u64> {
        let op = Op::new(name, Role::Exchange, success).or_else(failure);
        let old = rt::access(self.0, op, &change);
        change(old).map(|_| old).ok_or(old)
    }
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
    let settings = Settings { is_quiet: true, ..builder.settings() };
    on_own_thread(|| {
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
            Some(limit) if limit.is_bound() => Verdict::Bounded,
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
    let settings = Settings { script: Some(script), is_quiet: true, ..builder.settings() };
    Some(on_own_thread(|| {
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
    let test = rt::Test::current();
    let work = move || {
        test.join();
        // A watchdog's count is behind a static, and would look like progress to other searches.
        let _paused = rt::Recording::paused();
        work()
    };
    let ended = thread::scope(|scope| scope.spawn(work).join());
    ended.unwrap_or_else(|payload| panic::resume_unwind(payload))
}
