//! The runtime, and the adapter that turns the core's actions into polls and drops.

use core::panic::AssertUnwindSafe;
use core::pin::{Pin, pin};
use core::task::{self, Poll, Waker};
use core::{fmt, mem};
use std::panic::{catch_unwind, resume_unwind};
use std::sync::Arc;

use super::job::Payload;
use super::scope::{self, ONLY_FRAME, Scope, Shared, Spawned, Tables, index};
use crate::backend::os::parker;
use crate::{Adapter, Context, Dispatcher, Error, Executor, Exit, Frame, Inbox, Policy};
use crate::{Registry, Resumed, TaskId};

/// Each run uses one generation of a gate. So many last ten years at a million runs a second.
const GATES: usize = 18;

/// The tables for running futures on one thread, for a caller that needs another capacity or
/// panic policy than [`block_on`](super::block_on) has. It can run any number of times.
pub struct Runtime {
    dispatcher: Dispatcher<Tables>,
    shared: Arc<Shared>,
    spawned: Spawned,
    fatal_panics: bool,
}

impl Runtime {
    /// A runtime with room for `tasks` tasks, the main one included: at most
    /// [`MAX_SLOTS`](crate::MAX_SLOTS).
    pub fn with_capacity(tasks: usize) -> Result<Self, Error> {
        let (registry, inbox) = (Registry::with_capacity(GATES)?, Inbox::with_capacity(tasks, 0)?);
        let shared = Arc::new(Shared { registry, inbox, doorbell: parker() });
        let dispatcher = Dispatcher::new(Executor::with_capacity(Tables(shared.clone()), (), 0)?);
        Ok(Self { dispatcher, shared, spawned: Spawned::new(), fatal_panics: false })
    }

    /// Whether a spawned task's panic ends the run and goes to the caller of `block_on`. By
    /// default it goes to the task's handle.
    pub fn set_fatal_panics(&mut self, fatal: bool) {
        self.fatal_panics = fatal;
    }

    /// Runs `future` to its end, and with it the tasks that it [`spawn`](super::spawn)s. It is
    /// refused if the tables are worn out or have no room for the main task.
    ///
    /// # Panics
    ///
    /// If `future` panics or a panic is fatal, after the other tasks have been dropped. The
    /// runtime can run again afterwards.
    pub fn block_on<F: Future>(&mut self, future: F) -> Result<F::Output, Error> {
        self.dispatcher.start()?;
        let started = self.spawn_main().inspect_err(|_| self.dispatcher.stop());
        let (main, waker) = match &started {
            Ok((main, waker)) => (Some(*main), waker),
            Err(_) => (None, Waker::noop()),
        };
        let policy = Policy { main, fatal_panics: self.fatal_panics };
        self.dispatcher.set_policy(policy);

        let (future, spawned) = (pin!(Some(future)), &mut self.spawned);
        let mut run = Run { future, waker, policy, spawned, done: false, result: None };
        let exit = self.dispatcher.run(&mut run, &self.shared.doorbell);
        match (run.result, started, exit) {
            (Some(Ok(output)), ..) => Ok(output),
            (Some(Err(payload)), ..) => resume_unwind(payload),
            (None, Err(error), _) | (None, _, Exit::Refused(error)) => Err(error),
            (None, ..) => unreachable!("a parker cannot fail, and nothing else stops a run"),
        }
    }

    fn spawn_main(&mut self) -> Result<(TaskId, Waker), Error> {
        let executor = self.dispatcher.executor_mut();
        let main = executor.spawn(ONLY_FRAME)?;
        let wake = executor.wake_handle(main)?;
        Ok((main, scope::waker(executor, main, wake)))
    }
}

impl fmt::Debug for Runtime {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Runtime").field("inbox", &self.shared.inbox).finish_non_exhaustive()
    }
}

