//! Leads the program's calls of `malloc` and its kin through the record.
//!
//! The program finds each function of the C library in its global offset table. Before `main`,
//! those entries are pointed at the hooks. Unlike symbols of the same names, that cannot clash with
//! a sanitizer, a static C library or another `malloc`: then there is just no such entry.

use std::cell::Cell;
use std::ffi::{CStr, c_int, c_void};
use std::hint::black_box;
use std::ops::Range;
use std::sync::OnceLock;

use libc::{MAP_FAILED, MAP_STACK, PROT_READ, PROT_WRITE, off_t};

use super::table::{self, Allocation, GRANULE};
use super::{pages, record, record_without_data, sparse};
use crate::rt::current::is_in_users_code;
use crate::rt::wait_loop::reader::{PAGE, WORD, pages_of, read, words};
use crate::rt::wait_loop::statics::{for_each_offset_table, for_each_segment};

type Pointer = *mut c_void;

/// The functions that the hooks stand in for.
#[repr(C)]
struct Real {
    malloc: unsafe extern "C" fn(usize) -> Pointer,
    calloc: unsafe extern "C" fn(usize, usize) -> Pointer,
    realloc: unsafe extern "C" fn(Pointer, usize) -> Pointer,
    posix_memalign: unsafe extern "C" fn(*mut Pointer, usize, usize) -> c_int,
    aligned_alloc: unsafe extern "C" fn(usize, usize) -> Pointer,
    memalign: unsafe extern "C" fn(usize, usize) -> Pointer,
    free: unsafe extern "C" fn(Pointer),
    mmap: unsafe extern "C" fn(Pointer, usize, c_int, c_int, c_int, off_t) -> Pointer,
    /// C declares its last argument as optional. On 64-bit Linux that is passed like any other.
    mremap: unsafe extern "C" fn(Pointer, usize, usize, c_int, Pointer) -> Pointer,
    munmap: unsafe extern "C" fn(Pointer, usize) -> c_int,
    mprotect: unsafe extern "C" fn(Pointer, usize, c_int) -> c_int,
}

const FUNCTIONS: usize = size_of::<Real>() / WORD;

/// In the order of the fields of `Real`.
const NAMES: [&CStr; FUNCTIONS] = [
    c"malloc",
    c"calloc",
    c"realloc",
    c"posix_memalign",
    c"aligned_alloc",
    c"memalign",
    c"free",
    c"mmap",
    c"mremap",
    c"munmap",
    c"mprotect",
];

static REAL: OnceLock<Real> = OnceLock::new();

/// A test may capture what it has allocated before its first search.
#[used]
#[unsafe(link_section = ".init_array")]
static INSTALL: extern "C" fn() = install;

extern "C" fn install() {
    // SAFETY: the names end with a zero.
    let real = NAMES.map(|name| unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr()) });
    if real.iter().any(|function| function.is_null()) {
        return;
    }
    let hooks = Real {
        malloc,
        calloc,
        realloc,
        posix_memalign,
        aligned_alloc,
        memalign,
        free,
        mmap,
        mremap,
        munmap,
        mprotect,
    };
    // SAFETY: each field is a pointer to a function, of the type that C gives to its name.
    let hooks = unsafe {
        REAL.get_or_init(|| std::mem::transmute::<[Pointer; FUNCTIONS], Real>(real));
        std::mem::transmute::<Real, [Pointer; FUNCTIONS]>(hooks)
    };
    for_each_segment(pages::claim);
    // SAFETY: it only asks. The main thread has its own data there, and not on its stack.
    let thread = unsafe { libc::pthread_self() } as usize;
    pages::claim(thread..thread + PAGE);
    // SAFETY: the loader has left the table read-only, and a hook does all that its function does.
    for_each_offset_table(|table| unsafe { replace(table, real, hooks) });
}

/// # Safety
///
/// The pages must be read-only data in which each new pointer can stand for the old one.
unsafe fn replace(pages: Range<usize>, old: [Pointer; FUNCTIONS], new: [Pointer; FUNCTIONS]) {
    let protect = |protection| {
        let start = std::ptr::with_exposed_provenance_mut(pages.start);
        // SAFETY: the pages stay readable.
        unsafe { libc::mprotect(start, pages.len(), PROT_READ | protection) == 0 }
    };
    if !protect(PROT_WRITE) {
        return;
    }
    for page in pages_of(&pages) {
        let mut bytes = [0; PAGE];
        read(page, &mut bytes);
        for (address, word) in (page..).step_by(WORD).zip(words(&bytes)) {
            if let Some(function) = old.iter().position(|old| old.addr() == word) {
                let entry = std::ptr::with_exposed_provenance_mut::<Pointer>(address);
                // SAFETY: it may be written now, and the caller promises the rest.
                unsafe { entry.write_volatile(new[function]) };
            }
        }
    }
    protect(PROT_READ);
}

