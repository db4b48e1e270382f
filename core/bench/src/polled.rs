//! The workloads as futures. Every host runs the same code.

use std::cell::Cell;
use std::future::poll_fn;
use std::hint::black_box;
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::{iter, thread};

use crate::hosts::Host;
use crate::meter::{Meter, time_each};
use crate::relay_order;

/// What the tasks share. It takes no lock, so that only the executor is measured.
struct World {
    meter: Meter,
    started: Cell<usize>,
    /// The tasks of a burst that have yet to run.
    pending: Cell<usize>,
    result: Cell<f64>,
    wakers: Box<[Cell<Option<Waker>>]>,
}

// SAFETY: each host polls its tasks on the thread that made the world, and only they use it.
unsafe impl Sync for World {}

impl World {
    fn new(tasks: usize, meter: Meter) -> Arc<Self> {
        Arc::new(Self {
            meter,
            pending: Cell::new(0),
            started: Cell::new(0),
            result: Cell::new(f64::NAN),
            wakers: (0..tasks).map(|_| Cell::new(None)).collect(),
        })
    }

    #[inline]
    fn wake(&self, task: usize) {
        if let Some(waker) = self.wakers[task].take() {
            waker.wake();
        }
    }

    #[inline]
    fn park(&self, task: usize, waker: &Waker) -> Poll<()> {
        self.wakers[task].set(Some(waker.clone()));
        Poll::Pending
    }

    /// Counts a task's first poll, and says whether all others have had theirs.
    fn is_last_to_start(&self) -> bool {
        self.started.set(self.started.get() + 1);
        self.started.get() == self.wakers.len()
    }
}

/// Runs `work` in a task, on that task's own waker.
fn in_task<H: Host>(work: impl Fn(&Waker) -> f64 + Send + 'static) -> f64 {
    let world = World::new(0, Meter::new(0, 0));
    let shared = world.clone();
    H::run(iter::once(poll_fn(move |context| {
        shared.result.set(work(context.waker()));
        Poll::Ready(())
    })));
    world.result.get()
}

fn wake_repeatedly(waker: &Waker, operations: u64) -> f64 {
    time_each(operations, || black_box(waker).wake_by_ref())
}

/// `wake_by_ref` of a task that is woken already, from the executor's thread.
pub fn coalesce<H: Host>(operations: u64) -> f64 {
    in_task::<H>(move |waker| wake_repeatedly(waker, operations))
}

/// The same from another thread.
pub fn coalesce_from_outside<H: Host>(operations: u64) -> f64 {
    in_task::<H>(move |waker| {
        thread::scope(|scope| scope.spawn(|| wake_repeatedly(waker, operations)).join().unwrap())
    })
}

/// One task wakes itself and returns `Pending`, while the others stay parked. For tokio that is
/// quicker than its `yield_now`.
pub fn yields<H: Host>(parked: usize, operations: u64) -> f64 {
    let world = World::new(parked + 1, Meter::new(1000, operations));
    H::run((0..parked + 1).map(|task| {
        let (world, mut yields) = (world.clone(), None);
        poll_fn(move |context| {
            if !*yields.get_or_insert_with(|| world.is_last_to_start()) {
                let is_over = world.meter.is_over();
                return if is_over { Poll::Ready(()) } else { world.park(task, context.waker()) };
            }
            if world.meter.tick() {
                context.waker().wake_by_ref();
                return Poll::Pending;
            }
            (0..world.wakers.len()).for_each(|other| world.wake(other));
            Poll::Ready(())
        })
    }));
    world.meter.result()
}

/// All the tasks yield in that way.
pub fn rotation<H: Host>(tasks: usize, operations: u64) -> f64 {
    let world = World::new(0, Meter::new(1000, operations));
    H::run((0..tasks).map(|_| {
        let world = world.clone();
        poll_fn(move |context| {
            if !world.meter.tick() {
                return Poll::Ready(());
            }
            context.waker().wake_by_ref();
            Poll::Pending
        })
    }));
    world.meter.result()
}

/// Each task that is resumed wakes the next one and parks again.
pub fn relay<H: Host>(parked: usize, operations: u64) -> f64 {
    let world = World::new(parked + 1, Meter::new(parked as u64 + 1000, operations));
    H::run(relay_order(parked + 1).into_iter().enumerate().map(|(task, next)| {
        let (world, mut started) = (world.clone(), false);
        poll_fn(move |context| {
            if std::mem::replace(&mut started, true) || world.is_last_to_start() {
                world.wake(next as usize);
                if !world.meter.tick() {
                    return Poll::Ready(());
                }
            }
            world.park(task, context.waker())
        })
    }));
    world.meter.result()
}

/// One task wakes all the others in the order of their creation, and yields while they park again.
pub fn burst<H: Host>(parked: usize, operations: u64) -> f64 {
    let world = World::new(parked + 1, Meter::in_bursts(parked, operations));
    H::run((0..parked + 1).map(|task| {
        let (world, mut posts) = (world.clone(), None);
        poll_fn(move |context| {
            if !*posts.get_or_insert_with(|| world.is_last_to_start()) {
                world.pending.set(world.pending.get().saturating_sub(1));
                let is_over = world.meter.is_over();
                return if is_over { Poll::Ready(()) } else { world.park(task, context.waker()) };
            }
            // An executor that is not first in, first out may come back here early.
            if world.pending.get() == 0 {
                let goes_on = world.meter.tick();
                world.pending.set(parked);
                (0..world.wakers.len()).for_each(|other| world.wake(other));
                if !goes_on {
                    return Poll::Ready(());
                }
            }
            context.waker().wake_by_ref();
            Poll::Pending
        })
    }));
    world.meter.result() / parked as f64
}

/// Makes an executor, spawns one task, awaits it, and drops the executor.
pub fn life<H: Host>(operations: u64) -> f64 {
    time_each(operations, || H::run(iter::once(async { black_box(()) })))
}
