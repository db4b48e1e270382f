//! What the test's closure has captured in the arenas of other threads.
//!
//! That is all of it if the search has a thread of its own. Else it is a few small allocations, since
//! a thread reuses the chunks that it has freed, whoever made them. The rest of those arenas is left
//! alone, as other tests are at work there.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::rt::wait_loop::arena::{Arena, Found};
use crate::rt::wait_loop::pinned::Pinned;
use crate::rt::wait_loop::reader::WORD;

#[derive(Default)]
pub struct Captured {
    /// The start and the end of each. They are counted in words, so that they are no pointers.
    allocations: BTreeMap<usize, usize>,
    /// The arenas that have been met. It is present only while the closure is searched.
    pub arenas: Option<Vec<Arena>>,
}

impl Captured {
    pub fn allocation_at(&self, address: usize) -> Option<Range<usize>> {
        let (start, end) = self.allocations.range(..=address / WORD).next_back()?;
        Some(start * WORD..end * WORD).filter(|bytes| address <= bytes.end)
    }

    /// Takes in the allocation at this address, if the closure is being searched.
    pub fn add(&mut self, address: usize, statics: &[Range<usize>]) -> Option<Range<usize>> {
        let (arenas, pinned) = (self.arenas.as_mut()?, Pinned::default());
        if !arenas.iter_mut().any(|arena| arena.contains(address)) {
            arenas.push(Arena::around(address, statics)?);
        }
        let found = arenas.iter_mut().find_map(|arena| arena.look_up(&pinned, address))?;
        let Found::Allocation(bytes) = found else { return None };
        self.allocations.insert(bytes.start / WORD, bytes.end / WORD);
        Some(bytes)
    }
}
