//! A spawned task: one allocation for its waker, its future and its result.
//!
//! The executor's frame, each waker and the join handle hold a count on it, and the last may be
//! given up on any thread. The future and its output need not be `Send`, so both are gone before:
//! the owner drops the future when it destroys the frame, and the handle takes or drops the output.

#![expect(unsafe_code, reason = "a frame is a type-erased pointer to a pinned future")]

use core::marker::PhantomData;
use core::mem::{self, ManuallyDrop};
use core::pin::Pin;
use core::ptr::{self, NonNull};
use core::task::{Context, Poll, RawWaker, RawWakerVTable, Waker, ready};

use super::completion::Slot;
use super::join::{JoinHandle, Payload};
use super::local;
use super::orders::Orders;
use super::remote::Shared;
use crate::sys::Ordering::{AcqRel, Relaxed};
use crate::sys::{Arc, AtomicBool, UnsafeCell};
use crate::{Frame, TaskId};

/// The part of a task that is the same for every future.
pub(super) struct Header {
    calls: &'static Calls,
    pub(super) shared: Arc<Shared>,
    /// Invalid until the executor has taken the task. Only the owner touches it.
    id: UnsafeCell<TaskId>,
    /// The future is not dropped yet. Only the owner touches it.
    has_future: UnsafeCell<bool>,
    /// It is in the queue of remote wakes, or on its way there.
    is_queued: AtomicBool,
    is_aborted: AtomicBool,
}

/// What depends on the future's type. Each takes a pointer to a whole task that has a count.
struct Calls {
    poll: unsafe fn(*const Header) -> Poll<()>,
    drop_future: unsafe fn(*const Header),
    settle: unsafe fn(*const Header, Option<Payload>),
    retain: unsafe fn(*const ()),
    release: unsafe fn(*const ()),
    waker: RawWakerVTable,
    result_offset: usize,
}

/// A wake and the poll that follows it touch the header and the future, so these are neighbours.
#[repr(C)]
struct Task<F: Future> {
    header: Header,
    future: UnsafeCell<ManuallyDrop<F>>,
    result: Slot<Result<F::Output, Payload>>,
}

/// Makes a task. Its frame holds a count until [`Running::destroy`].
#[inline]
pub(super) fn new<F: Future + 'static>(
    shared: Arc<Shared>,
    future: F,
) -> (Frame, JoinHandle<F::Output>) {
    let task = Task::allocate(shared, future);
    let frame = Frame(Arc::into_raw(task.clone()).expose_provenance());
    // SAFETY: the pointer is to a task, and brings its count.
    let counted = unsafe { TaskRef::from_raw(Arc::into_raw(task).cast()) };
    (frame, JoinHandle::new(Joinable(counted, PhantomData)))
}

/// Makes a task with no handle, which is never polled. It lends its waker to a future elsewhere.
#[inline]
pub(super) fn stand_in(shared: Arc<Shared>) -> Frame {
    Frame(Arc::into_raw(Task::allocate(shared, core::future::pending::<()>())).expose_provenance())
}

impl Header {
    /// # Safety
    ///
    /// The caller is on the thread of the task's runtime.
    #[inline(always)]
    pub(super) unsafe fn id(&self) -> TaskId {
        // SAFETY: only that thread writes it.
        self.id.with(|id| unsafe { *id })
    }

    /// Lets the next remote wake in, once the task is out of the queue.
    #[inline]
    pub(super) fn rearm(&self) {
        // Acquire pairs with every wake since the last rearm: the next poll sees what came before.
        self.is_queued.swap(false, AcqRel);
    }
}

/// # Safety
///
/// `task` points to a whole task that has a count.
#[inline(always)]
unsafe fn wake(task: *const ()) {
    // SAFETY: `repr(C)` puts the header first.
    if !local::wake(unsafe { &*task.cast::<Header>() }, Orders::try_push) {
        // SAFETY: as for this call.
        unsafe { wake_slowly(task) }
    }
}

