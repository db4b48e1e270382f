//! How the checks and the traces tell gates, waits and frames apart.

use std::fmt;

use corogate_core::{ExecutorHandle, WaitHandle};

/// Frame handles count up from here. No other number in the core comes near it.
pub(crate) const FRAME_BASE: usize = 0x7f3a_0000;

/// One life of a registry slot. `life` counts registrations, and so tells two apart even if the
/// core gave them equal handles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Gate {
    pub handle: ExecutorHandle,
    pub life: u32,
}

/// One life of a wait slot; see [`Gate`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Wait {
    pub handle: WaitHandle,
    pub life: u32,
}

impl fmt::Display for Gate {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "e{}", self.life)
    }
}

impl fmt::Display for Wait {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "w{}", self.life)
    }
}
