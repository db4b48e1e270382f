//! Threads that may borrow.

use std::io;
use std::marker::PhantomData;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;

use super::{Builder, JoinHandle, Thread};
use crate::rt::{self, Object};

/// Starts threads that [`scope`] joins.
#[derive(Debug)]
pub struct Scope<'scope, 'env: 'scope> {
    threads: Mutex<Vec<Object>>,
    /// Neither lifetime may shrink or grow, or a thread could outlive what it borrows.
    lifetimes: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

/// The right to wait for a scoped thread's result.
#[derive(Debug)]
pub struct ScopedJoinHandle<'scope, T>(JoinHandle<T>, PhantomData<&'scope ()>);

/// Runs `f`, and then joins each thread that was started in its scope.
#[track_caller]
pub fn scope<'env, F, T>(f: F) -> T
where
    F: for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> T,
{
    let scope = Scope { threads: Mutex::default(), lifetimes: PhantomData };
    let result = panic::catch_unwind(AssertUnwindSafe(|| f(&scope)));
    let next = || scope.threads.lock().expect("nothing panics under this lock").pop();
    while let Some(thread) = next() {
        rt::join(thread);
    }
    result.unwrap_or_else(|payload| panic::resume_unwind(payload))
}

impl<'scope> Scope<'scope, '_> {
    /// Starts a thread.
    #[track_caller]
    pub fn spawn<F, T>(&'scope self, f: F) -> ScopedJoinHandle<'scope, T>
    where
        F: FnOnce() -> T + 'scope,
        T: 'scope,
    {
        Builder::new().spawn_scoped(self, f).expect("a spawn never fails")
    }
}

impl Builder {
    /// Starts the thread in a scope, which never fails.
    #[track_caller]
    pub fn spawn_scoped<'scope, F, T>(
        self,
        scope: &'scope Scope<'scope, '_>,
        f: F,
    ) -> io::Result<ScopedJoinHandle<'scope, T>>
    where
        F: FnOnce() -> T + 'scope,
        T: 'scope,
    {
        // SAFETY: `scope` joins the thread before 'scope ends, also after a panic.
        let handle = unsafe { self.start(f) };
        scope.threads.lock().expect("nothing panics under this lock").push(handle.thread.object);
        Ok(ScopedJoinHandle(handle, PhantomData))
    }
}

impl<T> ScopedJoinHandle<'_, T> {
    /// Waits for the thread to end. It is never an error, since a panic fails the test.
    #[track_caller]
    pub fn join(self) -> std::thread::Result<T> {
        self.0.join()
    }

    /// The thread.
    pub fn thread(&self) -> &Thread {
        self.0.thread()
    }
}