/// One call of `block_on`.
struct Run<'a, F: Future> {
    future: Pin<&'a mut Option<F>>,
    waker: &'a Waker,
    policy: Policy,
    spawned: &'a mut Spawned,
    /// The running task has ended, and is not yet destroyed.
    done: bool,
    /// The main future's output, or the first panic that goes to the caller.
    result: Option<Result<F::Output, Payload>>,
}

/// Runs a task's code, which may wake, spawn and panic.
#[inline]
fn guarded<T>(
    context: &mut Context<'_, Tables>,
    spawned: &mut Spawned,
    task_code: impl FnOnce() -> T,
) -> Result<T, Payload> {
    Scope { context, spawned }.enter(|| catch_unwind(AssertUnwindSafe(task_code)))
}

/// Drops what nobody is left to receive. The panic hook has reported a panic of that drop.
#[cold]
fn discard<T>(value: T) {
    if let Err(payload) = catch_unwind(AssertUnwindSafe(|| drop(value))) {
        // Dropping this one could panic again, without end.
        mem::forget(payload);
    }
}

impl<F: Future> Run<'_, F> {
    #[inline]
    fn poll_main(&mut self, context: &mut Context<'_, Tables>) -> Result<Poll<()>, ()> {
        let Some(future) = self.future.as_mut().as_pin_mut() else { return Ok(Poll::Ready(())) };
        let poll = || future.poll(&mut task::Context::from_waker(self.waker));
        match guarded(context, self.spawned, poll) {
            Ok(polled) => Ok(polled.map(|output| self.result = Some(Ok(output)))),
            Err(payload) => self.raise(payload),
        }
    }

    #[inline]
    fn poll_spawned(&mut self, context: &mut Context<'_, Tables>) -> Result<Poll<()>, ()> {
        let slot = index(context.task());
        let Some(mut task) = self.spawned[slot].take() else { return Ok(Poll::Ready(())) };
        let poll = || task.job.as_mut().poll(&mut task::Context::from_waker(&task.waker));
        let polled = guarded(context, self.spawned, poll);
        let polled = polled.or_else(|payload| {
            if self.policy.fatal_panics {
                return self.raise(payload);
            }
            guarded(context, self.spawned, || task.job.as_mut().fail(payload)).map_err(discard)?;
            Err(())
        });
        // The slot is empty, and forgetting that saves the check for something to drop.
        mem::forget(self.spawned[slot].replace(task));
        polled
    }

    /// Keeps a panic for the caller of `block_on`.
    #[cold]
    fn raise(&mut self, payload: Payload) -> Result<Poll<()>, ()> {
        match self.result {
            Some(Err(_)) => discard(payload),
            _ => discard(self.result.replace(Err(payload))),
        }
        Err(())
    }
}

impl<F: Future> Adapter<Tables> for Run<'_, F> {
    #[inline]
    fn is_done(&mut self, _: Frame) -> bool {
        self.done
    }

    #[inline]
    fn resume(&mut self, _: Frame, context: &mut Context<'_, Tables>) -> Resumed {
        let is_main = self.policy.main == Some(context.task());
        let polled = if is_main { self.poll_main(context) } else { self.poll_spawned(context) };
        self.done = polled != Ok(Poll::Pending);
        match polled {
            Ok(Poll::Pending) => Resumed::Suspend,
            Ok(Poll::Ready(())) => Resumed::Return,
            // The payload has gone to the task's handle or to `result`.
            Err(()) => Resumed::Panic(0),
        }
    }

    fn destroy(&mut self, _: Frame, context: &mut Context<'_, Tables>) {
        self.done = false;
        if self.policy.main == Some(context.task()) {
            let dropped = guarded(context, self.spawned, || self.future.set(None));
            let _ = dropped.map_err(|payload| self.raise(payload));
        } else {
            let task = self.spawned.get_mut(index(context.task())).and_then(Option::take);
            let _ = guarded(context, self.spawned, || drop(task)).map_err(discard);
        }
    }
}
