//! A quick hash of a few numbers.

/// Two different sequences have the same one so rarely that it can stand for them. So has the sum
/// of those of a set.
#[inline]
pub fn fingerprint(numbers: impl IntoIterator<Item = usize>) -> u64 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let mix = |hash: u64, number| (hash.rotate_left(26) ^ number as u64).wrapping_mul(ODD);
    // `mix` is nearly linear. Without these steps, equal changes to two members of a set can cancel.
    let spread = |hash: u64| (hash ^ hash >> 32).wrapping_mul(ODD);
    let hash = spread(spread(numbers.into_iter().fold(ODD, mix)));
    hash ^ hash >> 32
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn words_that_count_in_step_never_give_the_same_sum() {
        for start in (0x7f90_d801_0000_usize..).step_by(16).take(200) {
            for (words, unit) in [(2, 1_usize), (4, 4), (2, 1 << 32), (4, 1 << 56)] {
                let of_word =
                    |word: usize, count: usize| fingerprint([start + 8 * word, unit * count]);
                let sum =
                    |count| (0..words).map(|it| of_word(it, count)).fold(0, u64::wrapping_add);
                assert_eq!(HashSet::<_>::from_iter((0..100).map(sum)).len(), 100);
            }
        }
    }
}
