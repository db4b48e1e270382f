//! The pages whose use is known: those of `malloc`, the runtime, the program's files and the stacks.
//!
//! A comparison takes only the allocations in these. Any other page may have been mapped past the
//! hooks, and may hold anything.

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::sparse::SparseArray;
use crate::rt::wait_loop::reader::{PAGE, WORD, pages_of, read};

/// Of a longer range only so much is noted. That is far too much to compare.
pub const MAX_LEN: usize = 1 << 30;

const UNKNOWN: usize = 0;
const KNOWN: usize = 1;

/// For each page `UNKNOWN`, `KNOWN`, or the control block of the thread whose stack it is.
static USES: SparseArray = SparseArray::new(claim);

thread_local! {
    /// The ends of the stack, as numbers of pages so that they do not look like pointers.
    static STACK: Cell<[usize; 2]> = const { Cell::new([0; 2]) };
}

#[inline]
fn indices(range: &Range<usize>) -> impl Iterator<Item = usize> {
    pages_of(&(range.start..range.start + range.len().min(MAX_LEN))).map(|page| page / PAGE)
}

#[inline]
pub fn claim(range: Range<usize>) {
    indices(&range).for_each(|index| USES.set(index, KNOWN));
}

/// Called before the pages are unmapped, since another thread may then get them.
pub fn release(range: Range<usize>) {
    let entries = indices(&range).filter_map(|index| USES.get(index));
    entries.for_each(|entry| entry.store(UNKNOWN, Relaxed));
}

#[inline]
fn use_of(address: usize) -> usize {
    USES.get(address / PAGE).map_or(UNKNOWN, |entry| entry.load(Relaxed))
}

#[inline]
pub fn is_known(address: usize) -> bool {
    match use_of(address) {
        UNKNOWN => false,
        KNOWN => true,
        block => own_stack().contains(&address) || is_control_block(block),
    }
}

pub fn is_of_other_stack(address: usize) -> bool {
    use_of(address) > KNOWN && !own_stack().contains(&address) && is_known(address)
}

/// On x86-64 it begins with its own address, also while the C library keeps its stack for a later
/// thread. No hook sees a stack being unmapped, but then this is gone.
fn is_control_block(address: usize) -> bool {
    let mut word = [0; WORD];
    read(address, &mut word) && usize::from_ne_bytes(word) == address
}

/// The stack that the system has given the calling thread. Its first hook claims it.
pub fn own_stack() -> Range<usize> {
    let [start, end] = STACK.get();
    PAGE * start..PAGE * end
}

#[cold]
pub fn claim_own_stack() {
    let (Range { start, end }, block) = ask_for_stack();
    STACK.set([start.max(end.saturating_sub(MAX_LEN)) / PAGE, end / PAGE]);
    let usage = if cfg!(target_arch = "x86_64") { block } else { KNOWN };
    indices(&own_stack()).for_each(|index| USES.set(index, usage));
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
    (0..0, UNKNOWN)
}

#[cfg(all(test, target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
mod tests {
    use std::hint::black_box;

    use super::*;
    use crate::rt::wait_loop::heap::Recording;

    fn address_of<T>(value: &T) -> usize {
        std::ptr::from_ref(black_box(value)).addr()
    }

    #[test]
    fn the_pages_of_the_program_and_of_the_runtime_are_known() {
        let _recording = Recording::of_search();
        let (boxed, mapped) = (Box::new(1), memmap2::MmapOptions::new().len(1).map_anon());
        let (mapped, leaf) = (mapped.unwrap(), USES.get(address_of(&boxed) / PAGE).unwrap());
        for address in [address_of(&*boxed), address_of(&mapped[0]), address_of(leaf)] {
            assert!(is_known(address));
        }
        assert!(is_known(address_of(&USES)) && is_known((libc::getpid as *const ()).addr()));
    }

    #[test]
    fn pages_are_unknown_once_they_go_back_to_the_system() {
        // glibc keeps nothing of this size for later, and no other test's mapping reaches its start.
        const LEN: usize = 200 << 20;
        let mut bytes = black_box(Vec::<u8>::with_capacity(LEN));
        let start = bytes.as_ptr().addr();
        bytes.try_reserve_exact(usize::MAX / 4).unwrap_err();
        assert!(is_known(start) && is_known(start + LEN - 1));
        drop(bytes);
        assert!(!is_known(start));

        let pages = memmap2::MmapMut::map_anon(LEN).unwrap();
        let start = address_of(&pages[0]);
        assert!(is_known(start));
        drop(pages);
        assert!(!is_known(start));

        let large = std::thread::Builder::new().stack_size(LEN);
        let here = address_of(&black_box(0_u8));
        let look = move || (is_of_other_stack(here), own_stack());
        let (is_other, theirs) = large.spawn(look).unwrap().join().unwrap();
        if cfg!(target_arch = "x86_64") {
            assert!(is_other && !is_of_other_stack(here) && !is_known(theirs.start));
        }
    }
}
