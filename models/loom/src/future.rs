//! Runs futures on the threads of a model.

use std::mem::ManuallyDrop;
use std::pin::pin;
use std::task::{Context, Poll, RawWaker, RawWakerVTable, Waker};

use crate::sync::{Arc, Mutex, Notify};

/// Polls a future on the current thread until it is ready. One poll may come without a wake, and a
/// clone of the waker that is never dropped fails the test.
#[track_caller]
pub fn block_on<F: Future>(future: F) -> F::Output {
    let mut future = pin!(future);
    let notify = Arc::new(Notify::new());
    let raw = RawWaker::new(Arc::as_ptr(&notify).cast(), &VTABLE);
    // SAFETY: it borrows `notify`, and is never dropped. Each clone owns a reference.
    let waker = ManuallyDrop::new(unsafe { Waker::from_raw(raw) });
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => notify.wait(),
        }
    }
}

static VTABLE: RawWakerVTable = RawWakerVTable::new(clone_waker, wake, wake_by_ref, drop_waker);

unsafe fn clone_waker(notify: *const ()) -> RawWaker {
    // SAFETY: a waker keeps its `Arc<Notify>` alive.
    unsafe { Arc::increment_strong_count(notify.cast::<Notify>()) };
    RawWaker::new(notify, &VTABLE)
}

unsafe fn wake(notify: *const ()) {
    // SAFETY: the waker that is consumed owns a reference.
    unsafe { Arc::from_raw(notify.cast::<Notify>()) }.notify();
}

unsafe fn wake_by_ref(notify: *const ()) {
    // SAFETY: a waker keeps its `Arc<Notify>` alive.
    unsafe { &*notify.cast::<Notify>() }.notify();
}

unsafe fn drop_waker(notify: *const ()) {
    // SAFETY: the waker that is dropped owns a reference.
    unsafe { Arc::decrement_strong_count(notify.cast::<Notify>()) };
}

/// A place for one waker, which any thread may wake.
#[derive(Debug)]
pub struct AtomicWaker(Mutex<Option<Waker>>);

impl AtomicWaker {
    /// One with no waker.
    #[track_caller]
    pub fn new() -> Self {
        Self(Mutex::new(None))
    }

    /// Keeps this waker in place of the last.
    #[track_caller]
    pub fn register(&self, waker: Waker) {
        self.replace(Some(waker));
    }

    /// Keeps a clone of this waker in place of the last.
    #[track_caller]
    pub fn register_by_ref(&self, waker: &Waker) {
        self.register(waker.clone());
    }

    /// Takes the waker, if there is one, and wakes it.
    #[track_caller]
    pub fn wake(&self) {
        if let Some(waker) = self.take_waker() {
            waker.wake();
        }
    }

    /// Takes the waker, if there is one.
    #[track_caller]
    pub fn take_waker(&self) -> Option<Waker> {
        self.replace(None)
    }

    #[track_caller]
    fn replace(&self, waker: Option<Waker>) -> Option<Waker> {
        std::mem::replace(&mut self.0.lock().expect("nothing panics under this lock"), waker)
    }
}

impl Default for AtomicWaker {
    #[track_caller]
    fn default() -> Self {
        Self::new()
    }
}
