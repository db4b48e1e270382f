//! The calls of the `.seq` language, in any order, under the checks of the harness.
//!
//! A built-in scenario makes only legal calls. A script may make any, so here a refusal is a
//! result like another, and is judged against what the owner knows.

mod answers;
mod driver;
mod producer;
mod refusal;
mod stall;
mod turns;

use std::ops::Range;

use corogate_core::{ExecutorHandle, WaitHandle, WakeHandle};
use corogate_seq::lang::{HandleRef, Name};
pub use driver::{Driver, Run};
pub use producer::Producer;
pub use refusal::{Answer, Refusal};
pub use stall::{EVERY_THREAD_ENDS, Stalls};

use super::names::FRAME_BASE;
use super::{Gate, Wait};

/// The numbers that stand for frames. As a result value, one would look like a kept frame.
pub const FRAME_ADDRESSES: Range<u64> = FRAME_BASE as u64..FRAME_BASE as u64 + 0x1000;

/// What the names of gates, waits and wakers stand for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Handles {
    pub gates: Vec<Gate>,
    pub waits: Vec<Wait>,
    pub wakers: Vec<WakeHandle>,
}

fn named<T>(list: &[T], name: Name) -> Option<&T> {
    list.get(name.number as usize - 1)
}

/// A made-up handle that equals a real one is that one. Any other has no life, and so no books.
impl Handles {
    pub fn gate(&self, written: HandleRef) -> Option<Gate> {
        match written {
            HandleRef::Named(name) => named(&self.gates, name).copied(),
            HandleRef::MadeUp(slot, generation) => {
                let handle = ExecutorHandle { slot, generation };
                let real = self.gates.iter().rfind(|gate| gate.handle == handle);
                Some(real.copied().unwrap_or(Gate { handle, life: 0 }))
            }
        }
    }

    pub fn wait(&self, written: HandleRef) -> Option<Wait> {
        match written {
            HandleRef::Named(name) => named(&self.waits, name).copied(),
            HandleRef::MadeUp(slot, generation) => {
                let handle = WaitHandle { slot, generation };
                let real = self.waits.iter().rfind(|wait| wait.handle == handle);
                Some(real.copied().unwrap_or(Wait { handle, life: 0 }))
            }
        }
    }

    pub fn waker(&self, written: HandleRef) -> Option<WakeHandle> {
        match written {
            HandleRef::Named(name) => named(&self.wakers, name).copied(),
            HandleRef::MadeUp(slot, generation) => Some(WakeHandle { slot, generation }),
        }
    }
}
