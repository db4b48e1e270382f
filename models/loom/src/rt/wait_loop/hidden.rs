//! Addresses as a comparison keeps them.
//!
//! Its lists are on the heap that it searches, and stay there when they are freed. If they looked
//! like pointers, one old pointer to such a list would lead to all that it has ever compared.

use std::hint::black_box;
use std::mem::MaybeUninit;
use std::ops::Range;

/// With this bit flipped, an address is far from all that a process maps.
const FAR: usize = 1 << (usize::BITS / 4 * 3 - 3);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Hidden(usize);

pub fn hide(address: usize) -> Hidden {
    Hidden(address ^ FAR)
}

impl Hidden {
    pub fn get(self) -> usize {
        self.0 ^ FAR
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct HiddenRange {
    start: Hidden,
    len: usize,
}

pub fn hide_range(range: &Range<usize>) -> HiddenRange {
    HiddenRange { start: hide(range.start), len: range.len() }
}

impl HiddenRange {
    pub fn get(self) -> Range<usize> {
        self.start.get()..self.start.get() + self.len
    }
}

/// Clears the old pointers behind a vector's last element.
pub fn wipe_spare<T>(list: &mut Vec<T>) {
    list.spare_capacity_mut().fill_with(MaybeUninit::zeroed);
    black_box(list);
}
