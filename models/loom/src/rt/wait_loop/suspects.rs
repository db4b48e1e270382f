//! The loops after whose probes the test has failed.
//!
//! A probe's execution goes on to the test's end. It is on no path that could be replayed, but the
//! search as a rule finds its failure again. If it does not, the rounds have mattered, though they
//! seemed to change nothing: the loop may count in a file, or in memory that is not compared.

use rustc_hash::FxHashSet;

use super::history::Step;
use super::{Learned, Progress};
use crate::rt::execution::Execution;
use crate::rt::op::{Site, address};

#[derive(Default)]
pub struct Suspects {
    /// The yield of the last probe's loop, and the addresses of the sites of its steps.
    probed: Option<(Site, Vec<usize>)>,
    /// The yield of the first loop whose probe has failed, and the sites of all of them.
    first: Option<Site>,
    sites: FxHashSet<usize>,
}

impl Suspects {
    pub(super) fn begin_probe(&mut self, last_yield: Option<Site>, round: &[Step]) {
        self.probed = last_yield.map(|it| (it, round.iter().map(|it| address(it.site)).collect()));
    }
}

impl Learned {
    /// Whether no number of rounds may stand for all the others.
    pub(super) fn distrusts(&self, round: &[Step]) -> bool {
        !self.distrusted_sites.is_empty()
            && round.iter().any(|step| self.distrusted_sites.contains(&address(step.site)))
    }
}

impl Execution {
    /// Called when a probe's execution has ended.
    pub(in crate::rt) fn note_end_of_probe(&mut self) {
        let suspects = &mut self.loops.suspects;
        if let Some((site, sites)) = suspects.probed.take().filter(|_| self.failure.is_some()) {
            suspects.first.get_or_insert(site);
            suspects.sites.extend(sites);
        }
    }

    /// Called when a search has found no failure. Gives whether a probe has, so that more rounds of
    /// its loop must be searched.
    pub(in crate::rt) fn distrust_suspects(&mut self) -> bool {
        let Suspects { first, sites, .. } = std::mem::take(&mut self.loops.suspects);
        self.loops.learned.distrusted_sites.extend(sites);
        first.map(|site| self.loops.rounds.note_cut(site, Progress::Unseen)).is_some()
    }
}
