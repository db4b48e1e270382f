//! A spawned task: one allocation for its waker, its future and its result.
//!
//! The executor's frame, each waker and the join handle hold a count on it, and the last may be
//! given up on any thread. The future and its output need not be `Send`, so both are gone before:
//! the owner drops the future when it destroys the frame, and the handle takes or drops the output.

#![expect(unsafe_code, reason = "a frame is a type-erased pointer to a pinned future")]

use core::cell::UnsafeCell;
use core::mem::ManuallyDrop;
use core::pin::Pin;
use core::ptr;
use core::task::{Context, Poll, Waker, ready};
use std::sync::Arc;
use std::task::Wake;

use super::completion::Slot;
use super::join::{JoinHandle, Joinable, Payload};
use super::waker::Address;
use crate::Frame;

/// The part of a task that is the same for every future.
struct Header {
    calls: &'static Calls,
    address: Address,
}

/// Each takes the pointer that a [`Running`] holds.
struct Calls {
    poll: unsafe fn(*const Header) -> Poll<()>,
    fail: unsafe fn(*const Header, Payload),
    destroy: unsafe fn(*const Header),
}

#[repr(C)]
struct Task<F: Future> {
    header: Header,
    future: UnsafeCell<Option<F>>,
    result: Slot<Result<F::Output, Payload>>,
}

// SAFETY: only the owner's thread touches `future`, and it leaves `None` there. An output is in
// `result` only while the handle holds a count, and the handle is `Send` only if the output is.
unsafe impl<F: Future> Send for Task<F> {}
// SAFETY: as for `Send`. A waker reads only the header.
unsafe impl<F: Future> Sync for Task<F> {}

/// Makes a task. Its frame holds a count until [`Running::destroy`].
#[inline]
pub(super) fn new<F: Future + 'static>(
    address: Address,
    future: F,
) -> (Frame, JoinHandle<F::Output>) {
    let calls = &const { Calls { poll: poll::<F>, fail: fail::<F>, destroy: destroy::<F> } };
    let (future, result) = (UnsafeCell::new(Some(future)), Slot::new());
    let task = Arc::new(Task { header: Header { calls, address }, future, result });
    (Frame(Arc::into_raw(task.clone()).expose_provenance()), JoinHandle::new(task))
}

/// The sole right to a task's future.
pub(super) struct Running(*const Header);

impl Running {
    /// # Safety
    ///
    /// [`new`] made `frame` on this thread, it is not destroyed, and it has no other `Running`.
    #[inline(always)]
    pub(super) unsafe fn new(frame: Frame) -> Self {
        Self(ptr::with_exposed_provenance(frame.0))
    }

    #[inline(always)]
    fn header(&self) -> &Header {
        // SAFETY: the frame's count keeps the task alive, and `repr(C)` puts its header first.
        unsafe { &*self.0 }
    }

    #[inline(always)]
    pub(super) fn address(&self) -> &Address {
        &self.header().address
    }

    /// Polls the future. At its end, drops it and then posts its output.
    #[inline(always)]
    pub(super) fn poll(&mut self) -> Poll<()> {
        // SAFETY: these are the task's own calls, and this is its one `Running`.
        unsafe { (self.header().calls.poll)(self.0) }
    }

    /// Posts the panic of a `poll`.
    pub(super) fn fail(&mut self, payload: Payload) {
        // SAFETY: as in `poll`.
        unsafe { (self.header().calls.fail)(self.0, payload) }
    }

    /// Drops the future, tells a handle that still waits, and gives up the frame's count.
    #[inline]
    pub(super) fn destroy(self) {
        let destroy = self.header().calls.destroy;
        // SAFETY: as in `poll`, and the frame has no further use.
        unsafe { destroy(self.0) }
    }
}

/// # Safety
///
/// `header` is from the `Running` of a `Task<F>`. So it is for `fail` and `destroy`.
unsafe fn poll<F: Future + 'static>(header: *const Header) -> Poll<()> {
    let task = header.cast::<Task<F>>();
    // SAFETY: the waker borrows the frame's count, and is never dropped.
    let waker = ManuallyDrop::new(Waker::from(unsafe { Arc::from_raw(task) }));
    // SAFETY: the caller has the sole right to the future, which is dropped where it lies.
    let (task, mut future) = unsafe { (&*task, Pin::new_unchecked(&mut *(*task).future.get())) };
    if let Some(running) = future.as_mut().as_pin_mut() {
        let output = ready!(running.poll(&mut Context::from_waker(&waker)));
        future.set(None);
        // The output of a task without a handle is dropped here.
        let _ = task.result.post(Ok(output));
    }
    Poll::Ready(())
}

unsafe fn fail<F: Future>(header: *const Header, payload: Payload) {
    // SAFETY: the frame's count keeps the task alive.
    let _ = unsafe { &*header.cast::<Task<F>>() }.result.post(Err(payload));
}

unsafe fn destroy<F: Future>(header: *const Header) {
    /// Tells the handle after the future is gone, also if its drop panics.
    struct Last<F: Future>(Arc<Task<F>>);

    impl<F: Future> Drop for Last<F> {
        fn drop(&mut self) {
            self.0.result.abandon();
        }
    }

    // SAFETY: this takes over the frame's count.
    let task = Last(unsafe { Arc::from_raw(header.cast::<Task<F>>()) });
    // SAFETY: the caller has the sole right to the future. An assignment drops it where it lies,
    // and stores `None` even if that panics.
    unsafe { *task.0.future.get() = None };
}

impl<F: Future> Wake for Task<F> {
    #[inline]
    fn wake(self: Arc<Self>) {
        self.header.address.wake_task();
    }

    #[inline]
    fn wake_by_ref(self: &Arc<Self>) {
        self.header.address.wake_task();
    }
}

impl<F: Future> Joinable<F::Output> for Task<F> {
    fn result(&self) -> &Slot<Result<F::Output, Payload>> {
        &self.result
    }
}
