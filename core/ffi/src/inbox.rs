//! Where producers post.

use std::mem::MaybeUninit;
use std::sync::Arc;

use corogate_core::Heap;

use crate::boundary::{destroy, guard, output, required};
use crate::{Status, Wait, Wake};

/// The producers' half of one executor's waits and task wakes.
#[derive(Debug)]
pub struct Inbox(pub(crate) Arc<corogate_core::Inbox<Heap>>);

/// Makes an inbox for an executor of at most `tasks` tasks and `waits` waits.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_inbox_create(
    tasks: u32,
    waits: u32,
    inbox: Option<&mut MaybeUninit<Box<Inbox>>>,
) -> Status {
    let table = || corogate_core::Inbox::with_capacity(tasks as usize, waits as usize);
    guard(|| output(inbox, || Ok(Box::new(Inbox(Arc::new(table()?))))))
}

/// Frees an inbox and nulls `*inbox`. IN_USE while anything made from it exists.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_inbox_destroy(inbox: Option<&mut Option<Box<Inbox>>>) -> Status {
    destroy(inbox, |Inbox(table)| Arc::strong_count(table) == 1)
}

/// Producer: completes a wait with `value`, if it is the first. POSTED, DUPLICATE, CLOSED, STALE or
/// INVALID. It never blocks or allocates, and is safe in a signal handler.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_inbox_post(inbox: Option<&Inbox>, wait: Wait, value: u64) -> Status {
    guard(|| Ok(required(inbox)?.0.post(wait.into(), value)))
}

/// Producer: wakes a task. Results and guarantees are those of corogate_inbox_post.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_inbox_wake(inbox: Option<&Inbox>, wake: Wake) -> Status {
    guard(|| Ok(required(inbox)?.0.wake(wake.into())))
}

/// Tells any thread whether the inbox's executor is bound. Whoever sees it turn false also sees the
/// gate retired and every wait given its outcome.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_inbox_is_bound(
    inbox: Option<&Inbox>,
    bound: Option<&mut MaybeUninit<bool>>,
) -> Status {
    guard(|| output(bound, || Ok(required(inbox)?.0.is_bound())))
}
