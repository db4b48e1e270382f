//! Panics in the threads of a model, which all share one thread of the system.

use std::any::Any;
use std::panic::{self, PanicHookInfo};
use std::sync::Once;

use super::current::try_with;
use super::execution::{Execution, Failure, Kind};
use super::graph::{EventId, ThreadId};

/// A panic of one thread.
#[derive(Clone, Debug)]
pub struct Panic {
    pub thread: ThreadId,
    pub message: String,
    pub at: Option<corogate_trace::Location>,
    /// How many events came before it. Later ones are of its unwinding.
    pub events: EventId,
}

/// Whether the current thread of the model is unwinding. Unlike std's function, it is not misled
/// by another thread of the model that is.
pub fn panicking() -> bool {
    std::thread::panicking() && try_with(|execution| execution.is_unwinding()).unwrap_or(true)
}

pub fn install_hook() {
    static HOOK: Once = Once::new();
    // std refuses to change the hook during a panic.
    if std::thread::panicking() {
        return;
    }
    HOOK.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            let hook = try_with(|execution| execution.note_panic(info)).unwrap_or(Hook::Print);
            match hook {
                Hook::Print => previous(info),
                Hook::Silent => {}
                Hook::NeverReturn => {
                    leave_hook_and_suspend(info);
                    previous(info);
                }
            }
        }));
    });
}

/// Suspends the thread for good, where std is about to abort the process.
///
/// std holds a lock while it calls the hook, and the test harness needs that lock to exit. So the
/// frame that owns `info` and the lock is unwound first, and no other. If that fails, this returns.
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
fn leave_hook_and_suspend(info: &PanicHookInfo<'_>) {
    use std::ffi::{c_int, c_void};

    /// Room for the C++ ABI's `_Unwind_Exception`.
    #[repr(C, align(16))]
    struct Exception([u64; 8]);

    type Stop = extern "C" fn(c_int, c_int, u64, *mut Exception, *mut c_void, usize) -> c_int;

    unsafe extern "C-unwind" {
        fn _Unwind_ForcedUnwind(exception: *mut Exception, stop: Stop, argument: usize) -> c_int;
        fn _Unwind_GetCFA(context: *mut c_void) -> usize;
    }

    extern "C" fn stop(
        _: c_int,
        _: c_int,
        _: u64,
        _: *mut Exception,
        frame: *mut c_void,
        info: usize,
    ) -> c_int {
        // SAFETY: the unwinder passes the context of the frame that it has come to.
        if unsafe { _Unwind_GetCFA(frame) } > info {
            super::current::suspend();
        }
        0
    }

    let exception = Box::leak(Box::new(Exception([0; 8])));
    // SAFETY: the frames up to that of `info` catch nothing, and none is used again.
    unsafe { _Unwind_ForcedUnwind(exception, stop, std::ptr::from_ref(info).addr()) };
}

#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
fn leave_hook_and_suspend(_info: &PanicHookInfo<'_>) {}

enum Hook {
    Print,
    Silent,
    NeverReturn,
}

impl Execution {
    /// Whether the active thread is the one that makes `std::thread::panicking` true.
    pub(super) fn is_unwinding(&self) -> bool {
        let is_only_one = || self.threads.iter().all(|thread| !thread.is_unwinding);
        self.threads[self.active].is_unwinding || is_only_one()
    }

    fn note_panic(&mut self, info: &PanicHookInfo<'_>) -> Hook {
        let panic =
            Panic { at: info.location().map(Into::into), ..self.panic_with(info.payload()) };
        let thread = &mut self.threads[self.active];
        // std aborts the process as soon as the hook returns from one of these.
        let fatal = ["panic in a destructor during cleanup", "panic in a function that cannot"];
        if fatal.iter().any(|start| panic.message.starts_with(start)) {
            let first = thread.panics.iter().rev().nth(1).or(thread.panics.last());
            self.failure = Some(Failure::Panic(first.cloned().unwrap_or(panic)));
            self.is_stuck_in_hook = true;
            return Hook::NeverReturn;
        }
        thread.panics.push(panic);
        if self.settings.is_quiet || self.kind == Kind::Probe { Hook::Silent } else { Hook::Print }
    }

    /// Fails the execution with a panic that has reached the top of its thread.
    pub(super) fn fail_with_panic(&mut self, payload: &(dyn Any + Send)) {
        let unseen = self.panic_with(payload);
        let seen = self.threads[self.active].panics.iter();
        let panic = seen.rev().find(|seen| seen.message == unseen.message).cloned();
        self.failure.get_or_insert(Failure::Panic(panic.unwrap_or(unseen)));
    }

    /// A wait that fails while a thread is unwinding is most likely the panic's consequence.
    pub(super) fn blame_unwinding(&mut self) {
        if matches!(self.failure, Some(Failure::Deadlock | Failure::Livelock { .. })) {
            let mut unwinding = self.threads.iter().filter(|thread| thread.is_unwinding);
            if let Some(panic) = unwinding.find_map(|thread| thread.panics.last()) {
                self.failure = Some(Failure::Panic(panic.clone()));
            }
        }
    }

    fn panic_with(&self, payload: &(dyn Any + Send)) -> Panic {
        let owned = payload.downcast_ref::<String>().map(String::as_str);
        let text = owned.or_else(|| payload.downcast_ref::<&str>().copied());
        let message = text.unwrap_or("a panic without a message").to_owned();
        Panic { thread: self.active, message, at: None, events: self.graph.next_event() }
    }
}
