//! What happens before a thread's next step, or before a write.

use super::seq_cst::{Ancestors, Predecessors, ProgramOrder};
use crate::bits::BitSet;

/// Names a write or a plain access for as long as the history keeps it.
pub(super) type Slot = u32;

/// What a release hands to an acquire.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct View {
    /// The writes that are too old to read, and the plain accesses that happen before.
    pub behind: BitSet,
    /// `None` where it would be empty.
    pub seq_cst: Option<Box<Predecessors>>,
}

impl View {
    #[inline]
    pub fn join(&mut self, other: &Self) {
        self.behind.add_all(&other.behind);
        if let Some(theirs) = &other.seq_cst {
            self.seq_cst.get_or_insert_default().join(theirs);
        }
    }

    pub fn ancestors(&self) -> impl Iterator<Item = &Ancestors> {
        self.seq_cst.iter().flat_map(|predecessors| predecessors.ancestors())
    }

    pub fn ancestors_mut(&mut self) -> impl Iterator<Item = &mut Ancestors> {
        self.seq_cst.iter_mut().flat_map(|predecessors| predecessors.ancestors_mut())
    }

    /// Drops empty parts, so that equal views compare equal.
    pub fn normalize(&mut self) {
        self.seq_cst.take_if(|predecessors| predecessors.normalize());
    }
}

/// The three views of a thread.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct ThreadViews {
    pub current: View,
    /// What its next acquire fence joins: the views of the writes that it read without acquiring.
    pub acquire: View,
    /// Its view at its last release fence, which even a Relaxed write carries.
    pub release: View,
    pub program_order: Option<Box<ProgramOrder>>,
}

impl ThreadViews {
    pub fn views(&self) -> [&View; 3] {
        [&self.current, &self.acquire, &self.release]
    }

    pub fn views_mut(&mut self) -> [&mut View; 3] {
        [&mut self.current, &mut self.acquire, &mut self.release]
    }
}
