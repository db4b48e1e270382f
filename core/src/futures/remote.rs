//! How a wake from outside the runtime's own tasks reaches the owner: a durable source.
//!
//! The inbox's wake slots would have to be paid for in advance, for as many tasks as there may ever
//! be. Here a task carries its own flag, and only a woken one takes room in the queue.

use core::mem;
use core::time::Duration;
use std::boxed::Box;
use std::vec::Vec;

use super::lock;
use super::task::TaskRef;
use crate::backend::{Progress, SystemError};
use crate::sys::Ordering::Relaxed;
use crate::sys::{self, Arc, AtomicBool, Mutex, Parker};
use crate::{Backend, Error, ExecutorHandle, Heap, Home, Inbox, Profile, Registry, Source, Tasks};

type Growing = Heap<sys::Atomics>;

/// The core's shared tables. They hold one gate, and no wait or wake slot.
#[derive(Clone)]
pub(super) struct Tables(Arc<(Registry<Growing>, Inbox<Growing>)>);

impl Tables {
    #[inline]
    pub(super) fn new() -> Result<Self, Error> {
        Ok(Self(Arc::new((Registry::with_capacity(1)?, Inbox::with_capacity(0, 0)?))))
    }
}

impl Home for Tables {
    type Profile = Growing;

    #[inline]
    fn registry(&self) -> &Registry<Self::Profile> {
        &self.0.0
    }

    #[inline]
    fn inbox(&self) -> &Inbox<Self::Profile> {
        &self.0.1
    }
}

/// The backend of a runtime.
pub(super) enum Doorbell {
    Parker(Parker),
    Other(Box<dyn Backend + Send + Sync>),
}

impl Doorbell {
    #[inline]
    fn get(&self) -> &dyn Backend {
        match self {
            Self::Parker(parker) => parker,
            Self::Other(other) => &**other,
        }
    }
}

impl Backend for Doorbell {
    #[inline]
    fn ring(&self) {
        self.get().ring();
    }

    #[inline]
    fn wait(&self) -> Result<Progress, SystemError> {
        self.get().wait()
    }

    fn wait_for(&self, timeout: Duration) -> Result<Progress, SystemError> {
        self.get().wait_for(timeout)
    }

    #[inline]
    fn join(&self) -> Progress {
        self.get().join()
    }

    fn pause(&self) -> Progress {
        self.get().pause()
    }

    #[inline]
    fn release(&self) {
        self.get().release();
    }
}

/// All that a waker touches beside its task. Each task keeps it alive.
pub(super) struct Shared {
    pub(super) doorbell: Doorbell,
    queue: Mutex<Queue>,
    /// Whether the queue has a task. It is written under the lock, and saves a poll from taking it.
    has_woken: AtomicBool,
}

struct Queue {
    /// The gate of the present run. Between runs nothing is queued, as it would never be drained.
    gate: Option<(Tables, ExecutorHandle)>,
    woken: Vec<TaskRef>,
}

impl Shared {
    #[inline]
    pub(super) fn new(doorbell: Doorbell) -> Self {
        let queue = Mutex::new(Queue { gate: None, woken: Vec::new() });
        Self { doorbell, queue, has_woken: AtomicBool::new(false) }
    }

    #[inline]
    pub(super) fn open(&self, tables: Tables, gate: ExecutorHandle) {
        lock(&self.queue).gate = Some((tables, gate));
    }

    /// Posts, then requests.
    #[inline(never)]
    pub(super) fn notify(&self, task: TaskRef) {
        let mut queue = lock(&self.queue);
        let Some((tables, gate)) = queue.gate.clone() else { return };
        queue.woken.push(task);
        // The request orders this store before the drain that follows its acknowledge.
        self.has_woken.store(true, Relaxed);
        drop(queue);
        tables.registry().request(gate, || self.doorbell.ring());
    }
}

/// The owner's end of the queue.
pub(super) struct Wakes {
    shared: Arc<Shared>,
    /// Empty between drains. It trades places with the queue, so that neither allocates again.
    batch: Vec<TaskRef>,
}

impl Wakes {
    #[inline]
    pub(super) fn new(shared: Arc<Shared>) -> Self {
        Self { shared, batch: Vec::new() }
    }

    #[cold]
    #[expect(unsafe_code, reason = "only the owner reads a task's id")]
    fn deliver<P: Profile>(&mut self, tasks: &mut Tasks<P>) {
        let mut queue = lock(&self.shared.queue);
        mem::swap(&mut queue.woken, &mut self.batch);
        self.shared.has_woken.store(false, Relaxed);
        drop(queue);
        for task in self.batch.drain(..) {
            task.header().rearm();
            // SAFETY: a source is drained on the owner's thread.
            let id = unsafe { task.header().id() };
            // A task that has ended refuses, and needs no wake.
            let _ = tasks.wake(id);
        }
    }
}

impl Source for Wakes {
    #[inline(always)]
    fn drain<P: Profile>(&mut self, tasks: &mut Tasks<P>) {
        if self.shared.has_woken.load(Relaxed) {
            self.deliver(tasks);
        }
    }

    /// A task in the queue keeps the queue alive, so none may stay there. The lock orders each post
    /// that got in before the drain that follows the join.
    fn shut<P: Profile>(&mut self, _: &mut Tasks<P>) {
        lock(&self.shared.queue).gate = None;
    }
}
