use std::ops::DerefMut;
use std::sync::{LockResult, TryLockResult};

use super::lock::{Held, Lock, Mode, guard};

/// `std::sync::Mutex`, for a model.
#[derive(Debug)]
pub struct Mutex<T: ?Sized>(Lock<T>);

// SAFETY: as for std's. Only the execution that made it can lock it, and that has one real thread.
unsafe impl<T: ?Sized + Send> Sync for Mutex<T> {}

/// Unlocks a [`Mutex`] when it is dropped.
pub struct MutexGuard<'a, T: ?Sized>(pub(super) Held<'a, T>);

impl<T> Mutex<T> {
    /// One that nobody holds.
    #[track_caller]
    pub fn new(data: T) -> Self {
        Self(Lock::new("Mutex", data))
    }

    /// Unwraps the data.
    pub fn into_inner(self) -> LockResult<T> {
        self.0.into_inner()
    }
}

impl<T: ?Sized> Mutex<T> {
    /// Waits until nobody holds it, and locks it.
    #[track_caller]
    pub fn lock(&self) -> LockResult<MutexGuard<'_, T>> {
        self.0.lock("lock", Mode::Exclusive).check(MutexGuard)
    }

    /// Like [`lock`](Self::lock), but fails where that would wait.
    #[track_caller]
    pub fn try_lock(&self) -> TryLockResult<MutexGuard<'_, T>> {
        self.0.try_lock("try_lock", Mode::Exclusive, MutexGuard)
    }

    /// The data, which needs no locking.
    pub fn get_mut(&mut self) -> LockResult<&mut T> {
        self.0.get_mut()
    }
}

impl<T: Default> Default for Mutex<T> {
    #[track_caller]
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> From<T> for Mutex<T> {
    #[track_caller]
    fn from(data: T) -> Self {
        Self::new(data)
    }
}

guard!(MutexGuard);

impl<T: ?Sized> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.0.data_mut()
    }
}
