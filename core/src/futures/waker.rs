//! The three ways in which a wake reaches its task.

use core::ptr;
use std::sync::Arc;
use std::task::Wake;

use super::scope::{self, Scope};
use crate::backend::os::Parker;
use crate::{Backend, Executor, ExecutorHandle, Heap, Home, Inbox, Post, Registry};
use crate::{TaskId, WakeHandle};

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

/// What a waker knows of its task.
pub(super) struct Address {
    shared: Arc<Shared>,
    task: TaskId,
    wake: WakeHandle,
    gate: ExecutorHandle,
}

impl Address {
    #[inline]
    pub(super) fn new(executor: &Executor<Tables>, task: TaskId, wake: WakeHandle) -> Self {
        let (shared, gate) = (executor.home().0.clone(), executor.bound_to().unwrap_or_default());
        Self { shared, task, wake, gate }
    }

    #[inline(always)]
    pub(super) fn wake_task(&self) {
        match scope::with(|scope| self.wake_if_running(scope)) {
            Some(true) => {}
            Some(false) => self.wake_from_task(),
            None => self.wake_from_outside(),
        }
    }

    #[inline(always)]
    fn wake_if_running(&self, scope: &mut Scope<'_, '_>) -> bool {
        let is_running = ptr::eq(scope.running, self);
        if is_running {
            scope.woken = true;
        }
        is_running
    }

    #[inline(never)]
    fn wake_from_task(&self) {
        let woken = scope::with(|Scope { context, .. }| {
            // A task that has ended refuses, and needs no wake.
            Arc::ptr_eq(&context.home().0, &self.shared).then(|| _ = context.wake_task(self.task))
        });
        if woken.flatten().is_none() {
            core::hint::cold_path();
            self.wake_from_outside();
        }
    }

    #[inline(always)]
    fn wake_from_outside(&self) {
        if self.shared.inbox.wake(self.wake) == Post::Posted {
            self.request();
        }
    }

    #[inline(never)]
    fn request(&self) {
        self.shared.registry.request(self.gate, || self.shared.doorbell.ring());
    }
}

/// The main future lies on its caller's stack, so its waker is an address alone.
impl Wake for Address {
    fn wake(self: Arc<Self>) {
        self.wake_task();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.wake_task();
    }
}
