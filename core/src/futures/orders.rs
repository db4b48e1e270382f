//! The wakes and spawns that a task asks for, and how the executor gets them.

use core::cell::{Cell, RefCell};
use std::vec::Vec;

use super::remote::{Tables, Wakes};
use super::task::Running;
use crate::{Context, Error, Executor, Frame, MAX_SLOTS, TaskId};

/// How many slots the table of tasks starts with.
pub(super) const FIRST_SLOTS: usize = 4;
/// The list keeps room for this many orders after a burst of spawns.
const KEPT_ORDERS: usize = 64;

#[derive(Clone, Copy)]
pub(super) enum Order {
    Wake(TaskId),
    Spawn(Frame),
}

/// A queue of orders. Most polls leave at most one, so the first stands apart.
#[derive(Default)]
pub(super) struct Orders {
    first: Cell<Option<Order>>,
    has_more: Cell<bool>,
    more: RefCell<Vec<Order>>,
}

impl Orders {
    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        self.first.get().is_none()
    }

    /// Pushes unless that would allocate, and returns whether it did.
    #[inline(always)]
    pub(super) fn try_push(&self, order: Order) -> bool {
        if self.is_empty() {
            self.first.set(Some(order));
            return true;
        }
        match self.more.try_borrow_mut() {
            Ok(mut more) if more.len() < more.capacity() => more.push(order),
            _ => return false,
        }
        self.has_more.set(true);
        true
    }

    #[inline(always)]
    pub(super) fn push(&self, order: Order) {
        if !self.try_push(order) {
            self.has_more.set(true);
            self.more.borrow_mut().push(order);
        }
    }

    /// Wakes and spawns as was ordered. The executor is not closing, unless all orders are wakes.
    #[inline(always)]
    pub(super) fn carry_out(&self, scheduler: &mut impl Scheduler) {
        match self.first.get() {
            None => {}
            Some(Order::Wake(task)) if !self.has_more.get() => {
                self.first.set(None);
                scheduler.wake(task);
            }
            Some(_) => self.carry_out_each(scheduler),
        }
    }

    #[inline(never)]
    #[expect(unsafe_code, reason = "a frame is the address of its task")]
    fn carry_out_each(&self, scheduler: &mut impl Scheduler) {
        let mut more = self.more.take();
        self.has_more.set(false);
        let mut has_spawned = false;
        for order in self.first.take().into_iter().chain(more.drain(..)) {
            match order {
                Order::Wake(task) => scheduler.wake(task),
                Order::Spawn(frame) => {
                    has_spawned = true;
                    match scheduler.spawn_growing(frame) {
                        // SAFETY: the frame is new, and has had no action yet.
                        Ok(id) => unsafe { Running::new(frame) }.set_id(id),
                        // The largest table has lost slots to wear. It waits for a task to end.
                        Err(_) => self.push(order),
                    }
                }
            }
        }
        if has_spawned {
            more.shrink_to(KEPT_ORDERS);
        }
        if !self.has_more.get() {
            self.more.replace(more);
        }
    }
}

/// The calls that orders need, which an executor and a frame's context both have.
pub(super) trait Scheduler {
    fn wake(&mut self, task: TaskId);

    /// Makes room first if there is none.
    fn spawn_growing(&mut self, frame: Frame) -> Result<TaskId, Error>;
}

macro_rules! scheduler {
    ($($type:ty),*) => {$(
        impl Scheduler for $type {
            #[inline(always)]
            fn wake(&mut self, task: TaskId) {
                // A task that has ended refuses, and needs no wake.
                let _ = self.wake_task(task);
            }

            #[inline]
            fn spawn_growing(&mut self, frame: Frame) -> Result<TaskId, Error> {
                self.spawn(frame).or_else(|_| {
                    self.grow((self.task_capacity() * 2).min(MAX_SLOTS))?;
                    self.spawn(frame)
                })
            }
        }
    )*};
}

scheduler!(Context<'_, Tables, Wakes>, Executor<Tables, Wakes>);
