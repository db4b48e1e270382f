//! Turns a panic in modelled code into a violation, without printing it.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe, PanicHookInfo};
use std::sync::Once;
use std::thread;

use super::context::Context;
use crate::model::{NO_PANIC, Violation};
use crate::panic_hook;

/// What code unwinds with when its engine has no more use for it.
pub(super) struct Abandoned;

impl Abandoned {
    pub fn unwind() -> ! {
        panic::resume_unwind(Box::new(Self))
    }
}

impl Context {
    /// Runs modelled code, inside [`enter`](Self::enter). `Err(None)` if it was abandoned.
    pub fn catch<T>(&self, code: impl FnOnce() -> T) -> Result<T, Option<Violation>> {
        static HOOK: Once = Once::new();
        // The hook cannot be changed while a thread unwinds, as when a model is dropped by that.
        if !thread::panicking() {
            HOOK.call_once(|| {
                let previous = panic::take_hook();
                panic::set_hook(Box::new(move |info| match Context::try_current() {
                    Some(context) => context.on_panic(info),
                    None => previous(info),
                }));
            });
        }
        let caught = panic::catch_unwind(AssertUnwindSafe(code));
        if caught.is_ok() {
            self.panicked_at.take();
        }
        caught.map_err(|payload| {
            (!payload.is::<Abandoned>()).then(|| self.violation(text_of(payload.as_ref())))
        })
    }

    fn on_panic(&self, info: &PanicHookInfo<'_>) {
        if self.handler.is_none() && panic_hook::is_about_to_abort(info) {
            let halt = || {
                let context = Self::current();
                let why = "a destructor panics while its thread unwinds";
                context.halt(context.violation(why).into());
            };
            // SAFETY: the hook calls this, and a coroutine that has halted is never resumed.
            unsafe { panic_hook::leave(info, halt) };
        }
        self.panicked_at.replace(info.location().map(Into::into));
    }

    fn violation(&self, text: &str) -> Violation {
        let message = match &*self.panicked_at.borrow() {
            Some(line) => format!("panicked at {line}: {text}"),
            None => format!("panicked: {text}"),
        };
        Violation { property: NO_PANIC, message }
    }
}

fn text_of(payload: &(dyn Any + Send)) -> &str {
    let owned = payload.downcast_ref::<String>().map(String::as_str);
    owned.or_else(|| payload.downcast_ref::<&str>().copied()).unwrap_or("(no message)")
}

/// Runs `work` on a thread that is not panicking. A coroutine that is stopped while it unwinds
/// leaves its host thread panicking for good, which the next one would notice.
pub(crate) fn outside_panic<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    if !thread::panicking() {
        return work();
    }
    let joined = thread::scope(|scope| scope.spawn(work).join());
    joined.unwrap_or_else(|payload| panic::resume_unwind(payload))
}