/// The wakes that may allocate or lock, so that the others need no stack frame.
///
/// # Safety
///
/// As for [`wake`].
#[inline(never)]
unsafe fn wake_slowly(task: *const ()) {
    // SAFETY: `repr(C)` puts the header first.
    let header = unsafe { &*task.cast::<Header>() };
    let is_local = local::wake(header, |orders, order| {
        orders.push(order);
        true
    });
    // A wake that merges writes too. Its Release pairs with `rearm`.
    if !is_local && !header.is_queued.swap(true, AcqRel) {
        // SAFETY: the queue gets a count of its own.
        header.shared.notify(unsafe {
            (header.calls.retain)(task);
            TaskRef::from_raw(task.cast())
        });
    }
}

/// One count on a task of any type.
pub(super) struct TaskRef(NonNull<Header>);

// SAFETY: off the owner's thread it reaches only the atomics and `shared`, and the last count finds
// the future and the output gone.
unsafe impl Send for TaskRef {}
// SAFETY: as for `Send`.
unsafe impl Sync for TaskRef {}

impl TaskRef {
    /// # Safety
    ///
    /// `task` points to a whole task, and the caller gives up one count on it.
    #[inline(always)]
    unsafe fn from_raw(task: *const Header) -> Self {
        // SAFETY: no task lies at address zero.
        Self(unsafe { NonNull::new_unchecked(task.cast_mut()) })
    }

    #[inline(always)]
    pub(super) fn header(&self) -> &Header {
        // SAFETY: this count keeps the task alive.
        unsafe { self.0.as_ref() }
    }
}

impl Drop for TaskRef {
    #[inline]
    fn drop(&mut self) {
        let release = self.header().calls.release;
        // SAFETY: it is the task's own call, and this count has no further use.
        unsafe { release(self.0.as_ptr().cast()) }
    }
}

/// One count on a task whose output is `T`. It is `Send` and `Sync` only if `T` is `Send`, and
/// invariant in `T`, as the slot is.
pub(super) struct Joinable<T>(TaskRef, PhantomData<Arc<Slot<T>>>);

impl<T> Joinable<T> {
    pub(super) fn header(&self) -> &Header {
        self.0.header()
    }

    pub(super) fn result(&self) -> &Slot<Result<T, Payload>> {
        // SAFETY: `new` made this from a task with that output, and these are its own calls.
        unsafe { self.0.0.byte_add(self.header().calls.result_offset).cast().as_ref() }
    }

    pub(super) fn abort(&self) {
        // The wake orders this store before the next poll. Between runs, the queue's lock does.
        self.header().is_aborted.store(true, Relaxed);
        // SAFETY: this count keeps the task alive.
        unsafe { wake(self.0.0.as_ptr().cast()) }
    }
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
    pub(super) fn header(&self) -> &Header {
        // SAFETY: the frame's count keeps the task alive, and `repr(C)` puts its header first.
        unsafe { &*self.0 }
    }

    pub(super) fn set_id(&mut self, id: TaskId) {
        // SAFETY: this is the owner's thread.
        self.header().id.with_mut(|cell| unsafe { *cell = id });
    }

    #[inline(always)]
    pub(super) fn is_aborted(&self) -> bool {
        self.header().is_aborted.load(Relaxed)
    }

    /// Whether its future has neither ended nor been dropped.
    #[inline]
    pub(super) fn has_future(&self) -> bool {
        // SAFETY: this is the owner's thread.
        self.header().has_future.with(|flag| unsafe { *flag })
    }

    /// Lends the task's waker.
    pub(super) fn with_waker<T>(&self, borrow: impl FnOnce(&Waker) -> T) -> T {
        // SAFETY: these are the task's own calls. The waker borrows the frame's count.
        borrow(&ManuallyDrop::new(unsafe { Waker::new(self.0.cast(), &self.header().calls.waker) }))
    }

    /// Polls the future. At its end, drops it and then posts its output.
    #[inline(always)]
    pub(super) fn poll(&mut self) -> Poll<()> {
        // SAFETY: these are the task's own calls, and this is its one `Running`.
        unsafe { (self.header().calls.poll)(self.0) }
    }

    /// Drops the future, unless that was done or begun before.
    #[inline]
    pub(super) fn drop_future(&mut self) {
        // SAFETY: as in `poll`.
        unsafe { (self.header().calls.drop_future)(self.0) }
    }

