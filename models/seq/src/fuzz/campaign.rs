//! Many seeded runs on many cores.

use std::num::NonZero;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use super::{Coverage, Generator, check_input, shrink_briefly};
use crate::lang::Script;
use crate::play::MakeCore;

/// A thread takes this many runs at a time, and looks at the clock between batches.
const BATCH: u64 = 64;
/// A crowd takes as long as some twenty other sequences.
const RUNS_FOR_A_CROWD: u64 = 128;
const MAX_INPUT_BYTES: usize = 2048;
const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);

/// What to fuzz, and for how long.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Campaign {
    /// Decides every input. The same seed gives the same finding on any number of threads.
    pub seed: u64,
    /// How many sequences to try. With neither limit it is [`Self::DEFAULT_RUNS`].
    pub runs: Option<u64>,
    /// When to stop.
    pub max_time: Option<Duration>,
    /// How many threads to use; by default one for each core.
    pub threads: Option<NonZero<usize>>,
}

/// How far a campaign has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    /// Sequences played.
    pub runs: u64,
    /// Calls compared.
    pub calls: u64,
    /// Time since the start.
    pub elapsed: Duration,
}

/// The first divergence of a seed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// The number of its run, from 1.
    pub run: u64,
    /// How many calls it had before it was shrunk.
    pub calls_before: usize,
    /// The shrunk sequence, with the spec's results written in.
    pub script: Script,
}

/// How a campaign ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    /// The totals.
    pub progress: Progress,
    /// The (call, result) pairs that were reached.
    pub coverage: Coverage,
    /// The divergence, if there was one.
    pub finding: Option<Finding>,
}

struct Shared {
    start: Instant,
    next_run: AtomicU64,
    /// Runs from this one on are not needed. A finding lowers it.
    end: AtomicU64,
    report: Mutex<Report>,
}

impl Shared {
    fn report(&self) -> MutexGuard<'_, Report> {
        let mut report = self.report.lock().unwrap_or_else(PoisonError::into_inner);
        report.progress.elapsed = self.start.elapsed();
        report
    }
}

impl Campaign {
    /// Enough runs to reach every (call, result) pair many times over.
    pub const DEFAULT_RUNS: u64 = 100_000;

    /// The generator and the input of one run, counted from 0.
    pub fn input(&self, run: u64) -> (Generator, Vec<u8>) {
        let stream = fastrand::Rng::with_seed(self.seed).u64(..);
        let mut random = fastrand::Rng::with_seed(stream ^ run).fork();
        let mut input = vec![0; random.u32(64..=MAX_INPUT_BYTES as u32) as usize];
        input
            .chunks_mut(8)
            .for_each(|chunk| chunk.copy_from_slice(&random.u64(..).to_le_bytes()[..chunk.len()]));
        let generator = match run {
            _ if run % RUNS_FOR_A_CROWD == RUNS_FOR_A_CROWD - 1 => Generator::Crowd,
            _ if run % 4 == 3 => Generator::Gate,
            _ => Generator::Executor,
        };
        (generator, input)
    }

    /// Fuzzes until a limit or a divergence, and calls `on_progress` about once a second.
    pub fn run(&self, make: MakeCore<'_>, on_progress: &mut dyn FnMut(Progress)) -> Report {
        self.run_until(&|| false, make, on_progress)
    }

    pub(crate) fn run_until(
        &self,
        stop: &(dyn Fn() -> bool + Sync),
        make: MakeCore<'_>,
        on_progress: &mut dyn FnMut(Progress),
    ) -> Report {
        let unlimited = if self.max_time.is_some() { u64::MAX } else { Self::DEFAULT_RUNS };
        let coverage = Coverage::new(&Generator::ALL);
        let shared = &Shared {
            start: Instant::now(),
            next_run: AtomicU64::new(0),
            end: AtomicU64::new(self.runs.unwrap_or(unlimited)),
            report: Mutex::new(Report { progress: Progress::default(), coverage, finding: None }),
        };
        let threads =
            self.threads.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZero::get);
        thread::scope(|scope| {
            // Nothing is sent: the channel closes when the last worker ends.
            let (alive, ended) = mpsc::channel::<()>();
            for alive in vec![alive; threads] {
                scope.spawn(move || {
                    self.work(shared, stop, make);
                    drop(alive);
                });
            }
            while ended.recv_timeout(PROGRESS_INTERVAL) == Err(mpsc::RecvTimeoutError::Timeout) {
                let progress = shared.report().progress;
                on_progress(progress);
            }
        });
        let mut report = shared.report().clone();
        if let Some(finding) = &mut report.finding {
            finding.script = shrink_briefly(finding.script.clone(), make);
        }
        report
    }

    /// Batches are taken in order and always finished, so the earliest failing run is never missed.
    fn work(&self, shared: &Shared, stop: &dyn Fn() -> bool, make: MakeCore<'_>) {
        let mut coverage = Coverage::new(&Generator::ALL);
        while !stop() && self.max_time.is_none_or(|limit| shared.start.elapsed() < limit) {
            let first = shared.next_run.fetch_add(BATCH, Relaxed);
            let (mut runs, mut calls, mut finding) = (0, 0, None);
            for run in (first..first + BATCH).take_while(|run| *run < shared.end.load(Relaxed)) {
                let (generator, input) = self.input(run);
                runs += 1;
                match check_input(generator, &input, make, &mut coverage) {
                    Ok(agreed) => calls += agreed,
                    Err(script) => {
                        shared.end.fetch_min(run, Relaxed);
                        calls += script.lines.len() as u64;
                        finding = Some(Finding {
                            run: run + 1,
                            calls_before: script.lines.len(),
                            script,
                        });
                    }
                }
            }
            let mut report = shared.report();
            report.progress.runs += runs;
            report.progress.calls += calls;
            report.coverage.merge(&coverage);
            report.finding =
                report.finding.take().into_iter().chain(finding).min_by_key(|found| found.run);
            if runs < BATCH {
                return;
            }
        }
    }
}
