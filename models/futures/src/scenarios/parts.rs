//! What the scenarios are made of.

use std::future::poll_fn;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, Waker};

use corogate_loom::sync::atomic::AtomicUsize;

use crate::execution::{reach, thread};
use crate::futures::{self, JoinError, JoinHandle, Runtime};
use crate::sys::thread::has_parked;
use crate::tracked::{Tracked, Value, unexpected};

pub const PARKS: &str = "the owner parks";
pub const STAYS_AWAKE: &str = "the owner never parks";

/// Reaches [`PARKS`] or [`STAYS_AWAKE`].
pub fn reach_sleep() {
    reach(if has_parked() { PARKS } else { STAYS_AWAKE });
}

/// The most tasks that a scenario has at once.
pub const TASKS: usize = 8;

pub fn runtime() -> Runtime {
    Runtime::with_capacity(TASKS).unwrap_or_else(|error| unexpected(error))
}

pub fn run<F: Future>(runtime: &mut Runtime, main: F) -> F::Output {
    runtime.block_on(Tracked::new(main)).unwrap_or_else(|error| unexpected(error))
}

pub fn spawn<F: Future + 'static>(future: F) -> JoinHandle<F::Output> {
    futures::spawn(Tracked::new(future)).unwrap_or_else(|error| unexpected(error))
}

pub fn spawn_on<F: Future + 'static>(runtime: &mut Runtime, future: F) -> JoinHandle<F::Output> {
    runtime.spawn(Tracked::new(future)).unwrap_or_else(|error| unexpected(error))
}

/// Awaits a task that must end well.
pub async fn join<T>(handle: JoinHandle<T>) -> T {
    handle.await.unwrap_or_else(|error| unexpected(error))
}

/// Reads a task's output, and returns whether there was one. If not, it was cancelled.
#[track_caller]
pub fn has_output(answer: Result<Value, JoinError>) -> bool {
    match &answer {
        Ok(output) => output.read(),
        Err(JoinError::Cancelled) => {}
        Err(error) => unexpected(error),
    }
    answer.is_ok()
}

pub fn poll_with<F: Future + Unpin>(future: &mut F, waker: &Waker) -> Poll<F::Output> {
    Pin::new(future).poll(&mut Context::from_waker(waker))
}

/// A clone of the calling task's waker.
pub async fn own_waker() -> Waker {
    poll_fn(|context| Poll::Ready(context.waker().clone())).await
}

/// Ends one poll, and asks for no other.
pub async fn suspend() {
    let mut has_suspended = false;
    poll_fn(|_| {
        if std::mem::replace(&mut has_suspended, true) { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
}

/// A count of things that a task waits for. It is Relaxed, so only the wake makes it visible.
#[derive(Clone)]
pub struct News(Rc<AtomicUsize>);

impl News {
    pub fn new() -> Self {
        let news = AtomicUsize::new(0);
        Self(Rc::new(news))
    }

    /// Counts up to `wakes`, with a wake after each step. The last one uses the waker up.
    pub fn announce(&self, wakes: usize, waker: Waker) {
        for count in 1..wakes {
            self.0.store(count, Relaxed);
            waker.wake_by_ref();
        }
        self.0.store(wakes, Relaxed);
        waker.wake();
    }

    pub fn count(&self) -> usize {
        self.0.load(Relaxed)
    }

    /// Waits for a wake, and then for more until the count is `wakes`. Returns how many it took.
    pub async fn wait(&self, wakes: usize) -> usize {
        let mut polls = 0;
        loop {
            suspend().await;
            polls += 1;
            if self.count() == wakes {
                return polls;
            }
        }
    }
}

/// Starts a thread that wakes the calling task `wakes` times.
pub async fn start_waker(wakes: usize) -> News {
    let (news, waker) = (News::new(), own_waker().await);
    let theirs = news.clone();
    thread("waker", move || theirs.announce(wakes, waker));
    news
}

/// Has another thread wake the calling task `wakes` times, and returns how many polls that took.
pub async fn woken_remotely(wakes: usize) -> usize {
    start_waker(wakes).await.wait(wakes).await
}
