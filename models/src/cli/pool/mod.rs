//! Runs jobs side by side, each in a process of its own: an engine may abort, and only a process
//! can be stopped whatever it is doing.

mod child;
mod limits;
mod progress;
mod supervisor;
pub(super) mod worker;

use std::collections::BTreeMap;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Instant;

use corogate_engine::budget::Budget;
pub(super) use limits::{Limits, Watch};
use progress::{Progress, Snapshot};
use serde::Serialize;
use serde::de::DeserializeOwned;
use supervisor::Supervisor;

use super::exit::Error;

/// Work that can be sent to a worker process.
pub(super) trait Job: Clone + Serialize + DeserializeOwned + Sync {
    type Output: Serialize + DeserializeOwned + Send + 'static;

    /// Runs in the worker.
    fn run(self, threads: usize, budget: Arc<Budget>) -> Self::Output;

    /// The output of a job that did not get to give its own.
    fn unfinished(&self, reason: String, work: u64, seconds: f64) -> Self::Output;

    /// How many of the `cores` it should get, in a run of `all`.
    fn threads(&self, all: &[Self], cores: usize) -> usize;

    /// Whether nothing is known of its size. Such jobs start last, so that they hold up no others.
    fn is_open_ended(&self) -> bool;

    /// Its name in the progress line.
    fn label(&self) -> String;

    fn is_violation(output: &Self::Output) -> bool;

    /// How many states or executions it has tried.
    fn work(output: &Self::Output) -> u64;
}

enum Update<Output> {
    Ended(usize, Output),
    Progress(Snapshot),
}

/// Gives each job's index and output to `on_done`, in the order in which the jobs start. Returns
/// what cut the run short.
pub(super) fn run<J: Job>(
    jobs: &[J],
    limits: &Limits,
    started: Instant,
    mut on_done: impl FnMut(usize, J::Output),
) -> Result<Option<String>, Error> {
    let watch = Watch::start(limits, started)?;
    let mut order: Vec<_> = (0..jobs.len()).collect();
    order.sort_by_key(|index| jobs[*index].is_open_ended());
    let jobs: &[J] = &order.iter().map(|index| jobs[*index].clone()).collect::<Vec<_>>();
    let (updates, received) = mpsc::channel();
    thread::scope(|scope| {
        // Printing can block on a pager, so the limits are kept on another thread.
        let supervisor =
            scope.spawn(|| Supervisor::new(jobs, limits.threads(), updates).run(&watch));
        let mut progress = Progress::new(jobs.len(), started);
        let (mut waiting, mut next) = (BTreeMap::new(), 0);
        for update in received {
            match update {
                Update::Ended(index, done) => drop(waiting.insert(index, done)),
                Update::Progress(snapshot) => progress.show(&snapshot),
            }
            while let Some(done) = waiting.remove(&next) {
                progress.suspend(|| on_done(order[next], done));
                next += 1;
            }
        }
        Ok(supervisor.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
