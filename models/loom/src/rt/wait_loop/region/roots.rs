//! The pointers in the test's closure and in the statics, and how much lasts behind each.
//!
//! A root is *heavy* if that keeps growing, as a list of results does, or if there is no room for it.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Region;
use crate::rt::wait_loop::heap::MAX_CACHED_BYTES;
use crate::rt::wait_loop::hidden::{Hidden, HiddenRange, hide, hide_range};
use crate::rt::wait_loop::lines::{LINE, MAX_BYTES};

/// A root is heavy once it has grown so many times by this much. It may seem to grow
/// once, through old pointers or since executions differ.
const GROWTHS: u8 = 3;
const GROWTH: usize = 64 << 10;

/// What counts of an allocation, since even a small one takes time to find.
pub fn weight(bytes: &Range<usize>) -> usize {
    bytes.len().max(LINE)
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Captured,
    /// A static that the test has set, as far as one can tell.
    NewStatic,
    OldStatic,
}

impl Kind {
    /// The most that all light roots of this kind weigh. The lightest come first.
    fn room(self) -> usize {
        match self {
            Self::Captured => usize::MAX,
            Self::NewStatic => 2 << 20,
            Self::OldStatic => 256 << 10,
        }
    }
}

#[derive(Default)]
pub struct Roots {
    /// The pointers of the statics into this heap, before the first run.
    pub first_statics: FxHashSet<Hidden>,
    /// The values of the heavy ones, by their addresses. Each stays so while it is not changed.
    heavy: FxHashMap<usize, Hidden>,
    /// By their addresses. One that has grown stays heavy whatever it points to.
    growths: FxHashMap<usize, Growth>,
    /// The most that chains have added in one go in this run, and how much calls for a weighing.
    most_added: usize,
    weighed_until: usize,
}

struct Growth {
    weight: usize,
    times: u8,
}

impl Roots {
    pub fn note_added(&mut self, weight: usize) {
        self.most_added = self.most_added.max(weight);
    }

    /// Called before each run. The roots are weighed whenever what chains add has risen.
    pub fn need_weighing(&mut self) -> bool {
        let added = std::mem::take(&mut self.most_added);
        let (is_due, next) = (added >= self.weighed_until, added + GROWTH.max(added / 16));
        self.weighed_until = if is_due { next } else { next.min(self.weighed_until) };
        is_due
    }

    fn note_weight(&mut self, address: usize, weight: usize) {
        let growth = self.growths.entry(address).or_insert(Growth { weight, times: 0 });
        if weight > growth.weight + GROWTH {
            *growth = Growth { weight, times: growth.times + 1 };
        }
    }

    fn keeps_growing(&self, address: usize) -> bool {
        self.growths.get(&address).is_some_and(|growth| growth.times >= GROWTHS)
    }
}

/// What can be reached from some pointers.
#[derive(Default)]
pub struct Reach {
    /// It stops once this is over its limit.
    pub weight: usize,
    /// Those of its allocations, by their starts.
    pub weights: FxHashMap<Hidden, usize>,
    /// The first allocation, and the large ones.
    notable: Vec<HiddenRange>,
}

impl Region {
    /// The addresses of the heavy roots that have changed since they were weighed.
    pub(super) fn overwritten_roots(&self) -> Vec<usize> {
        let (mut words, heavy) = (self.pinned.words(), self.roots.heavy.iter());
        heavy.filter(|&(&at, &old)| words.get(at).map(hide) != Some(old)).map(|it| *it.0).collect()
    }

    /// Finds the heavy roots, and gives some of the allocations that lie only behind them, each
    /// with the address of its root.
    pub(super) fn weigh_roots(&mut self) -> FxHashMap<HiddenRange, usize> {
        let (mut heavy, mut others) = (Vec::new(), Vec::new());
        for (kind, address, pointer) in self.list_roots() {
            let is_heavy = self.roots.heavy.get(&address) == Some(&pointer)
                || self.roots.keeps_growing(address);
            let most = if is_heavy { 0 } else { kind.room().min(MAX_BYTES) };
            let reach = self.reach_from(vec![pointer], most);
            if !is_heavy {
                self.roots.note_weight(address, reach.weight);
            }
            let is_heavy = is_heavy || self.roots.keeps_growing(address);
            if is_heavy { &mut heavy } else { &mut others }.push((kind, (address, pointer), reach));
        }
        others.sort_by_key(|(kind, _, reach)| (*kind, reach.weight));

        let (mut light, mut used) = (FxHashMap::default(), [0; 3]);
        for (kind, root, reach) in others {
            let new = reach.weights.iter().filter(|(start, _)| !light.contains_key(*start));
            let weight = used[kind as usize] + new.map(|(_, weight)| weight).sum::<usize>();
            if weight.max(reach.weight) > kind.room() {
                heavy.push((kind, root, reach));
            } else {
                used[kind as usize] = weight;
                light.extend(reach.weights);
            }
        }

        self.roots.heavy = heavy.iter().map(|&(_, root, _)| root).collect();
        let behind =
            heavy.iter().flat_map(|(_, root, it)| it.notable.iter().map(|&it| (it, root.0)));
        behind.filter(|(bytes, _)| !light.contains_key(&hide(bytes.get().start))).collect()
    }

    /// Each has its address and its value.
    fn list_roots(&self) -> Vec<(Kind, usize, Hidden)> {
        let mut roots = Vec::new();
        let closure = self.closure.clone();
        self.for_each_pointer(closure, |at, pointer| roots.push((Kind::Captured, at, pointer)));
        self.for_each_pointer_in_statics(|at, pointer| {
            let is_new = self.heap.may_contain(pointer.get())
                && !self.roots.first_statics.contains(&pointer);
            roots.push((if is_new { Kind::NewStatic } else { Kind::OldStatic }, at, pointer));
        });
        roots
    }

    /// With a limit of 0 it gives the first allocation, whoever owns it.
    pub(super) fn reach_from(&mut self, mut words: Vec<Hidden>, most: usize) -> Reach {
        let mut reach = Reach::default();
        while let Some(word) = words.pop().filter(|_| reach.weight <= most) {
            let Some(bytes) = self.target_of(word).and_then(|it| self.extent_to_follow(it)) else {
                continue;
            };
            if most > 0 && self.lasting.is_of_process(&bytes)
                || reach.weights.insert(hide(bytes.start), weight(&bytes)).is_some()
            {
                continue;
            }
            if reach.weight == 0 || bytes.len() > MAX_CACHED_BYTES {
                reach.notable.push(hide_range(&bytes));
            }
            reach.weight += weight(&bytes);
            if reach.weight <= most {
                self.list_targets(bytes, &mut words);
            }
        }
        reach
    }
}
