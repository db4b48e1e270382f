//! Tells whether a write has changed the bytes of a lock's or a cell's data.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;

use super::current::Object;
use super::execution::Execution;
use super::wait_loop::Use;

/// The bytes of a value, padding and all.
pub struct Snapshot(Box<[MaybeUninit<u8>]>);

impl Execution {
    /// Keeps the bytes of an object's data, if it can matter that a write changes nothing.
    ///
    /// # Safety
    ///
    /// `data` must point to `size` bytes.
    #[inline]
    pub unsafe fn begin_write(&mut self, object: Object, data: *const u8, size: usize) {
        if self.may_spin() {
            // SAFETY: the caller promises the bytes, and any byte is a valid `MaybeUninit`.
            let bytes = unsafe { std::slice::from_raw_parts(data.cast(), size) };
            self.graph.locations[object.index as usize].plain.before = Some(Snapshot(bytes.into()));
        }
    }

    /// What the write has done to the bytes. If they were not kept, it may have changed them.
    ///
    /// # Safety
    ///
    /// `data` must be what `begin_write` was given.
    #[inline]
    pub unsafe fn end_write(&mut self, object: Object, data: *const u8) -> Use {
        unsafe extern "C" {
            // Rust has no way to compare padding.
            fn memcmp(left: *const c_void, right: *const c_void, size: usize) -> c_int;
        }
        let location = self.graph.locations.get_mut(object.index as usize);
        let own = location.filter(|_| object.execution == self.id);
        let Some(Snapshot(before)) = own.and_then(|it| it.plain.before.take()) else {
            return Use::Changed;
        };
        // The compiler must not know what the padding holds, or that this is `memcmp`.
        let compare = std::hint::black_box(memcmp as unsafe extern "C" fn(_, _, _) -> _);
        // SAFETY: both point to `before.len()` bytes.
        let is_equal = unsafe { compare(before.as_ptr().cast(), data.cast(), before.len()) == 0 };
        match is_equal {
            // It has no room for a pointer.
            true if before.len() < size_of::<usize>() => Use::Read,
            true => Use::Kept,
            false => Use::Changed,
        }
    }
}
