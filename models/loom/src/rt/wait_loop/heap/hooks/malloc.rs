//! The hooks on `malloc` and its kin.

use std::ffi::c_int;
use std::ops::Range;

use super::{Pointer, padded, real};
use crate::rt::wait_loop::heap::table::{self, Allocation};
use crate::rt::wait_loop::heap::{pages, record};
use crate::rt::wait_loop::reader::PAGE;

/// The bytes that an allocation may use.
///
/// # Safety
///
/// `start` must be null, or an allocation.
#[inline]
unsafe fn usable(start: Pointer) -> Range<usize> {
    // SAFETY: the caller promises that.
    start.addr()..start.addr() + unsafe { libc::malloc_usable_size(start) }
}

/// In glibc only such an allocation ends with a page.
#[inline]
fn has_own_mapping(usable: &Range<usize>) -> bool {
    usable.len() > PAGE && usable.end.is_multiple_of(PAGE)
}

/// # Safety
///
/// `start` must be an allocation of this length.
#[inline]
unsafe fn claim(start: Pointer, len: usize) {
    // SAFETY: the caller promises that.
    if len > PAGE && has_own_mapping(&unsafe { usable(start) }) {
        pages::claim(start.addr()..start.addr() + len);
    } else {
        pages::claim_in_arena(start.addr()..start.addr() + len);
    }
}

/// Records an allocation, of which so many bytes have their values. It may clear the others.
///
/// # Safety
///
/// `start` must be null, or a new allocation of this length.
#[inline]
unsafe fn note(start: Pointer, len: usize, initialized: usize) -> Pointer {
    if start.is_null() {
        return start;
    }
    // SAFETY: the caller promises the bytes.
    unsafe {
        claim(start, len);
        if record(start.addr(), len) && initialized < len {
            start.cast::<u8>().add(initialized).write_bytes(0, len - initialized);
        }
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
    let usable = unsafe { usable(start) };
    // No hook sees the mapping go.
    if has_own_mapping(&usable) {
        pages::release(usable.clone());
    }
    (table::remove(usable.start), usable)
}

pub unsafe extern "C" fn malloc(size: usize) -> Pointer {
    let len = padded(size);
    // SAFETY: it gives null or so many bytes.
    unsafe { note((real().malloc)(len), len, 0) }
}

pub unsafe extern "C" fn calloc(count: usize, size: usize) -> Pointer {
    let len = padded(count.saturating_mul(size));
    // SAFETY: it gives null or so many zeros.
    unsafe { note((real().calloc)(1, len), len, len) }
}

pub unsafe extern "C" fn realloc(start: Pointer, size: usize) -> Pointer {
    let len = padded(size);
    // SAFETY: the caller promises an allocation.
    let ((old, usable), new) = unsafe { (forget(start), (real().realloc)(start, len)) };
    let kept = usable.len().max(old.map_or(0, |old| old.len));
    if new.is_null() {
        old.into_iter().for_each(table::insert);
        // SAFETY: it is as it was.
        unsafe { claim(start, usable.len()) };
    }
    // SAFETY: it is null or has so many bytes.
    unsafe { note(new, len, kept) }
}

pub unsafe extern "C" fn posix_memalign(
    start: *mut Pointer,
    alignment: usize,
    size: usize,
) -> c_int {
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

pub unsafe extern "C" fn aligned_alloc(alignment: usize, size: usize) -> Pointer {
    let len = padded(size);
    // SAFETY: it gives null or so many bytes.
    unsafe { note((real().aligned_alloc)(alignment, len), len, 0) }
}

pub unsafe extern "C" fn memalign(alignment: usize, size: usize) -> Pointer {
    let len = padded(size);
    // SAFETY: it gives null or so many bytes.
    unsafe { note((real().memalign)(alignment, len), len, 0) }
}

pub unsafe extern "C" fn free(start: Pointer) {
    // SAFETY: the caller promises an allocation.
    unsafe {
        forget(start);
        (real().free)(start);
    }
}

#[cfg(all(test, target_env = "gnu"))]
mod tests {
    use std::hint::black_box;

    use super::*;
    use crate::rt::wait_loop::heap::hooks::own_len_at;
    use crate::rt::wait_loop::heap::tests::with_listing;
    use crate::rt::wait_loop::reader::{Span, bytes_of};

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
    fn a_small_allocation_or_a_buffer_has_no_old_bytes() {
        for len in [104, 104, 1040, 1040, 16 << 10, 16 << 10] {
            // SAFETY: the allocation is written within its length, and freed once.
            unsafe {
                let start = malloc(len);
                assert_eq!(bytes_of(&[Span { start: start.addr(), len }]), vec![0; len]);
                black_box(start).write_bytes(1, len);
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
}
