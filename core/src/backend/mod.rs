//! How an owner sleeps and is woken: the [`Backend`] contract, and the backends that come with it.
//!
//! Each backend's logic is generic over a small trait of system calls. A port supplies the calls,
//! and the model checker supplies models of them, so both run the same code.

mod descriptor;
mod event;
mod futex;
mod guard;
mod interrupt;
#[cfg(feature = "std")]
pub mod os;

use core::time::Duration;

pub use descriptor::{Descriptor, DescriptorCalls, Errno};
pub use event::{Event, EventCalls};
pub use futex::{Futex, FutexCalls};
pub use guard::CloseGuard;
pub use interrupt::{InterruptCalls, Wfi};

/// Whether the owner goes on at once, or returns to its host first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use = "`Later` means that the caller must return to its host"]
pub enum Progress {
    /// Go on.
    Now,
    /// Return to the host's event loop, which calls again.
    Later,
}

/// A system call failed with this code, and trying again would not help.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SystemError(pub i32);

impl core::fmt::Display for SystemError {
    fn fmt(&self, out: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write!(out, "a system call of the backend failed with code {}", self.0)
    }
}

impl core::error::Error for SystemError {}

/// The doorbell and the join of one executor. Producers call `ring`, and the owner all the rest.
pub trait Backend {
    /// Ends the owner's current `wait`, or else its next one. It must not block.
    ///
    /// The caller is admitted, so a ring always ends before `release` begins. A ring may arrive
    /// after the owner has woken for another reason.
    fn ring(&self);

    /// Blocks until a ring, unless one has come since the last `wait` returned. It may return
    /// without a ring.
    ///
    /// A backend that cannot block answers [`Progress::Later`], and its host must then continue
    /// the dispatcher after the next ring. An error tears the executor down.
    fn wait(&self) -> Result<Progress, SystemError>;

    /// As `wait`, but it also returns once `timeout` has passed. A host that is answered
    /// [`Progress::Later`] asks the dispatcher for its `timeout` instead.
    ///
    /// The default only pauses, so the owner polls until the deadline.
    fn wait_for(&self, timeout: Duration) -> Result<Progress, SystemError> {
        let _ = timeout;
        Ok(self.pause())
    }

    /// The platform's own part of the strong join, after the seal: unregister callbacks, mask an
    /// interrupt, join threads. It is asked again until it answers [`Progress::Now`].
    fn join(&self) -> Progress {
        Progress::Now
    }

    /// Lets a producer that is still inside run on. That producer may not touch the doorbell once
    /// it has left, so it cannot announce that: this must return without a ring.
    fn pause(&self) -> Progress;

    /// Frees the doorbell. It is called once for each close, when nobody can ring any more.
    fn release(&self) {}
}

macro_rules! forward_backend {
    ($pointer:ty) => {
        impl<B: Backend + ?Sized> Backend for $pointer {
            #[inline]
            fn ring(&self) {
                B::ring(self);
            }

            #[inline]
            fn wait(&self) -> Result<Progress, SystemError> {
                B::wait(self)
            }

            fn wait_for(&self, timeout: Duration) -> Result<Progress, SystemError> {
                B::wait_for(self, timeout)
            }

            fn join(&self) -> Progress {
                B::join(self)
            }

            fn pause(&self) -> Progress {
                B::pause(self)
            }

            fn release(&self) {
                B::release(self);
            }
        }
    };
}

forward_backend!(&B);
#[cfg(feature = "alloc")]
forward_backend!(alloc::sync::Arc<B>);

/// The system call that every blocking backend needs for its join.
pub trait Pause {
    /// Gives the processor to a producer for a moment, also to one of lower priority.
    fn pause(&self);

    /// Repeats a system call that was interrupted, until `attempt` gives a result. A model of the
    /// platform overrides this, to tell the checker that the failed attempts form a cycle.
    fn retry<T>(&self, attempt: impl Fn() -> Option<T>) -> T
    where
        Self: Sized,
    {
        loop {
            if let Some(result) = attempt() {
                return result;
            }
        }
    }
}

/// The backend of a host that owns the event loop, such as a browser. It never blocks.
///
/// A ring calls the function, which must arrange for the host to continue the dispatcher later.
#[derive(Clone, Copy, Debug)]
pub struct Hosted<F>(pub F);

impl<F: Fn()> Backend for Hosted<F> {
    fn ring(&self) {
        (self.0)();
    }

    fn wait(&self) -> Result<Progress, SystemError> {
        Ok(Progress::Later)
    }

    fn pause(&self) -> Progress {
        Progress::Later
    }
}

/// The values of a doorbell's word.
const SILENT: u64 = 0;
const RUNG: u64 = 1;
