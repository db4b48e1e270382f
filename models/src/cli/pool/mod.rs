//! Runs jobs side by side, each in a process of its own: an engine may abort, and only a process
//! can be stopped whatever it is doing.

mod child;
mod limits;
mod progress;
mod supervisor;
pub(super) mod worker;

use std::collections::BTreeMap;
use std::sync::mpsc;
use std::thread;
use std::time::Instant;

use super::check::job::{Done, Job};
use super::exit::Error;
pub(super) use limits::{Limits, Watch};
use progress::{Progress, Snapshot};
use supervisor::Supervisor;

enum Update {
    Ended(usize, Box<Done>),
    Progress(Snapshot),
}

/// Gives every job's result to `on_done`, in the order of `jobs`. Returns what cut the run short.
pub(super) fn run(
    jobs: &[Job],
    limits: &Limits,
    started: Instant,
    mut on_done: impl FnMut(usize, Done),
) -> Result<Option<String>, Error> {
    let watch = Watch::start(limits, started)?;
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
                progress.erase();
                on_done(next, *done);
                next += 1;
            }
        }
        progress.erase();
        Ok(supervisor.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
