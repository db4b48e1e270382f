//! Progress in memory that no call of the C library has given, such as pages of the system's.
#![cfg(all(target_os = "linux", target_pointer_width = "64"))]

use std::hint::black_box;
use std::mem::ManuallyDrop;
use std::ptr::{null_mut, with_exposed_provenance_mut};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use libc::{MAP_ANONYMOUS, MAP_PRIVATE, PROT_NONE, PROT_READ, PROT_WRITE, SYS_mmap, SYS_munmap};

use crate::progress::counts_to;
use crate::waiting::{
    ALMOST, MOST, count_in, far_below, limit_in_a_late_history, while_waiting, word_at,
};
use crate::{breaks, holds};

/// Even a near comparison has room for so many, whatever leads to them.
const LEN: usize = 16 << 10;
const GUARD: usize = 64 << 10;
const KIND: i32 = MAP_PRIVATE | MAP_ANONYMOUS;

/// `LEN` bytes between two guards, so that only a pointer leads to them.
struct Pages(usize);

impl Pages {
    fn new() -> Self {
        Self::near(0)
    }

    #[inline(never)]
    fn near(hint: usize) -> Self {
        let (len, file) = (LEN + 2 * GUARD, -1_isize);
        // SAFETY: the pages are new.
        Self::open(
            unsafe { libc::syscall(SYS_mmap, hint, len, PROT_NONE, KIND, file, 0_usize) } as _
        )
    }

    fn reserved_by_the_library() -> Self {
        // SAFETY: the pages are new.
        let start = unsafe { libc::mmap(null_mut(), LEN + 2 * GUARD, PROT_NONE, KIND, -1, 0) };
        Self::open(start.expose_provenance())
    }

    fn open(guard: usize) -> Self {
        let pages = Self(guard + GUARD);
        pages.protect(PROT_READ | PROT_WRITE);
        pages
    }

    fn protect(&self, access: i32) {
        // SAFETY: it owns them.
        assert_eq!(unsafe { libc::mprotect(with_exposed_provenance_mut(self.0), LEN, access) }, 0);
    }

    /// A word far from the only pointer.
    fn word(&self) -> &AtomicUsize {
        word_at(self.0 + LEN - 8)
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: it owns them.
        unsafe { libc::syscall(SYS_munmap, self.0 - GUARD, LEN + 2 * GUARD) };
    }
}

#[test]
fn a_count_in_pages_of_each_origin() {
    let far_from_the_others = || Pages::near(0x2345_0000_0000);
    for make in [Pages::new, Pages::reserved_by_the_library, far_from_the_others] {
        counts_to(MOST, move || {
            let pages = make();
            count_in(limit_in_a_late_history(), &|| pages.word())
        });
    }
}

#[test]
fn a_count_in_pages_that_were_mapped_as_a_stack_before_the_search() {
    for access in [PROT_NONE, PROT_READ | PROT_WRITE] {
        let (len, kind) = (LEN + 2 * GUARD, KIND | libc::MAP_STACK);
        // SAFETY: the pages are new.
        let start = unsafe { libc::mmap(null_mut(), len, access, kind, -1, 0) };
        let pages = Pages::open(start.expose_provenance());
        counts_to(MOST, move || count_in(limit_in_a_late_history(), &|| pages.word()));
    }
}

#[test]
fn a_count_far_before_the_only_pointer() {
    counts_to(MOST, || {
        let last = far_below(|| black_box(ManuallyDrop::new(Pages::new()).0 + LEN - 1));
        let first = || black_box(last) + 1 - LEN;
        let count = count_in(limit_in_a_late_history(), &|| word_at(first()));
        far_below(|| drop(Pages(first())));
        count
    });
}

#[test]
fn a_count_in_pages_that_only_a_late_history_maps() {
    counts_to(MOST, || {
        let limit = limit_in_a_late_history();
        let (pages, spare) = ((limit == MOST).then(Pages::new), AtomicUsize::new(0));
        count_in(limit, &|| pages.as_ref().map_or(&spare, Pages::word))
    });
}

