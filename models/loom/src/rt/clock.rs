//! Vector clocks.

use super::graph::{EventId, ThreadId};

/// The threads that need no allocation.
const INLINE: usize = 8;

/// For each thread, one more than the id of its latest event in some set. 0 stands for none.
#[derive(Clone, Debug, Default)]
pub struct Clock {
    first: [u32; INLINE],
    #[expect(clippy::box_collection, reason = "it is nearly always absent, and should be small")]
    rest: Option<Box<Vec<u32>>>,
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

    #[inline]
    pub fn join(&mut self, other: &Self) {
        for thread in 0..INLINE {
            self.first[thread] = self.first[thread].max(other.first[thread]);
        }
        if let Some(theirs) = &other.rest {
            for (ours, &theirs) in self.rest_up_to(theirs.len()).iter_mut().zip(theirs.iter()) {
                *ours = theirs.max(*ours);
            }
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
    fn rest_up_to(&mut self, length: usize) -> &mut [u32] {
        let rest = self.rest.get_or_insert_default();
        rest.resize(rest.len().max(length), 0);
        rest
    }
}
