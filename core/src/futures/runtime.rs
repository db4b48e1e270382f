//! The runtime: a dispatcher, and when its runs begin and end.

use core::fmt;
use core::pin::{Pin, pin};
use core::task::{self, Poll};
use std::boxed::Box;
use std::panic::resume_unwind;
use std::rc::Rc;

use super::local::{Entered, Local};
use super::orders::FIRST_SLOTS;
use super::remote::{Doorbell, Shared, Tables, Wakes};
use super::run::{MainFuture, Run, State, discard};
use super::{JoinHandle, SpawnError};
use crate::sys::{self, Arc};
use crate::{Backend, Call, Cause, Dispatcher, Error, Executor, Exit, Frame};
use crate::{MAX_SLOTS, Policy, Status};

/// Runs futures on one thread, for a caller that needs another backend, limit or panic policy than
/// [`block_on`](super::block_on) has, or has an event loop of its own. It can run any number of
/// times, if its backend can. Dropping it drops the tasks that are left.
///
/// It is not `Send`, as its tasks are not.
pub struct Runtime {
    dispatcher: Dispatcher<Tables, Wakes>,
    local: Rc<Local>,
    state: State,
    /// A run has begun, and is not done.
    is_started: bool,
}

impl Runtime {
    /// A runtime that parks its thread, for at most `tasks` tasks at once, the main one included. The
    /// limit is at most [`MAX_SLOTS`], and costs nothing: the tables grow as tasks are spawned.
    #[inline]
    pub fn with_capacity(tasks: usize) -> Result<Self, Error> {
        Self::new(tasks, Doorbell::Parker(sys::parker()))
    }

    /// As [`with_capacity`](Self::with_capacity), on any backend. Pass an `Arc` to keep using it.
    pub fn with_backend(
        tasks: usize,
        backend: impl Backend + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        Self::new(tasks, Doorbell::Other(Box::new(backend)))
    }

    #[inline]
    fn new(tasks: usize, doorbell: Doorbell) -> Result<Self, Error> {
        if tasks > MAX_SLOTS {
            return Err(Call::Create.refuse(Cause::TooLarge));
        }
        let shared = Arc::new(Shared::new(doorbell));
        let dispatcher = new_dispatcher(&shared)?;
        let local = Rc::new(Local::new(shared, tasks));
        Ok(Self { dispatcher, local, state: State::default(), is_started: false })
    }

    /// Whether a spawned task's panic, also one in its drop, ends the run and goes to the caller. By
    /// default a panic in a poll goes to the task's handle.
    pub fn set_fatal_panics(&mut self, fatal: bool) {
        self.state.fatal_panics = fatal;
    }

