//! Leads the program's calls of `malloc` and its kin through the record.
//!
//! The program finds each function of the C library in its global offset table. Before `main`,
//! those entries are pointed at the hooks. Unlike symbols of the same names, that cannot clash with
//! a sanitizer, a static C library or another `malloc`: then there is just no such entry.

mod malloc;
mod mmap;

use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;
use std::sync::OnceLock;

use libc::{PROT_READ, PROT_WRITE, off_t, stack_t};
use malloc::{aligned_alloc, calloc, free, malloc, memalign, posix_memalign, realloc};
use mmap::{brk, mmap, mprotect, mremap, munmap, sbrk, sigaltstack};

use super::table::GRANULE;
use super::{arenas, pages};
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
    sigaltstack: unsafe extern "C" fn(*const stack_t, *mut stack_t) -> c_int,
    sbrk: unsafe extern "C" fn(isize) -> Pointer,
    brk: unsafe extern "C" fn(Pointer) -> c_int,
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
    c"sigaltstack",
    c"sbrk",
    c"brk",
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
        sigaltstack,
        sbrk,
        brk,
    };
    // SAFETY: each field is a pointer to a function, of the type that C gives to its name.
    let hooks = unsafe {
        REAL.get_or_init(|| std::mem::transmute::<[Pointer; FUNCTIONS], Real>(real));
        std::mem::transmute::<Real, [Pointer; FUNCTIONS]>(hooks)
    };
    arenas::note_first_break();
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

#[cfg(all(test, target_env = "gnu"))]
fn own_len_at(start: Pointer) -> Option<usize> {
    let allocation = super::starting_at(start.addr())?;
    (allocation.test == super::Test::current()).then_some(allocation.len)
}
