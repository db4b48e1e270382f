//! What ends a run early: a signal, the clock, or memory.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGINT, SIGTERM};

use crate::cli::values;

pub(super) const MIB: u64 = 1 << 20;

const SIGNALS: [(i32, &str); 2] = [(SIGINT, "Ctrl-C"), (SIGTERM, "SIGTERM")];

#[derive(Clone, Copy, Default, clap::Args)]
pub(in crate::cli) struct Limits {
    /// How many cores to use [default: all]
    #[arg(long, value_name = "N", value_parser = values::threads)]
    threads: Option<usize>,
    /// Stop after this long, with what was finished
    #[arg(long, value_name = "SECONDS", value_parser = values::seconds)]
    max_time: Option<Duration>,
    /// Stop when all processes together hold more memory than this
    #[arg(long, value_name = "MIB", value_parser = values::mebibytes)]
    max_memory: Option<u64>,
    /// `check` alone has the option.
    #[arg(skip)]
    fail_fast: bool,
}

impl Limits {
    pub fn failing_fast(self, fail_fast: bool) -> Self {
        Self { fail_fast, ..self }
    }

    pub fn threads(&self) -> usize {
        self.threads.unwrap_or_else(values::all_cores)
    }
}

pub(in crate::cli) struct Watch {
    limits: Limits,
    started: Instant,
    /// The number of the last signal, or 0.
    signal: Arc<AtomicUsize>,
}

impl Watch {
    /// From here on, Ctrl-C and SIGTERM no longer end the process.
    pub fn start(limits: &Limits, started: Instant) -> io::Result<Self> {
        let signal = Arc::new(AtomicUsize::new(0));
        for (number, _) in SIGNALS {
            signal_hook::flag::register_usize(number, signal.clone(), number as usize)?;
        }
        Ok(Self { limits: *limits, started, signal })
    }

    /// Completes "cut short by …", given the bytes in use and the violations so far.
    pub fn exceeded(&self, memory: u64, violations: usize) -> Option<String> {
        let signal = self.signal.load(Relaxed);
        let signal = SIGNALS.into_iter().find(|(number, _)| *number as usize == signal);
        let time = self.limits.max_time.filter(|limit| self.started.elapsed() >= *limit);
        let memory = self.limits.max_memory.filter(|limit| memory > limit * MIB);
        (signal.map(|(_, name)| name.to_owned()))
            .or(time.map(|limit| format!("--max-time {}", limit.as_secs_f64())))
            .or(memory.map(|limit| format!("--max-memory {limit}")))
            .or((self.limits.fail_fast && violations > 0).then(|| "--fail-fast".to_owned()))
    }

    /// Looks at the signals and the clock only.
    pub fn interrupted(&self) -> Option<String> {
        self.exceeded(0, 0)
    }
}

/// The resident bytes of this process.
pub(super) fn own_memory() -> u64 {
    memory_stats::memory_stats().map_or(0, |used| used.physical_mem as u64)
}
