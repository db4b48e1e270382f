//! Room for copies of memory. It is mapped when it is first needed, and is no part of the heap,
//! which is what the copies are of.

use std::cell::LazyCell;

use memmap2::MmapMut;

use super::lines::MAX_BYTES;

pub struct Copies<const COUNT: usize>(LazyCell<MmapMut>);

impl<const COUNT: usize> Default for Copies<COUNT> {
    fn default() -> Self {
        Self(LazyCell::new(|| MmapMut::map_anon(COUNT * MAX_BYTES).expect("memory for copies")))
    }
}

impl<const COUNT: usize> Copies<COUNT> {
    pub fn all(&self) -> &[u8] {
        &self.0
    }

    /// The copies are numbered in a circle.
    pub fn get(&self, number: usize) -> &[u8] {
        &self.0[number % COUNT * MAX_BYTES..][..MAX_BYTES]
    }

    pub fn get_mut(&mut self, number: usize) -> &mut [u8] {
        &mut self.0[number % COUNT * MAX_BYTES..][..MAX_BYTES]
    }
}
