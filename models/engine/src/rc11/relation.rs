//! Binary relations on the events of one graph, as matrices of bits.

use super::EventId;

const WORD: usize = u64::BITS as usize;

#[derive(Clone)]
pub struct Relation {
    events: usize,
    /// The words in a row.
    width: usize,
    /// Row `a` has bit `b` if `a` is related to `b`.
    bits: Vec<u64>,
}

impl Relation {
    pub fn empty(events: usize) -> Self {
        let width = events.div_ceil(WORD);
        Self { events, width, bits: vec![0; events * width] }
    }

    pub fn of(events: usize, pairs: impl Iterator<Item = (EventId, EventId)>) -> Self {
        let mut relation = Self::empty(events);
        for (a, b) in pairs {
            relation.insert(a, b);
        }
        relation
    }

    pub fn insert(&mut self, a: EventId, b: EventId) {
        self.bits[a * self.width + b / WORD] |= 1 << (b % WORD);
    }

    pub fn contains(&self, a: EventId, b: EventId) -> bool {
        self.bits[a * self.width + b / WORD] >> (b % WORD) & 1 == 1
    }

    /// Relates `a` to all that `b` is related to.
    pub fn add_row(&mut self, a: EventId, b: EventId) {
        for word in 0..self.width {
            self.bits[a * self.width + word] |= self.bits[b * self.width + word];
        }
    }

    /// R ∪ S
    pub fn or(&self, other: &Self) -> Self {
        self.combine(other, |ours, theirs| ours | theirs)
    }

    /// R ∩ S
    pub fn and(&self, other: &Self) -> Self {
        self.combine(other, |ours, theirs| ours & theirs)
    }

    /// R \ S
    pub fn without(&self, other: &Self) -> Self {
        self.combine(other, |ours, theirs| ours & !theirs)
    }

    /// R?
    pub fn optional(&self) -> Self {
        self.or(&Self::of(self.events, (0..self.events).map(|id| (id, id))))
    }

    /// R; S
    ///
    /// A large S is taken eight rows at a time, with a table of their unions (the method of the
    /// Four Russians).
    pub fn then(&self, other: &Self) -> Self {
        let group = if self.events < 256 { 1 } else { 8 };
        let width = self.width;
        let mut result = Self::empty(self.events);
        let mut unions = vec![0; width << group];
        for first in (0..self.events).step_by(group) {
            let rows = group.min(self.events - first);
            if other.bits[first * width..(first + rows) * width].iter().all(|&word| word == 0) {
                continue;
            }
            for subset in 1..1_usize << rows {
                let lowest = first + subset.trailing_zeros() as usize;
                let rest = subset & (subset - 1);
                for word in 0..width {
                    unions[subset * width + word] =
                        unions[rest * width + word] | other.bits[lowest * width + word];
                }
            }
            for a in 0..self.events {
                let word = self.bits[a * width + first / WORD];
                let subset = (word >> (first % WORD)) as usize & ((1 << group) - 1);
                if subset != 0 {
                    let row = &mut result.bits[a * width..][..width];
                    for (word, union) in row.iter_mut().zip(&unions[subset * width..]) {
                        *word |= union;
                    }
                }
            }
        }
        result
    }

    /// R⁺, of a relation that leads only to later events.
    pub fn transitive(&self) -> Self {
        let mut closure = Self::empty(self.events);
        for a in (0..self.events).rev() {
            for b in self.successors(a) {
                if !closure.contains(a, b) {
                    closure.insert(a, b);
                    closure.add_row(a, b);
                }
            }
        }
        closure
    }

    pub fn is_irreflexive(&self) -> bool {
        (0..self.events).all(|id| !self.contains(id, id))
    }

    /// Whether all events can be taken away, each when nothing leads to it any more.
    pub fn is_acyclic(&self) -> bool {
        let mut predecessors = vec![0_usize; self.events];
        for b in (0..self.events).flat_map(|a| self.successors(a)) {
            predecessors[b] += 1;
        }
        let mut free: Vec<EventId> = (0..self.events).filter(|&id| predecessors[id] == 0).collect();
        while let Some(a) = free.pop() {
            for b in self.successors(a) {
                predecessors[b] -= 1;
                if predecessors[b] == 0 {
                    free.push(b);
                }
            }
        }
        predecessors.iter().all(|&count| count == 0)
    }

    fn successors(&self, a: EventId) -> impl Iterator<Item = EventId> {
        let row = &self.bits[a * self.width..][..self.width];
        row.iter().enumerate().flat_map(|(index, &word)| {
            let mut left = word;
            std::iter::from_fn(move || {
                let bit = (left != 0).then(|| left.trailing_zeros() as usize)?;
                left &= left - 1;
                Some(index * WORD + bit)
            })
        })
    }

    fn combine(&self, other: &Self, word: impl Fn(u64, u64) -> u64) -> Self {
        let words = self.bits.iter().zip(&other.bits);
        Self { bits: words.map(|(&ours, &theirs)| word(ours, theirs)).collect(), ..*self }
    }
}
