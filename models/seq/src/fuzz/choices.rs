//! Choices that are read from a fuzzer's input.

use arbitrary::Unstructured;

/// The bytes of one input. Once they have run out, every choice is the first.
#[derive(Debug)]
pub struct Choices<'a>(Unstructured<'a>);

impl<'a> Choices<'a> {
    /// Reads choices from the start of `input`.
    pub fn new(input: &'a [u8]) -> Self {
        Self(Unstructured::new(input))
    }

    /// A number from 0 to `limit - 1`.
    pub fn below(&mut self, limit: u32) -> u32 {
        self.0.choose_index(limit as usize).unwrap_or(0) as u32
    }

    /// True once in `odds` times.
    pub fn one_in(&mut self, odds: u32) -> bool {
        self.below(odds) == odds - 1
    }

    /// One of `options`, which must not be empty.
    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len() as u32) as usize]
    }

    /// The bytes that no choice has used.
    pub fn rest(self) -> &'a [u8] {
        self.0.take_rest()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn any_number(&mut self) -> u64 {
        self.0.arbitrary().unwrap_or(0)
    }
}
