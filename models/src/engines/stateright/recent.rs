//! Each worker's own memory of what it has lately worked out.
//!
//! Many states differ only in where the other threads are, so a thread's leaps are mostly known.
//! Most lead to a state that the worker has just met. Turning those away here spares building the
//! state, and spares the shared table a cache miss and a lock, for which the workers would fight.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::leaps::Prospect;
use super::space::Outlook;

/// Both tables should fit in a core's own cache.
const STATES: usize = 1 << 15;
const PROSPECTS: usize = 3500;

pub(super) struct Recent {
    pub states: States,
    pub prospects: Prospects,
}

thread_local!(static RECENT: RefCell<Option<(u64, Recent)>> = const { RefCell::new(None) });

impl Recent {
    /// This thread's memory of the search with this number. A thread can outlive a search.
    #[inline]
    pub fn of<T>(search: u64, work: impl FnOnce(&mut Self) -> T) -> T {
        RECENT.with_borrow_mut(|recent| {
            recent.take_if(|(number, _)| *number != search);
            work(&mut recent.get_or_insert_with(|| (search, Self::new(STATES))).1)
        })
    }

    /// One that turns no state away, for walking a path again.
    pub fn forgetful() -> Self {
        Self::new(0)
    }

    fn new(states: usize) -> Self {
        Self { states: States(vec![0; states]), prospects: Prospects::default() }
    }
}

pub(super) struct States(Vec<u64>);

impl States {
    /// Returns `false` only if this worker has added the fingerprint before.
    #[inline]
    pub fn add(&mut self, fingerprint: u64) -> bool {
        let Some(slot) = self.0.get_mut(fingerprint as usize % STATES) else { return true };
        std::mem::replace(slot, fingerprint) != fingerprint || fingerprint == 0
    }
}

#[derive(Default)]
pub(super) struct Prospects(FxHashMap<Outlook, Prospect>);

impl Prospects {
    #[inline]
    pub fn get(&mut self, outlook: Outlook, work_out: impl FnOnce() -> Prospect) -> &Prospect {
        if self.0.len() == PROSPECTS {
            self.0.clear();
        }
        self.0.entry(outlook).or_insert_with(work_out)
    }
}

#[cfg(test)]
mod tests {
    use rustc_hash::FxHashSet;

    use super::super::graph::Graph;
    use super::super::leaps::{Leaper, Racy};
    use super::super::space::Space;
    use super::super::{Granularity, Symmetry};
    use super::*;
    use crate::{scenarios, suite::Case};

    /// Counts the states. In each, `kept` must give the leaps that an empty memory gives, and turn
    /// away only those to a state that it has let through before.
    fn walk(space: &Space, racy: &Racy, kept: &mut Recent) -> Result<usize, Racy> {
        let (leaper, mut seen) = (Leaper { space, racy }, FxHashSet::default());
        let mut open = vec![space.initial(space.graph.model.initial.clone())];
        while let Some(state) = open.pop() {
            let (mut fresh, mut remembered) = (Vec::new(), Vec::new());
            leaper.leaps(&state, &mut Recent::forgetful(), &mut fresh)?;
            leaper.leaps(&state, kept, &mut remembered)?;
            assert_eq!(fresh.len(), remembered.len());
            for (fresh, remembered) in fresh.into_iter().zip(remembered) {
                let is_new = seen.insert(fresh.to.as_ref().unwrap().fingerprint());
                assert!(remembered == fresh || remembered.to.is_none() && !is_new);
                open.extend(fresh.to.filter(|_| is_new).map(|to| *to));
            }
        }
        Ok(seen.len())
    }

    #[test]
    fn remembering_changes_no_leap_and_hides_no_state() {
        for (name, producers) in [("request-vs-terminal-close", 3), ("post-vs-sleep", 2)] {
            let model = Case::new(&scenarios::find(name).unwrap(), producers).model();
            for symmetry in [Symmetry::None, Symmetry::Slots] {
                let graph = Graph::new(&model, Granularity::Folded).forgetful();
                let (space, mut racy) = (Space::new(graph, symmetry), Racy::default());
                let states = loop {
                    match walk(&space, &racy, &mut Recent::new(STATES)) {
                        Ok(states) => break states,
                        Err(places) => racy.extend(places),
                    }
                };
                assert!(states > 1000, "{name} has only {states} states");
            }
        }
    }
}