#[inline]
fn real() -> &'static Real {
    REAL.get().expect("it is set before any hook")
}

/// Allocations are compared in whole words, and any `malloc` aligns one of this size to a granule.
#[inline]
fn padded(size: usize) -> usize {
    size.max(GRANULE).checked_next_multiple_of(WORD).unwrap_or(size)
}

/// Records an allocation, of which so many bytes have their values. It may clear the others.
///
/// # Safety
///
/// `start` must be null, or a new allocation of this length.
#[inline]
unsafe fn note(start: Pointer, len: usize, initialized: usize) -> Pointer {
    if !start.is_null() && record(start.addr(), len) && initialized < len {
        // SAFETY: the caller promises the bytes.
        unsafe { start.cast::<u8>().add(initialized).write_bytes(0, len - initialized) };
    }
    start
}

/// Ends the record of an allocation, and gives it with the bytes that it may have used. That comes
/// before it is freed, since another thread may then get its address.
///
/// # Safety
///
/// `start` must be null, or an allocation.
#[inline]
unsafe fn forget(start: Pointer) -> (Option<Allocation>, Range<usize>) {
    // SAFETY: the caller promises that.
    let usable = start.addr()..start.addr() + unsafe { libc::malloc_usable_size(start) };
    // In glibc only one that has a mapping of its own ends with a page. No hook sees that go.
    if usable.len() > PAGE && usable.end.is_multiple_of(PAGE) {
        pages::release(usable.clone());
    }
    (table::remove(usable.start), usable)
}

unsafe extern "C" fn malloc(size: usize) -> Pointer {
    let len = padded(size);
    // SAFETY: it gives null or so many bytes.
    unsafe { note((real().malloc)(len), len, 0) }
}

unsafe extern "C" fn calloc(count: usize, size: usize) -> Pointer {
    let len = padded(count.saturating_mul(size));
    // SAFETY: it gives null or so many zeros.
    unsafe { note((real().calloc)(1, len), len, len) }
}

unsafe extern "C" fn realloc(start: Pointer, size: usize) -> Pointer {
    let len = padded(size);
    // SAFETY: the caller promises an allocation.
    let ((old, usable), new) = unsafe { (forget(start), (real().realloc)(start, len)) };
    let kept = usable.len().max(old.map_or(0, |old| old.len));
    if new.is_null() {
        old.into_iter().for_each(table::insert);
        pages::claim(usable);
    }
    // SAFETY: it is null or has so many bytes.
    unsafe { note(new, len, kept) }
}

unsafe extern "C" fn posix_memalign(start: *mut Pointer, alignment: usize, size: usize) -> c_int {
    let len = padded(size);
    // SAFETY: the caller promises room for the pointer, which is set if there is no error.
    unsafe {
        let error = (real().posix_memalign)(start, alignment, len);
        if error == 0 {
            note(*start, len, 0);
        }
        error
    }
}

unsafe extern "C" fn aligned_alloc(alignment: usize, size: usize) -> Pointer {
    let len = padded(size);
    // SAFETY: it gives null or so many bytes.
    unsafe { note((real().aligned_alloc)(alignment, len), len, 0) }
}

unsafe extern "C" fn memalign(alignment: usize, size: usize) -> Pointer {
    let len = padded(size);
    // SAFETY: it gives null or so many bytes.
    unsafe { note((real().memalign)(alignment, len), len, 0) }
}

unsafe extern "C" fn free(start: Pointer) {
    // SAFETY: the caller promises an allocation.
    unsafe {
        forget(start);
        (real().free)(start);
    }
}

unsafe extern "C" fn mmap(
    hint: Pointer,
    len: usize,
    protection: c_int,
    flags: c_int,
    file: c_int,
    offset: off_t,
) -> Pointer {
    // SAFETY: the arguments are the caller's.
    let start = unsafe { (real().mmap)(hint, len, protection, flags, file, offset) };
    if start == MAP_FAILED || sparse::is_growing() {
        return start;
    }
    let is_stack = flags & MAP_STACK != 0;
    if is_stack || protection & PROT_WRITE == 0 {
        record_without_data(start.addr()..start.addr() + len, is_stack);
    } else {
        record(start.addr(), padded(len));
    }
    start
}

unsafe extern "C" fn mremap(
    start: Pointer,
    old_len: usize,
    len: usize,
    flags: c_int,
    place: Pointer,
) -> Pointer {
    let old = table::remove(start.addr());
    pages::release(start.addr()..start.addr().saturating_add(old_len));
    // SAFETY: the arguments are the caller's.
    let new = unsafe { (real().mremap)(start, old_len, len, flags, place) };
    match old {
        Some(old) if new == MAP_FAILED => {
            table::insert(old);
            pages::claim(old.bytes());
        }
        Some(_) => _ = record(new.addr(), padded(len)),
        None => {}
    }
    new
}

