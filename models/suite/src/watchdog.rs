//! Turns an endless loop in the core into a violation. No engine can see one that touches no atomic.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{panic, thread};

use corogate_engine::heartbeat;
use corogate_engine::model::Violation;
use corogate_harness::property::OWNER_MAKES_PROGRESS;
use cpu_time::ProcessTime;

/// CPU time, so that a busy machine cannot cause a violation. A call takes microseconds.
const PATIENCE: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(50);
const STACK_BYTES: usize = 8 << 20;

static HAS_TIMED_OUT: AtomicBool = AtomicBool::new(false);

/// Whether some thread of this process was given up on.
pub fn has_timed_out() -> bool {
    HAS_TIMED_OUT.load(Relaxed)
}

/// Runs `work` on a thread of its own, unless it, or a thread of its making, stays in one
/// [`heartbeat::watched`] for good. Nothing can stop that thread, so the process should end soon.
pub fn guard<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Violation> {
    let (alive, ended) = mpsc::channel::<()>();
    let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        let _alive = alive;
        work()
    });
    let worker = worker.expect("the system has room for a thread");
    let mut first_seen = HashMap::new();
    while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
        // The clock is read on both sides, so that all time that counts lies within the visit.
        let (before, visits, after) = (ProcessTime::now(), heartbeat::visits(), ProcessTime::now());
        first_seen.retain(|visit, _| visits.contains(&Some(*visit)));
        // The time is that of all threads together.
        let patience = PATIENCE * visits.len() as u32;
        if first_seen.values().any(|since| before.duration_since(*since) > patience) {
            HAS_TIMED_OUT.store(true, Relaxed);
            let message = "a call of the core has run for a second of CPU time and does not return";
            return Err(Violation { property: OWNER_MAKES_PROGRESS, message: message.to_owned() });
        }
        visits.into_iter().flatten().for_each(|visit| _ = first_seen.entry(visit).or_insert(after));
    }
    Ok(worker.join().unwrap_or_else(|payload| panic::resume_unwind(payload)))
}
