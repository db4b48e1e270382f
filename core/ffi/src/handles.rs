//! The core's handles, spelled out for cbindgen. Each is a type of its own, so that a C compiler
//! refuses one in the place of another.

use corogate_core::{ExecutorHandle, TaskId, WaitHandle, WakeHandle};

/// Names one life of a registry slot. Plain data; all zeroes is invalid.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct Gate {
    /// The slot, and the generation's high bits.
    pub slot: u32,
    /// The generation's low bits.
    pub generation: u32,
}

/// Names one one-shot wait. Plain data; all zeroes is invalid.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct Wait {
    /// The slot, and the generation's high bits.
    pub slot: u32,
    /// The generation's low bits.
    pub generation: u32,
}

/// Lets a producer wake one task, any number of times. Plain data; all zeroes is invalid.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct Wake {
    /// The slot, and the generation's high bits.
    pub slot: u32,
    /// The generation's low bits.
    pub generation: u32,
}

/// Names one task to its owner. Plain data; all zeroes is invalid.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct Task {
    /// The slot, and the generation's high bits.
    pub slot: u32,
    /// The generation's low bits.
    pub generation: u32,
}

macro_rules! convert {
    ($($from:ident => $to:ident),*) => {$(
        impl From<$from> for $to {
            fn from($from { slot, generation }: $from) -> Self {
                Self { slot, generation }
            }
        }
    )*};
}

convert!(Gate => ExecutorHandle, Wait => WaitHandle, Wake => WakeHandle, Task => TaskId);
convert!(ExecutorHandle => Gate, WaitHandle => Wait, WakeHandle => Wake, TaskId => Task);
