//! What [`thread_local!`](crate::thread_local!) expands to.

use std::any::Any;
use std::fmt;
use std::rc::Rc;

use crate::rt::{self, Local};

/// A value for each thread of the model, made on first use and dropped when the thread ends.
pub struct LocalKey<T> {
    init: fn() -> T,
}

/// The thread is ending, and has dropped this value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AccessError;

impl<T: 'static> LocalKey<T> {
    #[doc(hidden)]
    pub const fn new(init: fn() -> T) -> Self {
        Self { init }
    }

    /// Lends this thread's value to `f`.
    ///
    /// # Panics
    ///
    /// If the value has been dropped.
    #[track_caller]
    pub fn with<F: FnOnce(&T) -> R, R>(&'static self, f: F) -> R {
        self.try_with(f).expect("a thread-local is used while its thread ends")
    }

    /// Lends this thread's value to `f`, unless it has been dropped.
    #[track_caller]
    pub fn try_with<F: FnOnce(&T) -> R, R>(&'static self, f: F) -> Result<R, AccessError> {
        let key = std::ptr::from_ref(self).addr();
        let found = rt::with(|execution| {
            let mut locals = execution.threads[execution.active].locals.iter();
            locals.find(|local| local.key == key).map(|local| local.value.clone())
        });
        let value: Rc<dyn Any> = match found {
            Some(value) => value.ok_or(AccessError)?,
            None => {
                let value = Rc::new((self.init)());
                let local = Local { key, value: Some(value.clone()) };
                rt::with(|execution| execution.threads[execution.active].locals.push(local));
                value
            }
        };
        Ok(f(value.downcast_ref().expect("a key has one type")))
    }
}

impl<T> fmt::Debug for LocalKey<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalKey").finish_non_exhaustive()
    }
}

impl fmt::Display for AccessError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the thread-local has been dropped")
    }
}

impl std::error::Error for AccessError {}
