//! Shared memory that turns a use after free into a failure, where it would corrupt the checker.
//!
//! An `Arc` drops its value as usual, but its memory stays until the execution is over. The atomics,
//! cells and locks in there then know that they were dropped. Their drop is also an access, so the
//! search finds a use that comes first in this execution but is not ordered before it.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::sync::{self, LockResult, TryLockError};

use corogate_loom as loom;
use corogate_loom::model::host::fail;
use corogate_loom::sync::MutexGuard;

use crate::property::NO_USE_AFTER_FREE;

/// A `Weak` of any type.
struct Quarantined {
    weak: *const (),
    release: unsafe fn(*const ()),
}

impl Quarantined {
    fn new<T>(weak: sync::Weak<T>) -> Self {
        // SAFETY: `drop` calls it once, with the pointer from below.
        let release = |weak: *const ()| drop(unsafe { sync::Weak::from_raw(weak.cast::<T>()) });
        Self { weak: weak.into_raw().cast(), release }
    }
}

impl Drop for Quarantined {
    fn drop(&mut self) {
        // SAFETY: it is the pointer's own function. A `Weak` never touches its value.
        unsafe { (self.release)(self.weak) }
    }
}

thread_local! {
    static QUARANTINE: RefCell<Vec<Quarantined>> = const { RefCell::new(Vec::new()) };
}

pub(super) fn release_quarantine() {
    QUARANTINE.with_borrow_mut(Vec::clear);
}

pub struct Arc<T>(loom::sync::Arc<T>);

#[allow(dead_code, reason = "an edit of the core may need any of these")]
impl<T> Arc<T> {
    #[track_caller]
    pub fn new(value: T) -> Self {
        let arc = loom::sync::Arc::new(value);
        // SAFETY: corogate-loom's `Arc` wraps one of std's, whose count this only borrows.
        let real = ManuallyDrop::new(unsafe { sync::Arc::from_raw(loom::sync::Arc::as_ptr(&arc)) });
        QUARANTINE.with_borrow_mut(|all| all.push(Quarantined::new(sync::Arc::downgrade(&real))));
        Self(arc)
    }

    pub fn ptr_eq(this: &Self, other: &Self) -> bool {
        loom::sync::Arc::ptr_eq(&this.0, &other.0)
    }

    pub fn as_ptr(this: &Self) -> *const T {
        loom::sync::Arc::as_ptr(&this.0)
    }

    pub fn into_raw(this: Self) -> *const T {
        loom::sync::Arc::into_raw(this.0)
    }

    #[track_caller]
    pub fn strong_count(this: &Self) -> usize {
        loom::sync::Arc::strong_count(&this.0)
    }

    #[track_caller]
    pub unsafe fn from_raw(pointer: *const T) -> Self {
        // SAFETY: the caller keeps std's contract, or else the execution fails here.
        Self(unsafe { loom::sync::Arc::from_raw(pointer) })
    }

    #[track_caller]
    pub unsafe fn increment_strong_count(pointer: *const T) {
        // SAFETY: as in `from_raw`.
        unsafe { loom::sync::Arc::increment_strong_count(pointer) }
    }

    #[track_caller]
    pub unsafe fn decrement_strong_count(pointer: *const T) {
        // SAFETY: as in `from_raw`.
        unsafe { loom::sync::Arc::decrement_strong_count(pointer) }
    }
}

impl<T> Clone for Arc<T> {
    #[track_caller]
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Deref for Arc<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// Whether the thing that holds it was dropped.
#[derive(Debug, Default)]
struct Tombstone(Cell<bool>);

// SAFETY: all threads of an execution share one thread of the system.
unsafe impl Sync for Tombstone {}

impl Tombstone {
    #[track_caller]
    fn expect_alive(&self, what: &str) {
        // SAFETY: the memory is still there. The compiler may assume that no drop has touched it.
        if unsafe { self.0.as_ptr().read_volatile() } {
            fail(NO_USE_AFTER_FREE, format!("{what} is used after it was freed"));
        }
    }

    fn mark(&self) {
        // SAFETY: it is this cell's own pointer. A plain write in a destructor could be left out.
        unsafe { self.0.as_ptr().write_volatile(true) }
    }
}

pub struct AtomicBool(loom::sync::atomic::AtomicBool, Tombstone);

impl AtomicBool {
    #[track_caller]
    pub fn new(value: bool) -> Self {
        Self(loom::sync::atomic::AtomicBool::new(value), Tombstone::default())
    }
}

impl Deref for AtomicBool {
    type Target = loom::sync::atomic::AtomicBool;

    #[track_caller]
    fn deref(&self) -> &Self::Target {
        self.1.expect_alive("an atomic");
        &self.0
    }
}

impl Drop for AtomicBool {
    fn drop(&mut self) {
        self.1.mark();
        self.0.with_mut(|_freed| ());
    }
}

pub struct UnsafeCell<T>(loom::cell::UnsafeCell<T>, Tombstone);

impl<T> UnsafeCell<T> {
    #[track_caller]
    pub fn new(value: T) -> Self {
        Self(loom::cell::UnsafeCell::new(value), Tombstone::default())
    }
}

impl<T> Deref for UnsafeCell<T> {
    type Target = loom::cell::UnsafeCell<T>;

    #[track_caller]
    fn deref(&self) -> &Self::Target {
        self.1.expect_alive("a cell");
        &self.0
    }
}

impl<T> Drop for UnsafeCell<T> {
    fn drop(&mut self) {
        self.1.mark();
        self.0.with_mut(|_freed| ());
    }
}

/// It is `None` only after `into_inner`.
#[derive(Debug)]
pub struct Mutex<T>(Option<loom::sync::Mutex<T>>, Tombstone);

impl<T> Mutex<T> {
    #[track_caller]
    pub fn new(value: T) -> Self {
        Self(Some(loom::sync::Mutex::new(value)), Tombstone::default())
    }

    #[track_caller]
    pub fn lock(&self) -> LockResult<MutexGuard<'_, T>> {
        let guard = self.deref().lock();
        // Another thread may have run meanwhile.
        self.1.expect_alive("a lock");
        guard
    }

    pub fn into_inner(mut self) -> LockResult<T> {
        self.0.take().expect("it is taken once").into_inner()
    }
}

impl<T> Deref for Mutex<T> {
    type Target = loom::sync::Mutex<T>;

    #[track_caller]
    fn deref(&self) -> &Self::Target {
        self.1.expect_alive("a lock");
        self.0.as_ref().expect("it is taken only at its end")
    }
}

impl<T> Drop for Mutex<T> {
    fn drop(&mut self) {
        let Some(mutex) = &self.0 else { return };
        if let Err(TryLockError::WouldBlock) = mutex.try_lock() {
            fail(NO_USE_AFTER_FREE, "a lock is freed while it is held".to_owned());
        }
        self.1.mark();
    }
}
