//! The stacks that the C library gives to the threads of the system.
//!
//! No hook sees one being unmapped. But its thread's control block has a word that points into that
//! block, also while the library keeps the stack for a later thread.

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::pages::{MAX_LEN, claim};
use super::sparse::SparseArray;
use crate::rt::wait_loop::reader::{PAGE, read, words};

/// glibc has such a word in the first bytes of a block: its own address on x86-64, and the head of an
/// empty list elsewhere.
const BLOCK_BYTES: usize = 256;

/// By the page of a control block, where its stack starts. A smaller stack may follow with the same top.
static STARTS: SparseArray = SparseArray::new(claim);

thread_local! {
    /// The ends of the stack, as numbers of pages so that they do not look like pointers.
    static STACK: Cell<[usize; 2]> = const { Cell::new([0; 2]) };
}

/// The calling thread's, once `find_own` has been called.
pub fn own_stack() -> Range<usize> {
    let [start, end] = STACK.get();
    PAGE * start..PAGE * end
}

/// Looks for the calling thread's stack, and gives the address of its control block.
pub fn find_own() -> usize {
    let (Range { start, end }, block) = ask_for_stack();
    STACK.set([start.max(end.saturating_sub(MAX_LEN)) / PAGE, end / PAGE]);
    STARTS.set(block / PAGE, own_stack().start);
    block
}

/// Whether an address that has been in the stack with this control block still is.
pub fn has(block: usize, address: usize) -> bool {
    let mut bytes = [0; BLOCK_BYTES];
    STARTS.get(block / PAGE).is_some_and(|start| start.load(Relaxed) <= address)
        && read(block, &mut bytes)
        && words(&bytes).any(|word| word.wrapping_sub(block) < BLOCK_BYTES)
}

/// The calling thread's stack with its guard, and its control block.
#[cfg(target_os = "linux")]
fn ask_for_stack() -> (Range<usize>, usize) {
    let mut attributes = std::mem::MaybeUninit::uninit();
    let (mut start, mut len, mut guard) = (std::ptr::null_mut(), 0, 0);
    // SAFETY: the attributes are used only once they are set, and are destroyed once.
    unsafe {
        let thread = libc::pthread_self();
        if libc::pthread_getattr_np(thread, attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &raw mut start, &raw mut len);
            libc::pthread_attr_getguardsize(attributes.as_ptr(), &raw mut guard);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
        (start.addr().saturating_sub(guard)..start.addr() + len, thread as usize)
    }
}

#[cfg(not(target_os = "linux"))]
fn ask_for_stack() -> (Range<usize>, usize) {
    (0..0, 0)
}

#[cfg(all(test, target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
mod tests {
    use super::*;

    #[test]
    fn a_control_block_speaks_only_for_the_pages_of_its_last_stack() {
        let (block, start) = (find_own(), own_stack().start);
        assert!(has(block, start) && !has(block, start - 1));
    }
}
