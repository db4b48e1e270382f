//! The hooks on the functions that ask the system for pages.

use std::cell::Cell;
use std::ffi::c_int;
use std::hint::black_box;

use libc::{MAP_FAILED, MAP_STACK, PROT_WRITE, off_t, stack_t};

use super::{Pointer, padded, real};
use crate::rt::current::is_in_users_code;
use crate::rt::wait_loop::heap::table::{self, Allocation, GRANULE};
use crate::rt::wait_loop::heap::{Test, is_users_call, pages, record, sparse};
use crate::rt::wait_loop::reader::PAGE;

thread_local! {
    /// The end of the thread's last stack mapping, negated so that it does not look like a pointer.
    static STACK_END: Cell<usize> = const { Cell::new(0) };
}

fn note(start: usize, len: usize) {
    pages::claim(start..start + len);
    record(start, padded(len));
}

pub unsafe extern "C" fn mmap(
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
    // This is the first hook of a new thread, which claims its stack.
    Test::current();
    let (range, is_stack) = (start.addr()..start.addr() + len, flags & MAP_STACK != 0);
    if !is_stack && protection & PROT_WRITE != 0 {
        note(start.addr(), len);
    } else if is_users_call() {
        // They stay unknown, since only the system can tell which of them will be written.
        STACK_END.set(if is_stack { !range.end } else { 0 });
        pages::release(range);
    } else {
        pages::claim(range);
    }
    start
}

pub unsafe extern "C" fn mremap(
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
        Some(_) => note(new.addr(), len),
        None => {}
    }
    new
}

pub unsafe extern "C" fn munmap(start: Pointer, len: usize) -> c_int {
    pages::release(start.addr()..start.addr().saturating_add(len));
    // If only the first pages go, the others must still be compared.
    let gone = len.checked_next_multiple_of(PAGE).unwrap_or(len);
    if let Some(mapping) = table::remove(start.addr()).filter(|mapping| mapping.len > gone) {
        note(mapping.start + gone, mapping.len - gone);
    }
    // SAFETY: the arguments are the caller's.
    unsafe { (real().munmap)(start, len) }
}

pub unsafe extern "C" fn mprotect(start: Pointer, len: usize, protection: c_int) -> c_int {
    // Pages that could not be written are not compared. This count is, so the call is progress.
    thread_local!(static CALLS: Cell<usize> = const { Cell::new(0) });
    if is_in_users_code() {
        CALLS.with(|calls| black_box(calls).update(|calls| calls + 1));
    }
    // SAFETY: the arguments are the caller's.
    unsafe { (real().mprotect)(start, len, protection) }
}

/// std gives each new thread a stack for signals. That has no data of a test's.
pub unsafe extern "C" fn sigaltstack(new: *const stack_t, old: *mut stack_t) -> c_int {
    // SAFETY: the arguments are the caller's, and `new` is null or has been read by the system.
    unsafe {
        let error = (real().sigaltstack)(new, old);
        if error == 0
            && let Some(&stack_t { ss_sp, ss_size, .. }) = new.as_ref()
            && ss_sp.addr().wrapping_add(ss_size) == !STACK_END.replace(0)
        {
            pages::claim(ss_sp.addr()..ss_sp.addr() + ss_size);
        }
        error
    }
}

pub unsafe extern "C" fn sbrk(step: isize) -> Pointer {
    // SAFETY: the argument is the caller's.
    let old = unsafe { (real().sbrk)(step) };
    if old != MAP_FAILED {
        note_break(old.addr(), old.addr().wrapping_add_signed(step));
    }
    old
}

pub unsafe extern "C" fn brk(new: Pointer) -> c_int {
    // SAFETY: the first call only asks, and the argument of the second is the caller's.
    let (old, error) = unsafe { ((real().sbrk)(0), (real().brk)(new)) };
    if error == 0 && !new.is_null() {
        note_break(old.addr(), new.addr());
    }
    error
}

/// What the program break passes over is an allocation, since `malloc` may have had its pages.
fn note_break(old: usize, new: usize) {
    if new > old {
        let start = old / GRANULE * GRANULE;
        pages::claim_in_arena(start..new);
        record(start, padded(new - start));
    }
    let mut end = old;
    while end > new
        && let Some(Allocation { start, .. }) = table::around(end - 1)
    {
        table::remove(start);
        if start < new {
            record(start, padded(new - start));
        }
        end = start;
    }
}

#[cfg(all(test, target_env = "gnu"))]
mod tests {
    use std::ptr::null_mut;

    use libc::{MAP_ANONYMOUS, MAP_PRIVATE};

    use super::*;
    use crate::rt::wait_loop::heap::hooks::own_len_at;
    use crate::rt::wait_loop::heap::tests::LARGE_MAPPINGS;

    #[test]
    fn pages_are_recorded_for_as_long_as_they_are_mapped() {
        let _alone = LARGE_MAPPINGS.lock();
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

    #[test]
    fn a_stack_for_signals_is_known_only_if_a_hook_will_see_it_go() {
        const LEN: usize = 1 << 16;
        let (access, kind) =
            (libc::PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK);
        // SAFETY: the pages are new, and the thread has its old stack back before they go.
        unsafe {
            let stack = |ss_sp| stack_t { ss_sp, ss_flags: 0, ss_size: LEN };
            let mut old = stack(null_mut());
            sigaltstack(null_mut(), &raw mut old);
            assert!(pages::is_known(old.ss_sp.addr()));
            let start = libc::syscall(libc::SYS_mmap, 0_usize, LEN, access, kind, -1, 0_usize);
            let start = start as Pointer;
            assert_eq!(sigaltstack(&stack(start), null_mut()), 0);
            let is_known = pages::is_known(start.addr());
            sigaltstack(&raw const old, null_mut());
            munmap(start, LEN);
            assert!(!is_known);
        }
    }

    #[test]
    fn what_the_program_break_has_passed_is_recorded_until_it_goes_back() {
        let pages = memmap2::MmapMut::map_anon(2 * PAGE).unwrap();
        let start = pages[PAGE..].as_ptr().cast_mut().cast::<libc::c_void>();
        let lens_after = |old, new| {
            note_break(start.addr() + old, start.addr() + new);
            [start, start.wrapping_byte_add(96)].map(own_len_at)
        };
        assert_eq!(lens_after(1, 100), [Some(104), None]);
        assert_eq!(lens_after(100, 200), [Some(104), Some(104)]);
        assert_eq!(lens_after(200, 20), [Some(24), None]);
        assert_eq!(lens_after(20, 0), [None, None]);
    }
}
