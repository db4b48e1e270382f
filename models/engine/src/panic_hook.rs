//! How a modelled thread stops in the panic hook, where std is about to abort the process.

use std::panic::PanicHookInfo;

/// Whether std aborts the process as soon as the hook returns.
pub fn is_about_to_abort(info: &PanicHookInfo<'_>) -> bool {
    let fatal = ["panic in a destructor during cleanup", "panic in a function that cannot"];
    info.payload_as_str().is_some_and(|text| fatal.iter().any(|start| text.starts_with(start)))
}

/// Leaves the hook without returning from it, and calls `suspend`.
///
/// std holds a lock while it calls the hook, and the test harness needs that lock to exit. So the
/// frame that owns `info` and the lock is unwound first, and no other. Where that cannot be done,
/// this returns.
///
/// # Safety
///
/// The caller is the panic hook that was given `info`, and `suspend` never comes back.
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
pub unsafe fn leave(info: &PanicHookInfo<'_>, suspend: fn()) {
    use std::ffi::{c_int, c_void};

    #[repr(C, align(16))]
    struct Exception {
        /// Room for the C++ ABI's `_Unwind_Exception`.
        header: [u64; 8],
        suspend: fn(),
    }

    type Stop = extern "C" fn(c_int, c_int, u64, *mut c_void, *mut c_void, usize) -> c_int;

    unsafe extern "C-unwind" {
        fn _Unwind_ForcedUnwind(exception: *mut c_void, stop: Stop, argument: usize) -> c_int;
        fn _Unwind_GetCFA(context: *mut c_void) -> usize;
    }

    extern "C" fn stop(
        _: c_int,
        _: c_int,
        _: u64,
        exception: *mut c_void,
        frame: *mut c_void,
        info: usize,
    ) -> c_int {
        // SAFETY: the unwinder passes the context of the frame that it has come to.
        if unsafe { _Unwind_GetCFA(frame) } > info {
            // SAFETY: this is the exception that is leaked below.
            (unsafe { (*exception.cast::<Exception>()).suspend })();
        }
        0
    }

    let exception = Box::into_raw(Box::new(Exception { header: [0; 8], suspend }));
    // SAFETY: the frames up to that of `info` catch nothing, and none is used again.
    unsafe { _Unwind_ForcedUnwind(exception.cast(), stop, std::ptr::from_ref(info).addr()) };
}

/// Returns at once, as this target cannot leave the hook.
///
/// # Safety
///
/// As on the targets that can.
#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
pub unsafe fn leave(_info: &PanicHookInfo<'_>, _suspend: fn()) {}
