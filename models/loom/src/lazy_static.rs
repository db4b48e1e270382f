//! What [`lazy_static!`](crate::lazy_static!) expands to.

use std::any::Any;
use std::fmt;
use std::rc::Rc;

use crate::rt;
use crate::sync::OnceLock;
pub use crate::thread::{AccessError, panicking, yield_now};

/// A value that each execution makes when it first needs it, and drops after its last thread.
pub struct Lazy<T> {
    init: fn() -> T,
}

impl<T: 'static> Lazy<T> {
    #[doc(hidden)]
    pub const fn new(init: fn() -> T) -> Self {
        Self { init }
    }

    /// The value, which is valid until the execution ends.
    #[track_caller]
    pub fn get(&'static self) -> &'static T {
        let key = std::ptr::from_ref(self).addr();
        let found = rt::with(|execution| {
            let mut statics = execution.statics.iter();
            statics.find(|(other, _)| *other == key).map(|(_, value)| value.clone())
        });
        let value: Rc<dyn Any> = match found {
            Some(value) => value,
            None => {
                let value = Rc::new(OnceLock::<T>::new());
                rt::with(|execution| execution.statics.push((key, value.clone())));
                value
            }
        };
        let once: &OnceLock<T> = value.downcast_ref().expect("a key has one type");
        let value: *const T = once.get_or_init(self.init);
        // SAFETY: the execution keeps the value until all its threads have ended. As with loom, the
        // test must not carry the reference out of the execution.
        unsafe { &*value }
    }
}

impl<T> fmt::Debug for Lazy<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lazy").finish_non_exhaustive()
    }
}
