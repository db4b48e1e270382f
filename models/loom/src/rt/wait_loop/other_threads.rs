//! The stacks of the system's other threads, and their allocations to which only memory outside the
//! heap leads.
//!
//! A test seldom writes there, and their own threads often do, perhaps to each word only once. So a
//! change counts only if the last comparison has seen one in the same word, as it has if the probe is
//! done again. A word that changes while no thread of the model runs never counts again, and the
//! rest of its part does not in that comparison.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashSet;

use super::MAX_KNOWN;

/// A page of a stack, or an allocation.
struct Part {
    end: usize,
    is_given_up: bool,
}

#[derive(Default)]
pub struct OtherThreads {
    /// By their starts.
    parts: BTreeMap<usize, Part>,
    /// The words that have changed in this comparison, and in the last one.
    changed: FxHashSet<usize>,
    changed_before: FxHashSet<usize>,
    /// The words that others have changed. A short comparison may end before they do so again.
    foreign: FxHashSet<usize>,
    /// Whether this comparison has left out a change that may be the test's.
    pub has_doubts: bool,
}

impl OtherThreads {
    /// Starts a comparison.
    pub fn begin(&mut self) {
        self.parts.clear();
        (self.changed_before, self.has_doubts) = (std::mem::take(&mut self.changed), false);
        if self.foreign.len() >= MAX_KNOWN {
            self.foreign.clear();
        }
    }

    pub fn add(&mut self, Range { start, end }: Range<usize>) {
        self.parts.entry(start).or_insert(Part { end, is_given_up: false });
    }

    fn part_at(&mut self, address: usize) -> Option<&mut Part> {
        let (_, part) = self.parts.range_mut(..=address).next_back()?;
        (address < part.end).then_some(part)
    }

    /// Called with a word that has changed while no thread of the model ran.
    pub fn note_foreign_change(&mut self, address: usize) {
        if let Some(part) = self.part_at(address) {
            part.is_given_up = true;
            self.foreign.insert(address);
        }
    }

    /// Called with a word that has changed while the user's code ran.
    pub fn leaves_out(&mut self, address: usize) -> bool {
        let Some(&mut Part { is_given_up, .. }) = self.part_at(address) else { return false };
        if self.foreign.contains(&address) {
            return true;
        }
        self.changed.insert(address);
        let is_doubtful = is_given_up || !self.changed_before.contains(&address);
        self.has_doubts |= is_doubtful;
        is_doubtful
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_counts_if_the_last_comparison_has_seen_it_and_no_other_thread_is_at_work() {
        let mut others = OtherThreads::default();
        // Whether the change is left out, and whether the probe is done again.
        let mut compare = |foreign, address| {
            others.begin();
            others.add(80..160);
            others.note_foreign_change(foreign);
            (others.leaves_out(address), others.has_doubts)
        };
        let (counts, is_doubtful, is_foreign) = ((false, false), (true, true), (true, false));
        let found = [80, 80, 152, 80, 72, 160].map(|address| compare(160, address));
        assert_eq!(found, [is_doubtful, counts, is_doubtful, is_doubtful, counts, counts]);
        let found = [88, 88, 72].map(|foreign| compare(foreign, 80));
        assert_eq!(found, [is_doubtful, is_doubtful, counts]);
        assert_eq!([compare(72, 88), compare(72, 88)], [is_foreign; 2]);
    }
}
