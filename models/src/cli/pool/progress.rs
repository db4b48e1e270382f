//! Progress on standard error: a live line on a terminal, and a heartbeat in a log.

use std::io;
use std::time::{Duration, Instant};

use super::limits::MIB;
use crate::cli::console::{self, grouped};

const REDRAW: Duration = Duration::from_millis(200);
/// Heartbeats come this soon at first, then less often, so that a long run makes a short log.
const HEARTBEATS: [Duration; 2] = [Duration::from_secs(5), Duration::from_secs(30)];
const ERASE_LINE: &str = "\r\x1b[K";

pub(super) struct Snapshot {
    pub ended: usize,
    pub violations: usize,
    /// States and executions, over all jobs so far.
    pub work: u64,
    pub memory: u64,
    /// The job that has run longest.
    pub current: Option<String>,
}

pub(super) struct Progress {
    jobs: usize,
    started: Instant,
    is_live: bool,
    is_drawn: bool,
    /// When the last line was shown, and the work done by then.
    last: (Instant, u64),
}

impl Progress {
    pub fn new(jobs: usize, started: Instant) -> Self {
        let is_live = console::is_interactive(&io::stderr());
        Self { jobs, started, is_live, is_drawn: false, last: (started, 0) }
    }

    pub fn show(&mut self, now: &Snapshot) {
        let (elapsed, since) = (self.started.elapsed(), self.last.0.elapsed());
        let heartbeat = (elapsed / 10).clamp(HEARTBEATS[0], HEARTBEATS[1]);
        if since < if self.is_live { REDRAW } else { heartbeat } {
            return;
        }
        let rate = now.work.saturating_sub(self.last.1) as f64 / since.as_secs_f64();
        self.last = (Instant::now(), now.work);
        let violations = match now.violations {
            0 => String::new(),
            count => format!(" ({count} violated)"),
        };
        let line = format!(
            "[{}s] {}/{} checks{violations}, {} states, {}/s, {} MiB: {}",
            elapsed.as_secs(),
            now.ended,
            self.jobs,
            grouped(now.work),
            grouped(rate as u64),
            now.memory / MIB,
            console::printable(now.current.as_deref().unwrap_or_default()),
        );
        if self.is_live {
            // A line that wrapped could not be erased.
            let size = terminal_size::terminal_size_of(io::stderr());
            let width = size.map_or(console::WIDTH, |(width, _)| width.0.into());
            console::eprint(&format!("{ERASE_LINE}{line:.0$}", width - 1));
            self.is_drawn = true;
        } else {
            console::eprint(&(line + "\n"));
        }
    }

    /// Makes way for other output.
    pub fn erase(&mut self) {
        if std::mem::take(&mut self.is_drawn) {
            console::eprint(ERASE_LINE);
        }
    }
}
