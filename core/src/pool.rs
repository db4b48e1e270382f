//! The owner's slot allocator: constant-time, and all zeroes when new.

use core::fmt::Debug;
use core::hash::Hash;
use core::mem::{replace, take};

use crate::error::{Cause, Resource};
use crate::handle::{index, lookup};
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
    #[inline]
    pub(crate) fn boxed(capacity: usize) -> Result<Self, crate::Error> {
        Ok(Self { nodes: Table::boxed(capacity, |_| Node::VACANT)?, books: EMPTY })
    }

    pub(crate) fn grow(&mut self, capacity: usize) -> Result<(), crate::Error> {
        self.nodes.grow(capacity, Node::VACANT)
    }
}

impl<S: Slots, T: Entry> Pool<S, T> {
    #[inline]
    pub(crate) fn len(&self) -> u32 {
        self.books.live
    }

    #[inline]
    pub(crate) fn capacity(&self) -> usize {
        self.nodes.len()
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
        let node = lookup(&self.nodes, parts).ok_or(Cause::InvalidHandle)?;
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
    pub(crate) fn take(&mut self) -> Result<(u32, &mut T), Cause> {
        let (nodes, books) = (&mut *self.nodes, &mut self.books);
        let slot = if books.free != 0 {
            let next = nodes[index(books.free)].newer;
            replace(&mut books.free, next)
        } else if (books.touched as usize) < nodes.len() {
            books.touched += 1;
            books.touched
        } else if books.worn {
            return Err(Cause::WornOut(T::RESOURCE));
        } else {
            return Err(Cause::Full(T::RESOURCE));
        };
        let older = replace(&mut books.newest, slot);
        match older {
            0 => books.oldest = slot,
            _ => nodes[index(older)].newer = slot,
        }
        books.live += 1;
        let node = &mut nodes[index(slot)];
        (node.older, node.newer) = (older, 0);
        Ok((slot, &mut node.entry))
    }

    /// Ends a slot's life. It cannot be taken again before `recycle`.
    #[inline(always)]
    pub(crate) fn unlink(&mut self, slot: u32) {
        self.books.unlink(&mut self.nodes, slot);
    }

    /// Offers an unlinked slot again, unless it has used its last generation.
    #[inline]
    pub(crate) fn recycle(&mut self, slot: u32, worn: bool) {
        self.books.recycle(&mut self.nodes, slot, worn);
    }

    /// Vacates a slot, unlinks it and recycles it.
    #[inline(always)]
    pub(crate) fn free(&mut self, slot: u32, worn: bool) {
        let nodes = &mut *self.nodes;
        nodes[index(slot)].entry = T::VACANT;
        self.books.unlink(nodes, slot);
        self.books.recycle(nodes, slot, worn);
    }
}

/// These take a slice, whose address and length then stay in registers across the stores.
impl Books {
    #[inline(always)]
    fn unlink<T>(&mut self, nodes: &mut [Node<T>], slot: u32) {
        let node = &mut nodes[index(slot)];
        let (older, newer) = (take(&mut node.older), take(&mut node.newer));
        match older {
            0 => self.oldest = newer,
            _ => nodes[index(older)].newer = newer,
        }
        match newer {
            0 => self.newest = older,
            _ => nodes[index(newer)].older = older,
        }
        self.live -= 1;
    }

    #[inline(always)]
    fn recycle<T>(&mut self, nodes: &mut [Node<T>], slot: u32, worn: bool) {
        if worn {
            self.worn = true;
        } else {
            nodes[index(slot)].newer = replace(&mut self.free, slot);
        }
    }
}
