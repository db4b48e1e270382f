//! The allocations that are older than a run, and that it can reach.
//!
//! Between two runs, each chain of pointers to them begins in the test's closure or in a static. The
//! test's own are all taken. Of those of other threads, and of a value that keeps growing, only the
//! nearest are.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::copies::Copies;
use super::heap::{self, Allocation, Test};
use super::reader::{Span, targets_read_by};
use super::snapshot::MAX_BYTES;
use super::walk::{Reached, Walk};

/// A value keeps growing once it has grown so many times by this much, as a list of results does.
/// It may grow once only because executions differ.
const GROWTHS: u8 = 3;
const GROWTH: usize = 64 << 10;

/// Beyond this weight, what others have put in a value is looked through only once in a search.
const LARGE: usize = 256 << 10;

#[derive(Default)]
pub struct Lasting {
    /// By the address of the pointer that leads to the value.
    growths: FxHashMap<usize, Growth>,
    /// For each value with a `LARGE` part of others, the test's own allocations behind that part.
    behind_large: FxHashMap<usize, Vec<usize>>,
    has_looked: bool,
    /// What the last walk has read.
    read: Vec<Span>,
}

struct Growth {
    weight: usize,
    times: u8,
}

/// The most that the test's own allocations may weigh, and the nearest of the others.
#[derive(Clone, Copy)]
pub struct Room {
    pub own: usize,
    pub shared: usize,
}

impl Lasting {
    /// Called between two runs.
    pub fn reach(
        &mut self,
        closure: &Range<usize>,
        statics: &[Range<usize>],
        room: Room,
    ) -> Reached {
        let (mut walk, own) =
            (Walk::new(Copies::of(std::mem::take(&mut self.read))), Test::current());
        for roots in [closure].into_iter().chain(statics).filter(|it| it.len() <= MAX_BYTES) {
            for (address, first) in pointers_in(roots, &mut walk.copies) {
                let is_growing = self.keeps_growing(address);
                let is_own = |it: Allocation| match it.is_of_search {
                    true => it.test == own && !is_growing,
                    false => it.test == own || roots == closure,
                };
                let left = room.own - walk.reached.weight;
                let known = self.behind_large.get(&address);
                let behind = known.into_iter().flatten().copied().filter_map(heap::starting_at);
                let firsts = [first].into_iter().chain(behind).collect();
                let value = walk.value(firsts, left, is_own, known.is_none() && !is_growing);
                if value.crossed > LARGE {
                    self.behind_large.insert(address, value.behind);
                }
                self.note_weight(address, value.wanted);
                if self.keeps_growing(address) != is_growing {
                    return self.reach(closure, statics, room);
                }
                walk.reached.is_cut |= value.wanted > left;
            }
        }
        self.has_looked = true;
        walk.reached.add_nearest(walk.shared, room.shared, &[|_| true], &mut walk.copies);
        self.read = walk.copies.into_asked();
        walk.reached
    }

    fn note_weight(&mut self, address: usize, weight: usize) {
        let at_first = Growth { weight: if self.has_looked { 0 } else { weight }, times: 0 };
        let growth = self.growths.entry(address).or_insert(at_first);
        if weight > growth.weight + GROWTH && growth.times < GROWTHS {
            let has_outgrown_room = growth.weight <= MAX_BYTES && weight > MAX_BYTES;
            *growth = Growth {
                weight,
                times: if has_outgrown_room { GROWTHS } else { growth.times + 1 },
            };
        }
    }

    fn keeps_growing(&self, address: usize) -> bool {
        self.growths.get(&address).is_some_and(|growth| growth.times == GROWTHS)
    }
}

/// The words of a range that point to an allocation, each with its address.
fn pointers_in(range: &Range<usize>, copies: &mut Copies) -> Vec<(usize, Allocation)> {
    let targets = targets_read_by(|spans| copies.bytes_of(spans), range).into_iter();
    targets.filter_map(|(address, target)| Some((address, heap::around(target)?))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether a value keeps growing after each of these weights. The first look may not find it.
    fn is_growing_after(weights: [Option<usize>; 4]) -> [bool; 4] {
        const ADDRESS: usize = 8;
        let mut lasting = Lasting::default();
        weights.map(|weight| {
            weight.inspect(|&weight| lasting.note_weight(ADDRESS, weight));
            lasting.reach(&(0..0), &[], Room { own: 0, shared: 0 });
            lasting.keeps_growing(ADDRESS)
        })
    }

    #[test]
    fn a_value_keeps_growing_after_three_large_steps_or_one_beyond_the_room() {
        let steps = |step: usize| [0, 1, 2, 3].map(|times| Some(times * step));
        assert_eq!(is_growing_after(steps(GROWTH + 1)), [false, false, false, true]);
        assert_eq!(is_growing_after(steps(GROWTH / 2)), [false; 4]);
        let huge = Some(MAX_BYTES + 1);
        assert_eq!(is_growing_after([huge; 4]), [false; 4]);
        assert_eq!(is_growing_after([None, huge, huge, huge]), [false, true, true, true]);
    }
}
