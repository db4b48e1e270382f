//! The order of the writes to each word, which need not be the order in which they ran.

use std::collections::HashMap;

use crate::{Origin, Trace};

/// The place of each write in the modification order of its word.
pub(crate) struct ModificationOrder {
    /// By step. An initial value has rank 0, and so has a step that writes nothing.
    ranks: Vec<usize>,
}

impl ModificationOrder {
    /// Accepts an invalid trace too, so that validation can use it.
    pub fn of(trace: &Trace) -> Self {
        // A linked list for each word.
        let mut next: HashMap<(usize, Origin), usize> = HashMap::new();
        let mut last: HashMap<usize, Origin> = HashMap::new();
        for (index, step) in trace.steps.iter().enumerate() {
            let Some((word, _)) = step.written() else { continue };
            let last = last.entry(word).or_insert(Origin::Initial);
            let follows = step.follows.filter(|write| write.step() < Some(index)).unwrap_or(*last);
            if let Some(displaced) = next.insert((word, follows), index) {
                next.insert((word, Origin::Step(index)), displaced);
            }
            if follows == *last {
                *last = Origin::Step(index);
            }
        }
        let mut ranks = vec![0; trace.steps.len()];
        for word in last.into_keys() {
            let (mut write, mut rank) = (Origin::Initial, 0);
            while let Some(index) = next.remove(&(word, write)) {
                rank += 1;
                ranks[index] = rank;
                write = Origin::Step(index);
            }
        }
        Self { ranks }
    }

    /// Of two writes to one word, the later has the higher rank.
    pub fn rank(&self, write: Origin) -> usize {
        write.step().map_or(0, |index| self.ranks[index])
    }
}
