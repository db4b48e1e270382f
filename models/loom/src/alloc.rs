//! Allocations that fail the test if they leak.

pub use std::alloc::Layout;

use crate::rt::Tracked;

/// Allocates memory that the execution must pass to [`dealloc`].
///
/// # Safety
///
/// As for [`std::alloc::alloc`].
#[track_caller]
pub unsafe fn alloc(layout: Layout) -> *mut u8 {
    // SAFETY: the caller keeps the same contract.
    let memory = unsafe { std::alloc::alloc(layout) };
    Tracked::allocate(memory.addr());
    memory
}

/// Like [`alloc`], and fills the memory with zeros.
///
/// # Safety
///
/// As for [`std::alloc::alloc_zeroed`].
#[track_caller]
pub unsafe fn alloc_zeroed(layout: Layout) -> *mut u8 {
    // SAFETY: the caller keeps the same contract.
    let memory = unsafe { std::alloc::alloc_zeroed(layout) };
    Tracked::allocate(memory.addr());
    memory
}

/// Frees memory from [`alloc`] or [`alloc_zeroed`].
///
/// # Safety
///
/// As for [`std::alloc::dealloc`].
#[track_caller]
pub unsafe fn dealloc(ptr: *mut u8, layout: Layout) {
    Tracked::deallocate(ptr.addr());
    // SAFETY: the caller keeps the same contract.
    unsafe { std::alloc::dealloc(ptr, layout) }
}

/// A value that the execution must drop or unwrap.
#[derive(Debug)]
pub struct Track<T> {
    value: T,
    _tracked: Tracked,
}

impl<T> Track<T> {
    /// Starts to track a value.
    #[track_caller]
    pub fn new(value: T) -> Self {
        Self { value, _tracked: Tracked::new("Allocation") }
    }

    /// The value.
    pub fn get_ref(&self) -> &T {
        &self.value
    }

    /// The value.
    pub fn get_mut(&mut self) -> &mut T {
        &mut self.value
    }

    /// Stops tracking the value.
    pub fn into_inner(self) -> T {
        self.value
    }
}
