//! Where glibc's `malloc` keeps the allocations that have no mapping of their own.
//!
//! Its main arena ends at the program break. Each other one is a list of *heaps*. It unmaps a heap that
//! is empty and not the first, and no hook sees that.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::pages::claim;
use super::sparse::SparseArray;
use super::table::around;
use crate::rt::wait_loop::reader::{PAGE, WORD, read};

/// The addresses that a heap reserves, and its alignment.
const HEAP_BYTES: usize = 64 << 20;

static FIRST_BREAK: AtomicUsize = AtomicUsize::new(0);

const FIRST: usize = 1;
const LATER: usize = 2;

/// What each heap has been seen to be. Reading a header takes too long to do it for each pointer.
static HEAPS: SparseArray = SparseArray::new(claim);

fn program_break() -> usize {
    #[cfg(target_os = "linux")]
    // SAFETY: it only asks.
    return unsafe { libc::sbrk(0) }.addr();
    #[cfg(not(target_os = "linux"))]
    0
}

/// Called before `main`.
pub fn note_first_break() {
    FIRST_BREAK.store(program_break(), Relaxed);
}

/// Whether an address that has been in an arena still is.
#[inline]
pub fn has(address: usize) -> bool {
    let index = address / HEAP_BYTES;
    match HEAPS.get(index).map(|entry| entry.load(Relaxed)) {
        Some(FIRST) => true,
        Some(LATER) if around(address).is_some() => true,
        _ => is_in_main_arena(address) || has_header(index),
    }
}

fn is_in_main_arena(address: usize) -> bool {
    // A library may have allocated a little before the first break was noted.
    (FIRST_BREAK.load(Relaxed).saturating_sub(HEAP_BYTES)..program_break()).contains(&address)
}

fn has_header(index: usize) -> bool {
    let mut header = [[0; WORD]; 4];
    if !read(HEAP_BYTES * index, header.as_flattened_mut()) {
        return false;
    }
    // The arena's own state follows the header of its first heap.
    let [arena, previous, used, writable] = header.map(usize::from_ne_bytes);
    let is_heap = arena > HEAP_BYTES
        && arena % HEAP_BYTES < PAGE
        && previous.is_multiple_of(HEAP_BYTES)
        && (PAGE..=HEAP_BYTES).contains(&used)
        && (used..=HEAP_BYTES).contains(&writable);
    if is_heap {
        HEAPS.set(index, if arena / HEAP_BYTES == index { FIRST } else { LATER });
    }
    is_heap
}

#[cfg(all(test, target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
mod tests {
    use super::*;
    use crate::rt::wait_loop::heap::Recording;
    use crate::rt::wait_loop::heap::tests::LARGE_MAPPINGS;

    #[test]
    fn a_later_heap_is_looked_for_each_time() {
        let (_alone, _paused) = (LARGE_MAPPINGS.lock(), Recording::paused());
        let mut pages = memmap2::MmapMut::map_anon(2 * HEAP_BYTES).unwrap();
        let offset = pages.as_ptr().align_offset(HEAP_BYTES);
        let heap = &mut pages[offset..];
        let (address, first) = (heap.as_ptr().addr() + PAGE, 2 * HEAP_BYTES);
        for (header, is_heap) in [([first + 48, first, PAGE, PAGE], true), ([0; 4], false)] {
            heap[..4 * WORD].copy_from_slice(header.map(usize::to_ne_bytes).as_flattened());
            assert_eq!(has(address), is_heap);
        }
    }
}