    /// Adds a task, which runs in the next [`run_for`](Self::run_for) or
    /// [`block_on`](Self::block_on). A task itself calls [`spawn`](super::spawn).
    pub fn spawn<F: Future + 'static>(
        &mut self,
        future: F,
    ) -> Result<JoinHandle<F::Output>, SpawnError> {
        Ok(self.local.spawn(future)?)
    }

    /// Takes at most `budget` steps, for a host's event loop; see [`Dispatcher::run_for`].
    ///
    /// It answers [`Status::Done`] when no task is left. A task that is spawned afterwards begins a
    /// new run.
    ///
    /// # Panics
    ///
    /// If a panic is fatal, after the other tasks have been dropped.
    pub fn run_for(&mut self, budget: usize) -> Status {
        if let Err(error) = self.prepare() {
            return Status::Done(Exit::Refused(error));
        }
        let status = self.dispatch(budget);
        if !matches!(status, Status::Done(_)) {
            return status;
        }
        self.pass_panic_on();
        if self.local.orders.is_empty() { status } else { Status::Busy }
    }

    /// Makes the following steps drop the tasks of the present run.
    pub fn stop(&mut self) {
        if self.prepare().is_ok() {
            self.dispatcher.stop();
        }
    }

    /// Runs `future` to its end, and with it the other tasks. It is refused if there is no room for
    /// the main task. A backend that cannot block makes this spin.
    ///
    /// # Panics
    ///
    /// If `future` panics, a panic is fatal or the backend cannot wait, after the other tasks have
    /// been dropped. The runtime can run again afterwards.
    pub fn block_on<F: Future>(&mut self, future: F) -> Result<F::Output, Error> {
        let mut main = Main { future: pin!(Some(future)), output: None };
        let exit = self.run_main(&mut main)?;
        if self.state.panic.is_some() {
            discard(main.output.take());
            self.pass_panic_on();
        }
        match (main.output, exit) {
            (Some(output), _) => Ok(output),
            (None, Exit::Refused(error)) => Err(error),
            (None, Exit::BackendFailed(error)) => panic!("block_on cannot sleep: {error}"),
            (None, _) => unreachable!("nothing else ends a run before its main task"),
        }
    }

    fn run_main(&mut self, future: &mut dyn MainFuture) -> Result<Exit, Error> {
        if self.is_started && self.dispatcher.is_ending() {
            let _ = self.finish(None);
            self.pass_panic_on();
        }
        self.prepare()?;
        let frame = self.local.spawn_main()?;
        let executor = self.dispatcher.executor_mut();
        self.local.orders.carry_out(executor);
        let main = executor.tasks().last();
        self.dispatcher.set_policy(Policy { main, fatal_panics: self.state.fatal_panics });
        Ok(self.finish(Some((frame, future))))
    }

    /// Begins a run unless one is under way, and gives it the tasks that were spawned from outside.
    /// A run that is ending leaves them to the next.
    fn prepare(&mut self) -> Result<(), Error> {
        assert!(
            !self.local.is_in_task(),
            "a coroutine was leaked in the middle of this runtime's task"
        );
        if !self.is_started {
            let gate = self.dispatcher.start().or_else(|_| {
                // Each run uses a generation of the one gate, and that was its last.
                self.dispatcher = new_dispatcher(&self.local.shared)?;
                self.dispatcher.start()
            })?;
            self.local.shared.open(self.dispatcher.executor().home().clone(), gate);
            self.is_started = true;
        }
        if !self.dispatcher.is_ending() {
            self.dispatcher
                .set_policy(Policy { main: None, fatal_panics: self.state.fatal_panics });
            self.local.orders.carry_out(self.dispatcher.executor_mut());
        }
        Ok(())
    }

    fn finish(&mut self, main: Option<(Frame, &mut dyn MainFuture)>) -> Exit {
        let entered = Entered::new(&self.local, true);
        let main = main.map(|(frame, future)| (frame, future as _));
        let mut run = Run { entered, state: &mut self.state, main };
        let exit = self.dispatcher.run(&mut run, &self.local.shared.doorbell);
        self.is_started = false;
        exit
    }

    fn dispatch(&mut self, budget: usize) -> Status {
        let entered = Entered::new(&self.local, false);
        let mut run = Run { entered, state: &mut self.state, main: None };
        let status = self.dispatcher.run_for(budget, &mut run, &self.local.shared.doorbell);
        self.is_started = !matches!(status, Status::Done(_));
        status
    }

    fn pass_panic_on(&mut self) {
        if let Some(payload) = self.state.panic.take() {
            resume_unwind(payload);
        }
    }

    /// Whether its tables are small enough to keep for a caller that may never come back.
    pub(super) fn is_small(&self) -> bool {
        self.dispatcher.executor().task_capacity() <= 64
    }
}

#[inline]
fn new_dispatcher(shared: &Arc<Shared>) -> Result<Dispatcher<Tables, Wakes>, Error> {
    let mut executor = Executor::with_capacity(Tables::new()?, Wakes::new(shared.clone()), 0)?;
    executor.grow(FIRST_SLOTS)?;
    Ok(Dispatcher::new(executor))
}

impl Drop for Runtime {
    fn drop(&mut self) {
        // A task whose coroutine was leaked in the middle of a poll must leak too.
        while !self.local.is_in_task()
            && (self.is_started || !self.local.orders.is_empty())
            && self.prepare().is_ok()
        {
            self.dispatcher.stop();
            let _ = self.finish(None);
        }
        if let Some(payload) = self.state.panic.take() {
            discard(payload);
        }
    }
}

impl fmt::Debug for Runtime {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tasks = self.dispatcher.executor().task_count();
        out.debug_struct("Runtime").field("tasks", &tasks).finish_non_exhaustive()
    }
}

struct Main<'a, F: Future> {
    future: Pin<&'a mut Option<F>>,
    output: Option<F::Output>,
}

impl<F: Future> MainFuture for Main<'_, F> {
    fn poll(&mut self, context: &mut task::Context<'_>) -> Poll<()> {
        let Some(future) = self.future.as_mut().as_pin_mut() else { return Poll::Ready(()) };
        future.poll(context).map(|output| self.output = Some(output))
    }

    fn drop_future(&mut self) {
        self.future.set(None);
    }
}
