//! The loops after whose probes the test has failed.
//!
//! A probe's execution goes on to the test's end. It is on no path that could be replayed, but the
//! search as a rule finds its failure again. If it does not, the rounds have mattered, though they
//! seemed to change nothing: the loop may count in a file, or in memory that is not compared.

use rustc_hash::FxHashSet;

use super::history::Step;
use crate::rt::op::address;

/// A loop is known by the addresses of the sites of its steps, which all of its rounds share.
#[derive(Default)]
pub struct Suspects {
    probed: Vec<usize>,
    /// Those of this search, and those of the earlier ones that have found no failure.
    new: FxHashSet<usize>,
    distrusted: FxHashSet<usize>,
}

impl Suspects {
    pub(super) fn begin_probe(&mut self, round: &[Step]) {
        self.probed = round.iter().map(|step| address(step.site)).collect();
    }

    /// Called when an execution takes a schedule that the test may have left out on purpose.
    pub fn excuse_probe(&mut self) {
        self.probed.clear();
    }

    /// Called when a probe's execution has ended.
    pub fn end_probe(&mut self, has_failed: bool) {
        self.new.extend(self.probed.drain(..).filter(|_| has_failed));
    }

    /// Called when a search has found no failure. Gives whether it must be done again.
    pub fn distrust(&mut self) -> bool {
        let before = self.distrusted.len();
        self.distrusted.extend(self.new.drain());
        self.distrusted.len() > before
    }

    pub fn distrusts_any(&self) -> bool {
        !self.distrusted.is_empty()
    }

    /// Whether no number of these rounds may stand for all the others.
    pub(super) fn distrusts(&self, round: &[Step]) -> bool {
        self.distrusts_any() && round.iter().any(|it| self.distrusted.contains(&address(it.site)))
    }
}
