//! How the code of a running task reaches its executor.

use core::cell::Cell;
use core::panic::AssertUnwindSafe;
use core::ptr;
use std::panic::catch_unwind;

use super::join::Payload;
use super::waker::{Address, Tables};
use crate::Context;

pub(super) struct Scope<'a, 'b> {
    pub(super) context: &'a mut Context<'b, Tables>,
    /// The task that is being polled, or null. It is only compared.
    pub(super) running: *const Address,
    /// That task has woken itself.
    pub(super) woken: bool,
}

std::thread_local! {
    /// The innermost `enter`'s scope, or null while there is none or `with` has borrowed it.
    static CURRENT: Cell<*mut Scope<'static, 'static>> = const { Cell::new(ptr::null_mut()) };
}

/// Puts a pointer back in `CURRENT`, also when a panic passes.
struct Restore(*mut Scope<'static, 'static>);

impl Drop for Restore {
    #[inline]
    fn drop(&mut self) {
        CURRENT.set(self.0);
    }
}

/// Lends the running task's scope to `borrow`, if this thread is running a task.
#[inline(always)]
#[expect(unsafe_code, reason = "a waker has no other way to the executor that polls it")]
pub(super) fn with<T>(borrow: impl FnOnce(&mut Scope<'_, '_>) -> T) -> Option<T> {
    let lent = Restore(CURRENT.replace(ptr::null_mut()));
    // SAFETY: a pointer is in `CURRENT` only while `enter` holds its scope exclusively, further up
    // this stack. It is out of there for this borrow, and `borrow` can keep none of its lifetimes.
    unsafe { lent.0.as_mut() }.map(borrow)
}

impl<'a, 'b> Scope<'a, 'b> {
    #[inline(always)]
    pub(super) fn new(context: &'a mut Context<'b, Tables>, running: *const Address) -> Self {
        Self { context, running, woken: false }
    }

    /// Runs a task's code, which may wake, spawn and panic, with this scope as the current one.
    #[inline(always)]
    pub(super) fn enter<T>(&mut self, task_code: impl FnOnce() -> T) -> Result<T, Payload> {
        let _outer = Restore(CURRENT.replace(ptr::from_mut(self).cast()));
        catch_unwind(AssertUnwindSafe(task_code))
    }
}
