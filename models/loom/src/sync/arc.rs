use std::borrow::Borrow;
use std::mem::{self, ManuallyDrop};
use std::ops::Deref;
use std::pin::Pin;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::{fmt, ptr, sync};

use super::Weak;
use crate::rt::{Op, RefCount, Role};

/// `std::sync::Arc`, for a model. One that is never dropped fails the test.
pub struct Arc<T: ?Sized> {
    pub(super) count: RefCount,
    pub(super) real: sync::Arc<T>,
}

impl<T> Arc<T> {
    /// The only reference to a new value.
    #[track_caller]
    pub fn new(value: T) -> Self {
        Self::from_std(sync::Arc::new(value))
    }

    /// A new value that never moves.
    #[track_caller]
    pub fn pin(value: T) -> Pin<Self> {
        // SAFETY: the value is on the heap, and a pinned `Arc` lends no `&mut`.
        unsafe { Pin::new_unchecked(Self::new(value)) }
    }

    /// The value, if this is its only strong reference.
    #[track_caller]
    pub fn try_unwrap(this: Self) -> Result<T, Self> {
        let op = Op::new("calls Arc::try_unwrap", Role::Signal, Acquire).or_else(Relaxed);
        match this.count.update(op, |strong, weak| (strong == 1).then_some((0, weak))) {
            (1, _) => Ok(sync::Arc::into_inner(Self::into_real(this)).expect("the counts agree")),
            _ => Err(this),
        }
    }

    /// Drops this reference, and gives the value if it was the last.
    #[track_caller]
    pub fn into_inner(this: Self) -> Option<T> {
        let op = Op::new("calls Arc::into_inner", Role::Signal, Release);
        let (strong, _) =
            this.count.update(op, |strong, weak| Some((strong.checked_sub(1)?, weak)));
        if strong == 1 {
            this.count.acquire_drops(op.site);
        }
        sync::Arc::into_inner(Self::into_real(this))
    }
}

impl<T: ?Sized> Arc<T> {
    /// Takes over one of std's, which is the way to an `Arc<dyn Trait>`.
    ///
    /// # Panics
    ///
    /// If it has another reference.
    #[track_caller]
    pub fn from_std(mut real: sync::Arc<T>) -> Self {
        assert!(sync::Arc::get_mut(&mut real).is_some(), "`from_std` needs the only reference");
        Self { count: RefCount::new(sync::Arc::as_ptr(&real).addr()), real }
    }

    /// A reference that does not keep the value alive.
    #[track_caller]
    pub fn downgrade(this: &Self) -> Weak<T> {
        let op = Op::new("calls Arc::downgrade", Role::Signal, Relaxed);
        this.count.update(op, |strong, weak| Some((strong, weak + 1)));
        Weak { count: Some(this.count), real: sync::Arc::downgrade(&this.real) }
    }

    /// The number of strong references. As with std's, reading it orders nothing.
    #[track_caller]
    pub fn strong_count(this: &Self) -> usize {
        let op = Op::new("calls Arc::strong_count", Role::Signal, Relaxed);
        this.count.update(op, |_, _| None).0 as usize
    }

    /// The number of weak references.
    #[track_caller]
    pub fn weak_count(this: &Self) -> usize {
        let op = Op::new("calls Arc::weak_count", Role::Signal, Relaxed);
        this.count.update(op, |_, _| None).1 as usize
    }

    /// Adds a strong reference.
    ///
    /// # Safety
    ///
    /// As for [`std::sync::Arc::increment_strong_count`].
    #[track_caller]
    pub unsafe fn increment_strong_count(ptr: *const T) {
        RefCount::of(ptr.addr()).increment();
        // SAFETY: the caller keeps the same contract.
        unsafe { sync::Arc::increment_strong_count(ptr) }
    }

    /// Drops a strong reference.
    ///
    /// # Safety
    ///
    /// As for [`std::sync::Arc::decrement_strong_count`].
    #[track_caller]
    pub unsafe fn decrement_strong_count(ptr: *const T) {
        // SAFETY: the caller gives up a reference.
        drop(unsafe { Self::from_raw(ptr) });
    }

    /// The value, if there is no other reference.
    #[track_caller]
    pub fn get_mut(this: &mut Self) -> Option<&mut T> {
        let op = Op::new("calls Arc::get_mut", Role::Signal, Acquire);
        let is_unique = this.count.update(op, |_, _| None) == (1, 0);
        sync::Arc::get_mut(&mut this.real).filter(|_| is_unique)
    }

    /// Whether both refer to one allocation.
    pub fn ptr_eq(this: &Self, other: &Self) -> bool {
        sync::Arc::ptr_eq(&this.real, &other.real)
    }

    /// A pointer that owns this reference.
    pub fn into_raw(this: Self) -> *const T {
        sync::Arc::into_raw(Self::into_real(this))
    }

    /// A pointer to the value.
    pub fn as_ptr(this: &Self) -> *const T {
        sync::Arc::as_ptr(&this.real)
    }

    /// Takes back the reference that a pointer owns.
    ///
    /// # Safety
    ///
    /// As for [`std::sync::Arc::from_raw`].
    #[track_caller]
    pub unsafe fn from_raw(ptr: *const T) -> Self {
        let count = RefCount::of(ptr.addr());
        // SAFETY: the caller keeps the same contract.
        Self { count, real: unsafe { sync::Arc::from_raw(ptr) } }
    }

    fn into_real(this: Self) -> sync::Arc<T> {
        // SAFETY: `this` is not dropped, so the field is moved only once.
        unsafe { ptr::read(&ManuallyDrop::new(this).real) }
    }
}

impl<T: ?Sized> Clone for Arc<T> {
    #[track_caller]
    fn clone(&self) -> Self {
        self.count.increment();
        Self { count: self.count, real: self.real.clone() }
    }
}

impl<T: ?Sized> Drop for Arc<T> {
    fn drop(&mut self) {
        self.count.decrement(mem::needs_drop::<T>());
    }
}

impl<T: ?Sized> Deref for Arc<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.real
    }
}

impl<T: ?Sized> AsRef<T> for Arc<T> {
    fn as_ref(&self) -> &T {
        self
    }
}

impl<T: ?Sized> Borrow<T> for Arc<T> {
    fn borrow(&self) -> &T {
        self
    }
}

impl<T: Default> Default for Arc<T> {
    #[track_caller]
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> From<T> for Arc<T> {
    #[track_caller]
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for Arc<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.real.fmt(f)
    }
}
