//! Turns a panic in modelled code into a violation, without printing it.

use std::any::Any;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use super::{Context, NO_PANIC, Violation};

/// What a thread unwinds with when its engine has no more use for it.
pub(crate) struct Abandoned;

impl Abandoned {
    pub fn unwind() -> ! {
        panic::resume_unwind(Box::new(Self))
    }
}

thread_local! {
    static PANICKED_AT: Cell<Option<String>> = const { Cell::new(None) };
}

/// Runs modelled code. `Err(None)` if it was abandoned.
pub(crate) fn catch<T>(code: impl FnOnce() -> T) -> Result<T, Option<Violation>> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| match Context::is_active() {
            true => PANICKED_AT.set(
                info.location()
                    .map(|at| format!(" at {}:{}", super::project_path(at.file()), at.line())),
            ),
            false => previous(info),
        }));
    });
    panic::catch_unwind(AssertUnwindSafe(code)).map_err(|payload| {
        let place = PANICKED_AT.take().unwrap_or_default();
        let message = format!("panicked{place}: {}", text_of(payload.as_ref()));
        (!payload.is::<Abandoned>()).then_some(Violation { property: NO_PANIC, message })
    })
}

fn text_of(payload: &(dyn Any + Send)) -> &str {
    let owned = payload.downcast_ref::<String>().map(String::as_str);
    owned.or_else(|| payload.downcast_ref::<&str>().copied()).unwrap_or("(no message)")
}
