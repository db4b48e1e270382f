//! How the code of a running task reaches its runtime.
//!
//! It never touches the executor. It leaves orders, which the adapter carries out when the poll has
//! returned. So nothing here points into a stack, and runs need not end in the order in which they
//! began: with stackful coroutines, they do not.

use core::cell::{Cell, RefCell};
use core::hint::black_box;
use core::iter;
use core::mem::ManuallyDrop;
use core::ptr;
use core::task::Waker;
use std::rc::Rc;

use super::join::JoinHandle;
use super::orders::{Order, Orders};
use super::remote::Shared;
use super::task::{self, Header};
use crate::sys::{Arc, per_thread};
use crate::{Call, Cause, Error, Frame, Phase, Resource};

/// The part of a runtime that stays on its thread.
pub(super) struct Local {
    pub(super) shared: Arc<Shared>,
    /// The task whose code is running, or null. It is only compared.
    pub(super) running: Cell<*const Header>,
    /// That task has woken itself.
    pub(super) woken: Cell<bool>,
    pub(super) orders: Orders,
    /// The address of the task that a peer woke last. It may have ended.
    last_woken: Cell<usize>,
    /// How many more tasks may be spawned.
    pub(super) room: Cell<usize>,
    /// The tasks that a run left are being dropped.
    pub(super) is_shutting_down: Cell<bool>,
    /// The run is a `block_on`, which returns only when its future has ended.
    blocks: Cell<bool>,
    /// The next run in the list that begins at `FRONT`.
    behind: RefCell<Option<Rc<Local>>>,
    /// Another run stands before this one in that list.
    is_covered: Cell<bool>,
}

per_thread! {
    /// The first of the runs under way on this thread: the one that began a poll most recently.
    ///
    /// It has no destructor, so that it also serves other destructors while the thread exits. Each
    /// run takes itself out of the list.
    static FRONT: Cell<ManuallyDrop<Option<Rc<Local>>>> = Cell::new(ManuallyDrop::new(None));
}

/// Lends the head of the list to `access`, which must not run a task's code.
#[inline(always)]
fn with_front<T: Default>(access: impl FnOnce(&mut Option<Rc<Local>>) -> T) -> T {
    let lend = |cell: &Cell<ManuallyDrop<Option<Rc<Local>>>>| {
        let mut front = cell.take();
        let result = access(&mut front);
        cell.set(front);
        result
    };
    FRONT.try_with(lend).unwrap_or_default()
}

fn runs_from(first: Option<Rc<Local>>) -> impl Iterator<Item = Rc<Local>> {
    iter::successors(first, |run| run.behind.borrow().clone())
}

/// Takes `local` out of the list, and puts it at the front if it `goes_on`.
fn rearrange(local: &Rc<Local>, goes_on: bool) {
    let is_local = |run: &Option<Rc<Local>>| run.as_ref().is_some_and(|run| Rc::ptr_eq(run, local));
    with_front(|front| {
        if is_local(front) {
            *front = local.behind.take();
        } else if local.is_covered.take() {
            let before = runs_from(front.clone()).find(|run| is_local(&run.behind.borrow()));
            before.inspect(|before| *before.behind.borrow_mut() = local.behind.take());
        }
        if let Some(first) = front {
            first.is_covered.set(goes_on);
        }
        if goes_on {
            *local.behind.borrow_mut() = front.replace(local.clone());
        }
    });
}

/// Keeps a runtime in the list of runs for one call of its dispatcher.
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
            orders: Orders::default(),
            last_woken: Cell::new(0),
            room: Cell::new(tasks),
            is_shutting_down: Cell::new(false),
            blocks: Cell::new(false),
            behind: RefCell::new(None),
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

    /// Gives `frame` back. The executor has it from a record that may be in no cache, and often it
    /// is the task that was woken last: past this branch, the processor need not wait for the record.
    #[inline(always)]
    pub(super) fn foresee(&self, frame: Frame) -> Frame {
        if frame.0 == self.last_woken.get() {
            Frame(black_box(&self.last_woken).get())
        } else {
            frame
        }
    }

    /// Makes a task, and orders its spawn.
    #[inline]
    pub(super) fn spawn<F: Future + 'static>(
        &self,
        future: F,
    ) -> Result<JoinHandle<F::Output>, Error> {
        self.take_room()?;
        let (frame, handle) = task::new(self.shared.clone(), future);
        self.orders.push(Order::Spawn(frame));
        Ok(handle)
    }

    /// As `spawn`, for the task that stands for the future of a `block_on`.
    #[inline]
    pub(super) fn spawn_main(&self) -> Result<Frame, Error> {
        self.take_room()?;
        let frame = task::stand_in(self.shared.clone());
        self.orders.push(Order::Spawn(frame));
        Ok(frame)
    }

    #[inline]
    fn take_room(&self) -> Result<(), Error> {
        if self.is_shutting_down.get() {
            return Err(Call::Spawn.refuse(Cause::Phase(Phase::ShuttingDown)));
        }
        let Some(room) = self.room.get().checked_sub(1) else {
            return Err(Call::Spawn.refuse(Cause::Full(Resource::Tasks)));
        };
        self.room.set(room);
        Ok(())
    }
}

/// The runtime whose task is the caller.
#[inline]
pub(super) fn current() -> Option<Rc<Local>> {
    runs_from(with_front(|front| front.clone())).find(|run| run.is_in_task())
}

/// Wakes `task` with no atomic operation if the caller is a task of the same runtime and `give`
/// accepts the order. Returns whether it did.
#[inline(always)]
#[expect(unsafe_code, reason = "only the owner reads a task's id")]
pub(super) fn wake(task: &Header, give: impl FnOnce(&Orders, Order) -> bool) -> bool {
    with_front(|front| match front {
        Some(run) if ptr::eq(run.running.get(), task) => {
            run.woken.set(true);
            true
        }
        Some(run) if run.is_running_a_peer_of(task) => {
            run.last_woken.set(ptr::from_ref(task).addr());
            // SAFETY: the task's runtime is running on this thread, so this thread is its owner.
            give(&run.orders, Order::Wake(unsafe { task.id() }))
        }
        _ => false,
    })
}

/// Whether `task` cannot run before `waiter` has stopped waiting for it, because the waiter is in a
/// `block_on` that holds up the task's runtime.
#[inline]
pub(super) fn is_held_up(task: &Header, waiter: &Waker) -> bool {
    let held_up =
        with_front(|front| front.as_ref().filter(|run| run.blocks.get())?.behind.borrow().clone());
    // After a coroutine switch, the caller may be a task of a run that is not the first.
    let is_caller = |run: &Local| ptr::eq(run.running.get().cast(), waiter.data());
    runs_from(held_up).any(|run| run.is_running_a_peer_of(task) && !is_caller(&run))
}
