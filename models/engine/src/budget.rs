//! Limits on a search, and the way to stop one from outside.

use std::fmt;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

/// Why a search stopped before its end. `Display` completes "cut short by …".
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// It had run for this long.
    Time(Duration),
    /// It had taken this many bytes.
    Memory(usize),
    /// It had tried this many states or executions.
    Work(u64),
    /// Any other cause, in words.
    Other(String),
}

impl fmt::Display for Stop {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Time(limit) => write!(out, "the time limit of {limit:?}"),
            Self::Memory(bytes) => write!(out, "the memory limit of {} MiB", bytes >> 20),
            Self::Work(limit) => write!(out, "the limit of {limit} states or executions"),
            Self::Other(cause) => out.write_str(cause),
        }
    }
}

impl<T: Into<String>> From<T> for Stop {
    fn from(cause: T) -> Self {
        Self::Other(cause.into())
    }
}

/// What a search may spend. Another thread can watch it, and stop it.
#[derive(Debug, Default)]
pub struct Budget {
    stopped: OnceLock<Stop>,
    work: AtomicU64,
    max_work: Option<u64>,
    max_time: Option<(Instant, Duration)>,
    /// The budget of the search that this one is a part of.
    whole: Option<Arc<Budget>>,
}

impl Budget {
    /// For a part of this search, which stops when this one does and can have limits of its own.
    pub fn part(self: &Arc<Self>) -> Self {
        Self { whole: Some(self.clone()), ..Self::default() }
    }

    /// Stops after about this many states or executions.
    pub fn with_max_work(self, limit: u64) -> Self {
        Self { max_work: Some(limit), ..self }
    }

    /// Stops at the first [`spend`](Self::spend) after this time.
    pub fn with_max_time(self, limit: Duration) -> Self {
        Self { max_time: Some((Instant::now(), limit)), ..self }
    }

    /// Ends the search within milliseconds.
    pub fn stop(&self, why: impl Into<Stop>) {
        let _ = self.stopped.set(why.into());
    }

    /// Why the search must end, if it must.
    #[inline]
    pub fn stopped(&self) -> Option<&Stop> {
        self.stopped.get().or_else(|| self.whole.as_ref()?.stopped())
    }

    /// About how many states or executions have been tried.
    pub fn work(&self) -> u64 {
        self.work.load(Relaxed)
    }

    /// Counts states or executions.
    pub fn spend(&self, work: u64) {
        if let Some(whole) = &self.whole {
            whole.spend(work);
        }
        let done = self.work.fetch_add(work, Relaxed) + work;
        if let Some(limit) = self.max_work.filter(|limit| done > *limit) {
            self.stop(Stop::Work(limit));
        }
        if let Some((_, limit)) = self.max_time.filter(|(start, limit)| start.elapsed() > *limit) {
            self.stop(Stop::Time(limit));
        }
    }
}
