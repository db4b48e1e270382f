//! Progress on standard error: a live line on a terminal, and a heartbeat in a log.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use super::limits::MIB;
use crate::cli::output::console;
use crate::cli::output::console::grouped;

const REDRAW: Duration = Duration::from_millis(200);
/// Heartbeats come this soon at first, then less often, so that a long run makes a short log.
const HEARTBEATS: [Duration; 2] = [Duration::from_secs(5), Duration::from_secs(30)];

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
    /// Hidden unless standard error is a terminal.
    live_line: ProgressBar,
    /// When the last line was shown, and the work done by then.
    last: (Instant, u64),
}

impl Progress {
    pub fn new(jobs: usize, started: Instant) -> Self {
        let style = ProgressStyle::with_template("{wide_msg}").expect("the template is valid");
        let live_line = ProgressBar::no_length().with_style(style);
        Self { jobs, started, live_line, last: (started, 0) }
    }

    pub fn show(&mut self, now: &Snapshot) {
        let (elapsed, since) = (self.started.elapsed(), self.last.0.elapsed());
        let heartbeat = (elapsed / 10).clamp(HEARTBEATS[0], HEARTBEATS[1]);
        let interval = if self.live_line.is_hidden() { heartbeat } else { REDRAW };
        if since < interval {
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
        if self.live_line.is_hidden() {
            console::eprint(&(line + "\n"));
        } else {
            self.live_line.set_message(line);
        }
    }

    /// Takes the live line away while `print` runs.
    pub fn suspend(&self, print: impl FnOnce()) {
        self.live_line.suspend(print);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.live_line.finish_and_clear();
    }
}
