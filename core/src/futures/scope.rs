//! How the code of a running task reaches its executor, and the waker that makes use of that.

use core::cell::Cell;
use core::pin::Pin;
use core::ptr;
use core::task::Waker;
use std::boxed::Box;
use std::sync::Arc;
use std::task::Wake;
use std::vec::Vec;

use super::job::Job;
use crate::backend::os::Parker;
use crate::{Context, Error, Executor, ExecutorHandle, Frame, Heap, Home, Inbox, Notifier};
use crate::{Registry, TaskId, WakeHandle};

/// All that a waker touches. Each waker keeps it alive, so a late wake finds stale handles.
pub(super) struct Shared {
    pub(super) registry: Registry<Heap>,
    pub(super) inbox: Inbox<Heap>,
    pub(super) doorbell: Parker,
}

/// The home of exactly one executor, so its address tells whose task ids are meant.
pub(super) struct Tables(pub(super) Arc<Shared>);

impl Home for Tables {
    type Profile = Heap;

    #[inline]
    fn registry(&self) -> &Registry<Heap> {
        &self.0.registry
    }

    #[inline]
    fn inbox(&self) -> &Inbox<Heap> {
        &self.0.inbox
    }
}

pub(super) struct Task {
    pub(super) job: Pin<Box<dyn Job>>,
    pub(super) waker: Waker,
}

/// The spawned tasks by slot. The running one is taken out, since it may make the list grow.
pub(super) type Spawned = Vec<Option<Task>>;

/// A task is one frame, which its id already names.
pub(super) const ONLY_FRAME: Frame = Frame(0);

#[inline]
pub(super) fn index(task: TaskId) -> usize {
    task.split().0 as usize - 1
}

pub(super) struct Scope<'a, 'b> {
    pub(super) context: &'a mut Context<'b, Tables>,
    pub(super) spawned: &'a mut Spawned,
}

std::thread_local! {
    /// The innermost `enter`'s scope, or null while there is none or `with` has borrowed it.
    static CURRENT: Cell<*mut Scope<'static, 'static>> = const { Cell::new(ptr::null_mut()) };
}

/// Puts a pointer back in `CURRENT`, also when a panic passes.
struct Restore(*mut Scope<'static, 'static>);

impl Drop for Restore {
    #[inline]
    fn drop(&mut self) {
        CURRENT.set(self.0);
    }
}

/// Lends the running task's scope to `borrow`, if this thread is running a task.
#[inline]
#[expect(unsafe_code, reason = "a waker has no other way to the executor that polls it")]
pub(super) fn with<T>(borrow: impl FnOnce(&mut Scope<'_, '_>) -> T) -> Option<T> {
    let lent = Restore(CURRENT.replace(ptr::null_mut()));
    // SAFETY: a pointer is in `CURRENT` only while `enter` holds its scope exclusively, further up
    // this stack. It is out of there for this borrow, and `borrow` can keep none of its lifetimes.
    unsafe { lent.0.as_mut() }.map(borrow)
}

impl Scope<'_, '_> {
    /// Runs a task's code with this scope as the current one.
    #[inline]
    pub(super) fn enter<T>(&mut self, task_code: impl FnOnce() -> T) -> T {
        let _outer = Restore(CURRENT.replace(ptr::from_mut(self).cast()));
        task_code()
    }

    /// Takes `job` unless the core refuses another task.
    pub(super) fn spawn(&mut self, job: &mut Option<Pin<Box<dyn Job>>>) -> Result<(), Error> {
        let task = self.context.spawn(ONLY_FRAME)?;
        if self.spawned.len() <= index(task) {
            self.spawned.resize_with(index(task) + 1, || None);
        }
        let wake = self.context.wake_handle(task)?;
        let waker = waker(self.context, task, wake);
        self.spawned[index(task)] = job.take().map(|job| Task { job, waker });
        Ok(())
    }
}

struct TaskWaker {
    shared: Arc<Shared>,
    task: TaskId,
    wake: WakeHandle,
    gate: ExecutorHandle,
}

pub(super) fn waker(executor: &Executor<Tables>, task: TaskId, wake: WakeHandle) -> Waker {
    let (shared, gate) = (executor.home().0.clone(), executor.bound_to().unwrap_or_default());
    Arc::new(TaskWaker { shared, task, wake, gate }).into()
}

impl TaskWaker {
    #[inline(never)]
    fn wake_from_outside(&self) {
        let Shared { registry, inbox, doorbell } = &*self.shared;
        Notifier::new((registry, inbox), doorbell, self.gate).wake(self.wake);
    }
}

impl Wake for TaskWaker {
    #[inline]
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    #[inline]
    fn wake_by_ref(self: &Arc<Self>) {
        let woken = with(|Scope { context, .. }| {
            // A task that has ended refuses, and needs no wake.
            Arc::ptr_eq(&context.home().0, &self.shared).then(|| _ = context.wake_task(self.task))
        });
        if woken.flatten().is_none() {
            self.wake_from_outside();
        }
    }
}