#[test]
fn a_count_in_pages_that_a_later_round_puts_on_the_heap() {
    let pages = Pages::new();
    let hidden = !pages.word().as_ptr().expose_provenance();
    let raise = |count: &AtomicUsize| count.store(MOST.min(count.load(Relaxed) + 1), Relaxed);
    counts_to(MOST, move || {
        // Until the third round, nothing points to the pages.
        let mut state = black_box(Box::new((0, 0)));
        while_waiting(|| {
            far_below(|| match black_box(&mut *state) {
                (2, 0) => state.1 = !black_box(hidden),
                (2, count) => raise(word_at(*count)),
                (rounds, _) => *rounds += 1,
            });
        });
        far_below(|| word_at(!black_box(hidden)).swap(0, Relaxed))
    });
}

#[test]
fn a_count_in_pages_that_are_read_only_in_earlier_histories() {
    let pages = Pages::new();
    counts_to(MOST, move || {
        let (limit, spare) = (limit_in_a_late_history(), AtomicUsize::new(0));
        pages.protect(if limit == MOST { PROT_READ | PROT_WRITE } else { PROT_READ });
        count_in(limit, &|| if limit == MOST { pages.word() } else { &spare })
    });
}

#[test]
fn a_count_in_pages_that_only_the_heap_or_a_static_leads_to() {
    counts_to(MOST, || {
        let pages = far_below(|| vec![Pages::new()]);
        let count = count_in(limit_in_a_late_history(), &|| pages[0].word());
        far_below(|| drop(pages));
        count
    });

    static KEPT: Mutex<Option<Pages>> = Mutex::new(None);
    *KEPT.lock().unwrap() = Some(Pages::new());
    let find = || word_at(KEPT.lock().unwrap().as_ref().unwrap().0);
    counts_to(MOST, move || count_in(limit_in_a_late_history(), &find));
    KEPT.lock().unwrap().take();
}

#[test]
fn a_count_that_only_such_pages_lead_to() {
    let (first, second, boxed) = (Pages::new(), Pages::new(), Box::new(AtomicUsize::new(0)));
    let link = first.word().as_ptr().expose_provenance();
    for count in [second.word(), &boxed] {
        first.word().store(count.as_ptr().expose_provenance(), Relaxed);
        let find = move || word_at(word_at(link).load(Relaxed));
        counts_to(MOST, move || count_in(limit_in_a_late_history(), &find));
    }
}

#[test]
fn a_count_in_pages_that_are_open_only_within_a_round() {
    breaks("no-panic", || {
        let pages = Pages::new();
        while_waiting(|| {
            pages.protect(PROT_READ | PROT_WRITE);
            pages.word().fetch_add(1, Relaxed);
            pages.protect(PROT_NONE);
        });
        pages.protect(PROT_READ);
        assert_ne!(pages.word().load(Relaxed), ALMOST);
    });
}

#[test]
fn a_loop_that_changes_no_such_page_holds() {
    // Any of these may look like a pointer to unknown pages.
    let mut random = fastrand::Rng::with_seed(1);
    let numbers: Vec<_> = (0..100_000).map(|_| random.usize(..)).collect();
    holds(move || {
        let pages = Pages::new();
        while_waiting(|| _ = black_box((&pages, &numbers)));
    });
}

#[test]
fn a_count_in_the_statics_of_a_shared_library() {
    // SAFETY: the names end with a zero.
    let sign = unsafe {
        let library = libc::dlopen(c"libm.so.6".as_ptr(), libc::RTLD_NOW);
        libc::dlsym(library, c"signgam".as_ptr()).cast::<u8>()
    };
    let hidden = !sign.expose_provenance();
    // SAFETY: nothing else in these tests uses it.
    let update = move |change: &dyn Fn(u8) -> u8| unsafe {
        let count = with_exposed_provenance_mut::<u8>(!black_box(hidden));
        count.replace(change(*count))
    };
    counts_to(MOST, move || {
        let limit = limit_in_a_late_history() as u8;
        while_waiting(|| _ = far_below(|| update(&|count| limit.min(count + 1))));
        far_below(|| update(&|_| 0)).into()
    });
}
