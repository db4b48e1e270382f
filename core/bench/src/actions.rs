//! The workloads on the action interface: a `Dispatcher` over an adapter of plain frames.
//!
//! Every post and request takes the path that another thread would take.

use std::hint::black_box;

use corogate_core::backend::os::{LinuxFutex, futex};
use corogate_core::{
    Adapter, Context, Dispatcher, Executor, Exit, Fixed, Frame, Heap, Home, Inbox,
};
use corogate_core::{Notifier, Policy, Registry, Request, Resumed, WaitHandle};

use crate::meter::{Meter, time_each};
use crate::relay_order;

pub(crate) type Tables<'a> = (&'a Registry<Heap>, &'a Inbox<Heap>);
pub(crate) type Producer<'a> = Notifier<Tables<'a>, &'a LinuxFutex>;

/// The shared half of one executor.
pub(crate) struct Storage {
    registry: Registry<Heap>,
    inbox: Inbox<Heap>,
    pub(crate) doorbell: LinuxFutex,
}

impl Storage {
    /// Room for `tasks` tasks and a wait for each.
    pub(crate) fn new(tasks: usize) -> Self {
        let inbox = Inbox::with_capacity(tasks, tasks).unwrap();
        Self { registry: Registry::with_capacity(1).unwrap(), inbox, doorbell: futex() }
    }

    /// A started dispatcher whose tasks are the frames from 0 on. Any panic ends its run.
    pub(crate) fn start(&self, tasks: usize) -> (Dispatcher<Tables<'_>>, Producer<'_>) {
        let home = (&self.registry, &self.inbox);
        let mut dispatcher = Dispatcher::new(Executor::with_capacity(home, (), 0).unwrap());
        let producer = Notifier::new(home, &self.doorbell, dispatcher.start().unwrap());
        for frame in 0..tasks {
            dispatcher.executor_mut().spawn(Frame(frame)).unwrap();
        }
        dispatcher.set_policy(Policy { main: None, fatal_panics: true });
        (dispatcher, producer)
    }
}

/// Ends the run from any task, so that the parked ones are cancelled.
pub(crate) const END_RUN: Resumed = Resumed::Panic(0);

struct Frames<F> {
    body: F,
    done: bool,
}

impl<H: Home, F: FnMut(usize, &mut Context<'_, H>) -> Resumed> Adapter<H> for Frames<F> {
    fn is_done(&mut self, _: Frame) -> bool {
        self.done
    }

    #[inline(always)]
    fn resume(&mut self, frame: Frame, context: &mut Context<'_, H>) -> Resumed {
        // A real frame is behind a call that the optimiser cannot see through.
        let body: &mut dyn FnMut(usize, &mut Context<'_, H>) -> Resumed = &mut self.body;
        let why = black_box(body)(frame.0, context);
        self.done = matches!(why, Resumed::Return | Resumed::Panic(_));
        why
    }

    fn destroy(&mut self, _: Frame, _: &mut Context<'_, H>) {
        self.done = false;
    }
}

/// Runs to the end, with `body` as the code of every frame.
pub(crate) fn run<H: Home>(
    dispatcher: &mut Dispatcher<H>,
    doorbell: &LinuxFutex,
    body: impl FnMut(usize, &mut Context<'_, H>) -> Resumed,
) {
    let exit = dispatcher.run(&mut Frames { body, done: false }, doorbell);
    assert!(matches!(exit, Exit::Ended(_)), "{exit:?}");
}

/// A request that finds an earlier one.
pub fn coalesce(operations: u64) -> f64 {
    let storage = Storage::new(1);
    let (_dispatcher, producer) = storage.start(1);
    assert_eq!([producer.request(), producer.request()], [Request::Published, Request::Coalesced]);
    time_each(operations, || _ = black_box(&producer).request())
}

/// One task yields, while each of the others is parked on a wait.
pub fn yields(parked: usize, operations: u64) -> f64 {
    let (storage, meter) = (Storage::new(parked + 1), Meter::new(1000, operations));
    run(&mut storage.start(parked + 1).0, &storage.doorbell, |frame, context| {
        if frame < parked {
            Resumed::Park(context.wait_open().unwrap())
        } else if meter.tick() {
            Resumed::Yield
        } else {
            END_RUN
        }
    });
    meter.result()
}

/// All the tasks yield, so each passes through the queue.
pub fn rotation(tasks: usize, operations: u64) -> f64 {
    let (storage, meter) = (Storage::new(tasks), Meter::new(1000, operations));
    let body = |_, _: &mut Context<'_, _>| if meter.tick() { Resumed::Yield } else { END_RUN };
    run(&mut storage.start(tasks).0, &storage.doorbell, body);
    meter.result()
}

/// Each task that is resumed retires its wait, notifies the next task's, and parks on a new one.
pub fn relay(parked: usize, operations: u64) -> f64 {
    let tasks = parked + 1;
    let (storage, meter) = (Storage::new(tasks), Meter::new(parked as u64 + 1000, operations));
    let (mut dispatcher, producer) = storage.start(tasks);
    let mut frames: Vec<(Option<WaitHandle>, u32)> =
        relay_order(tasks).into_iter().map(|next| (None, next)).collect();
    run(&mut dispatcher, &storage.doorbell, |frame, context| {
        let (old, next) = frames[frame];
        if old.is_some() || frame == parked {
            producer.notify(frames[next as usize].0.unwrap(), 1);
            if !meter.tick() {
                return END_RUN;
            }
        }
        if let Some(old) = old {
            black_box(context.wait_finish(old).unwrap());
        }
        Resumed::Park(*frames[frame].0.insert(context.wait_open().unwrap()))
    });
    meter.result()
}

/// One task notifies all the others in the order of their creation, and yields while they park again.
pub fn burst(parked: usize, operations: u64) -> f64 {
    let (storage, meter) = (Storage::new(parked + 1), Meter::in_bursts(parked, operations));
    let (mut dispatcher, producer) = storage.start(parked + 1);
    let (mut waits, mut pending) = (vec![None; parked], 0_usize);
    run(&mut dispatcher, &storage.doorbell, |frame, context| {
        if let Some(wait) = waits.get_mut(frame) {
            if let Some(old) = *wait {
                black_box(context.wait_finish(old).unwrap());
                pending -= 1;
            }
            return Resumed::Park(*wait.insert(context.wait_open().unwrap()));
        }
        if pending == 0 {
            if !meter.tick() {
                return END_RUN;
            }
            pending = parked;
            waits.iter().flatten().for_each(|wait| _ = producer.notify(*wait, 1));
        }
        Resumed::Yield
    });
    meter.result() / parked as f64
}

/// Makes the tables and an executor, runs one task, and goes through the terminal close.
pub fn life(operations: u64) -> f64 {
    time_each(operations, || {
        let (registry, inbox) = (Registry::<Fixed<1, 4, 4, 4>>::new(), Inbox::new());
        let mut dispatcher = Dispatcher::new(Executor::new(black_box((&registry, &inbox)), ()));
        dispatcher.start().unwrap();
        dispatcher.executor_mut().spawn(Frame(0)).unwrap();
        run(&mut dispatcher, &futex(), |_, _| Resumed::Return);
    })
}
