//! The stacks that the C library gives to the threads of the system.
//!
//! No hook sees one being unmapped. So each has a *witness*: a word in its thread's control block that
//! points into that block. It does so also while the library keeps the stack for a later thread.

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::pages::{MAX_LEN, claim};
use super::sparse::SparseArray;
use crate::rt::wait_loop::reader::{PAGE, WORD, read};

/// glibc's control block is longer, and has a witness in this part: its own address on x86-64, and
/// the head of an empty list elsewhere.
const BLOCK_BYTES: usize = 1024;

/// They are at the top of the main thread's stack.
pub static ARGUMENTS: AtomicUsize = AtomicUsize::new(0);

/// By the page of a witness, where its stack starts. A smaller stack may follow with the same top.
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

/// Looks for the calling thread's stack, and gives the address of its witness.
pub fn find_own() -> usize {
    let (Range { start, end }, block) = ask_for_stack();
    STACK.set([start.max(end.saturating_sub(MAX_LEN)) / PAGE, end / PAGE]);
    let is_witness = |&address: &usize| {
        // SAFETY: the block is the calling thread's, and no word beyond its witness is read.
        let word = unsafe { std::ptr::with_exposed_provenance::<usize>(address).read_volatile() };
        word.abs_diff(address) < BLOCK_BYTES
    };
    let witness = block.clone().step_by(WORD).find(is_witness).unwrap_or(block.start);
    STARTS.set(witness / PAGE, own_stack().start);
    witness
}

/// Whether an address is that of a thread's control block, or of the program's arguments. std keeps
/// both, so they do not show that a test uses the stack.
pub fn is_above_frames(address: usize, witness: usize) -> bool {
    address.abs_diff(witness) < BLOCK_BYTES || address == ARGUMENTS.load(Relaxed)
}

/// Whether an address that has been in the stack with this witness still is.
pub fn has(witness: usize, address: usize) -> bool {
    let mut word = [0; WORD];
    STARTS.get(witness / PAGE).is_some_and(|start| start.load(Relaxed) <= address)
        && read(witness, &mut word)
        && usize::from_ne_bytes(word).abs_diff(witness) < BLOCK_BYTES
}

/// The calling thread's stack with its guard, and its control block.
#[cfg(target_os = "linux")]
fn ask_for_stack() -> (Range<usize>, Range<usize>) {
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
        let block = thread as usize;
        (start.addr().saturating_sub(guard)..start.addr() + len, block..block + BLOCK_BYTES)
    }
}

#[cfg(not(target_os = "linux"))]
fn ask_for_stack() -> (Range<usize>, Range<usize>) {
    (0..0, 0..0)
}

#[cfg(all(test, target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
mod tests {
    use super::*;

    #[test]
    fn a_witness_speaks_only_for_the_pages_of_its_last_stack() {
        let (witness, start) = (find_own(), own_stack().start);
        assert!(has(witness, start) && !has(witness, start - 1));
    }
}
