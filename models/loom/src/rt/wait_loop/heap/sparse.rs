//! An array with an entry for each part of the address space.
//!
//! The hooks use it from any thread, so it takes no lock and uses no allocator.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicUsize};

use memmap2::MmapMut;

use crate::rt::wait_loop::reader::WORD;

const BITS_PER_LEVEL: u32 = 16;

static IS_COMPLETE: AtomicBool = AtomicBool::new(true);

thread_local!(static IS_GROWING: Cell<bool> = const { Cell::new(false) });

/// Whether there has been room for each entry.
pub fn is_complete() -> bool {
    IS_COMPLETE.load(Relaxed)
}

/// Whether the calling thread is mapping a node. The hook must then set no entry.
#[inline]
pub fn is_growing() -> bool {
    IS_GROWING.get()
}

/// Zeros, of which only the parts that have been set take memory. It is a tree of three levels, of
/// which no node is ever freed.
pub struct SparseArray {
    root: AtomicUsize,
    /// It is told the addresses of each new node.
    note_node: fn(Range<usize>),
}

impl SparseArray {
    pub const fn new(note_node: fn(Range<usize>)) -> Self {
        Self { root: AtomicUsize::new(0), note_node }
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<&AtomicUsize> {
        self.leaf_from(index)?.first()
    }

    /// The entry at an index, and those that follow it in its leaf.
    #[inline]
    pub fn leaf_from(&self, index: usize) -> Option<&[AtomicUsize]> {
        let middle = node(&node(&self.root)?[digit(index, 2)])?;
        Some(&node(&middle[digit(index, 1)])?[digit(index, 0)..])
    }

    #[inline]
    pub fn set(&self, index: usize, value: usize) {
        match self.get(index).or_else(|| self.grow_to(index)) {
            Some(entry) => entry.store(value, Relaxed),
            None => IS_COMPLETE.store(false, Relaxed),
        }
    }

    #[cold]
    fn grow_to(&self, index: usize) -> Option<&AtomicUsize> {
        let (mut link, mut new_nodes) = (&self.root, [const { None }; 3]);
        for level in [2, 1, 0] {
            if node(link).is_none() {
                IS_GROWING.set(true);
                let new = MmapMut::map_anon(WORD << BITS_PER_LEVEL);
                IS_GROWING.set(false);
                let mut new = ManuallyDrop::new(new.ok()?);
                let address = new.as_mut_ptr().expose_provenance();
                match link.compare_exchange(0, address, AcqRel, Acquire) {
                    Ok(_) => new_nodes[level as usize] = Some(address..address + new.len()),
                    Err(_) => drop(ManuallyDrop::into_inner(new)),
                }
            }
            link = &node(link)?[digit(index, level)];
        }
        // That may set entries of this array, so it comes last.
        new_nodes.into_iter().flatten().for_each(self.note_node);
        Some(link)
    }
}

#[inline]
fn digit(index: usize, level: u32) -> usize {
    index.unbounded_shr(level * BITS_PER_LEVEL) % (1 << BITS_PER_LEVEL)
}

#[inline]
fn node(link: &AtomicUsize) -> Option<&[AtomicUsize; 1 << BITS_PER_LEVEL]> {
    // SAFETY: a link is 0, or the address of so many words that stay mapped.
    unsafe { std::ptr::with_exposed_provenance::<[_; _]>(link.load(Acquire)).as_ref() }
}
