//! The runtime, and the adapter that turns the core's actions into polls and drops.

use core::marker::PhantomData;
use core::panic::AssertUnwindSafe;
use core::pin::{Pin, pin};
use core::task::{self, Poll, Waker};
use core::{fmt, mem, ptr};
use std::panic::{catch_unwind, resume_unwind};
use std::sync::Arc;

use super::join::Payload;
use super::scope::Scope;
use super::task::Running;
use super::waker::{Address, Shared, Tables};
use crate::backend::os::parker;
use crate::{Adapter, Context, Dispatcher, Error, Executor, Exit, Frame, Inbox, Policy};
use crate::{Registry, Resumed, TaskId};

/// The frame of the main task, and of a spawned one until it has its own. Any other frame is the
/// address of a task.
pub(super) const NO_FRAME: Frame = Frame(0);

/// The tables for running futures on one thread, for a caller that needs another capacity or
/// panic policy than [`block_on`](super::block_on) has. It can run any number of times.
pub struct Runtime {
    dispatcher: Dispatcher<Tables>,
    shared: Arc<Shared>,
    tasks: usize,
    fatal_panics: bool,
    /// Not `Send`: its parker belongs to one thread, and so would any task that a run left behind.
    thread: PhantomData<*const ()>,
}

impl Runtime {
    /// A runtime with room for `tasks` tasks, the main one included: at most
    /// [`MAX_SLOTS`](crate::MAX_SLOTS).
    #[inline]
    pub fn with_capacity(tasks: usize) -> Result<Self, Error> {
        let (registry, inbox) = (Registry::with_capacity(1)?, Inbox::with_capacity(tasks, 0)?);
        let shared = Arc::new(Shared { registry, inbox, doorbell: parker() });
        let dispatcher = Dispatcher::new(Executor::with_capacity(Tables(shared.clone()), (), 0)?);
        Ok(Self { dispatcher, shared, tasks, fatal_panics: false, thread: PhantomData })
    }

    /// Whether a spawned task's panic ends the run and goes to the caller of `block_on`. By
    /// default it goes to the task's handle.
    pub fn set_fatal_panics(&mut self, fatal: bool) {
        self.fatal_panics = fatal;
    }

    /// Runs `future` to its end, and with it the tasks that it [`spawn`](super::spawn)s. It is
    /// refused if there is no room for the main task.
    ///
    /// # Panics
    ///
    /// If `future` panics or a panic is fatal, after the other tasks have been dropped. The
    /// runtime can run again afterwards.
    pub fn block_on<F: Future>(&mut self, future: F) -> Result<F::Output, Error> {
        if self.dispatcher.start().is_err() {
            self.renew()?;
        }
        let started = self.spawn_main().inspect_err(|_| self.dispatcher.stop());
        let (main, address, waker) = match &started {
            Ok((main, address, waker)) => (Some(*main), *address, waker),
            Err(_) => (None, ptr::null(), Waker::noop()),
        };
        let fatal_panics = self.fatal_panics;
        self.dispatcher.set_policy(Policy { main, fatal_panics });

        let future = pin!(Some(future));
        let mut run = Run { future, address, waker, fatal_panics, done: false, result: None };
        let exit = self.dispatcher.run(&mut run, &self.shared.doorbell);
        match (run.result, started, exit) {
            (Some(Ok(output)), ..) => Ok(output),
            (Some(Err(payload)), ..) => resume_unwind(payload),
            (None, Err(error), _) | (None, _, Exit::Refused(error)) => Err(error),
            (None, ..) => unreachable!("a parker cannot fail, and nothing else stops a run"),
        }
    }

    /// Each run uses a generation of the one gate. After the last, old wakers keep the old tables.
    #[cold]
    fn renew(&mut self) -> Result<(), Error> {
        *self = Self { fatal_panics: self.fatal_panics, ..Self::with_capacity(self.tasks)? };
        self.dispatcher.start().map(drop)
    }

