//! Values and futures that fail the execution if they are leaked, dropped twice or used too late.

use std::cell::RefCell;
use std::fmt::Debug;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll};

use corogate_loom::cell::Cell;
use corogate_loom::model::host::fail;
use corogate_loom::thread::{self, ThreadId};

use crate::property::{DROPPED_ONCE, FUTURE_CONTRACT, NO_LEAK, NO_USE_AFTER_FREE, RIGHT_ANSWER};

/// It outlives its value, so that a second drop finds it.
struct Record {
    name: &'static str,
    /// Plain data, so the search checks that the making, each use and the drop are ordered.
    is_dropped: Cell<bool>,
    dropped_on: std::cell::Cell<Option<ThreadId>>,
}

thread_local! {
    static RECORDS: RefCell<Vec<Rc<Record>>> = const { RefCell::new(Vec::new()) };
}

pub fn reset() {
    RECORDS.with_borrow_mut(Vec::clear);
}

pub fn expect_all_dropped() {
    let records = RECORDS.with_borrow(Vec::clone);
    if let Some(record) = records.iter().find(|record| record.dropped_on.get().is_none()) {
        fail(NO_LEAK, format!("{} is never dropped", record.name));
    }
}

/// Fails the execution unless `is_right`. The layer would catch an assertion's panic.
#[track_caller]
pub fn expect(is_right: bool, otherwise: &str) {
    if !is_right {
        fail(RIGHT_ANSWER, otherwise.to_owned());
    }
}

/// Fails the execution with an answer that is not allowed.
#[track_caller]
pub fn unexpected(answer: impl Debug) -> ! {
    fail(RIGHT_ANSWER, format!("the answer is {answer:?}"))
}

/// Stands for any data that has a destructor.
#[derive(Debug)]
pub struct Value(Watch);

impl Value {
    #[track_caller]
    pub fn new(name: &'static str) -> Self {
        let record = Record { name, is_dropped: Cell::new(false), dropped_on: None.into() };
        RECORDS.with_borrow_mut(|records| {
            records.push(Rc::new(record));
            Self(Watch(records.len() - 1))
        })
    }

    pub fn watch(&self) -> Watch {
        self.0
    }

    #[track_caller]
    pub fn read(&self) {
        if self.0.is_dropped() {
            fail(NO_USE_AFTER_FREE, format!("{} is used after its drop", self.0.record().name));
        }
    }
}

impl Drop for Value {
    fn drop(&mut self) {
        let record = self.0.record();
        if record.dropped_on.replace(Some(thread::current().id())).is_some() {
            fail(DROPPED_ONCE, format!("{} is dropped twice", record.name));
        }
        record.is_dropped.set(true);
    }
}

/// Tells what has become of a [`Value`].
#[derive(Clone, Copy, Debug)]
pub struct Watch(usize);

impl Watch {
    /// It is a data race unless the drop happens before this, or after it.
    #[track_caller]
    pub fn is_dropped(self) -> bool {
        self.record().is_dropped.get()
    }

    /// Ask only once the other threads are joined.
    pub fn was_dropped_on_this_thread(self) -> bool {
        self.record().dropped_on.get() == Some(thread::current().id())
    }

    fn record(self) -> Rc<Record> {
        RECORDS.with_borrow(|records| records[self.0].clone())
    }
}

/// A future that is not `Send`, and that checks how it is treated.
pub struct Tracked<F> {
    /// It is first, so that a second drop fails before the box is freed again.
    life: Value,
    home: ThreadId,
    has_ended: bool,
    future: Pin<Box<F>>,
}

impl<F> Tracked<F> {
    #[track_caller]
    pub fn new(future: F) -> Self {
        let (life, home) = (Value::new("a task's future"), thread::current().id());
        Self { life, home, has_ended: false, future: Box::pin(future) }
    }

    pub fn watch(&self) -> Watch {
        self.life.watch()
    }

    fn expect_home(&self, verb: &str) {
        if thread::current().id() != self.home {
            fail(FUTURE_CONTRACT, format!("a future is {verb} on another thread"));
        }
    }
}

impl<F: Future> Future for Tracked<F> {
    type Output = F::Output;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        self.life.read();
        self.expect_home("polled");
        if self.has_ended {
            fail(FUTURE_CONTRACT, "a future is polled after its end".to_owned());
        }
        // A poll that panics is its last too.
        self.has_ended = true;
        let polled = self.future.as_mut().poll(context);
        self.has_ended = polled.is_ready();
        polled
    }
}

impl<F> Drop for Tracked<F> {
    fn drop(&mut self) {
        self.expect_home("dropped");
    }
}
