//! The threads of an execution: their start, their end, and what they wait for.

use std::any::Any;
use std::mem::ManuallyDrop;
use std::panic::{self, AssertUnwindSafe, Location};
use std::ptr::NonNull;
use std::rc::Rc;
use std::sync::Arc;

use corogate_engine::fiber::{Fiber, Yielder};

use super::bound::LastMiss;
use super::current::{Object, clear_stack, peek, retry, suspend, with};
use super::execution::{Execution, Failure};
use super::graph::{LocationId, ThreadId, WriteId};
use super::op::{Content, Op, Role, Site};
use super::panics::Panic;
use super::wait_loop::{History, Stack};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Status {
    #[default]
    Runnable,
    /// For a write to this location that it has not refused.
    Waiting(LocationId),
    Joining(ThreadId),
    /// For all other owners to drop this `Arc`.
    Last(u32),
    /// In a wait loop whose further rounds can show nothing new.
    Spinning,
    /// The main thread has ended, and drops the statics once all others have.
    Outliving,
    Finished,
}

/// The value of a `thread_local!`.
pub struct Local {
    /// The address of its key.
    pub key: usize,
    /// `None` once it is destroyed.
    pub value: Option<Rc<dyn Any>>,
}

#[derive(Default)]
pub struct Thread {
    pub name: Option<Arc<str>>,
    pub status: Status,
    /// The last operation at which it had to wait.
    pub pending: Option<Op>,
    pub locals: Vec<Local>,
    pub history: History,
    pub(super) stack: Stack,
    /// Its panics so far, caught or not.
    pub panics: Vec<Panic>,
    /// Whether it was unwinding when it was last suspended.
    pub is_unwinding: bool,
    /// Its next read sees no write with a lower id.
    pub(super) refused: WriteId,
    /// Whether it waits by choice.
    pub(super) is_postponed: bool,
    pub(super) last_miss: Option<LastMiss>,
    pub(super) yielder: Option<NonNull<Yielder<(), ()>>>,
    /// The words on which it waits in `park` and on a `Condvar`, once they are needed.
    tokens: [Option<LocationId>; 2],
}

/// Starts a thread, which first runs when this one has to wait.
#[track_caller]
pub fn spawn(name: Option<Arc<str>>, stack_bytes: usize, body: impl FnOnce() + 'static) -> Object {
    let site = Location::caller();
    if with(|execution| execution.threads.len()) == corogate_trace::MAX_THREADS {
        let message = "an execution may have at most 256 threads";
        retry(|execution| execution.fail::<()>(Failure::Misuse { message, site }));
    }
    with(|execution| {
        let parent = execution.active;
        let spawned = execution.graph.add(parent, Op::at(site, "", Role::Spawn), None);
        let thread = execution.add_thread(name, stack_bytes, site, body);
        execution.graph.add_after(thread, Op::at(site, "", Role::Hidden), [spawned]);
        Object { index: thread as u32, execution: execution.id }
    })
}

#[track_caller]
pub fn join(thread: Object) {
    let op = Op::at(Location::caller(), "", Role::Join);
    retry(|execution| {
        let other = execution.index(thread, op.site)? as ThreadId;
        let has_ended = execution.threads[other].status == Status::Finished;
        let this = &mut execution.threads[execution.active];
        this.pending = Some(op);
        this.status = if has_ended { Status::Runnable } else { Status::Joining(other) };
        let end = execution.graph.views[other].last;
        has_ended.then(|| execution.graph.add_after(execution.active, op, end))
    });
}

/// Ends a round of a wait loop, and lets the other threads run.
#[inline]
#[track_caller]
pub fn yield_now() {
    if !peek(Execution::absorbs_yield) {
        yield_at(Location::caller());
        clear_stack();
    }
}

#[inline(never)]
fn yield_at(site: Site) {
    let stack = (&raw const site).addr();
    if with(|execution| execution.note_yield(site, stack)) {
        suspend();
    }
}

impl Execution {
    pub(super) fn start_main(&mut self, body: Rc<dyn Fn()>) {
        self.add_thread(None, 0, Location::caller(), move || body());
    }

