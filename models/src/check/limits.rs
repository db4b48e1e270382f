//! Keeps a search of code that nobody has seen from hanging or eating the machine.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use corogate_engine::budget::{Budget, Stop};

const TICK: Duration = Duration::from_millis(20);
/// How long a search that was told to stop may take to do so.
const GRACE: Duration = Duration::from_secs(5);
const STACK_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, Debug)]
pub(super) struct Limits {
    pub time: Duration,
    /// How many bytes the process may grow by.
    pub memory: usize,
}

impl Limits {
    pub const DEFAULT: Self = Self { time: Duration::from_secs(120), memory: 1 << 30 };

    /// Runs `search` on a thread of its own. `Err` says why it gave no answer.
    pub fn watch<T: Send + 'static>(
        self,
        search: impl FnOnce(&Arc<Budget>) -> T + Send + 'static,
    ) -> Result<T, String> {
        let (budget, (sender, answer)) = (Arc::new(Budget::default()), mpsc::channel());
        let (own_budget, started, floor) = (budget.clone(), Instant::now(), resident_bytes());
        let worker = thread::Builder::new().name("corogate".into()).stack_size(STACK_BYTES);
        worker
            .spawn(move || _ = sender.send(search(&own_budget)))
            .map_err(|error| format!("no thread could be started: {error}"))?;
        let mut stopped_at: Option<Instant> = None;
        loop {
            match answer.recv_timeout(TICK) {
                Ok(answer) => return Ok(answer),
                Err(RecvTimeoutError::Disconnected) => return Err("the engine crashed".into()),
                Err(RecvTimeoutError::Timeout) => {}
            }
            if started.elapsed() > self.time {
                budget.stop(Stop::Time(self.time));
            } else if resident_bytes().saturating_sub(floor) > self.memory {
                budget.stop(Stop::Memory(self.memory));
            }
            if let Some(stop) = budget.stopped()
                && stopped_at.get_or_insert_with(Instant::now).elapsed() > GRACE
            {
                return Err(format!(
                    "cut short by {stop}, and the search did not stop: a thread may loop or block \
                     on something that is not modelled"
                ));
            }
        }
    }
}

fn resident_bytes() -> usize {
    memory_stats::memory_stats().map_or(0, |stats| stats.physical_mem)
}
