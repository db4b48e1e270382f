//! A non-blocking descriptor that can be closed.

use corogate_core::backend::{DescriptorCalls, Errno};

use super::{happens, look, sleep};
use crate::Ordering::{AcqRel, Acquire};
use crate::explore::Surprise;
use crate::harness::property::NO_TOUCH_AFTER_RELEASE;
use crate::model::fail;
use crate::{AtomicU32, Field};

const CLOSED: u32 = 1 << 31;
const FIELDS: [Field; 2] = [Field::flag("Closed", CLOSED as u64), Field::number("count", 0, 31)];

/// A non-blocking descriptor. Any call after `close` breaks `no-touch-after-release`, because its
/// number may belong to another file by then.
#[derive(Clone, Copy, Debug)]
pub struct Descriptor {
    state: AtomicU32,
    /// None for a counter.
    capacity: Option<u32>,
}

impl Descriptor {
    /// A counter like an eventfd: a write adds one, and a read takes all.
    pub fn counter() -> Self {
        Self { state: AtomicU32::with_fields("descriptor", 0, &FIELDS), capacity: None }
    }

    /// A pipe with room for `capacity` bytes: a write adds one, and a read takes one.
    pub fn pipe(capacity: u16) -> Self {
        assert!(capacity > 0, "a pipe has room for at least one byte");
        Self { capacity: Some(capacity.into()), ..Self::counter() }
    }

    /// Sets the count to what `change` makes of it. `WouldBlock` if it makes nothing.
    #[track_caller]
    fn adjust(&self, call: &str, change: impl Fn(u32) -> Option<u32>) -> Result<(), Errno> {
        let mut count = look(self.state);
        loop {
            let new = change(open(call, count)).ok_or(Errno::WouldBlock)?;
            match self.state.compare_exchange(count, new, AcqRel, Acquire) {
                Ok(_) => return Ok(()),
                Err(newer) => count = newer,
            }
        }
    }
}

/// The count in `state`, which must not be closed.
fn open(call: &str, state: u32) -> u32 {
    if state & CLOSED != 0 && !std::thread::panicking() {
        fail(NO_TOUCH_AFTER_RELEASE, format_args!("`{call}` is called on a closed descriptor"));
    }
    state & !CLOSED
}

#[track_caller]
fn begin() -> Result<(), Errno> {
    if happens(Surprise::Signal) { Err(Errno::Interrupted) } else { Ok(()) }
}

impl DescriptorCalls for Descriptor {
    #[track_caller]
    fn write(&self) -> Result<(), Errno> {
        begin()?;
        let Some(capacity) = self.capacity else {
            open("write", self.state.fetch_add(1, AcqRel));
            return Ok(());
        };
        self.adjust("write", |count| (count < capacity).then_some(count + 1))
    }

    #[track_caller]
    fn read(&self) -> Result<(), Errno> {
        begin()?;
        if self.capacity.is_some() {
            return self.adjust("read", |count| count.checked_sub(1));
        }
        let count = open("read", self.state.fetch_and(CLOSED, AcqRel));
        if count == 0 { Err(Errno::WouldBlock) } else { Ok(()) }
    }

    #[track_caller]
    fn poll(&self) -> Result<(), Errno> {
        begin()?;
        sleep("the descriptor", self.state, 0);
        open("poll", look(self.state));
        Ok(())
    }

    #[track_caller]
    fn close(&self) {
        open("close", self.state.fetch_or(CLOSED, AcqRel));
    }
}
