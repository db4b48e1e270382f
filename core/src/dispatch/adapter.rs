//! What a dispatcher needs from the owner of the frames, and what it offers a frame in return.

use core::ops::Deref;

use crate::action::{End, Resumed};
use crate::error::{Error, Race};
use crate::executor::{Executor, Home};
use crate::handle::{Frame, TaskId, WaitHandle, WakeHandle};
use crate::source::Source;
use crate::waits::{Outcome, WaitClose};

/// Does to frames what the core asks. No method may unwind: catch a frame's panic, and report it
/// as [`Resumed::Panic`].
pub trait Adapter<H: Home, S: Source = ()> {
    /// Whether the frame is at its final suspend.
    fn is_done(&mut self, frame: Frame) -> bool;

    /// Runs the frame until it suspends, and says why it did.
    fn resume(&mut self, frame: Frame, context: &mut Context<'_, H, S>) -> Resumed;

    /// Destroys the frame. It is called once for each, deepest first.
    fn destroy(&mut self, frame: Frame, context: &mut Context<'_, H, S>);

    /// A task has ended, and all its frames are destroyed.
    fn task_ended(&mut self, end: End) {
        let _ = end;
    }

    /// A frame of `task` awaited a child, and the table of awaiting frames had no room. The child is
    /// destroyed and the task is cancelled.
    ///
    /// The whole run ends, with [`Exit::Refused`](crate::Exit::Refused), only where that task's
    /// panic would have ended it.
    fn task_failed(&mut self, task: TaskId, error: Error) {
        let _ = (task, error);
    }

    /// This is the one outcome of a wait that no frame has read: the close found it not retired, or
    /// its post arrived after [`wait_abandon`](Executor::wait_abandon).
    fn wait_ended(&mut self, wait: WaitHandle, outcome: Outcome) {
        let _ = (wait, outcome);
    }
}

/// The calls that a frame may make while it is resumed or destroyed.
///
/// It dereferences to the [`Executor`] for all that only reads, such as the safepoint
/// [`is_requested`](Executor::is_requested) and [`wait_outcome`](Executor::wait_outcome).
#[derive(Debug)]
pub struct Context<'a, H: Home, S: Source = ()> {
    executor: &'a mut Executor<H, S>,
}

impl<H: Home, S: Source> Deref for Context<'_, H, S> {
    type Target = Executor<H, S>;

    #[inline]
    fn deref(&self) -> &Executor<H, S> {
        self.executor
    }
}

macro_rules! forward {
    ($($name:ident($($argument:ident: $type:ty)?) -> $result:ty;)*) => {$(
        #[doc = concat!("See [`Executor::", stringify!($name), "`].")]
        #[inline(always)]
        pub fn $name(&mut self $(, $argument: $type)?) -> $result {
            self.executor.$name($($argument)?)
        }
    )*};
}

impl<'a, H: Home, S: Source> Context<'a, H, S> {
    #[inline]
    pub(crate) fn new(executor: &'a mut Executor<H, S>) -> Self {
        Self { executor }
    }

    /// The task that the frame belongs to.
    #[inline]
    pub fn task(&self) -> TaskId {
        self.executor.running_task()
    }

    forward! {
        spawn(root: Frame) -> Result<TaskId, Error>;
        wake_handle(task: TaskId) -> Result<WakeHandle, Error>;
        wake_task(task: TaskId) -> Result<(), Error>;
        cancel(task: TaskId) -> Result<(), Error>;
        stop() -> ();
        set_keep_alive(keep_alive: bool) -> ();
        wait_open() -> Result<WaitHandle, Error>;
        wait_close(wait: WaitHandle) -> Result<WaitClose, Error>;
        wait_quiesce(wait: WaitHandle) -> Result<Race<Outcome>, Error>;
        wait_take(wait: WaitHandle) -> Result<Outcome, Error>;
        wait_retire(wait: WaitHandle) -> Result<(), Error>;
        wait_finish(wait: WaitHandle) -> Result<Outcome, Error>;
        wait_abandon(wait: WaitHandle) -> Result<Option<Outcome>, Error>;
        source_mut() -> &mut S;
    }
}

#[cfg(feature = "alloc")]
impl<H, S, A> Context<'_, H, S>
where
    H: Home<Profile = crate::Heap<A>>,
    S: Source,
    A: crate::atomics::Atomics,
{
    forward! {
        grow(tasks: usize) -> Result<(), Error>;
    }
}