    fn add_thread(
        &mut self,
        name: Option<Arc<str>>,
        stack_bytes: usize,
        site: Site,
        body: impl FnOnce() + 'static,
    ) -> ThreadId {
        let mut history = self.spare_threads.pop().map(|old| old.history).unwrap_or_default();
        history.clear();
        self.threads.push(Thread { name, history, ..Thread::default() });
        self.graph.add_thread();
        // After a failure, the body of a thread that never started is leaked like all others.
        let body = ManuallyDrop::new(body);
        self.spawned.push(Fiber::with_stack_size(stack_bytes, move |yielder, ()| {
            run_thread(yielder, site, ManuallyDrop::into_inner(body));
        }));
        self.threads.len() - 1
    }

    #[inline]
    pub(super) fn is_enabled(&self, thread: ThreadId) -> bool {
        let has_ended = |other: &Thread| other.status == Status::Finished;
        match self.threads[thread].status {
            Status::Runnable => true,
            Status::Waiting(location) => {
                self.graph.location(location).newest_write >= self.threads[thread].refused
            }
            Status::Joining(other) => has_ended(&self.threads[other]),
            Status::Last(count) => self.refcounts.is_unique(count),
            Status::Outliving => self.threads[1..].iter().all(has_ended),
            Status::Spinning | Status::Finished => false,
        }
    }

    /// A bit for each of the first threads that can write nothing until another has ended.
    pub(super) fn idle_threads(&self) -> u64 {
        let is_idle = |thread: &Thread| match thread.status {
            Status::Joining(other) => self.threads[other].status != Status::Finished,
            status => matches!(status, Status::Spinning | Status::Outliving | Status::Finished),
        };
        let bits = (0..u64::BITS).zip(&self.threads);
        bits.map(|(bit, thread)| u64::from(is_idle(thread)) << bit).sum()
    }

    /// Called when the active thread has been suspended, or has ended.
    #[inline]
    pub(super) fn note_switch(&mut self) {
        self.threads[self.active].history.note_switch();
        self.threads[self.active].is_unwinding = std::thread::panicking() && self.is_unwinding();
    }

    pub fn current_thread(&self) -> Object {
        Object { index: self.active as u32, execution: self.id }
    }

    /// The word on which a thread waits in `park`.
    pub fn park_token(&mut self, thread: Object, site: Site) -> Object {
        self.token(thread, 0, "park", site)
    }

    /// The word on which a thread waits on a `Condvar`.
    pub fn condvar_token(&mut self, thread: Object, site: Site) -> Object {
        self.token(thread, 1, "Condvar", site)
    }

    fn token(&mut self, thread: Object, which: usize, name: &'static str, site: Site) -> Object {
        // The thread of another execution is refused when its token is used.
        if thread.execution != self.id {
            return thread;
        }
        let token = &mut self.threads[thread.index as usize].tokens[which];
        let create = || self.graph.create(Content::Primitive(name), 0, site);
        Object { index: *token.get_or_insert_with(create), ..thread }
    }
}

#[inline(never)]
fn run_thread(yielder: &Yielder<(), ()>, site: Site, body: impl FnOnce()) {
    let thread = with(|execution| {
        let thread = &mut execution.threads[execution.active];
        thread.yielder = Some(yielder.into());
        thread.stack.base = (&raw const site).expose_provenance();
        execution.active
    });
    let ended = panic::catch_unwind(AssertUnwindSafe(|| {
        body();
        drop_locals();
        if thread == 0 {
            drop_statics(site);
            drop_locals();
        }
    }));
    match ended {
        Ok(()) => with(|execution| {
            execution.graph.add(thread, Op::at(site, "", Role::End), None);
            execution.threads[thread].status = Status::Finished;
        }),
        Err(payload) => with(|execution| execution.fail_with_panic(payload.as_ref())),
    }
}

fn drop_locals() {
    let take_one = |execution: &mut Execution| {
        let mut locals = execution.threads[execution.active].locals.iter_mut();
        locals.find_map(|local| local.value.take())
    };
    while let Some(value) = with(take_one) {
        drop(value);
    }
}

/// Real statics outlive every thread. These are dropped all the same, to free them.
fn drop_statics(site: Site) {
    retry(|execution| {
        execution.threads[0].status = Status::Outliving;
        execution.is_enabled(0).then(|| execution.threads[0].status = Status::Runnable)
    });
    with(|execution| {
        if !execution.statics.is_empty() {
            for other in 1..execution.threads.len() {
                let end = execution.graph.views[other].last;
                execution.graph.add_after(0, Op::at(site, "", Role::Hidden), end);
            }
        }
    });
    while let Some(value) = with(|execution| execution.statics.pop()) {
        drop(value);
    }
}
