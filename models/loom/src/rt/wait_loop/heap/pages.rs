//! The pages whose use is known: those of `malloc`, the runtime, the program's files and the stacks.
//!
//! A comparison takes only the allocations in these. Any other page may have been mapped past the
//! hooks, and may hold anything.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::arenas;
use super::sparse::SparseArray;
use super::stacks::{self, own_stack};
use crate::rt::wait_loop::reader::{PAGE, pages_of};

/// Of a longer range only so much is noted. That is far too much to compare.
pub const MAX_LEN: usize = 1 << 30;

const UNKNOWN: usize = 0;
/// Until a hook releases it.
const KNOWN: usize = 1;
/// `malloc` has had it among other allocations, and may since have unmapped it.
const IN_ARENA: usize = 2;

/// For each page one of those, or the control block of the stack that it has been part of.
static USES: SparseArray = SparseArray::new(claim);

#[inline]
fn indices(range: &Range<usize>) -> impl Iterator<Item = usize> {
    pages_of(&(range.start..range.start + range.len().min(MAX_LEN))).map(|page| page / PAGE)
}

#[inline]
pub fn claim(range: Range<usize>) {
    indices(&range).for_each(|index| USES.set(index, KNOWN));
}

#[inline]
pub fn claim_in_arena(range: Range<usize>) {
    indices(&range).for_each(|index| USES.set(index, IN_ARENA));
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
        IN_ARENA => arenas::has(address),
        block => own_stack().contains(&address) || stacks::has(block, address),
    }
}

/// Whether a known address shows that another thread's stack is in use. std keeps some that do not:
/// those of the guards and the control blocks.
#[inline]
pub fn is_in_other_frames(address: usize) -> bool {
    let block = use_of(address);
    block > IN_ARENA
        && !own_stack().contains(&address)
        && use_of(address - 2 * PAGE) == block
        && address != block
}

/// The pages of a stack from this one to the top. It stops once they have more bytes than `most`.
pub fn stack_from(start: usize, most: usize) -> Range<usize> {
    let (block, mut end) = (use_of(start), start);
    while end - start <= most && use_of(end) == block {
        end += PAGE;
    }
    start..end
}

#[cold]
pub fn claim_own_stack() {
    let block = stacks::find_own();
    indices(&own_stack()).for_each(|index| USES.set(index, block));
}

#[cfg(all(test, target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
mod tests {
    use std::hint::black_box;

    use super::*;
    use crate::rt::wait_loop::heap::Recording;
    use crate::rt::wait_loop::heap::tests::LARGE_MAPPINGS;

    fn address_of<T>(value: &T) -> usize {
        std::ptr::from_ref(black_box(value)).addr()
    }

    #[test]
    fn the_pages_of_the_program_and_of_the_runtime_are_known() {
        let _recording = Recording::of_search();
        let (boxed, mapped) = (Box::new(1), memmap2::MmapOptions::new().len(1).map_anon());
        let (mapped, leaf) = (mapped.unwrap(), USES.get(address_of(&USES) / PAGE).unwrap());
        for address in [address_of(&*boxed), address_of(&mapped[0]), address_of(leaf)] {
            assert!(is_known(address));
        }
        assert!(is_known(address_of(&USES)) && is_known((libc::getpid as *const ()).addr()));
    }

    #[test]
    fn pages_are_unknown_once_they_go_back_to_the_system() {
        // glibc keeps nothing of this size for later, and no other test's mapping reaches its start.
        const LEN: usize = 200 << 20;
        let _alone = LARGE_MAPPINGS.lock();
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
        let look = move || (is_in_other_frames(here), own_stack());
        let (is_other, theirs) = large.spawn(look).unwrap().join().unwrap();
        assert!(is_other && !is_in_other_frames(here));
        // A new thread may have got the same top, and not yet have claimed its stack.
        let start = std::time::Instant::now();
        while is_known(theirs.start) {
            assert!(start.elapsed().as_secs() < 10);
        }
    }

    #[test]
    fn the_addresses_that_std_keeps_of_a_stack_lead_to_no_frames() {
        // SAFETY: it only asks.
        let block = unsafe { libc::pthread_self() } as usize;
        let (here, guard) = (address_of(&black_box(0_u8)), own_stack().start);
        let look = move || [here, block, guard, guard + PAGE].map(is_in_other_frames);
        assert_eq!(std::thread::spawn(look).join().unwrap(), [true, false, false, false]);
    }
}
