//! Tells whether memory that the runtime knows only as bytes has changed.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;

/// The bytes of a value, padding and all.
#[derive(Debug)]
pub struct Snapshot(Box<[MaybeUninit<u8>]>);

/// # Safety
///
/// `data` must point to `size` bytes.
pub unsafe fn snapshot(data: *const u8, size: usize) -> Snapshot {
    // SAFETY: the caller promises the bytes, and any byte is a valid `MaybeUninit`.
    Snapshot(unsafe { std::slice::from_raw_parts(data.cast(), size) }.into())
}

/// Whether a value may differ from its snapshot. With none, it may.
///
/// # Safety
///
/// `data` must point to as many bytes as it did then.
pub unsafe fn has_changed(before: Option<&Snapshot>, data: *const u8) -> bool {
    unsafe extern "C" {
        // Rust has no way to compare padding.
        fn memcmp(left: *const c_void, right: *const c_void, size: usize) -> c_int;
    }
    let Some(Snapshot(before)) = before else { return true };
    // The compiler must not know what the padding holds, or that this is `memcmp`.
    let compare = std::hint::black_box(memcmp as unsafe extern "C" fn(_, _, _) -> _);
    // SAFETY: both point to `before.len()` bytes.
    unsafe { compare(before.as_ptr().cast(), data.cast(), before.len()) != 0 }
}
