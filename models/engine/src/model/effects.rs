//! What steps leave behind, apart from the memory itself.

use std::cell::Cell;
use std::ops::BitOrAssign;

use crate::op::LocationId;

/// The outcomes that a search has reached, and whether it has skipped anything.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Coverage(pub(crate) u64);

impl Coverage {
    /// The most outcomes that a model can ask for.
    pub const MAX_OUTCOMES: usize = 63;
    /// Some behaviour was skipped, so the search cannot say "holds".
    pub const BOUNDED: Self = Self(1 << Self::MAX_OUTCOMES);

    pub(crate) fn outcome(index: usize) -> Self {
        Self(1 << index)
    }

    /// Adds all that `other` has.
    pub fn add(&mut self, other: Self) {
        self.0 |= other.0;
    }

    /// Whether it has all that `other` has.
    pub fn includes(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}

/// The locations that some steps depended on. The order of steps with no conflict cannot matter.
///
/// Locations whose indices differ by a multiple of 128 share a bit, which can only add conflicts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Footprint {
    touched: u128,
    changed: u128,
}

impl Footprint {
    /// Whether either changes a location that the other touches.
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

/// The coverage and the footprint of some steps.
#[derive(Debug, Default)]
pub struct StepEffects {
    /// What they reached.
    pub coverage: Coverage,
    /// It covers operations and checks alike, and ghost locations too.
    pub footprint: Cell<Footprint>,
}

impl StepEffects {
    #[inline]
    pub(crate) fn touch(&self, location: LocationId, changes: bool) {
        let (bit, mut footprint) = (1 << (location.0 % u128::BITS), self.footprint.get());
        footprint |= Footprint { touched: bit, changed: if changes { bit } else { 0 } };
        self.footprint.set(footprint);
    }
}
