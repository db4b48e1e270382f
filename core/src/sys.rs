//! All that the futures layer and the thread parker share between threads or keep for each thread.
//!
//! They take these names from here alone, so a model checker can compile the same files with its
//! own version of this module.

pub(crate) use core::sync::atomic::{AtomicBool, Ordering};
pub(crate) use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

pub(crate) use crate::Native as Atomics;
pub(crate) use crate::backend::os::{Parker, parker, pause_thread};

pub(crate) mod thread {
    pub(crate) use std::thread::{Thread, current, park, park_timeout, sleep};
}

/// A thread-local with a constant first value. Reach it through `try_with`.
macro_rules! per_thread {
    ($(#[$doc:meta])* static $name:ident: $type:ty = $value:expr;) => {
        std::thread_local!($(#[$doc])* static $name: $type = const { $value });
    };
}
pub(crate) use per_thread;

/// A cell whose every access has a beginning and an end.
pub(crate) struct UnsafeCell<T>(core::cell::UnsafeCell<T>);

impl<T> UnsafeCell<T> {
    #[inline(always)]
    pub(crate) fn new(value: T) -> Self {
        Self(core::cell::UnsafeCell::new(value))
    }

    #[inline(always)]
    pub(crate) fn with<R>(&self, read: impl FnOnce(*const T) -> R) -> R {
        read(self.0.get())
    }

    #[inline(always)]
    pub(crate) fn with_mut<R>(&self, write: impl FnOnce(*mut T) -> R) -> R {
        write(self.0.get())
    }
}
