//! An event that one thread waits for.

use corogate_core::backend::EventCalls;

use super::sleep;
use crate::Ordering::AcqRel;
use crate::{AtomicU32, Field};

const SIGNALLED: u32 = 1;
const LISTENING: u32 = 2;
const FIELDS: [Field; 2] =
    [Field::flag("Signalled", SIGNALLED as u64), Field::flag("Listening", LISTENING as u64)];

/// An event that one thread waits for. Several signals count as one.
#[derive(Clone, Copy, Debug)]
pub struct Event {
    state: AtomicU32,
    is_edge: bool,
}

impl Event {
    /// One that keeps a signal until the next wait, as a thread's park token or a host's queue of
    /// callbacks does.
    pub fn sticky() -> Self {
        Self { state: AtomicU32::with_fields("event", 0, &FIELDS), is_edge: false }
    }

    /// An edge-triggered one. It loses each signal from before the latest `listen`, or from before
    /// a `wait` that no `listen` came before.
    pub fn edge() -> Self {
        Self { is_edge: true, ..Self::sticky() }
    }
}

impl EventCalls for Event {
    #[track_caller]
    fn listen(&self) {
        if self.is_edge {
            self.state.swap(LISTENING, AcqRel);
        }
    }

    #[track_caller]
    fn wait(&self) {
        if self.is_edge && self.state.fetch_or(0, AcqRel) & LISTENING == 0 {
            self.listen();
        }
        let silent = if self.is_edge { LISTENING } else { 0 };
        let kept = if sleep("the event", self.state, silent) { 0 } else { SIGNALLED };
        self.state.fetch_and(kept, AcqRel);
    }

    #[track_caller]
    fn signal(&self) {
        self.state.fetch_or(SIGNALLED, AcqRel);
    }
}
