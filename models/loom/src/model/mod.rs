//! Runs a test under the search.

mod environment;
mod harness;
#[doc(hidden)]
pub mod host;

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

pub use corogate_trace::Trace;

use crate::report::{Body, Program};
use crate::rt::{self, Searched, Settings};

/// Runs `f` once for each of its executions, with the settings of [`Builder::new`].
///
/// # Panics
///
/// If an execution fails. The message has its trace.
#[track_caller]
pub fn model<F>(f: F)
where
    F: Fn() + Sync + Send + 'static,
{
    Builder::new().check(f);
}

/// The settings of a search.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Builder {
    /// It has no effect: an execution may have 256 threads.
    pub max_threads: usize,
    /// The most steps in one execution. One that needs more fails. From `LOOM_MAX_BRANCHES`, or
    /// else 100,000.
    pub max_branches: usize,
    /// Cuts the search short after this many executions. From `LOOM_MAX_PERMUTATIONS`.
    pub max_permutations: Option<usize>,
    /// Cuts the search short after this time. From `LOOM_MAX_DURATION`, in seconds.
    pub max_duration: Option<Duration>,
    /// Lets the search leave out executions that need more preemptions. From
    /// `LOOM_MAX_PREEMPTIONS`.
    pub preemption_bound: Option<usize>,
    /// The rounds in a row that are searched, whatever that costs, of a loop that counts them or
    /// makes other progress while it waits. From `LOOM_MIN_ROUNDS`, or else 2. With more, so is all
    /// that follows a call that is tried again after it has returned for no reason.
    pub min_rounds: usize,
    /// Where a failing execution is kept, to be run first the next time. From
    /// `LOOM_CHECKPOINT_FILE`.
    pub checkpoint_file: Option<PathBuf>,
    /// It has no effect: the checkpoint is always that of the failing execution.
    pub checkpoint_interval: usize,
    /// Whether each step is taken in one way only until [`explore`](crate::explore) is called.
    pub expect_explicit_explore: bool,
    /// It has no effect: a trace always names its source lines.
    pub location: bool,
    /// Whether to print the number of executions, and every step of a trace. From `LOOM_LOG`.
    pub log: bool,
}

/// The result of [`Builder::search`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// What the search found.
    pub verdict: Verdict,
    /// The execution graphs that it visited, each one once.
    pub executions: u64,
    /// How often the closure ran. Some runs only finish a branch that had nothing new.
    pub runs: u64,
}

/// What a search found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// No execution fails.
    Holds,
    /// None within the bound on preemptions fails, and others were left out. A test that has a
    /// wait loop gets this too, where the search cannot follow the program's allocations.
    Bounded,
    /// None that was searched fails. The text says why others may not have been.
    Incomplete(String),
    /// This execution fails.
    Violated(Box<Trace>),
}

impl Builder {
    /// An exhaustive search, unless a `LOOM_*` variable says otherwise.
    ///
    /// # Panics
    ///
    /// If one of them has a value that makes no sense.
    #[track_caller]
    pub fn new() -> Self {
        environment::builder().unwrap_or_else(|error| panic!("{error}"))
    }

    /// An exhaustive search, whatever the environment says.
    pub fn exhaustive() -> Self {
        Self {
            max_threads: crate::MAX_THREADS,
            max_branches: 100_000,
            max_permutations: None,
            max_duration: None,
            preemption_bound: None,
            min_rounds: rt::LEAST_ROUNDS,
            checkpoint_file: None,
            checkpoint_interval: 20_000,
            expect_explicit_explore: false,
            location: true,
            log: false,
        }
    }

    /// Sets [`checkpoint_file`](#structfield.checkpoint_file).
    pub fn checkpoint_file(&mut self, file: &str) -> &mut Self {
        self.checkpoint_file = Some(file.into());
        self
    }

    /// Runs `f` once for each of its executions. It shows the progress of a long search, and says
    /// so if it left executions out.
    ///
    /// # Panics
    ///
    /// If an execution fails. The message has its trace.
    #[track_caller]
    pub fn check<F>(&self, f: F)
    where
        F: Fn() + Sync + Send + 'static,
    {
        harness::check(self, Arc::new(f));
    }

    /// Like [`check`](Self::check), but it prints and saves nothing, and gives its verdict. It runs
    /// on a thread of its own, and ends after the current execution once `stop` is set.
    pub fn search<F>(&self, stop: &AtomicBool, f: F) -> Outcome
    where
        F: Fn() + Sync + Send + 'static,
    {
        host::search(self, Program::ON_DISK, |_| stop.load(Ordering::Relaxed), f)
    }

    /// Called on the test's own thread.
    fn settings(&self) -> Settings {
        Settings {
            closure: 0..0,
            locals: rt::frames_of_callers(),
            max_steps: self.max_branches,
            preemption_bound: self.preemption_bound,
            min_rounds: self.min_rounds.max(rt::LEAST_ROUNDS),
            waits_for_explore: self.expect_explicit_explore,
            script: None,
            is_quiet: false,
            strengthened: None,
        }
    }

    /// `should_stop` is asked after each run, and is told how long the search has taken.
    fn run(
        &self,
        settings: Settings,
        body: &Body,
        mut should_stop: impl FnMut(&Searched, Duration) -> bool,
    ) -> Searched {
        let settings = Settings { closure: rt::addresses_of(&**body), ..settings };
        let (body, start) = (body.clone(), Instant::now());
        rt::search(settings, &mut rt::Learned::default(), Rc::new(move || body()), |searched| {
            let elapsed = start.elapsed();
            if self.max_permutations.is_some_and(|most| searched.executions >= most as u64) {
                ControlFlow::Break("it reached max_permutations")
            } else if self.max_duration.is_some_and(|most| elapsed >= most) {
                ControlFlow::Break("it reached max_duration")
            } else if should_stop(searched, elapsed) {
                ControlFlow::Break("it was stopped")
            } else {
                ControlFlow::Continue(())
            }
        })
    }
}

impl Default for Builder {
    #[track_caller]
    fn default() -> Self {
        Self::new()
    }
}
