//! A non-blocking descriptor that can be closed, after eventfd(2), pipe(7) and poll(2).

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use corogate_core::atomics::Field;
use corogate_core::backend::{DescriptorCalls, Errno};
use corogate_engine::op::Transition;
use corogate_engine::runtime::fail;

use super::KernelState;

const NO_TOUCH_AFTER_RELEASE: &str = "no-touch-after-release";

const CLOSED: u64 = 1 << 31;
const FIELDS: [Field; 2] = [Field::flag("Closed", CLOSED), Field::number("count", 0, 31)];
/// How many rings fit in the buffer of the core's own `read` of a pipe.
const RINGS_IN_A_READ: u64 = 32;

static WRITE: Transition =
    Transition { name: "write", apply: |state, room| state + u64::from(state & !CLOSED < room) };
static READ: Transition =
    Transition { name: "read", apply: |state, most| state - (state & !CLOSED).min(most) };
static CLOSE: Transition = Transition { name: "close", apply: |state, _| state | CLOSED };

/// A non-blocking descriptor. Any call after `close` breaks `no-touch-after-release`, because its
/// number may belong to another file by then.
#[derive(Clone, Copy, Debug)]
pub struct Descriptor {
    state: KernelState,
    capacity: u64,
    most_read: u64,
}

impl Descriptor {
    /// A counter like an eventfd: a write adds one, and a read takes all.
    #[track_caller]
    pub fn counter() -> Self {
        let state = KernelState::new("descriptor", &FIELDS);
        Self { state, capacity: CLOSED - 1, most_read: CLOSED - 1 }
    }

    /// A pipe with room for `capacity` writes. A read takes up to 32 of them, as the core's does.
    #[track_caller]
    pub fn pipe(capacity: u16) -> Self {
        assert!(capacity > 0, "a pipe has room for at least one write");
        Self { capacity: capacity.into(), most_read: RINGS_IN_A_READ, ..Self::counter() }
    }

    #[track_caller]
    fn begin(&self) -> Result<(), Errno> {
        if self.state.is_spurious("to be interrupted (EINTR)") {
            Err(Errno::Interrupted)
        } else {
            Ok(())
        }
    }
}

/// The count in `state`, which must not be closed.
fn count(call: &str, state: u64) -> u64 {
    if state & CLOSED != 0 {
        fail(NO_TOUCH_AFTER_RELEASE, format_args!("`{call}` is called on a closed descriptor"));
    }
    state
}

impl DescriptorCalls for Descriptor {
    #[track_caller]
    fn write(&self) -> Result<(), Errno> {
        self.begin()?;
        let before = count("write", self.state.apply(&WRITE, self.capacity, Release));
        if before < self.capacity { Ok(()) } else { Err(Errno::WouldBlock) }
    }

    #[track_caller]
    fn read(&self) -> Result<(), Errno> {
        self.begin()?;
        let before = count("read", self.state.apply(&READ, self.most_read, Acquire));
        if before > 0 { Ok(()) } else { Err(Errno::WouldBlock) }
    }

    #[track_caller]
    fn poll(&self) -> Result<(), Errno> {
        self.begin()?;
        if self.state.returns_early() {
            count("poll", self.state.look(Relaxed));
        } else {
            self.state.block("the descriptor", u64::MAX, 0);
            count("poll", self.state.look(Acquire));
        }
        Ok(())
    }

    #[track_caller]
    fn close(&self) {
        count("close", self.state.apply(&CLOSE, 0, Relaxed));
    }
}