    #[inline]
    fn spawn_main(&mut self) -> Result<(TaskId, *const Address, Waker), Error> {
        let executor = self.dispatcher.executor_mut();
        let main = executor.spawn(NO_FRAME)?;
        let wake = executor.wake_handle(main)?;
        let address = Arc::new(Address::new(executor, main, wake));
        Ok((main, Arc::as_ptr(&address), address.into()))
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
    /// What that waker points to.
    address: *const Address,
    fatal_panics: bool,
    /// The running task has ended, and is not yet destroyed.
    done: bool,
    /// The main future's output, or the first panic that goes to the caller.
    result: Option<Result<F::Output, Payload>>,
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
    fn poll_main(&mut self, context: &mut Context<'_, Tables>) -> Resumed {
        let Some(future) = self.future.as_mut().as_pin_mut() else {
            return self.end(Resumed::Return);
        };
        let mut scope = Scope::new(context, self.address);
        match scope.enter(|| future.poll(&mut task::Context::from_waker(self.waker))) {
            Ok(Poll::Pending) => pending(&scope),
            Ok(Poll::Ready(output)) => {
                self.result = Some(Ok(output));
                self.end(Resumed::Return)
            }
            Err(payload) => self.raise(payload),
        }
    }

    #[inline(always)]
    fn poll_spawned(&mut self, mut task: Running, context: &mut Context<'_, Tables>) -> Resumed {
        let mut scope = Scope::new(context, task.address());
        match scope.enter(|| task.poll()) {
            Ok(Poll::Pending) => pending(&scope),
            Ok(Poll::Ready(())) => self.end(Resumed::Return),
            Err(payload) if self.fatal_panics => self.raise(payload),
            Err(payload) => {
                let _ = scope.enter(|| task.fail(payload)).map_err(discard);
                self.end(PANIC)
            }
        }
    }

    /// Keeps a panic for the caller of `block_on`.
    #[cold]
    fn raise(&mut self, payload: Payload) -> Resumed {
        match self.result {
            Some(Err(_)) => discard(payload),
            _ => discard(self.result.replace(Err(payload))),
        }
        self.end(PANIC)
    }

    #[inline(always)]
    fn end(&mut self, why: Resumed) -> Resumed {
        self.done = true;
        why
    }
}

/// The payload has gone to the task's handle or to `result`.
const PANIC: Resumed = Resumed::Panic(0);

#[inline(always)]
fn pending(scope: &Scope<'_, '_>) -> Resumed {
    if scope.woken { Resumed::Yield } else { Resumed::Suspend }
}

#[expect(unsafe_code, reason = "a frame is the address of its task")]
impl<F: Future> Adapter<Tables> for Run<'_, F> {
    #[inline(always)]
    fn is_done(&mut self, _: Frame) -> bool {
        self.done
    }

    #[inline(always)]
    fn resume(&mut self, frame: Frame, context: &mut Context<'_, Tables>) -> Resumed {
        if frame == NO_FRAME {
            return self.poll_main(context);
        }
        // SAFETY: only `spawn` gives this executor frames, and a runtime stays on its thread. The
        // core hands out one action at a time, and none for a frame that it had destroyed.
        self.poll_spawned(unsafe { Running::new(frame) }, context)
    }

    fn destroy(&mut self, frame: Frame, context: &mut Context<'_, Tables>) {
        let mut scope = Scope::new(context, ptr::null());
        if frame == NO_FRAME {
            let _ = scope.enter(|| self.future.set(None)).map_err(|payload| self.raise(payload));
        } else {
            // SAFETY: as in `resume`.
            let task = unsafe { Running::new(frame) };
            let _ = scope.enter(|| task.destroy()).map_err(discard);
        }
        self.done = false;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_runtime_without_a_gate_takes_new_tables() {
        let mut runtime = Runtime::with_capacity(3).unwrap();
        runtime.set_fatal_panics(true);
        let old = runtime.shared.clone();
        old.registry.register().unwrap();
        assert_eq!(runtime.block_on(async { 7 }), Ok(7));
        assert!(!Arc::ptr_eq(&old, &runtime.shared) && runtime.fatal_panics && runtime.tasks == 3);
    }
}
