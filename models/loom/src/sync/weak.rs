use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::{fmt, sync};

use super::Arc;
use crate::rt::{Op, RefCount, Role};

/// `std::sync::Weak`, for a model.
pub struct Weak<T: ?Sized> {
    /// `None` if it never had a value.
    pub(super) count: Option<RefCount>,
    pub(super) real: sync::Weak<T>,
}

impl<T> Weak<T> {
    /// One that refers to nothing.
    pub const fn new() -> Self {
        Self { count: None, real: sync::Weak::new() }
    }
}

impl<T: ?Sized> Weak<T> {
    /// A strong reference, if the value is still alive.
    #[track_caller]
    pub fn upgrade(&self) -> Option<Arc<T>> {
        let count = self.count?;
        let op = Op::new("calls Weak::upgrade", Role::Signal, Acquire).or_else(Relaxed);
        let (strong, _) =
            count.update(op, |strong, weak| (strong > 0).then_some((strong + 1, weak)));
        (strong > 0).then(|| Arc { count, real: self.real.upgrade().expect("the counts agree") })
    }

    /// The number of strong references.
    #[track_caller]
    pub fn strong_count(&self) -> usize {
        let op = Op::new("calls Weak::strong_count", Role::Signal, Relaxed);
        self.count.map_or(0, |count| count.update(op, |_, _| None).0 as usize)
    }

    /// A pointer to where the value is or was.
    pub fn as_ptr(&self) -> *const T {
        self.real.as_ptr()
    }

    /// Whether both refer to one allocation, or both to nothing.
    pub fn ptr_eq(&self, other: &Self) -> bool {
        self.real.ptr_eq(&other.real)
    }
}

impl<T: ?Sized> Clone for Weak<T> {
    #[track_caller]
    fn clone(&self) -> Self {
        if let Some(count) = self.count {
            let op = Op::new("clones a Weak", Role::Signal, Relaxed);
            count.update(op, |strong, weak| Some((strong, weak + 1)));
        }
        Self { count: self.count, real: self.real.clone() }
    }
}

impl<T: ?Sized> Drop for Weak<T> {
    fn drop(&mut self) {
        if let Some(count) = self.count {
            count.decrement_weak();
        }
    }
}

impl<T> Default for Weak<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: ?Sized> fmt::Debug for Weak<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.real.fmt(f)
    }
}
