//! What the test's closure has captured in the arenas of other threads, up to a limit.
//!
//! That is all of it if the search has a thread of its own. Else it is a few small allocations, since
//! a thread reuses the chunks that it has freed, whoever made them. The rest of those arenas is left
//! alone, as other tests are at work there.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::rt::wait_loop::arena::{Arena, Found};
use crate::rt::wait_loop::pinned::Pinned;
use crate::rt::wait_loop::reader::WORD;

/// Each takes calls to the system, and old pointers may lead to all that other tests have left.
const MAX_ALLOCATIONS: usize = 128;

#[derive(Default)]
pub struct Captured {
    /// The start and the end of each. They are counted in words, so that they are no pointers.
    allocations: BTreeMap<usize, usize>,
    arenas: Vec<Arena>,
}

impl Captured {
    pub fn contains(&self, address: usize) -> bool {
        let last = self.allocations.range(..=address / WORD).next_back();
        last.is_some_and(|(_, end)| address <= end * WORD)
    }

    pub fn has_room(&self) -> bool {
        self.allocations.len() < MAX_ALLOCATIONS
    }

    /// Takes in the allocation at an address, as it is now. The test may have made it grow.
    pub fn add(&mut self, address: usize, statics: &[Range<usize>]) -> Option<Range<usize>> {
        if !self.arenas.iter_mut().any(|arena| arena.contains(address)) {
            self.arenas.push(Arena::around(address, statics)?);
        }
        let pinned = Pinned::default();
        let found = self.arenas.iter_mut().find_map(|arena| arena.look_up(&pinned, address))?;
        let Found::Allocation(bytes) = found else { return None };
        let (start, end) = (bytes.start / WORD, bytes.end / WORD);
        while let Some((&covered, _)) = self.allocations.range(start..end).next() {
            self.allocations.remove(&covered);
        }
        self.allocations.insert(start, end);
        Some(bytes)
    }
}
