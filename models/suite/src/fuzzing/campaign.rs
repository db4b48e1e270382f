//! Many seeded races on many cores.

use std::num::NonZero;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use corogate_seq::fuzz::Campaign;

use super::Race;
use crate::faults::Fault;

const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub runs: u64,
    pub steps: u64,
    pub elapsed: Duration,
}

/// Runs races until a limit, `stop` or a failure, which comes with the number of its run, from 1.
///
/// Runs are taken in order and always finished, so the number of threads cannot change which
/// failure is the first.
pub fn search(
    campaign: &Campaign,
    fault: Option<&'static Fault>,
    stop: &(dyn Fn() -> bool + Sync),
    on_progress: &mut dyn FnMut(Progress),
) -> (Progress, Option<(u64, Race)>) {
    let unlimited = if campaign.max_time.is_some() { u64::MAX } else { Campaign::DEFAULT_RUNS };
    let (start, end) = (Instant::now(), AtomicU64::new(campaign.runs.unwrap_or(unlimited)));
    let [next, runs, steps] = [0; 3].map(AtomicU64::new);
    let progress = || Progress {
        runs: runs.load(Relaxed),
        steps: steps.load(Relaxed),
        elapsed: start.elapsed(),
    };
    let work = || {
        while !stop() && campaign.max_time.is_none_or(|limit| start.elapsed() < limit) {
            let run = Some(next.fetch_add(1, Relaxed)).filter(|run| *run < end.load(Relaxed))?;
            let (taken, race) = Race::of_input(&campaign.input(run).1, fault);
            runs.fetch_add(1, Relaxed);
            steps.fetch_add(taken as u64, Relaxed);
            // A fault may break several properties. Its counterexample is to show the one it is known for.
            let is_wanted = |race: &Race| fault.is_none_or(|it| race.property() == Some(it.breaks));
            if let Some(race) = race.filter(is_wanted) {
                end.fetch_min(run, Relaxed);
                return Some((run + 1, race));
            }
        }
        None
    };
    let threads = campaign.threads.or_else(|| thread::available_parallelism().ok());
    let mut found = Vec::new();
    thread::scope(|scope| {
        let (sender, results) = mpsc::channel();
        for sender in vec![sender; threads.map_or(1, NonZero::get)] {
            scope.spawn(move || _ = sender.send(work()));
        }
        loop {
            match results.recv_timeout(PROGRESS_INTERVAL) {
                Ok(failure) => found.extend(failure),
                Err(RecvTimeoutError::Timeout) => on_progress(progress()),
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
    });
    (progress(), found.into_iter().min_by_key(|(run, _)| *run))
}
