//! A set of small numbers, which is cheap to copy and to hash.

use std::fmt;

/// Producers, waits or frames by their numbers, which are below 32.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Set(pub u32);

impl Set {
    pub fn contains(self, number: u32) -> bool {
        self.0 >> number & 1 == 1
    }

    /// Tells whether the number is new.
    pub fn insert(&mut self, number: u32) -> bool {
        let is_new = !self.contains(number);
        self.0 |= 1 << number;
        is_new
    }

    /// Tells whether the number was there.
    pub fn remove(&mut self, number: u32) -> bool {
        let was_there = self.contains(number);
        self.0 &= !(1 << number);
        was_there
    }

    pub fn iter(self) -> impl Iterator<Item = u32> {
        (0..u32::BITS - self.0.leading_zeros()).filter(move |number| self.contains(*number))
    }

    pub fn first(self) -> Option<u32> {
        (self.0 != 0).then(|| self.0.trailing_zeros())
    }

    pub fn last(self) -> Option<u32> {
        self.0.checked_ilog2()
    }
}

impl FromIterator<u32> for Set {
    fn from_iter<I: IntoIterator<Item = u32>>(numbers: I) -> Self {
        Self(numbers.into_iter().fold(0, |bits, number| bits | 1 << number))
    }
}

impl fmt::Debug for Set {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.iter().collect::<Vec<_>>())
    }
}
