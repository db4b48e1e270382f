use std::cell::OnceCell;
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::atomic::Ordering::{Acquire, Release};

use crate::rt::{self, Content, Guard, Object, Op, Role};

const EMPTY: u64 = 0;
const RUNNING: u64 = 1;
const FULL: u64 = 2;

/// `std::sync::OnceLock`, for a model. For a static, put it in [`lazy_static!`](crate::lazy_static!).
pub struct OnceLock<T> {
    word: Object,
    value: OnceCell<T>,
}

// SAFETY: as for std's. Only the execution that made it can use it, and that has one real thread.
unsafe impl<T: Send + Sync> Sync for OnceLock<T> {}
impl<T: RefUnwindSafe + UnwindSafe> RefUnwindSafe for OnceLock<T> {}

impl<T> OnceLock<T> {
    /// An empty one.
    #[track_caller]
    pub fn new() -> Self {
        Self { word: rt::create(Content::Primitive("OnceLock"), EMPTY), value: OnceCell::new() }
    }

    /// The value, if it has been set.
    #[track_caller]
    pub fn get(&self) -> Option<&T> {
        let op = Op::new("looks at a OnceLock", Role::Signal, Acquire);
        rt::may_yield(op.site);
        let state = rt::access(self.word, op, &|_| None);
        self.value.get().filter(|_| state == FULL)
    }

    /// Waits until the value has been set.
    #[track_caller]
    pub fn wait(&self) -> &T {
        let op = Op::new("finds a OnceLock set", Role::Signal, Acquire);
        rt::access(self.word, op.guarded(Guard::Until(FULL as u32)), &|_| None);
        self.value.get().expect("it is full")
    }

    /// Sets the value, or gives it back if there is one.
    #[track_caller]
    pub fn set(&self, value: T) -> Result<(), T> {
        let mut value = Some(value);
        self.get_or_init(|| value.take().expect("it is called once"));
        value.map_or(Ok(()), Err)
    }

    /// The value, which `f` makes if no thread has. It waits while another thread makes it.
    #[track_caller]
    pub fn get_or_init(&self, f: impl FnOnce() -> T) -> &T {
        let op = Op::new("gets or makes a value that is made once", Role::Signal, Acquire);
        let start = |state| (state == EMPTY).then_some(RUNNING);
        if rt::access(self.word, op.guarded(Guard::While(RUNNING as u32)), &start) == EMPTY {
            let _finish = Finish(self, Op::new("has made the value", Role::Signal, Release));
            self.value.get_or_init(f);
        }
        self.value.get().expect("it is full")
    }

    /// The value, which needs no synchronization.
    pub fn get_mut(&mut self) -> Option<&mut T> {
        self.value.get_mut()
    }

    /// Takes the value, and leaves it empty.
    #[track_caller]
    pub fn take(&mut self) -> Option<T> {
        std::mem::take(self).into_inner()
    }

    /// Unwraps the value.
    pub fn into_inner(self) -> Option<T> {
        self.value.into_inner()
    }
}

/// Lets the other threads go on, also if making the value panics.
struct Finish<'a, T>(&'a OnceLock<T>, Op);

impl<T> Drop for Finish<'_, T> {
    fn drop(&mut self) {
        let state = if self.0.value.get().is_some() { FULL } else { EMPTY };
        rt::access(self.0.word, self.1, &|_| Some(state));
    }
}

impl<T> Default for OnceLock<T> {
    #[track_caller]
    fn default() -> Self {
        Self::new()
    }
}

impl<T> fmt::Debug for OnceLock<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OnceLock").finish_non_exhaustive()
    }
}
