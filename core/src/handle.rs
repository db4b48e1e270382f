//! Plain-data names for executors, waits, task wakes, tasks and frames.

use crate::atomics::{Atomics, low_bits};

const SLOT_BITS: u32 = 20;

/// The 32 bits of a handle's `generation` and the spare bits of its `slot`.
pub(crate) const MAX_GENERATION_BITS: u32 = 64 - SLOT_BITS;

/// The largest capacity of any table: 1,048,575.
pub const MAX_SLOTS: usize = (1 << SLOT_BITS) - 1;

/// The last generation of a slot whose word has `room` bits for it.
#[inline]
pub(crate) fn last_generation<A: Atomics>(room: u32) -> u64 {
    low_bits(room.min(A::generation_bits()).min(MAX_GENERATION_BITS))
}

macro_rules! handle {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        ///
        /// Any value is safe to use. A zeroed handle is invalid.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(C)]
        pub struct $name {
            /// The slot, counted from 1, in the low 20 bits. The rest extend the generation.
            pub slot: u32,
            /// The low 32 bits of the generation, which counts from 1 and never wraps.
            pub generation: u32,
        }

        impl $name {
            #[inline]
            pub(crate) const fn join(slot: u32, generation: u64) -> Self {
                let high = (generation >> u32::BITS) as u32;
                Self { slot: slot + (high << SLOT_BITS), generation: generation as u32 }
            }

            /// The slot and the whole generation.
            #[inline]
            pub const fn split(self) -> (u32, u64) {
                let high = (self.slot >> SLOT_BITS) as u64;
                (self.slot & MAX_SLOTS as u32, (high << u32::BITS) + self.generation as u64)
            }
        }
    };
}

handle! {
    /// Names one life of a registry slot.
    ExecutorHandle
}
handle! {
    /// Names one one-shot wait.
    WaitHandle
}
handle! {
    /// Lets a producer wake one task, any number of times.
    WakeHandle
}
handle! {
    /// Names one task to its owner.
    TaskId
}

/// An opaque frame handle, such as the address of an LLVM coroutine. The core never reads through it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Frame(pub usize);

/// Where a slot lies in its table. Slot 0 lies outside every table.
#[inline(always)]
pub(crate) fn index(slot: u32) -> usize {
    (slot as usize).wrapping_sub(1)
}

/// The element that a handle's parts name, unless no handle ever had such parts.
#[inline]
pub(crate) fn lookup<T>(table: &[T], (slot, generation): (u32, u64)) -> Option<&T> {
    if generation == 0 {
        return None;
    }
    table.get(index(slot))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_generation_of_44_bits_survives_the_round_trip() {
        for generation in [1, u32::MAX.into(), 1 << 32, low_bits(MAX_GENERATION_BITS)] {
            for slot in [1, MAX_SLOTS as u32] {
                assert_eq!(WaitHandle::join(slot, generation).split(), (slot, generation));
            }
        }
        assert_eq!(WaitHandle::join(3, 7), WaitHandle { slot: 3, generation: 7 });
    }
}
