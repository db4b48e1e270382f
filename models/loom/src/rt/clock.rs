//! Vector clocks.

use super::graph::{EventId, ThreadId};

/// The threads that need no allocation.
const INLINE: usize = 8;

/// For each thread, one more than the id of its latest event in some set. 0 stands for none.
#[derive(Debug, Default)]
pub struct Clock {
    first: [u32; INLINE],
    #[expect(clippy::box_collection, reason = "it is nearly always absent, and should be small")]
    rest: Option<Box<Vec<u32>>>,
}

// The derived one is not inlined, and a search copies several clocks for each event.
impl Clone for Clock {
    #[inline(always)]
    fn clone(&self) -> Self {
        let rest = self.rest.is_some().then(|| self.clone_rest());
        Self { first: self.first, rest }
    }
}

impl Clock {
    #[inline]
    fn get(&self, thread: ThreadId) -> u32 {
        match self.first.get(thread) {
            Some(&end) => end,
            None => self.rest().get(thread - INLINE).copied().unwrap_or(0),
        }
    }

    /// Whether the set has this event of the thread, or a later one.
    #[inline]
    pub fn covers(&self, thread: ThreadId, event: EventId) -> bool {
        self.get(thread) > event
    }

    #[inline]
    pub fn latest(&self, thread: ThreadId) -> Option<EventId> {
        self.get(thread).checked_sub(1)
    }

    #[inline]
    pub fn set(&mut self, thread: ThreadId, event: EventId) {
        self.reset(thread, Some(event));
    }

    #[inline]
    pub fn reset(&mut self, thread: ThreadId, latest: Option<EventId>) {
        let end = latest.map_or(0, |event| event + 1);
        match self.first.get_mut(thread) {
            Some(old) => *old = end,
            None => self.rest_up_to(thread - INLINE + 1)[thread - INLINE] = end,
        }
    }

    #[inline(always)]
    pub fn join(&mut self, other: &Self) {
        // Every x86-64 can compare vectors of signed numbers, and no id is large enough to differ.
        let later =
            |thread: usize| i32::max(self.first[thread] as i32, other.first[thread] as i32) as u32;
        self.first = std::array::from_fn(later);
        if other.rest.is_some() {
            self.join_rest(other.rest());
        }
    }

    /// An event of this set that the other does not cover.
    pub fn beyond(&self, other: &Self) -> Option<EventId> {
        let threads = INLINE + self.rest().len();
        self.latest((0..threads).find(|&thread| self.get(thread) > other.get(thread))?)
    }

    fn rest(&self) -> &[u32] {
        self.rest.as_deref().map_or(&[], Vec::as_slice)
    }

    #[cold]
    #[expect(clippy::box_collection, reason = "it is the type of the field")]
    fn clone_rest(&self) -> Box<Vec<u32>> {
        Box::new(self.rest().to_vec())
    }

    #[cold]
    fn join_rest(&mut self, theirs: &[u32]) {
        for (ours, &theirs) in self.rest_up_to(theirs.len()).iter_mut().zip(theirs) {
            *ours = theirs.max(*ours);
        }
    }

    #[cold]
    fn rest_up_to(&mut self, length: usize) -> &mut [u32] {
        let rest = self.rest.get_or_insert_default();
        rest.resize(rest.len().max(length), 0);
        rest
    }
}
