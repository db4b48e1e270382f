//! Which words some steps depended on, so that a search can tell when their order cannot matter.

use std::cell::Cell;
use std::ops::BitOrAssign;

use super::{Sightings, WordId};

/// Words whose indices differ by a multiple of 128 share a bit, which can only add conflicts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Footprint {
    touched: u128,
    /// A write of the value that a word already holds counts only as a touch.
    changed: u128,
}

impl Footprint {
    pub fn conflicts_with(self, other: Self) -> bool {
        self.changed & other.touched != 0 || self.touched & other.changed != 0
    }
}

impl BitOrAssign for Footprint {
    fn bitor_assign(&mut self, other: Self) {
        self.touched |= other.touched;
        self.changed |= other.changed;
    }
}

/// What steps leave behind, apart from the memory itself.
#[derive(Debug, Default)]
pub(crate) struct Tally {
    pub seen: Sightings,
    /// Covers operations and checks alike, and ghost words too.
    pub footprint: Cell<Footprint>,
}

impl Tally {
    #[inline]
    pub fn touch(&self, word: WordId, changes: bool) {
        let (bit, mut footprint) = (1 << (word.0 % u128::BITS), self.footprint.get());
        footprint |= Footprint { touched: bit, changed: if changes { bit } else { 0 } };
        self.footprint.set(footprint);
    }
}
