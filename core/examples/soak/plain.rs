//! Memory that only the core's protocol orders. The core shares nothing but atomics, so without
//! this ThreadSanitizer would have nothing to look at.

use std::cell::UnsafeCell;
use std::ptr;

#[derive(Default)]
pub struct Plain<T>(UnsafeCell<T>);

// SAFETY: the callers of `get` and `set` promise the ordering.
unsafe impl<T: Send + Sync> Sync for Plain<T> {}

impl<T: Copy> Plain<T> {
    /// # Safety
    ///
    /// Every `set` happens before or after this call.
    pub unsafe fn get(&self) -> T {
        // SAFETY: the caller's promise.
        unsafe { *self.0.get() }
    }

    /// # Safety
    ///
    /// Every other call happens before or after this one.
    pub unsafe fn set(&self, value: T) {
        // SAFETY: the caller's promise.
        unsafe { *self.0.get() = value };
    }
}

/// Puts a number on the heap, and returns its address as a wait's value.
pub fn wrap(number: u64) -> u64 {
    Box::into_raw(Box::new(number)).expose_provenance() as u64
}

/// # Safety
///
/// A call of [`wrap`] that happened before gave `address`, and it is unwrapped only once.
pub unsafe fn unwrap(address: u64) -> u64 {
    // SAFETY: the caller's promise.
    *unsafe { Box::from_raw(ptr::with_exposed_provenance_mut(address as usize)) }
}
