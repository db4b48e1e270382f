//! Runs a concurrent test once for each way in which it can go on a real processor.
//!
//! This crate has the interface of loom 0.7, so a test that was written for loom runs unchanged:
//!
//! ```
//! # use corogate_loom as loom;
//! use loom::sync::Arc;
//! use loom::sync::atomic::{AtomicUsize, Ordering::Relaxed};
//!
//! loom::model(|| {
//!     let count = Arc::new(AtomicUsize::new(0));
//!     let theirs = count.clone();
//!     let other = loom::thread::spawn(move || theirs.fetch_add(1, Relaxed));
//!     count.fetch_add(1, Relaxed);
//!     other.join().unwrap();
//!     assert_eq!(count.load(Relaxed), 2);
//! });
//! ```
//!
//! The memory model is RC11. A test fails on a panic, a data race, a deadlock, a leak, or a thread
//! that never finishes. The search sees only this crate's types, and the test must do the same
//! whenever they give it the same results. A wait loop costs the fewest executions with a
//! [`thread::yield_now`] or a [`hint::spin_loop`] in each round.

pub mod alloc;
pub mod cell;
pub mod future;
pub mod hint;
pub mod lazy_static;
pub mod model;
mod report;
mod rt;
pub mod sync;
pub mod thread;

pub use model::model;

/// loom's limit, for tests that take their size from it. Here an execution may have 256 threads.
pub const MAX_THREADS: usize = 5;

/// Starts to search the alternatives of each step, after [`stop_exploring`] or with
/// [`expect_explicit_explore`](model::Builder::expect_explicit_explore).
#[track_caller]
pub fn explore() {
    rt::with(|execution| execution.set_exploring(true));
}

/// Takes each step in one way only, until [`explore`] is called.
#[track_caller]
pub fn stop_exploring() {
    rt::with(|execution| execution.set_exploring(false));
}

/// Takes each step in one way only, for the rest of this execution.
#[track_caller]
pub fn skip_branch() {
    rt::with(rt::Execution::skip_branch);
}

/// Declares a [`LocalKey`](thread::LocalKey), with a value for each thread of the model.
#[macro_export]
macro_rules! thread_local {
    ($($(#[$meta:meta])* $vis:vis static $name:ident: $type:ty = $value:expr);* $(;)?) => {$(
        $(#[$meta])*
        $vis static $name: $crate::thread::LocalKey<$type> = $crate::thread::LocalKey::new(|| $value);
    )*};
}

/// Declares a static that each execution makes anew, when it first uses it.
#[macro_export]
macro_rules! lazy_static {
    ($($(#[$meta:meta])* $vis:vis static ref $name:ident: $type:ty = $value:expr;)*) => {$(
        $(#[$meta])*
        #[allow(non_camel_case_types, dead_code, missing_copy_implementations)]
        $vis struct $name {}

        #[doc(hidden)]
        $vis static $name: $name = $name {};

        // A type of its own leaves no method in the way of those of the value.
        impl ::core::ops::Deref for $name {
            type Target = $type;

            #[track_caller]
            fn deref(&self) -> &$type {
                static __COROGATE_LAZY: $crate::lazy_static::Lazy<$type> =
                    $crate::lazy_static::Lazy::new(|| $value);
                __COROGATE_LAZY.get()
            }
        }
    )*};
}
