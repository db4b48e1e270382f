use std::ops::DerefMut;
use std::sync::{LockResult, TryLockResult};

use super::lock::{Held, Lock, Mode, guard};

/// `std::sync::RwLock`, for a model. A writer that waits may hold up readers, so a thread that
/// reads twice at once can deadlock.
#[derive(Debug)]
pub struct RwLock<T: ?Sized>(Lock<T>);

// SAFETY: as for std's. Only the execution that made it can lock it, and that has one real thread.
unsafe impl<T: ?Sized + Send + Sync> Sync for RwLock<T> {}

/// Ends shared access to an [`RwLock`] when it is dropped.
pub struct RwLockReadGuard<'a, T: ?Sized>(Held<'a, T>);

/// Ends exclusive access to an [`RwLock`] when it is dropped.
pub struct RwLockWriteGuard<'a, T: ?Sized>(Held<'a, T>);

impl<T> RwLock<T> {
    /// One that nobody holds.
    #[track_caller]
    pub fn new(data: T) -> Self {
        Self(Lock::new("RwLock", data))
    }

    /// Unwraps the data.
    pub fn into_inner(self) -> LockResult<T> {
        self.0.into_inner()
    }
}

impl<T: ?Sized> RwLock<T> {
    /// Waits until no writer holds it or waits for it, and shares it.
    #[track_caller]
    pub fn read(&self) -> LockResult<RwLockReadGuard<'_, T>> {
        self.0.lock("read", Mode::Shared).check(RwLockReadGuard)
    }

    /// Like [`read`](Self::read), but fails where that would wait.
    #[track_caller]
    pub fn try_read(&self) -> TryLockResult<RwLockReadGuard<'_, T>> {
        self.0.try_lock("try_read", Mode::Shared, RwLockReadGuard)
    }

    /// Waits until nobody holds it, and locks it.
    #[track_caller]
    pub fn write(&self) -> LockResult<RwLockWriteGuard<'_, T>> {
        self.0.lock("write", Mode::Exclusive).check(RwLockWriteGuard)
    }

    /// Like [`write`](Self::write), but fails where that would wait.
    #[track_caller]
    pub fn try_write(&self) -> TryLockResult<RwLockWriteGuard<'_, T>> {
        self.0.try_lock("try_write", Mode::Exclusive, RwLockWriteGuard)
    }

    /// The data, which needs no locking.
    pub fn get_mut(&mut self) -> LockResult<&mut T> {
        self.0.get_mut()
    }
}

impl<T: Default> Default for RwLock<T> {
    #[track_caller]
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> From<T> for RwLock<T> {
    #[track_caller]
    fn from(data: T) -> Self {
        Self::new(data)
    }
}

guard!(RwLockReadGuard);
guard!(RwLockWriteGuard);

impl<T: ?Sized> DerefMut for RwLockWriteGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.0.data_mut()
    }
}
