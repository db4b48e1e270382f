//! Lets one search have the process to itself for a run.
//!
//! Some allocators give several threads memory from the same pages. A search in another test then
//! changes what a probe compares. Nothing here waits for long, since a test may hold any lock.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

/// How long a search waits for the others to end their runs. They wait ten times as long for it.
const PATIENCE: Duration = Duration::from_millis(20);

/// The searches that are not waiting here, and 1 if one of them wants the others to.
/// Each has a word of its own, since a comparison leaves those out.
static RUNNING: AtomicUsize = AtomicUsize::new(0);
static IS_WANTED: AtomicUsize = AtomicUsize::new(0);

/// Other searches change these statics all the time.
pub fn shared_words() -> [usize; 2] {
    [RUNNING.as_ptr().addr(), IS_WANTED.as_ptr().addr()]
}

/// One of the searches of the process.
pub struct Company {
    is_alone: bool,
}

impl Default for Company {
    fn default() -> Self {
        RUNNING.fetch_add(1, SeqCst);
        Self { is_alone: false }
    }
}

impl Drop for Company {
    fn drop(&mut self) {
        self.begin_run(false);
        RUNNING.fetch_sub(1, SeqCst);
    }
}

impl Company {
    #[inline]
    pub fn begin_run(&mut self, alone: bool) {
        if self.is_alone || alone || IS_WANTED.load(SeqCst) != 0 {
            self.take_turn(alone);
        }
    }

    /// Called between the rounds of a comparison, which can make a run long.
    pub fn give_way(&mut self) {
        if !self.is_alone {
            self.begin_run(false);
        }
    }

    #[cold]
    fn take_turn(&mut self, alone: bool) {
        if std::mem::take(&mut self.is_alone) {
            IS_WANTED.store(0, SeqCst);
        }
        RUNNING.fetch_sub(1, SeqCst);
        let may_run = || IS_WANTED.fetch_or(alone.into(), SeqCst) == 0;
        wait_until(10 * PATIENCE, may_run);
        RUNNING.fetch_add(1, SeqCst);
        self.is_alone = alone;
        if alone {
            wait_until(PATIENCE, || RUNNING.load(SeqCst) == 1);
        }
    }
}

fn wait_until(limit: Duration, mut is_done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_done() && start.elapsed() < limit {
        std::thread::sleep(Duration::from_micros(50));
    }
}
