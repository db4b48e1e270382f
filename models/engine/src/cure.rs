//! The smallest strengthening of orderings under which a failing check holds.
//!
//! A stronger ordering only takes executions away. So if the check fails with some places at
//! SeqCst, every cure changes one of the others. The search collects such sets, and tries the
//! fewest places that have a member in each, until the check holds. Then it weakens each of those
//! places as far as it can.

use std::collections::HashMap;
use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};

/// What an operation does, which decides the orderings that it can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A load, or the failure of a compare-exchange.
    Load,
    /// A store.
    Store,
    /// A read-modify-write, or a fence.
    Update,
}

/// One ordering in the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    /// Its operation.
    pub kind: Kind,
    /// The ordering as it is written.
    pub order: Ordering,
}

impl Place {
    /// The orderings that are stronger than its own, the weakest first.
    fn stronger(self) -> &'static [Ordering] {
        match (self.kind, self.order) {
            (_, SeqCst) => &[],
            (Kind::Load, Relaxed) => &[Acquire, SeqCst],
            (Kind::Store, Relaxed) => &[Release, SeqCst],
            (Kind::Update, Relaxed) => &[Acquire, Release, AcqRel, SeqCst],
            (Kind::Update, Acquire | Release) => &[AcqRel, SeqCst],
            _ => &[SeqCst],
        }
    }
}

/// The index of a place, and its new ordering.
pub type Change = (usize, Ordering);

/// How the search ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cure {
    /// The check holds with these changes, and with none at fewer places.
    Found(Vec<Change>),
    /// It fails even with every place at SeqCst.
    None,
    /// A trial was not decided.
    Unknown,
}

/// Finds a cure for a check that fails as it is written.
///
/// `holds` decides the check under some changes, and is never asked the same twice. It gives `None`
/// to end the search, as when time is up.
pub fn smallest(places: &[Place], holds: impl FnMut(&[Change]) -> Option<bool>) -> Cure {
    let mut trials = Trials { holds, known: HashMap::from([(Vec::new(), false)]) };
    trials.search(places).unwrap_or(Cure::Unknown)
}

struct Trials<F> {
    holds: F,
    known: HashMap<Vec<Change>, bool>,
}

impl<F: FnMut(&[Change]) -> Option<bool>> Trials<F> {
    fn search(&mut self, places: &[Place]) -> Option<Cure> {
        let all: Vec<usize> = (0..places.len()).filter(|&at| places[at].order != SeqCst).collect();
        if !self.holds_at_seq_cst(&all)? {
            return Some(Cure::None);
        }
        let (mut needed, mut chosen) = (Vec::new(), Vec::new());
        while !self.holds_at_seq_cst(&chosen)? {
            let others: Vec<usize> =
                all.iter().copied().filter(|at| !chosen.contains(at)).collect();
            let fewest = chosen.len();
            self.grow_failing(&mut chosen, &others)?;
            needed.push(others.into_iter().filter(|at| !chosen.contains(at)).collect());
            // Only trials that contradict each other leave no such set.
            chosen = (fewest..=all.len()).find_map(|size| hitting_set(&needed, &[], size))?;
        }

        let mut changes = at_seq_cst(&chosen);
        for index in 0..changes.len() {
            for &order in places[changes[index].0].stronger() {
                changes[index].1 = order;
                if self.holds(&changes)? {
                    break;
                }
            }
        }
        Some(Cure::Found(changes))
    }

    /// Adds all of `others` with which the check still fails. Failing trials are the quick ones.
    fn grow_failing(&mut self, failing: &mut Vec<usize>, others: &[usize]) -> Option<()> {
        let together = [failing, others].concat();
        if !self.holds_at_seq_cst(&together)? {
            *failing = together;
        } else if others.len() > 1 {
            let (left, right) = others.split_at(others.len() / 2);
            self.grow_failing(failing, left)?;
            self.grow_failing(failing, right)?;
        }
        Some(())
    }

    fn holds_at_seq_cst(&mut self, places: &[usize]) -> Option<bool> {
        self.holds(&at_seq_cst(places))
    }

    fn holds(&mut self, changes: &[Change]) -> Option<bool> {
        if let Some(&holds) = self.known.get(changes) {
            return Some(holds);
        }
        let holds = (self.holds)(changes)?;
        self.known.insert(changes.to_vec(), holds);
        Some(holds)
    }
}

fn at_seq_cst(places: &[usize]) -> Vec<Change> {
    let mut changes: Vec<Change> = places.iter().map(|&place| (place, SeqCst)).collect();
    changes.sort_by_key(|&(place, _)| place);
    changes
}

/// At most `size` places, `chosen` among them, with a member in each set.
fn hitting_set(sets: &[Vec<usize>], chosen: &[usize], size: usize) -> Option<Vec<usize>> {
    let missed = sets.iter().filter(|set| !set.iter().any(|place| chosen.contains(place)));
    match missed.min_by_key(|set| set.len()) {
        None => Some(chosen.to_vec()),
        Some(_) if chosen.len() == size => None,
        Some(set) => {
            set.iter().find_map(|&place| hitting_set(sets, &[chosen, &[place]].concat(), size))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const UPDATES: [Place; 12] = [Place { kind: Kind::Update, order: Relaxed }; 12];

    fn has(changes: &[Change], place: usize, least: Ordering) -> bool {
        let is_enough = |order| [least, AcqRel, SeqCst].contains(&order);
        changes.iter().any(|&(at, order)| at == place && is_enough(order))
    }

    #[test]
    fn it_finds_the_fewest_places_and_their_weakest_orderings() {
        let cure = smallest(&UPDATES, |changes| {
            let three = [0, 1, 2].iter().all(|&place| has(changes, place, Acquire));
            Some(three || has(changes, 5, Release) && has(changes, 11, Acquire))
        });
        assert_eq!(cure, Cure::Found(vec![(5, Release), (11, Acquire)]));
    }

    #[test]
    fn it_tells_no_cure_from_an_unfinished_search() {
        assert_eq!(smallest(&UPDATES, |_| Some(false)), Cure::None);
        let only_first = |changes: &[Change]| (changes.len() == UPDATES.len()).then_some(true);
        assert_eq!(smallest(&UPDATES, only_first), Cure::Unknown);
    }
}
