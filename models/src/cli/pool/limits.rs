//! What ends a run early: a signal, the clock, or memory.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};
use std::{io, thread};

use corogate_engine::budget::Budget;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::cli::values;

pub(super) const MIB: u64 = 1 << 20;
/// The time between two looks at the limits, for a budget.
const TICK: Duration = Duration::from_millis(50);

/// Half of the memory of the machine or the container, in bytes. 0 if the system does not tell.
static DEFAULT_MEMORY: LazyLock<u64> = LazyLock::new(|| {
    let Ok(mut system) = sysinfo::System::new() else { return 0 };
    system.refresh_memory();
    let container = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory);
    system.total_memory().min(container) / 2
});

const SIGNALS: [(i32, &str); 2] = [(SIGINT, "Ctrl-C"), (SIGTERM, "SIGTERM")];

#[derive(Clone, Copy, Default, clap::Args)]
pub struct Limits {
    /// How many cores to use [default: all]
    #[arg(long, value_name = "N", value_parser = values::threads())]
    threads: Option<usize>,
    /// Stop after this long, with what was finished
    #[arg(long, value_name = "SECONDS", value_parser = values::seconds)]
    max_time: Option<Duration>,
    /// Stop when all processes together hold more memory than this
    /// [default: at half of the machine's, stop the largest search]
    #[arg(long, value_name = "MIB", value_parser = values::mebibytes())]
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

pub struct Watch {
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

    /// As [`exceeded`](Self::exceeded), for the limit that holds without `--max-memory`.
    pub fn over_default_memory(&self, memory: u64) -> Option<String> {
        let limit = *DEFAULT_MEMORY;
        (self.limits.max_memory.is_none() && limit != 0 && memory > limit).then(|| {
            let limit = limit / MIB;
            format!("the default --max-memory of {limit} MiB, half of this machine's memory")
        })
    }

    /// Every limit, for work that runs in this process.
    pub fn exceeded_here(&self) -> Option<String> {
        let memory = own_memory();
        self.exceeded(memory, 0).or_else(|| self.over_default_memory(memory))
    }

    /// Looks at the signals and the clock only.
    pub fn interrupted(&self) -> Option<String> {
        self.exceeded(0, 0)
    }

    /// A budget that another thread stops once `exceeded` gives a cause. That thread then runs
    /// `after_stop` with it.
    pub fn into_budget(
        self,
        exceeded: fn(&Self) -> Option<String>,
        after_stop: fn(&str),
    ) -> Arc<Budget> {
        let budget = Arc::new(Budget::default());
        let stopper = budget.clone();
        thread::spawn(move || {
            let why = loop {
                match exceeded(&self) {
                    Some(why) => break why,
                    None => thread::sleep(TICK),
                }
            };
            stopper.stop(&why);
            after_stop(&why);
        });
        budget
    }
}

/// The resident bytes of this process.
pub(super) fn own_memory() -> u64 {
    memory_stats::memory_stats().map_or(0, |used| used.physical_mem as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn watch(max_memory: Option<u64>) -> Watch {
        let limits = Limits { max_memory, ..Limits::default() };
        Watch { limits, started: Instant::now(), signal: Arc::default() }
    }

    #[test]
    fn memory_is_limited_unless_the_user_has_set_a_limit() {
        let (little, much) = (MIB, u64::MAX);
        assert_eq!(watch(None).over_default_memory(little), None);
        assert!(watch(None).over_default_memory(much).unwrap().contains("half of this machine's"));
        assert_eq!(watch(Some(1)).over_default_memory(much), None);
    }
}
