//! `std::hint`, for a model.

/// Ends a round of a wait loop, as [`yield_now`](crate::thread::yield_now) does.
#[inline]
#[track_caller]
pub fn spin_loop() {
    crate::rt::yield_now();
}

/// Fails the test.
///
/// # Safety
///
/// Here it is always safe. It has the signature of std's function.
#[track_caller]
pub unsafe fn unreachable_unchecked() -> ! {
    unreachable!("`unreachable_unchecked` was reached")
}
