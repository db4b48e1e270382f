//! The program that every port runs on the shipped dispatcher.
//!
//! One task sleeps [`ROUNDS`] times, and each time a producer from outside wakes it. The producer
//! is started only after the owner has committed to sleep, so no round can pass without a ring. The
//! task then returns with a wait still open, and ends through the terminal close.

#![no_std]
#![forbid(unsafe_code)]

mod frames;
mod producer;

use core::sync::atomic::Ordering::Relaxed;

use corogate_core::backend::{Progress, SystemError};
use corogate_core::{Backend, Dispatcher, End, Ending, Executor, Exit};
use corogate_core::{Fixed, Inbox, Registry, Status};

use frames::Frames;
pub use producer::produce;

/// How often the task sleeps. Odd and even rounds take turns at [`When`].
pub const ROUNDS: u32 = 6;

/// The tables' capacities: executors, tasks, waits and awaiting frames.
pub type Small = Fixed<1, 4, 4, 4>;

/// Static tables, which outlive every producer.
pub type Tables = (&'static Registry<Small>, &'static Inbox<Small>);

static REGISTRY: Registry<Small> = Registry::new();
static INBOX: Inbox<Small> = Inbox::new();

/// The program's tables.
pub const TABLES: Tables = (&REGISTRY, &INBOX);

/// When a port must have [`produce`] called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    /// At once: after the commit and before the block, so the doorbell must keep the ring.
    BeforeBlock,
    /// Later, while the owner is blocked.
    WhileBlocked,
}

/// A port's backend, and its way to start a producer.
pub struct Port<B> {
    /// The doorbell that [`produce`] is given too.
    pub backend: B,
    /// Has [`produce`] called once.
    pub start_producer: fn(When),
}

impl<B: Backend> Backend for Port<B> {
    fn ring(&self) {
        self.backend.ring();
    }

    fn wait(&self) -> Result<Progress, SystemError> {
        if let Some(when) = producer::take_order() {
            (self.start_producer)(when);
        }
        self.backend.wait()
    }

    fn join(&self) -> Progress {
        self.backend.join()
    }

    fn pause(&self) -> Progress {
        self.backend.pause()
    }

    fn release(&self) {
        self.backend.release();
    }
}

/// The owner. Its methods panic if anything goes wrong.
pub struct Program {
    dispatcher: Dispatcher<Tables>,
    frames: Frames,
}

impl Program {
    /// Binds an executor and spawns the task. Call it once.
    pub fn start() -> Self {
        let mut dispatcher = Dispatcher::new(Executor::new(TABLES, ()));
        producer::set_gate(dispatcher.start().expect("the registry is empty"));
        dispatcher.executor_mut().spawn(frames::ROOT).expect("there is no other task");
        Self { dispatcher, frames: Frames::default() }
    }

    /// Runs to the end, blocking in the backend.
    pub fn run(mut self, port: &Port<impl Backend>) {
        let exit = self.dispatcher.run(&mut self.frames, port);
        self.verify(exit);
    }

    /// Takes at most `budget` steps.
    pub fn run_for(&mut self, budget: usize, port: &Port<impl Backend>) -> Status {
        let status = self.dispatcher.run_for(budget, &mut self.frames, port);
        if let Status::Done(exit) = status {
            self.verify(exit);
        }
        status
    }

    fn verify(&self, exit: Exit) {
        // With no policy, only a terminal close ends a run so.
        assert!(matches!(exit, Exit::Ended(End { ending: Ending::Complete, .. })), "{exit:?}");
        assert_eq!(self.frames, Frames::FINISHED);
        assert_eq!(producer::RINGS.load(Relaxed), ROUNDS, "one ring for each sleep");
        assert!(REGISTRY.is_unused() && INBOX.is_unused());
    }
}
