//! A set of small numbers, and a hash of one number.

/// A bijection of 64-bit values in which each input bit flips about half of the output.
#[inline]
pub(crate) fn scramble(mut bits: u64) -> u64 {
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

/// A hash of an ordered pair.
#[inline]
pub(crate) fn combine(first: u64, second: u64) -> u64 {
    scramble(scramble(first.wrapping_add(0x9e37_79b9_7f4a_7c15)) ^ second)
}

/// A set that allocates only for members from 64 up. A search copies dozens of these in each step.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct BitSet {
    low: u64,
    /// The members from 64 up, each less 64. Never an empty set.
    high: Option<Box<BitSet>>,
}

impl BitSet {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.low == 0 && self.high.is_none()
    }

    #[inline]
    pub fn contains(&self, member: u32) -> bool {
        match member.checked_sub(64) {
            None => self.low >> member & 1 != 0,
            Some(rest) => self.high.as_ref().is_some_and(|high| high.contains(rest)),
        }
    }

    #[inline]
    pub fn insert(&mut self, member: u32) {
        match member.checked_sub(64) {
            None => self.low |= 1 << member,
            Some(rest) => self.high.get_or_insert_default().insert(rest),
        }
    }

    #[inline]
    pub fn add_all(&mut self, other: &Self) {
        self.low |= other.low;
        if let Some(theirs) = &other.high {
            self.high.get_or_insert_default().add_all(theirs);
        }
    }

    #[inline]
    pub fn remove_all(&mut self, other: &Self) {
        self.low &= !other.low;
        if let (Some(mine), Some(theirs)) = (&mut self.high, &other.high) {
            mine.remove_all(theirs);
            self.high.take_if(|high| high.is_empty());
        }
    }

    pub fn keep_only(&mut self, other: &Self) {
        let mut others = self.clone();
        others.remove_all(other);
        self.remove_all(&others);
    }

    #[inline]
    pub fn is_subset(&self, other: &Self) -> bool {
        self.low & !other.low == 0
            && match (&self.high, &other.high) {
                (None, _) => true,
                (Some(_), None) => false,
                (Some(mine), Some(theirs)) => mine.is_subset(theirs),
            }
    }

    /// The least number that is no member.
    pub fn first_absent(&self) -> u32 {
        match (self.low.trailing_ones(), &self.high) {
            (64, Some(high)) => 64 + high.first_absent(),
            (count, _) => count,
        }
    }

    /// The wrapping sum of `weights` over the members.
    #[inline]
    pub fn sum_of(&self, weights: &[u64]) -> u64 {
        let mut sum = self.high.as_ref().map_or(0, |high| high.sum_of(&weights[64..]));
        let mut left = self.low;
        while left != 0 {
            sum = sum.wrapping_add(weights[left.trailing_zeros() as usize]);
            left &= left - 1;
        }
        sum
    }
}

impl FromIterator<u32> for BitSet {
    fn from_iter<I: IntoIterator<Item = u32>>(members: I) -> Self {
        let mut set = Self::default();
        members.into_iter().for_each(|member| set.insert(member));
        set
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_is_the_same_however_it_came_about() {
        let mut set: BitSet = (0..130).collect();
        assert_eq!(set.first_absent(), 130);
        assert_eq!(set.sum_of(&[2; 130]), 260);
        set.remove_all(&(3..130).collect());
        assert_eq!(set, (0..3).collect());
        let wide: BitSet = [1, 200].into_iter().collect();
        assert!(!wide.is_subset(&set) && !set.contains(200));
        set.add_all(&wide);
        assert!(wide.is_subset(&set) && set.contains(200));
    }
}
