use std::panic::Location;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{self, LockResult, PoisonError};
use std::time::Duration;

use super::MutexGuard;
use super::lock::{Mode, poison_if};
use super::token::Token;
use crate::rt::{self, Content, Object, Op, Role};

/// `std::sync::Condvar`, for a model. Once in an execution, a wait may return for no reason.
#[derive(Debug)]
pub struct Condvar {
    /// The number of waiters. Its updates run in the order in which they land, so `waiters` changes
    /// right after each one.
    word: Object,
    waiters: sync::Mutex<Vec<Waiter>>,
}

#[derive(Clone, Copy, Debug)]
struct Waiter {
    thread: Object,
    /// What it sleeps on, unless it can time out.
    token: Option<Token>,
}

/// Whether a wait timed out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaitTimeoutResult(bool);

impl WaitTimeoutResult {
    /// Whether it ended without a notification.
    pub fn timed_out(&self) -> bool {
        self.0
    }
}

impl Condvar {
    /// One with no waiter.
    #[track_caller]
    pub fn new() -> Self {
        Self { word: rt::create(Content::Primitive("Condvar"), 0), waiters: sync::Mutex::default() }
    }

    /// Unlocks the mutex, waits for a notification, and locks it again.
    #[track_caller]
    pub fn wait<'a, T>(&self, guard: MutexGuard<'a, T>) -> LockResult<MutexGuard<'a, T>> {
        if rt::wakes_spuriously(self.word) {
            return return_at_once(guard);
        }
        let (lock, site) = (guard.0.lock, Location::caller());
        let thread = rt::with(|execution| execution.current_thread());
        let token = Token(rt::with(|execution| execution.condvar_token(thread, site)));
        self.enqueue(Waiter { thread, token: Some(token) });
        drop(guard);
        token.take("is notified");
        lock.lock("lock", Mode::Exclusive).check(MutexGuard)
    }

    /// Waits for as long as the condition is true.
    #[track_caller]
    pub fn wait_while<'a, T>(
        &self,
        mut guard: MutexGuard<'a, T>,
        mut condition: impl FnMut(&mut T) -> bool,
    ) -> LockResult<MutexGuard<'a, T>> {
        while condition(&mut guard) {
            guard = self.wait(guard)?;
        }
        Ok(guard)
    }

    /// Like [`wait`](Self::wait), but it may time out at any moment.
    #[track_caller]
    pub fn wait_timeout<'a, T>(
        &self,
        guard: MutexGuard<'a, T>,
        _timeout: Duration,
    ) -> LockResult<(MutexGuard<'a, T>, WaitTimeoutResult)> {
        if rt::wakes_spuriously(self.word) {
            return with_result(return_at_once(guard), false);
        }
        let lock = guard.0.lock;
        let thread = rt::with(|execution| execution.current_thread());
        self.enqueue(Waiter { thread, token: None });
        drop(guard);
        rt::yield_now();
        let timed_out = self.dequeue(thread);
        if timed_out {
            rt::note("times out");
        }
        with_result(lock.lock("lock", Mode::Exclusive).check(MutexGuard), timed_out)
    }

    /// Waits for as long as the condition is true, or until it times out.
    #[track_caller]
    pub fn wait_timeout_while<'a, T>(
        &self,
        mut guard: MutexGuard<'a, T>,
        timeout: Duration,
        mut condition: impl FnMut(&mut T) -> bool,
    ) -> LockResult<(MutexGuard<'a, T>, WaitTimeoutResult)> {
        let mut result = WaitTimeoutResult(false);
        while condition(&mut guard) {
            if result.timed_out() {
                return Ok((guard, result));
            }
            (guard, result) = self.wait_timeout(guard, timeout)?;
        }
        Ok((guard, WaitTimeoutResult(false)))
    }

    /// Wakes any one waiter. The search tries each.
    #[track_caller]
    pub fn notify_one(&self) {
        let op = Op::new("calls notify_one", Role::Signal, Relaxed);
        let count = rt::access(self.word, op, &|count| count.checked_sub(1));
        if count > 0 {
            let chosen = rt::choose(count as usize);
            self.change(|waiters| waiters.remove(chosen)).wake();
        }
    }

    /// Wakes every waiter.
    #[track_caller]
    pub fn notify_all(&self) {
        let op = Op::new("calls notify_all", Role::Signal, Relaxed);
        if rt::access(self.word, op, &|count| (count > 0).then_some(0)) > 0 {
            for waiter in self.change(std::mem::take) {
                waiter.wake();
            }
        }
    }

    #[track_caller]
    fn enqueue(&self, waiter: Waiter) {
        let op = Op::new("waits on a Condvar", Role::Signal, Relaxed);
        rt::access(self.word, op, &|count| Some(count + 1));
        self.change(|waiters| waiters.push(waiter));
    }

    /// Gives whether the thread was still waiting. The number of waiters must not stay in the caller's
    /// frame, where a debug build would make it part of a wait loop's state.
    #[inline(never)]
    #[track_caller]
    fn dequeue(&self, thread: Object) -> bool {
        let place = |waiters: &[Waiter]| waiters.iter().position(|waiter| waiter.thread == thread);
        let op = Op::new("ends a timed wait", Role::Signal, Relaxed);
        let leave = |count: u64| Some(count.wrapping_sub(place(&self.waiters()).is_some().into()));
        rt::access(self.word, op, &leave);
        self.change(|all| place(all).map(|place| all.remove(place)).is_some())
    }

    /// The runtime does it, or a loop of timed waits would seem to make progress on the heap.
    fn change<R>(&self, change: impl FnOnce(&mut Vec<Waiter>) -> R) -> R {
        rt::with(|_| change(&mut self.waiters()))
    }

    fn waiters(&self) -> sync::MutexGuard<'_, Vec<Waiter>> {
        self.waiters.lock().expect("nothing panics under this lock")
    }
}

#[track_caller]
fn return_at_once<T>(guard: MutexGuard<'_, T>) -> LockResult<MutexGuard<'_, T>> {
    let lock = guard.0.lock;
    drop(guard);
    rt::note("wakes for no reason");
    lock.lock("lock", Mode::Exclusive).check(MutexGuard)
}

fn with_result<G>(guard: LockResult<G>, timed_out: bool) -> LockResult<(G, WaitTimeoutResult)> {
    let is_poisoned = guard.is_err();
    let guard = guard.unwrap_or_else(PoisonError::into_inner);
    poison_if(is_poisoned, (guard, WaitTimeoutResult(timed_out)))
}

impl Waiter {
    #[track_caller]
    fn wake(self) {
        if let Some(token) = self.token {
            token.set("wakes a waiter");
        }
    }
}

impl Default for Condvar {
    #[track_caller]
    fn default() -> Self {
        Self::new()
    }
}
