//! The searches. Each takes a model, and gives back a schedule if it finds a violation.

mod hosted;
pub(crate) mod loom;
pub(crate) mod shuttle;
#[cfg(test)]
mod soundness;
pub(crate) mod stateright;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use crate::model::{Halt, Move, Sightings};

/// Lets another thread watch a search and stop it.
#[derive(Debug, Default)]
pub(crate) struct Control {
    stopped: OnceLock<String>,
    work: AtomicU64,
    max_work: Option<u64>,
    /// The control of the search that this one is a part of.
    whole: Option<Arc<Control>>,
}

impl Control {
    /// Stops by itself after about this many states or executions.
    pub fn limited_to(max_work: u64) -> Self {
        Self { max_work: Some(max_work), ..Self::default() }
    }

    /// For a part of this search, which has a limit of its own.
    pub fn part(self: &Arc<Self>, max_work: u64) -> Self {
        Self { whole: Some(self.clone()), ..Self::limited_to(max_work) }
    }

    /// Ends the search within milliseconds. `why` completes "cut short by …".
    pub fn stop(&self, why: impl Into<String>) {
        let _ = self.stopped.set(why.into());
    }

    pub fn stopped(&self) -> Option<&str> {
        self.stopped.get().map(String::as_str).or_else(|| self.whole.as_ref()?.stopped())
    }

    /// About how many states or executions have been tried.
    pub fn work(&self) -> u64 {
        self.work.load(Relaxed)
    }

    pub fn count(&self, work: u64) {
        self.whole.iter().for_each(|whole| whole.count(work));
        let done = self.work.fetch_add(work, Relaxed) + work;
        if let Some(limit) = self.max_work.filter(|limit| done > *limit) {
            self.stop(format!("the limit of {limit} states or executions"));
        }
    }
}

/// A schedule that ends badly.
#[derive(Clone, Debug)]
pub(crate) struct Finding {
    pub halt: Halt,
    /// One move for each atomic operation.
    pub moves: Vec<Move>,
    /// For a liveness failure: the move that follows the last one, for ever.
    pub loop_start: Option<usize>,
}

/// What a search did.
#[derive(Clone, Debug, Default)]
pub(crate) struct Searched {
    pub finding: Option<Finding>,
    /// Distinct states, or executions.
    pub size: u64,
    pub seen: Sightings,
    /// What cut it short, if anything did.
    pub cut_short: Option<String>,
    /// The bound on preemptions that loom came down to, if it had to.
    pub lowered_bound: Option<usize>,
}
