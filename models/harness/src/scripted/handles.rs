//! The gates and waits behind a script's names, each with the life by which the checks know it.

use corogate_core::{ExecutorHandle, WaitHandle};
use corogate_seq::lang::{HandleRef, Kind};
use corogate_seq::play::{Names, Unknown};

use crate::{Gate, Wait};

/// A view of the name table. Lives count up as names do, so the life of `e2` is 2.
#[derive(Clone, Copy)]
pub struct Handles<'a>(pub &'a Names);

impl Handles<'_> {
    pub fn gate(self, written: HandleRef) -> Result<Gate, Unknown> {
        let handle = self.0.executor(written)?;
        Ok(Gate { handle, life: self.life(Kind::Executor, written) })
    }

    pub fn wait(self, written: HandleRef) -> Result<Wait, Unknown> {
        let handle = self.0.wait(written)?;
        Ok(Wait { handle, life: self.life(Kind::Wait, written) })
    }

    pub fn gates(self) -> impl Iterator<Item = Gate> {
        let lives = (1..).zip(self.0.handles(Kind::Executor));
        lives.map(|(life, &(slot, generation))| Gate {
            handle: ExecutorHandle { slot, generation },
            life,
        })
    }

    pub fn waits(self) -> impl Iterator<Item = Wait> {
        let lives = (1..).zip(self.0.handles(Kind::Wait));
        lives.map(|(life, &(slot, generation))| Wait {
            handle: WaitHandle { slot, generation },
            life,
        })
    }

    /// A made-up handle that equals a real one is that one. Any other has life 0, which is none.
    fn life(self, kind: Kind, written: HandleRef) -> u32 {
        match written {
            HandleRef::Named(name) => name.number,
            HandleRef::MadeUp(slot, generation) => {
                let real = self.0.handles(kind).iter().rposition(|it| *it == (slot, generation));
                real.map_or(0, |index| index as u32 + 1)
            }
        }
    }
}
