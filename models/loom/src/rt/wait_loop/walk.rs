//! Follows chains of pointers through the recorded allocations, the nearest first.
//!
//! As in a conservative garbage collector, any word may be a pointer.

use std::mem::take;

use rustc_hash::FxHashSet;

use super::copies::Copies;
use super::heap::{self, Allocation};
use super::reader::{target_of, words};
use super::snapshot::{MAX_BYTES, weight};

pub type Kind = fn(Allocation) -> bool;

#[derive(Default)]
pub struct Reached {
    pub allocations: Vec<Allocation>,
    /// The weight of those that are taken only because they are near.
    pub shared_weight: usize,
    /// Whether some of the test's own have had no room.
    pub is_cut: bool,
    starts: FxHashSet<usize>,
    pub weight: usize,
}

impl Reached {
    pub fn has(&self, start: usize) -> bool {
        self.starts.contains(&start)
    }

    /// Takes those of the first kind that are nearest to these, and then those of the next, for as long
    /// as there is room. Gives whether all have had room.
    pub fn add_nearest(
        &mut self,
        mut next: Vec<Allocation>,
        room: usize,
        kinds: &[Kind],
        copies: &mut Copies,
    ) -> bool {
        let (before, mut fits) = (self.weight, true);
        for kind in kinds {
            let left = room - (self.weight - before);
            fits &= self.follow(take(&mut next), left, kind, &mut next, copies) <= left;
        }
        self.shared_weight += self.weight - before;
        fits
    }

    /// Takes the wanted allocations to which chains lead from these, the nearest first. The others
    /// are `passed`. Gives the weight that was wanted, which is over `room` if some did not fit.
    fn follow(
        &mut self,
        mut next: Vec<Allocation>,
        mut room: usize,
        is_wanted: impl Fn(Allocation) -> bool,
        passed: &mut Vec<Allocation>,
        copies: &mut Copies,
    ) -> usize {
        let (mut wanted, mut refused, mut taken) = (0, FxHashSet::default(), Vec::new());
        while !next.is_empty() {
            for allocation in next.drain(..) {
                let (start, weight) = (allocation.start, weight(allocation.len));
                if !is_wanted(allocation) {
                    passed.push(allocation);
                } else if weight <= room && self.starts.insert(start) {
                    (wanted, room) = (wanted + weight, room - weight);
                    self.weight += weight;
                    self.allocations.push(allocation);
                    taken.push(allocation.bytes().into());
                } else if !self.starts.contains(&start) && refused.insert(start) {
                    wanted += weight;
                }
            }
            // One call of the system reads all that are equally far.
            next.extend(
                words(&copies.bytes_of(&taken)).filter_map(target_of).filter_map(heap::around),
            );
            taken.clear();
        }
        wanted
    }
}

#[derive(Default)]
pub struct Walk {
    pub reached: Reached,
    /// The allocations of others that it has looked into.
    crossed: Reached,
    /// The first of those on each chain.
    pub shared: Vec<Allocation>,
    pub copies: Copies,
}

/// What lies behind one pointer.
#[derive(Default)]
pub struct Value {
    /// The weight of the test's own allocations, and that of the others on the way to them.
    pub wanted: usize,
    pub crossed: usize,
    /// The starts of those of its own to which the others point.
    pub behind: Vec<usize>,
}

impl Walk {
    pub fn new(copies: Copies) -> Self {
        Self { copies, ..Self::default() }
    }

    /// Takes the test's own allocations to which chains lead from these. If it `crosses`, a chain
    /// may lead through those of others, as through a registry that another test has made.
    pub fn value(
        &mut self,
        mut next: Vec<Allocation>,
        room: usize,
        is_own: impl Fn(Allocation) -> bool,
        crosses: bool,
    ) -> Value {
        let mut value = Value::default();
        while !next.is_empty() {
            let (mut others, left) = (Vec::new(), room.saturating_sub(value.wanted));
            value.wanted +=
                self.reached.follow(take(&mut next), left, &is_own, &mut others, &mut self.copies);
            self.shared.extend(&others);
            if crosses {
                let left = MAX_BYTES.saturating_sub(value.crossed);
                value.crossed += self.crossed.follow(
                    others,
                    left,
                    |it| !is_own(it),
                    &mut next,
                    &mut self.copies,
                );
                value.behind.extend(next.iter().map(|allocation| allocation.start));
            }
        }
        value
    }
}
