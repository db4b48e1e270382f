//! Which allocations there are, and who has made each.
//!
//! Types are unknown here, so an old pointer in unused bytes looks like any other. Only such a
//! record tells a model's memory from that of the runtime and of other tests. A global allocator
//! would clash with the test's own, so the record is kept by hooks on `malloc` and its kin.

#![cfg_attr(not(all(target_os = "linux", target_pointer_width = "64")), allow(dead_code))]

mod arenas;
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod hooks;
mod pages;
mod sparse;
mod stacks;
mod table;

use std::cell::Cell;
use std::hint::black_box;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use memmap2::MmapMut;
pub use pages::{is_in_other_frames, is_known, stack_from};
pub use stacks::own_stack;
pub use table::{Allocation, around, starting_at};

use super::snapshot::MAX_BYTES;
use crate::rt::current::is_in_users_code;

/// The addresses that a journal has room for.
const JOURNAL_ENTRIES: usize = 1 << 17;

/// So many cost little to look up, even if most have been freed.
const FEW_ENTRIES: usize = 1 << 10;

/// Clearing so many takes about as long as allocating them.
const SMALL_BYTES: usize = 1 << 10;

/// Outside a search there is time to clear more, such as the buffers that std keeps in statics.
const BUFFER_BYTES: usize = 16 << 10;

/// A thread of the system, together with those on which its searches run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Test(u32);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    OutsideSearch,
    InSearch,
    Unrecorded,
}

// None has a destructor, since the hooks run until a thread's very end.
thread_local! {
    static TEST: Cell<Option<Test>> = const { Cell::new(None) };
    static PHASE: Cell<Phase> = const { Cell::new(Phase::OutsideSearch) };
    static JOURNAL: Cell<ManuallyDrop<Option<Box<Journal>>>> =
        const { Cell::new(ManuallyDrop::new(None)) };
}

impl Test {
    #[inline]
    pub fn current() -> Self {
        TEST.get().unwrap_or_else(|| {
            static NEXT: AtomicU32 = AtomicU32::new(0);
            let test = Self(NEXT.fetch_add(1, Relaxed) % table::TESTS);
            test.join();
            test
        })
    }

    /// Makes the calling thread part of this test.
    pub fn join(self) {
        if TEST.replace(Some(self)).is_none() {
            pages::claim_own_stack();
        }
    }
}

/// While it lives, the thread's allocations are in another phase.
pub struct Recording(Phase);

impl Recording {
    /// Only those of the user's code are recorded.
    pub fn of_search() -> Self {
        Self(PHASE.replace(Phase::InSearch))
    }

    pub fn paused() -> Self {
        Self(PHASE.replace(Phase::Unrecorded))
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        PHASE.replace(self.0);
    }
}

/// Where the allocations of one run start. A hook adds to it, and so it never grows: the test's
/// allocator may hold a lock.
struct Journal {
    /// Sorted. An address stays when it is freed, so a loop that allocates soon changes nothing here.
    /// The hook leaves the length on the stack, where it would look like a count.
    starts: Vec<usize>,
    is_complete: bool,
}

impl Journal {
    fn add(&mut self, start: usize) {
        if self.is_complete && self.starts.len() == JOURNAL_ENTRIES {
            self.drop_freed();
            self.is_complete = self.starts.len() < JOURNAL_ENTRIES / 2;
        }
        if self.is_complete
            && let Err(index) = self.starts.binary_search(&start)
        {
            self.starts.insert(index, start);
        }
    }

    fn drop_freed(&mut self) {
        self.starts.retain(|&start| own_at(start).is_some());
    }
}

fn own_at(start: usize) -> Option<Allocation> {
    starting_at(start).filter(|allocation| allocation.test == Test::current())
}

fn swap_journal(journal: Option<Box<Journal>>) -> Option<Box<Journal>> {
    ManuallyDrop::into_inner(JOURNAL.replace(ManuallyDrop::new(journal)))
}

#[inline]
fn with_journal<R>(action: impl FnOnce(&mut Journal) -> R) -> Option<R> {
    let mut journal = swap_journal(None)?;
    let result = action(&mut journal);
    swap_journal(Some(journal));
    Some(result)
}

/// While it lives, the allocations of the user's code are listed, and start as zeros.
pub struct Listing(Option<Box<Journal>>);

impl Listing {
    pub fn begin() -> Self {
        let starts = Vec::with_capacity(JOURNAL_ENTRIES);
        Self(swap_journal(Some(Box::new(Journal { starts, is_complete: true }))))
    }

    pub fn has(&self, start: usize) -> bool {
        with_journal(|journal| journal.starts.binary_search(&start).is_ok()) == Some(true)
    }

    /// Visits those that have not been freed. Gives whether that is all of them.
    pub fn for_each(&self, visit: impl FnMut(Allocation)) -> bool {
        let all = with_journal(|journal| {
            if journal.starts.len() > FEW_ENTRIES {
                journal.drop_freed();
            }
            journal.starts.iter().copied().filter_map(own_at).for_each(visit);
            journal.is_complete
        });
        all == Some(true) && sparse::is_complete()
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        swap_journal(self.0.take());
    }
}

