//! The pointers in the test's closure and in the statics, and how much lasts behind each.
//!
//! A root is *heavy* if that keeps growing, as a list of results does, or if there is no room for it.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Region;
use crate::rt::wait_loop::heap::MAX_CACHED_BYTES;
use crate::rt::wait_loop::hidden::{Hidden, HiddenRange, hide, hide_range};
use crate::rt::wait_loop::lines::{LINE, MAX_BYTES};

/// A root is heavy once it has grown by this much, and by half.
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
    /// The addresses of those that have grown. They stay heavy whatever they point to.
    grown: FxHashSet<usize>,
    weights: FxHashMap<usize, usize>,
    /// The most that chains have added in one go. The roots are weighed each time it has doubled.
    most_added: usize,
    weighed_until: usize,
}

impl Roots {
    pub fn note_added(&mut self, weight: usize) {
        self.most_added = self.most_added.max(weight);
    }

    pub fn need_weighing(&self) -> bool {
        self.most_added >= self.weighed_until
    }

    /// The first weighing does not count. It comes before the search has made its own lists, to
    /// which old pointers may lead.
    fn has_grown(&mut self, address: usize, weight: usize) -> bool {
        let counts = self.weighed_until > 0 && self.need_weighing();
        let before = counts.then(|| self.weights.insert(address, weight)).flatten();
        let has_grown = before.is_some_and(|before| weight > before + GROWTH.max(before / 2));
        has_grown && self.grown.insert(address)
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
                || self.roots.grown.contains(&address);
            let most = if is_heavy { 0 } else { kind.room().min(MAX_BYTES) };
            let reach = self.reach_from(vec![pointer], most);
            let is_heavy = is_heavy || self.roots.has_grown(address, reach.weight);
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

        let roots = &mut self.roots;
        if roots.need_weighing() {
            let added = std::mem::take(&mut roots.most_added);
            let has_more = heavy.len() > roots.heavy.len();
            roots.weighed_until = 2 * if has_more { GROWTH } else { added.max(GROWTH) };
        }
        roots.heavy = heavy.iter().map(|&(_, root, _)| root).collect();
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

    pub(super) fn reach_from(&mut self, mut words: Vec<Hidden>, most: usize) -> Reach {
        let mut reach = Reach::default();
        while let Some(word) = words.pop().filter(|_| reach.weight <= most) {
            let Some(bytes) = self.target_of(word).and_then(|it| self.extent_to_follow(it)) else {
                continue;
            };
            if self.lasting.is_of_process(&bytes)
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