    /// Tells a handle that still waits of a panic, or else that the task was cancelled.
    #[inline]
    pub(super) fn settle(&mut self, panic: Option<Payload>) {
        // SAFETY: as in `poll`.
        unsafe { (self.header().calls.settle)(self.0, panic) }
    }

    /// Gives up the frame's count. A future that was not dropped would be freed while it is pinned.
    ///
    /// # Safety
    ///
    /// [`drop_future`](Self::drop_future) was called, or the task is a [`stand_in`].
    #[inline]
    pub(super) unsafe fn destroy(self) {
        // SAFETY: the frame has no further use.
        drop(unsafe { TaskRef::from_raw(self.0) });
    }
}

impl<F: Future + 'static> Task<F> {
    #[inline]
    fn allocate(shared: Arc<Shared>, future: F) -> Arc<Self> {
        let header = Header {
            calls: Self::CALLS,
            shared,
            id: UnsafeCell::new(TaskId::default()),
            has_future: UnsafeCell::new(true),
            is_queued: AtomicBool::new(false),
            is_aborted: AtomicBool::new(false),
        };
        let future = UnsafeCell::new(ManuallyDrop::new(future));
        Arc::new(Self { header, future, result: Slot::new() })
    }
}

/// The bodies of [`Calls`]. The first three also need the task's one [`Running`].
impl<F: Future + 'static> Task<F> {
    const CALLS: &'static Calls = &Calls {
        poll: Self::poll,
        drop_future: Self::drop_future,
        settle: Self::settle,
        retain: Self::retain,
        release: Self::release,
        waker: RawWakerVTable::new(Self::clone_waker, Self::wake_once, Self::wake, Self::release),
        result_offset: mem::offset_of!(Self, result),
    };

    unsafe fn poll(header: *const Header) -> Poll<()> {
        // SAFETY: the frame's count keeps the task alive.
        let task = unsafe { &*header.cast::<Self>() };
        // SAFETY: the waker borrows that count, and is never dropped.
        let waker = ManuallyDrop::new(unsafe { Waker::new(header.cast(), &Self::CALLS.waker) });
        let output = ready!(task.future.with_mut(|future| {
            // SAFETY: the caller has the sole right to the future, and polls no task that has
            // ended. The future is dropped where it lies.
            unsafe { Pin::new_unchecked(&mut **future) }.poll(&mut Context::from_waker(&waker))
        }));
        // SAFETY: as for this call.
        unsafe { Self::drop_future(header) };
        // The output of a task without a handle is dropped here.
        let _ = task.result.post(Ok(output));
        Poll::Ready(())
    }

    unsafe fn drop_future(header: *const Header) {
        // SAFETY: the frame's count keeps the task alive, and the caller has the sole right to both
        // cells. The flag is cleared first, so a drop that panics is not repeated.
        unsafe {
            let task = &*header.cast::<Self>();
            if task.header.has_future.with_mut(|flag| mem::take(&mut *flag)) {
                task.future.with_mut(|future| ManuallyDrop::drop(&mut *future));
            }
        }
    }

    unsafe fn settle(header: *const Header, panic: Option<Payload>) {
        // SAFETY: the frame's count keeps the task alive.
        let result = unsafe { &(*header.cast::<Self>()).result };
        match panic {
            Some(payload) => _ = result.post(Err(payload)),
            None => result.abandon(),
        }
    }

    unsafe fn retain(task: *const ()) {
        // SAFETY: the caller's count keeps the task alive.
        unsafe { Arc::increment_strong_count(task.cast::<Self>()) }
    }

    unsafe fn release(task: *const ()) {
        // SAFETY: the caller gives up its count.
        drop(unsafe { Arc::from_raw(task.cast::<Self>()) });
    }

    unsafe fn clone_waker(task: *const ()) -> RawWaker {
        // SAFETY: the caller is a waker, which has or borrows a count.
        unsafe { Self::retain(task) };
        RawWaker::new(task, &Self::CALLS.waker)
    }

    unsafe fn wake(task: *const ()) {
        // SAFETY: as in `clone_waker`.
        unsafe { wake(task) }
    }

    unsafe fn wake_once(task: *const ()) {
        // SAFETY: the waker gives up its count, after the wake.
        unsafe {
            wake(task);
            Self::release(task);
        }
    }
}