/// Whether a hook has been called by the test or another part of the program, and not by the runtime.
#[inline]
fn is_users_call() -> bool {
    match PHASE.get() {
        Phase::OutsideSearch => true,
        Phase::InSearch => is_in_users_code(),
        Phase::Unrecorded => false,
    }
}

/// Called by a hook. Gives whether the allocation must start as zeros. In one that is listed, old
/// bytes would look like a change. In a small one, old pointers would lead into other tests.
#[inline]
fn record(start: usize, len: usize) -> bool {
    if !is_users_call() {
        return false;
    }
    let is_of_search = PHASE.get() == Phase::InSearch;
    table::insert(Allocation { start, len, test: Test::current(), is_of_search });
    if !is_of_search {
        return len <= BUFFER_BYTES;
    }
    let is_listed = with_journal(|journal| journal.add(start)).is_some();
    len <= if is_listed { MAX_BYTES } else { SMALL_BYTES }
}

/// Whether the hooks see each allocation come and go. They do not if the global allocator keeps
/// memory of its own, if `malloc` is not glibc's or is linked statically, or if calls are bound only
/// when first made.
pub fn is_recorded() -> bool {
    #[derive(Clone)]
    #[repr(align(128))]
    struct Aligned(#[expect(dead_code)] u8);

    fn is_seen<T: Clone>(item: T) -> bool {
        let of = |items: &Vec<T>| around(items.as_ptr().addr());
        let (mut first, second) = black_box((vec![item.clone(); 2], vec![item; 2]));
        let small = of(&first).zip(of(&second));
        first.reserve(1000);
        let grown = of(black_box(&first));
        drop((first, second));
        let is_gone = |old: Allocation| starting_at(old.start) != Some(old);
        small.is_some_and(|(first, second)| first != second && is_gone(second))
            && small.is_some_and(|(first, _)| is_known(first.start))
            && grown.is_some_and(|grown| grown.len > 1000 && is_gone(grown))
    }

    let _recording = Recording(PHASE.replace(Phase::OutsideSearch));
    let is_mapping_seen = MmapMut::map_anon(1).is_ok_and(|it| around(it.as_ptr().addr()).is_some());
    is_mapping_seen && is_seen(0_u8) && is_seen(1_u8) && is_seen(Aligned(0))
}

#[cfg(all(test, target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
mod tests {
    use super::*;
    use crate::rt::current::enter;
    use crate::rt::{Execution, Settings};

    /// One test's could take the addresses that another's has just left.
    pub static LARGE_MAPPINGS: std::sync::Mutex<()> = std::sync::Mutex::new(());

    /// Runs code as a model's thread would in a run that lists its allocations.
    pub fn with_listing(code: impl FnOnce(&Listing)) {
        let mut execution = Execution::new(Settings {
            closure: 0..0,
            locals: 0..0,
            max_steps: 0,
            preemption_bound: None,
            min_rounds: 0,
            waits_for_explore: false,
            script: None,
            is_quiet: true,
            strengthened: None,
        });
        let (_recording, listing) = (Recording::of_search(), Listing::begin());
        enter(&mut execution, || code(&listing));
    }

    #[test]
    fn an_allocation_is_found_from_each_of_its_addresses_until_it_is_freed() {
        assert!(is_recorded());
        let (mut random, mut all) = (fastrand::Rng::with_seed(1), Vec::<Vec<usize>>::new());
        for _ in 0..3000 {
            all.push(black_box(Vec::with_capacity(2 + random.usize(..40).pow(3))));
            let index = random.usize(..all.len());
            let words = &mut all[index];
            words.reserve_exact(words.capacity() + random.usize(..2));
            let (start, len) = (words.as_ptr().addr(), size_of::<usize>() * words.capacity());
            let expected = Allocation { start, len, test: Test::current(), is_of_search: false };
            for offset in [0, random.usize(..len), len - 1] {
                assert_eq!(around(start + offset), Some(expected));
            }
            if random.bool() {
                drop(all.swap_remove(index));
                assert_ne!(around(start + len / 2), Some(expected));
            }
        }
    }

    #[test]
    fn a_listing_says_when_it_has_had_no_room() {
        with_listing(|listing| {
            let is_complete_after = |count| {
                drop(black_box((0..count).map(Box::new).collect::<Vec<_>>()));
                listing.for_each(|_| ())
            };
            assert!(is_complete_after(JOURNAL_ENTRIES / 2));
            assert!(!is_complete_after(JOURNAL_ENTRIES + 1));
        });
    }

    #[test]
    fn each_thread_is_a_test_of_its_own_until_it_joins_another() {
        let own = Test::current();
        let maker = || around(black_box(vec![1_u8]).as_ptr().addr()).unwrap().test;
        let makers = std::thread::spawn(move || (maker(), own.join(), maker())).join().unwrap();
        assert_ne!(makers.0, own);
        assert_eq!(makers.2, own);
    }

    #[test]
    fn the_runtime_and_a_paused_thread_leave_no_record() {
        for begin in [Recording::of_search, Recording::paused] {
            let _recording = begin();
            assert_eq!(starting_at(black_box(vec![1_u8]).as_ptr().addr()), None);
        }
    }
}
