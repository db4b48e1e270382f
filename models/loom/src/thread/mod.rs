//! `std::thread`, for a model. A panic that ends any thread fails the test.

mod local;
mod scope;

use std::panic::Location;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fmt, io};

pub use local::{AccessError, LocalKey};
pub use scope::{Scope, ScopedJoinHandle, scope};

use crate::rt::{self, Object};
pub use crate::rt::{panicking, yield_now};
use crate::sync::token::Token;

/// A handle to a thread.
#[derive(Clone, Debug)]
pub struct Thread {
    object: Object,
    name: Option<Arc<str>>,
}

/// Tells a thread from the others of its execution.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ThreadId(u32);

impl Thread {
    /// Its id.
    pub fn id(&self) -> ThreadId {
        ThreadId(self.object.index())
    }

    /// The name that a [`Builder`] gave it.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// Ends its current or its next [`park`].
    #[track_caller]
    pub fn unpark(&self) {
        park_token(self.object).set("calls unpark");
    }
}

#[track_caller]
fn park_token(thread: Object) -> Token {
    let site = Location::caller();
    Token(rt::with(|execution| execution.park_token(thread, site)))
}

/// The thread that calls it.
#[track_caller]
pub fn current() -> Thread {
    rt::with(|execution| Thread {
        object: execution.current_thread(),
        name: execution.threads[execution.active].name.clone(),
    })
}

/// Waits for [`Thread::unpark`]. It never returns without one.
#[track_caller]
pub fn park() {
    park_token(current().object).take("returns from park");
}

/// Like [`park`], but it may time out at any moment.
#[track_caller]
pub fn park_timeout(_timeout: Duration) {
    yield_now();
    park_token(current().object).try_take("returns from park_timeout");
}

/// Yields, since a model has no time.
#[track_caller]
pub fn sleep(_duration: Duration) {
    yield_now();
}

/// Starts a thread. All share one thread of the system, so nothing has to be `Send`.
#[track_caller]
pub fn spawn<F, T>(f: F) -> JoinHandle<T>
where
    F: FnOnce() -> T + 'static,
    T: 'static,
{
    // SAFETY: it borrows nothing.
    unsafe { Builder::new().start(f) }
}

/// The settings of a new thread.
#[derive(Debug, Default)]
pub struct Builder {
    name: Option<Arc<str>>,
    stack_bytes: usize,
}

impl Builder {
    /// No name, and a stack of 2 MiB.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names the thread, also in traces.
    pub fn name(self, name: String) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Gives the thread a stack of at least this size. As in loom, it counts words.
    pub fn stack_size(self, size: usize) -> Self {
        Self { stack_bytes: size.saturating_mul(size_of::<usize>()), ..self }
    }

    /// Starts the thread, which never fails.
    #[track_caller]
    pub fn spawn<F, T>(self, f: F) -> io::Result<JoinHandle<T>>
    where
        F: FnOnce() -> T + 'static,
        T: 'static,
    {
        // SAFETY: it borrows nothing.
        Ok(unsafe { self.start(f) })
    }

    /// # Safety
    ///
    /// The thread must be joined before anything ends that `f` or its result borrows.
    #[track_caller]
    unsafe fn start<'a, T: 'a>(self, f: impl FnOnce() -> T + 'a) -> JoinHandle<T> {
        let result = Arc::new(Mutex::new(None));
        let theirs = result.clone();
        let body: Box<dyn FnOnce() + 'a> = Box::new(move || {
            let value = f();
            *theirs.lock().expect("nothing panics under this lock") = Some(value);
        });
        // SAFETY: the caller joins the thread in time. After a failure no thread runs again.
        let body: Box<dyn FnOnce()> = unsafe { std::mem::transmute(body) };
        let object = rt::spawn(self.name.clone(), self.stack_bytes, body);
        JoinHandle { thread: Thread { object, name: self.name }, result }
    }
}

/// The right to wait for a thread's result.
pub struct JoinHandle<T> {
    thread: Thread,
    result: Arc<Mutex<Option<T>>>,
}

impl<T> JoinHandle<T> {
    /// Waits for the thread to end. It is never an error, since a panic fails the test.
    #[track_caller]
    pub fn join(self) -> std::thread::Result<T> {
        rt::join(self.thread.object);
        let result = self.result.lock().expect("nothing panics under this lock").take();
        Ok(result.expect("the thread has ended"))
    }

    /// The thread.
    pub fn thread(&self) -> &Thread {
        &self.thread
    }
}

impl<T> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinHandle").finish_non_exhaustive()
    }
}
