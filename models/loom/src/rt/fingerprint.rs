//! A quick hash of a few numbers.

/// Two different sequences have the same one so rarely that it can stand for them.
#[inline]
pub fn fingerprint(numbers: impl IntoIterator<Item = usize>) -> u64 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let mix = |hash: u64, number| (hash.rotate_left(26) ^ number as u64).wrapping_mul(ODD);
    numbers.into_iter().fold(ODD, mix)
}
