//! `std::sync`, for a model.

mod arc;
pub mod atomic;
mod barrier;
mod condvar;
mod lock;
pub mod mpsc;
mod mutex;
mod notify;
mod once_lock;
mod rwlock;
pub(crate) mod token;
mod weak;

pub use std::sync::{BarrierWaitResult, LockResult, PoisonError, TryLockError, TryLockResult};

pub use arc::Arc;
pub use barrier::Barrier;
pub use condvar::{Condvar, WaitTimeoutResult};
pub use mutex::{Mutex, MutexGuard};
pub use notify::Notify;
pub use once_lock::OnceLock;
pub use rwlock::{RwLock, RwLockReadGuard, RwLockWriteGuard};
pub use weak::Weak;
