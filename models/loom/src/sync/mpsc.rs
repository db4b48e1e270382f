//! `std::sync::mpsc`, for a model.

use std::collections::VecDeque;
use std::panic::Location;
use std::sync::atomic::Ordering::Relaxed;
pub use std::sync::mpsc::{RecvError, RecvTimeoutError, SendError, TryRecvError};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use crate::rt::{self, Content, Execution, Guard, Handover, Object, Op, Role, Site, Tracked};

/// A channel's word counts its messages, and in its upper half its senders.
const MESSAGES: u64 = NO_RECEIVER - 1;
const NO_RECEIVER: u64 = 1 << 30;
const NO_SENDER: u64 = 1 << 31;
const SENDER: u64 = 1 << 32;

#[derive(Debug)]
struct Channel<T> {
    word: Object,
    created: Site,
    /// It changes right after each update of the word.
    queue: Mutex<VecDeque<(T, Tracked)>>,
    orders: Mutex<Orders>,
}

/// What a receiver comes after when it gets each message, and when it finds no sender left.
#[derive(Debug, Default)]
struct Orders {
    messages: VecDeque<Handover>,
    end: Handover,
}

impl<T> Channel<T> {
    fn queue(&self) -> MutexGuard<'_, VecDeque<(T, Tracked)>> {
        self.queue.lock().expect("nothing panics under this lock")
    }

    /// The runtime does it, or a wait loop would seem to make progress on the heap.
    fn order(&self, change: impl FnOnce(&mut Orders, &mut Execution)) {
        rt::with(|it| change(&mut self.orders.lock().expect("nothing panics under this lock"), it));
    }
}

/// The sending half of a channel.
#[derive(Debug)]
pub struct Sender<T>(Arc<Channel<T>>);

/// The receiving half of a channel.
#[derive(Debug)]
pub struct Receiver<T>(Arc<Channel<T>>);

/// A channel with no bound. A message that is neither received nor dropped fails the test.
#[track_caller]
pub fn channel<T>() -> (Sender<T>, Receiver<T>) {
    let word = rt::create(Content::Primitive("channel"), SENDER);
    let created = std::panic::Location::caller();
    let (queue, orders) = Default::default();
    let channel = Arc::new(Channel { word, created, queue, orders });
    (Sender(channel.clone()), Receiver(channel))
}

impl<T> Sender<T> {
    /// Sends a message, unless the receiver is gone.
    #[track_caller]
    pub fn send(&self, message: T) -> Result<(), SendError<T>> {
        let op = Op::new("calls send", Role::Signal, Relaxed);
        let add = |word| (word & NO_RECEIVER == 0).then_some(word + 1);
        if add(rt::access(self.0.word, op, &add)).is_none() {
            return Err(SendError(message));
        }
        self.0.order(|orders, it| orders.messages.push_back_mut(Handover::default()).release(it));
        let tracked = Tracked::new("Messages");
        self.0.queue().push_back((message, tracked));
        Ok(())
    }
}

impl<T> Clone for Sender<T> {
    #[track_caller]
    fn clone(&self) -> Self {
        let op = Op::new("clones a Sender", Role::Signal, Relaxed);
        rt::access(self.0.word, op, &|word| Some(word + SENDER));
        Self(self.0.clone())
    }
}

impl<T> Drop for Sender<T> {
    fn drop(&mut self) {
        if self.0.word.is_live() {
            let op =
                Op { site: self.0.created, ..Op::new("drops a Sender", Role::Signal, Relaxed) };
            let closed = |word| if word / SENDER == 1 { NO_SENDER } else { 0 };
            rt::access(self.0.word, op, &|word| Some(word.wrapping_sub(SENDER) | closed(word)));
            self.0.order(|orders, it| orders.end.release(it));
        }
    }
}

impl<T> Receiver<T> {
    /// Waits for a message, or until no sender is left.
    #[track_caller]
    pub fn recv(&self) -> Result<T, RecvError> {
        self.recv_at(Location::caller())
    }

    fn recv_at(&self, site: Site) -> Result<T, RecvError> {
        let op = Op { site, ..Op::new("returns from recv", Role::Signal, Relaxed) };
        self.receive(op.guarded(Guard::Until((MESSAGES | NO_SENDER) as u32))).map_err(|_| RecvError)
    }

    /// Like [`recv`](Self::recv), but it may time out at any moment.
    #[track_caller]
    pub fn recv_timeout(&self, _timeout: Duration) -> Result<T, RecvTimeoutError> {
        rt::yield_now();
        let op = Op::new("returns from recv_timeout", Role::Signal, Relaxed);
        self.receive(op).map_err(|error| match error {
            TryRecvError::Empty => RecvTimeoutError::Timeout,
            TryRecvError::Disconnected => RecvTimeoutError::Disconnected,
        })
    }

    /// Takes a message if there is one.
    #[track_caller]
    pub fn try_recv(&self) -> Result<T, TryRecvError> {
        self.receive(Op::new("calls try_recv", Role::Signal, Relaxed))
    }

    /// The messages, until no sender is left.
    #[track_caller]
    pub fn iter(&self) -> impl Iterator<Item = T> {
        let site = Location::caller();
        std::iter::from_fn(move || self.recv_at(site).ok())
    }

    fn receive(&self, op: Op) -> Result<T, TryRecvError> {
        rt::may_yield(op.site);
        let word = rt::access(self.0.word, op, &|word| (word & MESSAGES > 0).then(|| word - 1));
        match (word & MESSAGES, word & NO_SENDER) {
            (0, 0) => Err(TryRecvError::Empty),
            (0, _) => {
                self.0.order(|orders, it| orders.end.acquire(it));
                Err(TryRecvError::Disconnected)
            }
            _ => {
                self.0.order(|orders, it| {
                    orders.messages.drain(..1).for_each(|sent| sent.acquire(it))
                });
                Ok(self.0.queue().pop_front().expect("the word counts them").0)
            }
        }
    }
}

impl<T> Drop for Receiver<T> {
    fn drop(&mut self) {
        if self.0.word.is_live() {
            let op = Op::new("drops a Receiver", Role::Signal, Relaxed);
            let close = |word| Some(word & !MESSAGES | NO_RECEIVER);
            rt::access(self.0.word, Op { site: self.0.created, ..op }, &close);
            self.0.order(|orders, it| orders.messages.drain(..).for_each(|sent| sent.acquire(it)));
            // Their destructors may wait, so the lock must be free by then.
            let messages = std::mem::take(&mut *self.0.queue());
            drop(messages);
        }
    }
}
