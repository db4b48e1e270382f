//! An event that one thread waits for.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use corogate_core::atomics::Field;
use corogate_core::backend::EventCalls;
use corogate_engine::op::Transition;

use super::KernelState;

const SIGNALLED: u64 = 1;
const LISTENING: u64 = 2;
const FIELDS: [Field; 2] =
    [Field::flag("Signalled", SIGNALLED), Field::flag("Listening", LISTENING)];

static SIGNAL: Transition = Transition { name: "signal", apply: |state, _| state | SIGNALLED };
static LISTEN: Transition = Transition { name: "listen", apply: |_, _| LISTENING };
static ENTER: Transition = Transition {
    name: "enter",
    apply: |state, _| if state & LISTENING == 0 { LISTENING } else { state },
};
/// Its argument is the bits that stay.
static LEAVE: Transition = Transition { name: "leave", apply: |state, kept| state & kept };

/// An event that one thread waits for. Several signals count as one.
///
/// A signal happens before the wait that takes it, as an `unpark` does before its `park`.
#[derive(Clone, Copy, Debug)]
pub struct Event {
    state: KernelState,
    is_edge: bool,
}

impl Event {
    /// One that keeps a signal until the next wait, as a thread's park token or a host's queue of
    /// callbacks does.
    #[track_caller]
    pub fn sticky() -> Self {
        Self { state: KernelState::new("event", &FIELDS), is_edge: false }
    }

    /// An edge-triggered one. It loses each signal from before the latest `listen`, or from before
    /// a `wait` that no `listen` came before.
    #[track_caller]
    pub fn edge() -> Self {
        Self { is_edge: true, ..Self::sticky() }
    }
}

impl EventCalls for Event {
    #[track_caller]
    fn listen(&self) {
        if self.is_edge {
            self.state.apply(&LISTEN, 0, Relaxed);
        }
    }

    #[track_caller]
    fn wait(&self) {
        if self.is_edge {
            self.state.apply(&ENTER, 0, Relaxed);
        }
        if self.state.returns_early() {
            self.state.apply(&LEAVE, SIGNALLED, Relaxed);
        } else {
            self.state.block("the event", SIGNALLED, 0);
            self.state.apply(&LEAVE, 0, Acquire);
        }
    }

    #[track_caller]
    fn signal(&self) {
        self.state.apply(&SIGNAL, 0, Release);
    }
}
