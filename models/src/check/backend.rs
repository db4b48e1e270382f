//! The check of a user's backend against its contract.

use std::sync::Arc;

use corogate_core::Backend;
use corogate_harness::backend::BackendUnderTest;

use super::Check;
use super::subject::{Code, PRODUCERS};
use crate::platform::Interrupts;

/// Checks of a [`Backend`].
impl Check {
    /// A check of the backend that `make` builds from modelled atomics and
    /// [`platform`](crate::platform) calls. It is searched exhaustively, under weak memory.
    ///
    /// The core's own dispatcher sleeps, wakes and closes, while one producer makes a bare request
    /// and another notifies its task. Beside all
    /// properties of the protocol, these are checked:
    ///
    /// | property | the backend must |
    /// |---|---|
    /// | `no-lost-wake` | keep a ring that comes before the wait, or outlasts an earlier one |
    /// | `no-touch-after-release` | free nothing before `release`, and touch nothing after it |
    /// | `ring-never-blocks` | return from `ring` without waiting for anybody |
    /// | `wait-never-gives-up` | take `EINTR`, `EAGAIN` and a spurious wake for no failure |
    /// | `join-ends` | return from `pause` without a ring, and answer `join` in the end |
    ///
    /// All state of the backend that changes must be in modelled atomics, and a loop that spins must
    /// use [`spin_until`](crate::spin_until).
    ///
    /// ```
    /// use corogate::{AtomicU32, Check, platform};
    /// use corogate_core::backend::Event;
    ///
    /// Check::backend("edge", || Event::new(AtomicU32::new("flag", 0), platform::Event::edge()))
    ///     .assert();
    /// ```
    pub fn backend<B: Backend + Send + Sync + 'static>(
        name: &str,
        make: impl Fn() -> B + Send + Sync + 'static,
    ) -> Self {
        Self::of_backend(name, BackendUnderTest::blocking(make))
    }

    /// As [`backend`](Self::backend), for one whose `wait` answers `Later`. `make` also returns what
    /// the host does then: it blocks until it has a reason to continue the dispatcher.
    ///
    /// ```
    /// use corogate::Check;
    /// use corogate::platform::{Event, EventCalls};
    /// use corogate_core::backend::Hosted;
    ///
    /// Check::hosted_backend("event-loop", || {
    ///     let turn = Event::sticky();
    ///     (Hosted(move || turn.signal()), move || turn.wait())
    /// })
    /// .assert();
    /// ```
    pub fn hosted_backend<B: Backend + Send + Sync + 'static, H: Fn() + Send + Sync + 'static>(
        name: &str,
        make: impl Fn() -> (B, H) + Send + Sync + 'static,
    ) -> Self {
        Self::of_backend(name, BackendUnderTest::hosted(make))
    }

    /// As [`backend`](Self::backend), for a bare processor. Each producer runs as a handler of the
    /// interrupts that `make` is given.
    pub fn interrupt_backend<B: Backend + Send + Sync + 'static>(
        name: &str,
        make: impl Fn(Interrupts) -> B + Send + Sync + 'static,
    ) -> Self {
        Self::of_backend(name, BackendUnderTest::on_interrupts(make))
    }

    fn of_backend(name: &str, backend: BackendUnderTest) -> Self {
        Self::of(name, Code::Backend { backend: Arc::new(backend), producers: PRODUCERS })
    }
}
