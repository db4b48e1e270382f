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

    /// The close found a wait that nobody retired, and retires it now. This is its one outcome.
    fn wait_ended(&mut self, wait: WaitHandle, outcome: Outcome) {
        let _ = (wait, outcome);
    }
}

/// The calls that a frame may make while it is resumed or destroyed.
///
/// It dereferences to the [`Executor`] for all that only reads, such as the safepoint
/// [`should_yield`](Executor::should_yield) and [`wait_outcome`](Executor::wait_outcome).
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

    /// For a root frame that can be made only once its task, which has not run yet, has an id.
    #[cfg(feature = "std")]
    #[inline]
    pub(crate) fn replace_root(&mut self, task: TaskId, root: Frame) {
        self.executor.replace_root(task, root);
    }

    forward! {
        spawn(root: Frame) -> Result<TaskId, Error>;
        wake_handle(task: TaskId) -> Result<WakeHandle, Error>;
        wake_task(task: TaskId) -> Result<(), Error>;
        wait_open() -> Result<WaitHandle, Error>;
        wait_close(wait: WaitHandle) -> Result<WaitClose, Error>;
        wait_quiesce(wait: WaitHandle) -> Result<Race<Outcome>, Error>;
        wait_take(wait: WaitHandle) -> Result<Outcome, Error>;
        wait_retire(wait: WaitHandle) -> Result<(), Error>;
        wait_finish(wait: WaitHandle) -> Result<Outcome, Error>;
        source_mut() -> &mut S;
    }
}
