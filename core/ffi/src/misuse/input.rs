//! Turns a fuzzer's bytes into arguments. Most are plausible, so that calls get deep.

use corogate_core::MAX_SLOTS;

pub(super) struct Input<'a> {
    bytes: &'a [u8],
    gave_null: bool,
}

impl<'a> Input<'a> {
    /// How far back a handle is picked from.
    pub(super) const RECENT: usize = 4;

    pub(super) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, gave_null: false }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// The next byte, or zero after the end.
    pub(super) fn byte(&mut self) -> u8 {
        self.bytes.split_off_first().copied().unwrap_or(0)
    }

    pub(super) fn rarely(&mut self) -> bool {
        self.byte() >= 240
    }

    pub(super) fn below(&mut self, bound: usize) -> usize {
        usize::from(self.byte()) % bound
    }

    /// Mostly small, sometimes anything.
    pub(super) fn number(&mut self) -> u32 {
        if self.rarely() {
            u32::from_le_bytes([(); 4].map(|()| self.byte()))
        } else {
            self.below(8) as u32
        }
    }

    /// Small or over the limit; those in between only cost time.
    pub(super) fn capacity(&mut self) -> u32 {
        match self.below(5) as u32 {
            4 => MAX_SLOTS as u32 + 1,
            small => small,
        }
    }

    /// The pointer, or sometimes null.
    pub(super) fn pointer<T>(&mut self, pointer: impl Into<Option<T>>) -> Option<T> {
        let pointer = pointer.into().filter(|_| self.byte() < 250);
        self.gave_null |= pointer.is_none();
        pointer
    }

    /// Whether a null was given since this was last asked.
    pub(super) fn take_gave_null(&mut self) -> bool {
        std::mem::take(&mut self.gave_null)
    }

    /// One of the last that were `issued`, most often the very last.
    pub(super) fn recent<T: Copy + Default>(&mut self, issued: &[T]) -> T {
        let age = self.below(2 * Self::RECENT).saturating_sub(Self::RECENT);
        issued.iter().rev().nth(age).copied().unwrap_or_default()
    }

    /// A recent handle, or sometimes a forged one.
    pub(super) fn handle<T: Copy + Default>(
        &mut self,
        issued: &[T],
        forge: fn(u32, u32) -> T,
    ) -> T {
        if self.rarely() { forge(self.number(), self.number()) } else { self.recent(issued) }
    }
}