unsafe extern "C" fn munmap(start: Pointer, len: usize) -> c_int {
    pages::release(start.addr()..start.addr().saturating_add(len));
    // If only the first pages go, the others must still be compared.
    let gone = len.checked_next_multiple_of(PAGE).unwrap_or(len);
    if let Some(mapping) = table::remove(start.addr()).filter(|mapping| mapping.len > gone) {
        record(mapping.start + gone, mapping.len - gone);
    }
    // SAFETY: the arguments are the caller's.
    unsafe { (real().munmap)(start, len) }
}

unsafe extern "C" fn mprotect(start: Pointer, len: usize, protection: c_int) -> c_int {
    // Pages that could not be written are not compared. This count is, so the call is progress.
    thread_local!(static CALLS: Cell<usize> = const { Cell::new(0) });
    if is_in_users_code() {
        CALLS.with(|calls| black_box(calls).update(|calls| calls + 1));
    }
    // SAFETY: the arguments are the caller's.
    unsafe { (real().mprotect)(start, len, protection) }
}

#[cfg(all(test, target_env = "gnu"))]
mod tests {
    use std::ptr::null_mut;

    use libc::{MAP_ANONYMOUS, MAP_PRIVATE};

    use super::*;
    use crate::rt::wait_loop::heap::Test;
    use crate::rt::wait_loop::heap::tests::with_listing;
    use crate::rt::wait_loop::reader::{Span, bytes_of};

    fn own_len_at(start: Pointer) -> Option<usize> {
        table::starting_at(start.addr()).filter(|it| it.test == Test::current()).map(|it| it.len)
    }

    #[test]
    fn the_new_bytes_of_a_listed_allocation_are_zeros() {
        // Too large for glibc's caches, so the allocation grows back over its old bytes.
        const LEN: usize = 4000;
        let sum_of = |start: Pointer, len| -> usize {
            bytes_of(&[Span { start: start.addr(), len }]).into_iter().map(usize::from).sum()
        };
        // SAFETY: each allocation is written within its length, and freed once.
        with_listing(|_| unsafe {
            for _ in 0..2 {
                let start = malloc(LEN);
                assert_eq!(sum_of(start, LEN), 0);
                start.write_bytes(1, LEN);
                let small = realloc(start, 1);
                let usable = libc::malloc_usable_size(small);
                let start = realloc(small, LEN);
                assert_eq!(sum_of(start, LEN), usable);
                start.write_bytes(1, LEN);
                free(start);
            }
        });
    }

    #[test]
    fn a_small_allocation_has_no_old_bytes() {
        for _ in 0..2 {
            // SAFETY: the allocation is written within its length, and freed once.
            unsafe {
                let start = malloc(104);
                assert_eq!(bytes_of(&[Span { start: start.addr(), len: 104 }]), [0; 104]);
                black_box(start).write_bytes(1, 104);
                free(black_box(start));
            }
        }
    }

    #[test]
    fn an_aligned_allocation_of_c_is_recorded() {
        // In some versions of glibc both names are one function, and so get one hook.
        for allocate in black_box([libc::aligned_alloc, libc::memalign, memalign]) {
            // SAFETY: the size is a multiple of the alignment, and the allocation is freed once.
            unsafe {
                let start = allocate(64, 128);
                assert_eq!(own_len_at(start), Some(128));
                free(start);
            }
        }
    }

    #[test]
    fn an_allocation_that_cannot_grow_stays_recorded() {
        // SAFETY: `realloc` leaves the allocation as it is when it fails.
        unsafe {
            let start = malloc(24);
            assert!(realloc(start, usize::MAX / 2).is_null());
            assert_eq!(own_len_at(start), Some(24));
            free(start);
        }
    }

    #[test]
    fn pages_are_recorded_for_as_long_as_they_are_mapped() {
        // SAFETY: the pages are new, and each is unmapped once.
        unsafe {
            let page = libc::mmap(null_mut(), PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            assert_eq!(libc::mremap(page, PAGE, usize::MAX / 2, 0), MAP_FAILED);
            assert!(pages::is_known(page.addr()));
            // No other test's mapping reaches the start of so many bytes.
            const LEN: usize = 500 << 20;
            let large = libc::mremap(page, PAGE, LEN, libc::MREMAP_MAYMOVE);
            let first = libc::mremap(large, LEN, 3 * PAGE, 0);
            assert!(!pages::is_known(large.addr() + 3 * PAGE));
            let rest = first.byte_add(PAGE);
            assert_eq!([first, rest].map(own_len_at), [Some(3 * PAGE), None]);
            munmap(first, 1);
            assert_eq!([first, rest].map(own_len_at), [None, Some(2 * PAGE)]);
            munmap(rest, 2 * PAGE);
            assert_eq!([first, rest].map(own_len_at), [None, None]);
        }
    }
}
