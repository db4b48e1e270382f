//! The owner's slot allocator: constant-time, and all zeroes when new.

use core::fmt::Debug;
use core::hash::Hash;

use crate::error::{Cause, Resource};
use crate::profile::{Array, Slots, Table, value_traits};

/// What a pool holds.
pub(crate) trait Entry: Copy + Eq + Hash + Debug {
    const VACANT: Self;
    const RESOURCE: Resource;
}

/// Slots count from 1, and 0 ends a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Node<T> {
    older: u32,
    /// The next live slot, or the next free one.
    newer: u32,
    entry: T,
}

impl<T: Entry> Node<T> {
    const VACANT: Self = Self { older: 0, newer: 0, entry: T::VACANT };
}

/// Live slots are linked in order of creation, so a close visits only those.
pub(crate) struct Pool<S: Slots, T: Entry> {
    nodes: Table<S, Node<T>>,
    books: Books,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Books {
    oldest: u32,
    newest: u32,
    live: u32,
    /// The slot freed last, which is likely still in the cache.
    free: u32,
    /// Slots above this one were never used.
    touched: u32,
    worn: bool,
}

const EMPTY: Books = Books { oldest: 0, newest: 0, live: 0, free: 0, touched: 0, worn: false };

value_traits!(Pool<S: Slots, T: Entry> { nodes, books });

impl<const N: usize, T: Entry> Pool<Array<N>, T> {
    pub(crate) const fn fixed() -> Self {
        Self { nodes: Table::fixed([Node::VACANT; N]), books: EMPTY }
    }
}

#[cfg(feature = "alloc")]
impl<T: Entry> Pool<crate::profile::Boxed, T> {
    pub(crate) fn boxed(capacity: usize) -> Result<Self, crate::Error> {
        Ok(Self { nodes: Table::boxed(capacity, |_| Node::VACANT)?, books: EMPTY })
    }
}

impl<S: Slots, T: Entry> Pool<S, T> {
    #[inline]
    pub(crate) fn len(&self) -> u32 {
        self.books.live
    }

    #[inline]
    pub(crate) fn at(&self, slot: u32) -> &T {
        &self.nodes.at(slot).entry
    }

    #[inline]
    pub(crate) fn at_mut(&mut self, slot: u32) -> &mut T {
        &mut self.nodes.at_mut(slot).entry
    }

    /// The entry, live or not, in the slot that a caller's handle names.
    #[inline]
    pub(crate) fn find(&self, parts: (u32, u64)) -> Result<&T, Cause> {
        let node = crate::handle::lookup(&self.nodes, parts).ok_or(Cause::InvalidHandle)?;
        Ok(&node.entry)
    }

    /// The live slot created after `slot`; the oldest one after 0.
    #[inline]
    pub(crate) fn after(&self, slot: u32) -> Option<u32> {
        let next = if slot == 0 { self.books.oldest } else { self.nodes.at(slot).newer };
        (next != 0).then_some(next)
    }

    pub(crate) fn live_slots(&self) -> impl Iterator<Item = u32> {
        core::iter::successors(self.after(0), |&slot| self.after(slot))
    }

    /// Makes a slot live. Its entry is as its last user left it.
    #[inline(always)]
    pub(crate) fn take(&mut self) -> Result<u32, Cause> {
        let slot = if self.books.free != 0 {
            let slot = self.books.free;
            self.books.free = self.nodes.at(slot).newer;
            slot
        } else if (self.books.touched as usize) < self.nodes.len() {
            self.books.touched += 1;
            self.books.touched
        } else if self.books.worn {
            return Err(Cause::WornOut(T::RESOURCE));
        } else {
            return Err(Cause::Full(T::RESOURCE));
        };
        let older = core::mem::replace(&mut self.books.newest, slot);
        *self.link_to_newer(older) = slot;
        let node = self.nodes.at_mut(slot);
        (node.older, node.newer) = (older, 0);
        self.books.live += 1;
        Ok(slot)
    }

    /// Ends a slot's life. It cannot be taken again before `recycle`.
    #[inline(always)]
    pub(crate) fn unlink(&mut self, slot: u32) {
        let node = self.nodes.at_mut(slot);
        let (older, newer) = (core::mem::take(&mut node.older), core::mem::take(&mut node.newer));
        *self.link_to_newer(older) = newer;
        match newer {
            0 => self.books.newest = older,
            _ => self.nodes.at_mut(newer).older = older,
        }
        self.books.live -= 1;
    }

    /// Offers an unlinked slot again, unless it has used its last generation.
    #[inline]
    pub(crate) fn recycle(&mut self, slot: u32, worn: bool) {
        if worn {
            self.books.worn = true;
        } else {
            self.nodes.at_mut(slot).newer = core::mem::replace(&mut self.books.free, slot);
        }
    }

    #[inline]
    fn link_to_newer(&mut self, slot: u32) -> &mut u32 {
        if slot == 0 { &mut self.books.oldest } else { &mut self.nodes.at_mut(slot).newer }
    }
}
