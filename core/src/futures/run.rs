//! The adapter that turns the core's actions into polls and drops.

#![expect(unsafe_code, reason = "a frame is the address of its task")]

use core::panic::AssertUnwindSafe;
use core::task::{self, Poll};
use core::{mem, ptr};
use std::panic::catch_unwind;

use super::join::Payload;
use super::local::Entered;
use super::remote::{Tables, Wakes};
use super::task::Running;
use crate::{Adapter, Frame, Phase, Resumed};

type Context<'a> = crate::Context<'a, Tables, Wakes>;

/// The future of a `block_on`. It lies on its caller's stack, and borrows a task for its waker.
pub(super) trait MainFuture {
    /// Keeps the output.
    fn poll(&mut self, context: &mut task::Context<'_>) -> Poll<()>;

    fn drop_future(&mut self);
}

/// What the adapter keeps between two calls of the dispatcher.
#[derive(Default)]
pub(super) struct State {
    pub(super) fatal_panics: bool,
    /// The first panic that goes to the caller.
    pub(super) panic: Option<Payload>,
    /// The running task has ended, and is not yet destroyed.
    is_done: bool,
}

/// One call of the dispatcher.
pub(super) struct Run<'a> {
    pub(super) entered: Entered<'a>,
    pub(super) state: &'a mut State,
    pub(super) main: Option<(Frame, &'a mut dyn MainFuture)>,
}

/// Drops what nobody is left to receive. The panic hook has reported a panic of that drop.
#[cold]
pub(super) fn discard<T>(value: T) {
    if let Err(payload) = catch_unwind(AssertUnwindSafe(|| drop(value))) {
        // Dropping this one could panic again, without end.
        mem::forget(payload);
    }
}

#[inline(always)]
fn catch<T>(task_code: impl FnOnce() -> T) -> Result<T, Payload> {
    catch_unwind(AssertUnwindSafe(task_code))
}

/// The payload has gone to the task's handle or to `State::panic`.
const PANIC: Resumed = Resumed::Panic(0);

impl Run<'_> {
    #[inline(always)]
    fn is_main(&self, frame: Frame) -> bool {
        self.main.as_ref().is_some_and(|(main, _)| *main == frame)
    }

    /// Until `leave`, wakes and spawns on this thread count as those of `task`.
    #[inline(always)]
    fn enter(&self, task: &Running) {
        self.entered.come_to_front();
        self.entered.local().running.set(task.header());
    }

    /// Carries out the task's orders, and returns whether it woke itself.
    #[inline(always)]
    fn leave(&self, context: &mut Context<'_>) -> bool {
        let local = self.entered.local();
        local.running.set(ptr::null());
        local.orders.carry_out(context);
        local.woken.take()
    }

    fn poll_main(&mut self, task: &Running) -> Result<Poll<()>, Payload> {
        let Some((_, future)) = &mut self.main else { return Ok(Poll::Ready(())) };
        catch(|| task.with_waker(|waker| future.poll(&mut task::Context::from_waker(waker))))
    }

    #[cold]
    fn panicked(&mut self, task: &mut Running, is_main: bool, payload: Payload) {
        let for_the_handle = if is_main || self.state.fatal_panics {
            self.raise(payload);
            None
        } else {
            Some(payload)
        };
        // The handle answers only when all that the future held is gone.
        let _ = catch(|| task.drop_future()).map_err(discard);
        let _ = catch(|| task.settle(for_the_handle)).map_err(discard);
    }

    /// Drops a future that has not ended, and then tells its handle.
    #[cold]
    fn cancel(&mut self, task: &mut Running, context: &mut Context<'_>) {
        match catch(|| task.drop_future()) {
            Ok(()) => {}
            Err(payload) if self.state.fatal_panics => {
                self.raise(payload);
                context.stop();
            }
            Err(payload) => discard(payload),
        }
        let _ = catch(|| task.settle(None)).map_err(discard);
    }

    /// Keeps a panic for the caller.
    #[cold]
    fn raise(&mut self, payload: Payload) {
        match self.state.panic {
            Some(_) => discard(payload),
            None => self.state.panic = Some(payload),
        }
    }
}

impl Adapter<Tables, Wakes> for Run<'_> {
    #[inline(always)]
    fn is_done(&mut self, _: Frame) -> bool {
        self.state.is_done
    }

    #[inline(always)]
    fn resume(&mut self, frame: Frame, context: &mut Context<'_>) -> Resumed {
        let frame = self.entered.local().foresee(frame);
        // SAFETY: only `Orders` gives this executor frames, and a runtime stays on its thread.
        // The core hands out one action at a time, and none for a frame that it had destroyed.
        let mut task = unsafe { Running::new(frame) };
        let is_main = self.is_main(frame);
        self.enter(&task);
        let polled = if is_main {
            self.poll_main(&task)
        } else if task.is_aborted() {
            Ok(Poll::Ready(()))
        } else {
            catch(|| task.poll())
        };
        let end = match polled {
            Ok(Poll::Pending) => {
                return if self.leave(context) { Resumed::Yield } else { Resumed::Suspend };
            }
            Ok(Poll::Ready(())) => Resumed::Return,
            Err(payload) => {
                self.panicked(&mut task, is_main, payload);
                PANIC
            }
        };
        self.leave(context);
        self.state.is_done = true;
        end
    }

    fn destroy(&mut self, frame: Frame, context: &mut Context<'_>) {
        // SAFETY: as in `resume`.
        let mut task = unsafe { Running::new(frame) };
        let local = self.entered.local();
        local.is_shutting_down.set(context.phase() == Phase::ShuttingDown);
        self.enter(&task);
        // A later task may get the main task's address.
        if let Some((_, future)) = self.main.take_if(|(main, _)| *main == frame) {
            let _ = catch(|| future.drop_future()).map_err(|payload| self.raise(payload));
        } else if task.has_future() {
            self.cancel(&mut task, context);
        }
        self.leave(context);
        // SAFETY: the future is dropped by now, or is that of a stand-in.
        unsafe { task.destroy() };
        local.is_shutting_down.set(false);
        local.room.set(local.room.get() + 1);
        self.state.is_done = false;
    }
}
