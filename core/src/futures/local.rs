//! How the code of a running task reaches its runtime.
//!
//! It never touches the executor. It leaves orders, which the adapter carries out when the poll has
//! returned. So nothing here points into a stack, and runs need not end in the order in which they
//! began: with stackful coroutines, they do not.

use core::cell::{Cell, RefCell};
use core::mem::{self, ManuallyDrop};
use core::ptr;
use core::task::Waker;
use std::rc::Rc;
use std::vec::Vec;

use super::join::JoinHandle;
use super::remote::Shared;
use super::task::{self, Header};
use crate::sys::{Arc, per_thread};
use crate::{Call, Cause, Error, Frame, Phase, Resource, TaskId};

/// What a task has asked of its executor.
#[derive(Clone, Copy)]
pub(super) enum Order {
    Wake(TaskId),
    Spawn(Frame),
}

/// The part of a runtime that stays on its thread.
pub(super) struct Local {
    pub(super) shared: Arc<Shared>,
    /// The task whose code is running, or null. It is only compared.
    pub(super) running: Cell<*const Header>,
    /// That task has woken itself.
    pub(super) woken: Cell<bool>,
    pub(super) orders: RefCell<Vec<Order>>,
    /// How many more tasks may be spawned.
    pub(super) room: Cell<usize>,
    /// The tasks that a run left are being dropped.
    pub(super) is_shutting_down: Cell<bool>,
    /// The run is a `block_on`, which returns only when its future has ended.
    blocks: Cell<bool>,
    /// Another run stands after this one in `RUNS`.
    is_covered: Cell<bool>,
}

per_thread! {
    /// The runs under way on this thread, with the one that began a poll most recently last.
    ///
    /// It has no destructor, so that it also serves other destructors while the thread exits.
    /// Instead it is freed whenever it becomes empty.
    static RUNS: RefCell<ManuallyDrop<Vec<Rc<Local>>>> = RefCell::new(ManuallyDrop::new(Vec::new()));
}

/// `look` must not run a task's code.
#[inline(always)]
fn with_runs<T: Default>(look: impl FnOnce(&[Rc<Local>]) -> T) -> T {
    RUNS.try_with(|runs| look(&runs.borrow())).unwrap_or_default()
}

/// Takes `local` out of `RUNS`, and appends it again if it `goes_on`.
fn rearrange(local: &Rc<Local>, goes_on: bool) {
    let _ = RUNS.try_with(|runs| {
        let mut runs = runs.borrow_mut();
        runs.retain(|run| !Rc::ptr_eq(run, local));
        if let Some(last) = runs.last() {
            last.is_covered.set(goes_on);
        }
        if goes_on {
            local.is_covered.set(false);
            runs.push(local.clone());
        } else if runs.is_empty() {
            drop(mem::take(&mut **runs));
        }
    });
}

/// Keeps a runtime in `RUNS` for one call of its dispatcher.
pub(super) struct Entered<'a>(&'a Rc<Local>);

impl<'a> Entered<'a> {
    pub(super) fn new(local: &'a Rc<Local>, blocks: bool) -> Self {
        local.blocks.set(blocks);
        rearrange(local, true);
        Self(local)
    }

    #[inline(always)]
    pub(super) fn local(&self) -> &'a Local {
        self.0
    }

    /// Makes this the run that a `spawn` goes to, in case a coroutine has switched from another.
    #[inline(always)]
    pub(super) fn come_to_front(&self) {
        if self.0.is_covered.get() {
            rearrange(self.0, true);
        }
    }
}

impl Drop for Entered<'_> {
    fn drop(&mut self) {
        rearrange(self.0, false);
    }
}

impl Local {
    #[inline]
    pub(super) fn new(shared: Arc<Shared>, tasks: usize) -> Self {
        Self {
            shared,
            running: Cell::new(ptr::null()),
            woken: Cell::new(false),
            orders: RefCell::default(),
            room: Cell::new(tasks),
            is_shutting_down: Cell::new(false),
            blocks: Cell::new(false),
            is_covered: Cell::new(false),
        }
    }

    #[inline(always)]
    pub(super) fn is_in_task(&self) -> bool {
        !self.running.get().is_null()
    }

    #[inline(always)]
    fn is_running_a_peer_of(&self, task: &Header) -> bool {
        self.is_in_task() && Arc::ptr_eq(&self.shared, &task.shared)
    }

    /// Makes a task, and orders its spawn.
    #[inline]
    pub(super) fn spawn<F: Future + 'static>(
        &self,
        future: F,
    ) -> Result<(Frame, JoinHandle<F::Output>), Error> {
        if self.is_shutting_down.get() {
            return Err(Call::Spawn.refuse(Cause::Phase(Phase::ShuttingDown)));
        }
        let Some(room) = self.room.get().checked_sub(1) else {
            return Err(Call::Spawn.refuse(Cause::Full(Resource::Tasks)));
        };
        self.room.set(room);
        let (frame, handle) = task::new(self.shared.clone(), future);
        self.orders.borrow_mut().push(Order::Spawn(frame));
        Ok((frame, handle))
    }
}

/// The runtime whose task is the caller.
#[inline]
pub(super) fn current() -> Option<Rc<Local>> {
    with_runs(|runs| runs.iter().rfind(|run| run.is_in_task()).cloned())
}

/// Wakes `task` with no atomic operation if the caller is a task of the same runtime, and returns
/// whether it did.
#[inline(always)]
pub(super) fn wake(task: &Header) -> bool {
    with_runs(|runs| match runs.last() {
        None => false,
        Some(run) if ptr::eq(run.running.get(), task) => {
            run.woken.set(true);
            true
        }
        Some(_) => order_wake(runs, task),
    })
}

#[inline(never)]
#[expect(unsafe_code, reason = "only the owner reads a task's id")]
fn order_wake(runs: &[Rc<Local>], task: &Header) -> bool {
    let Some(run) = runs.iter().rfind(|run| run.is_running_a_peer_of(task)) else { return false };
    // SAFETY: the task's runtime is running on this thread, so this thread is its owner.
    run.orders.borrow_mut().push(Order::Wake(unsafe { task.id() }));
    true
}

/// Whether `task` cannot run before `waiter` has stopped waiting for it, because the waiter is in a
/// `block_on` that holds up the task's runtime.
#[inline]
pub(super) fn is_held_up(task: &Header, waiter: &Waker) -> bool {
    with_runs(|runs| {
        let Some((inner, outer)) = runs.split_last() else { return false };
        // After a coroutine switch, the caller may be a task of a run that is not the last.
        let is_caller = |run: &Local| ptr::eq(run.running.get().cast(), waiter.data());
        inner.blocks.get()
            && outer.iter().any(|run| run.is_running_a_peer_of(task) && !is_caller(run))
    })
}
