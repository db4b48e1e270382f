//! Models of what a platform gives a thread to sleep on.
//!
//! Each implements the core's trait of those system calls, so code that is generic over the trait
//! runs on the model as it does on the real thing. Create them in a check's setup. They are `Copy`,
//! like the atomics, and serve [`Check::new`](crate::Check::new) as well as
//! [`Check::backend`](crate::Check::backend).
//!
//! | model | trait | may also |
//! |---|---|---|
//! | [`Futex`] | [`FutexCalls`] | return for no reason |
//! | [`Descriptor`] | [`DescriptorCalls`] | fail with `EINTR`; be reported readable and then give `EAGAIN` |
//! | [`Event`] | [`EventCalls`] | return for no reason |
//! | [`Interrupts`] | [`InterruptCalls`] | return for no reason |
//!
//! The search tries those surprises at every call, but gives a thread only one. The exhaustive
//! check of a backend allows one in each call of the backend instead. Calls on one object are ordered, as by a
//! kernel's lock, and [`Pause::pause`] does nothing.
//!
//! ```
//! use corogate::platform::{Futex, FutexCalls};
//! use corogate::{AtomicU32, Check, Ordering::*};
//!
//! Check::new("latch", |setup| {
//!     let open = AtomicU32::new("open", 0);
//!     let futex = Futex::on(open);
//!     setup.thread("opener", move || {
//!         open.store(1, Release);
//!         futex.wake(&open);
//!     });
//!     setup.identical_threads("waiter", 2, move || {
//!         while open.load(Acquire) == 0 {
//!             futex.wait(&open, 0).unwrap();
//!         }
//!     });
//! })
//! .assert();
//! ```

// Each model keeps the kernel's state in one word. It reads that word only by a read-modify-write,
// which sees the latest value under weak memory too.
mod descriptor;
mod event;
mod futex;
mod interrupts;

#[doc(no_inline)]
pub use corogate_core::backend::{
    DescriptorCalls, Errno, EventCalls, FutexCalls, InterruptCalls, Pause,
};
pub use descriptor::Descriptor;
pub use event::Event;
pub use futex::Futex;
pub use interrupts::Interrupts;

use crate::explore::{Local, Surprise};
use crate::model::Block;
use crate::{AtomicU32, Ordering};

macro_rules! never_pauses {
    ($($model:ty),*) => {$(
        impl Pause for $model {
            fn pause(&self) {}
        }
    )*};
}

never_pauses!(Descriptor, Event, Futex, Interrupts);

#[track_caller]
fn look(state: AtomicU32) -> u32 {
    state.fetch_or(0, Ordering::AcqRel)
}

#[track_caller]
fn happens(surprise: Surprise) -> bool {
    Local::current().is_surprised_by(surprise)
}

/// Blocks on `what` while `state` holds `value`, unless the call returns for no reason. Returns
/// whether the state has changed.
#[track_caller]
fn sleep(what: &'static str, state: AtomicU32, value: u32) -> bool {
    if happens(Surprise::Wake) {
        return false;
    }
    block(what, state, value);
    true
}

#[track_caller]
fn block(what: &'static str, state: AtomicU32, value: u32) {
    let unchanged = vec![(state.id(), value.into())];
    Local::current().block(what, Block { unchanged, stuck: None });
}
