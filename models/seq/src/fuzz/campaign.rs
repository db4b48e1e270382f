//! Runs a fuzz target on many seeded inputs, on many cores.

use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use corogate_engine::budget::Budget;

use super::generate::Generator;

/// A crowd takes as long as some twenty other sequences.
const RUNS_FOR_A_CROWD: u64 = 128;
const MAX_INPUT_BYTES: u32 = 2048;
const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);

/// Which inputs to try, and for how long.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Campaign {
    /// Decides every input. The same seed gives the same failure on any number of threads.
    pub seed: u64,
    /// How many inputs to try. With neither limit it is [`Self::DEFAULT_RUNS`].
    pub runs: Option<u64>,
    /// When to stop.
    pub max_time: Option<Duration>,
    /// How many threads to use; by default one for each core.
    pub threads: Option<NonZero<usize>>,
}

/// What a fuzz target did with one input.
#[derive(Debug)]
pub struct Trial<F> {
    /// How many calls or atomic steps it took.
    pub steps: u64,
    /// What went wrong, if anything did.
    pub failure: Option<F>,
}

/// How far a campaign has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    /// Inputs tried.
    pub runs: u64,
    /// The steps of all of them.
    pub steps: u64,
    /// Time since the start.
    pub elapsed: Duration,
}

/// How a campaign ended.
#[derive(Debug)]
pub struct Outcome<F> {
    /// The totals.
    pub progress: Progress,
    /// The seed's first failure, with the number of its run, from 1.
    pub failure: Option<(u64, F)>,
}

impl Campaign {
    /// Enough runs to reach every (call, result) pair many times over.
    pub const DEFAULT_RUNS: u64 = 100_000;

    /// The generator and the input of one run, counted from 0.
    pub fn input(&self, run: u64) -> (Generator, Vec<u8>) {
        let stream = fastrand::Rng::with_seed(self.seed).u64(..);
        let mut random = fastrand::Rng::with_seed(stream ^ run).fork();
        let mut input = vec![0; random.u32(64..=MAX_INPUT_BYTES) as usize];
        // `Rng::fill` would give other bytes on a big-endian machine.
        for chunk in input.chunks_mut(8) {
            chunk.copy_from_slice(&random.u64(..).to_le_bytes()[..chunk.len()]);
        }
        let generator = match run {
            _ if run % RUNS_FOR_A_CROWD == RUNS_FOR_A_CROWD - 1 => Generator::Crowd,
            _ if run % 4 == 3 => Generator::Gate,
            _ => Generator::Executor,
        };
        (generator, input)
    }

    /// Runs `target` until a failure, a limit or the end of `budget`. Calls `on_progress` about
    /// once a second.
    ///
    /// Runs are taken in order and always finished, so the number of threads cannot change which
    /// failure is the first.
    pub fn run<F: Send>(
        &self,
        budget: &Arc<Budget>,
        target: impl Fn(Generator, &[u8]) -> Trial<F> + Sync,
        mut on_progress: impl FnMut(Progress),
    ) -> Outcome<F> {
        let (budget, default_runs) = match self.max_time {
            Some(limit) => (budget.part().with_max_time(limit), u64::MAX),
            None => (budget.part(), Self::DEFAULT_RUNS),
        };
        let start = Instant::now();
        let (next_run, steps) = (AtomicU64::new(0), AtomicU64::new(0));
        // Runs from this one on are not needed. A failure lowers it.
        let end = AtomicU64::new(self.runs.unwrap_or(default_runs));

        let work = || {
            // Spending is what makes a budget look at the clock.
            budget.spend(0);
            while budget.stopped().is_none() {
                let run = next_run.fetch_add(1, Relaxed);
                if run >= end.load(Relaxed) {
                    break;
                }
                let (generator, input) = self.input(run);
                let trial = target(generator, &input);
                steps.fetch_add(trial.steps, Relaxed);
                budget.spend(1);
                if let Some(failure) = trial.failure {
                    end.fetch_min(run, Relaxed);
                    return Some((run + 1, failure));
                }
            }
            None
        };
        let progress = || Progress {
            runs: budget.work(),
            steps: steps.load(Relaxed),
            elapsed: start.elapsed(),
        };

        let threads = self.threads.or_else(|| thread::available_parallelism().ok());
        let mut failures = Vec::new();
        thread::scope(|scope| {
            let (sender, results) = mpsc::channel();
            for sender in vec![sender; threads.map_or(1, NonZero::get)] {
                scope.spawn(move || _ = sender.send(work()));
            }
            loop {
                match results.recv_timeout(PROGRESS_INTERVAL) {
                    Ok(failure) => failures.extend(failure),
                    Err(RecvTimeoutError::Timeout) => on_progress(progress()),
                    Err(RecvTimeoutError::Disconnected) => break,
                }
            }
        });
        Outcome { progress: progress(), failure: failures.into_iter().min_by_key(|(run, _)| *run) }
    }

    /// Why a campaign that found nothing is incomplete, if it is. `noun` is what it calls a run.
    pub fn shortfall(&self, progress: Progress, budget: &Budget, noun: &str) -> Option<String> {
        if budget.stopped().is_some() {
            return Some("interrupted".to_owned());
        }
        match self.runs {
            Some(runs) if progress.runs < runs => {
                Some(format!("the time ran out before {runs} {noun}s"))
            }
            _ if progress.runs == 0 => Some(format!("the time ran out before the first {noun}")),
            _ => None,
        }
    }
}
