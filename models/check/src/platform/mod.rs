//! Models of what a platform gives a thread to sleep on.
//!
//! Each implements the core's trait of those system calls, so code that is generic over the trait
//! runs on the model as it does on the real thing. Create them in a check's setup. They are `Copy`,
//! like the atomics, and serve `Check::new` as well as `Check::backend`.
//!
//! | model | trait | may also | orders |
//! |---|---|---|---|
//! | [`Futex`] | [`FutexCalls`] | return for no reason; wake any one waiter | its calls' views of the word, and nothing else |
//! | [`Descriptor`] | [`DescriptorCalls`] | fail with `EINTR`; be reported readable and then give `EAGAIN` | a write before the read that takes it, and the poll that sees it |
//! | [`Event`] | [`EventCalls`] | return for no reason | a signal before the wait that takes it |
//! | [`Interrupts`] | [`InterruptCalls`] | return for no reason | each handler and each call, as one processor does |
//!
//! A call may return for no reason any number of times inside [`retry`](crate::retry) or
//! [`spin_until`](crate::spin_until). In a bare loop it does so twice, and the verdict is then
//! `bounded`. A call with a timeout returns at once, and [`Pause::pause`] does nothing.

// Each model keeps the kernel's state in one word, and uses it only by read-modify-writes. The calls
// on one object are then in one order, as under a kernel's lock, whatever their own ordering is.
mod descriptor;
mod event;
mod futex;
mod interrupts;

use std::sync::atomic::Ordering;

use corogate_core::atomics::Field;
#[doc(no_inline)]
pub use corogate_core::backend::{
    DescriptorCalls, Errno, EventCalls, FutexCalls, InterruptCalls, Pause,
};
use corogate_engine::model::Role;
use corogate_engine::op::{Block, Effect, Transition, Watch};
use corogate_engine::runtime::{self, WaitLoop};
pub use descriptor::Descriptor;
pub use event::Event;
pub use futex::Futex;
pub use interrupts::Interrupts;

use crate::location::Location;

/// How often one call in a bare loop returns for no reason.
const SPURIOUS_RETURNS: usize = 2;

macro_rules! pause {
    ($($model:ty),*) => {$(
        impl Pause for $model {
            fn pause(&self) {}

            #[track_caller]
            fn retry<T>(&self, attempt: impl Fn() -> Option<T>) -> T {
                WaitLoop::SPIN.retry(attempt)
            }
        }
    )*};
}

pause!(Descriptor, Event, Futex, Interrupts);

static LOOK: Transition = Transition { name: "look", apply: |state, _| state };

/// The state of one kernel object.
#[derive(Clone, Copy, Debug)]
struct KernelState(Location);

impl KernelState {
    #[track_caller]
    fn new(name: &'static str, fields: &[Field]) -> Self {
        Self(Location::new(name, Role::Atomic, u64::BITS, fields, 0))
    }

    /// Returns the state before the transition.
    #[track_caller]
    fn apply(self, transition: &'static Transition, argument: u64, order: Ordering) -> u64 {
        self.0.perform(Effect::Apply(transition, argument), order)
    }

    #[track_caller]
    fn look(self, order: Ordering) -> u64 {
        self.apply(&LOOK, 0, order)
    }

    #[track_caller]
    fn is_spurious(self, what: &'static str) -> bool {
        self.0.expect_own_model();
        runtime::is_spurious(what, SPURIOUS_RETURNS)
    }

    #[track_caller]
    fn returns_early(self) -> bool {
        self.is_spurious("to return for no reason")
    }

    /// Blocks on `what` while the bits under `mask` hold `value`.
    #[track_caller]
    fn block(self, what: &'static str, mask: u64, value: u64) {
        let unchanged = vec![Watch { location: self.0.id, mask, value }];
        runtime::block_on(what, Block { unchanged, stuck: None });
    }
}
