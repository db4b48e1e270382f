//! `std::sync::atomic`, for a model.

mod word;

use std::fmt;
use std::marker::PhantomData;
pub use std::sync::atomic::Ordering;

use crate::rt::{self, Op, Role};
use word::{WEAK, Word, load_part};

/// A memory fence.
#[track_caller]
pub fn fence(order: Ordering) {
    assert!(order != Ordering::Relaxed, "a fence cannot be Relaxed");
    rt::fence(Op::new("fence", Role::Fence, order));
}

/// Ends a round of a wait loop, as [`spin_loop`](crate::hint::spin_loop) does.
#[track_caller]
pub fn spin_loop_hint() {
    rt::yield_now();
}

/// An atomic type, with the methods that all of them have.
macro_rules! atomic {
    ($name:ident $(<$param:ident>)?, $value:ty) => {
        #[doc = concat!("`std::sync::atomic::", stringify!($name), "`, for a model.")]
        pub struct $name $(<$param>)?(Word, PhantomData<fn() -> $value>);

        impl $(<$param>)? $name $(<$param>)? {
            /// Makes one, which counts as a plain write.
            #[track_caller]
            pub fn new(value: $value) -> Self {
                Self(Word::new(value), PhantomData)
            }

            /// Stands for `get_mut`: a plain write that lasts while `f` runs.
            #[track_caller]
            pub fn with_mut<R>(&mut self, f: impl FnOnce(&mut $value) -> R) -> R {
                self.0.with_mut(f)
            }

            /// A plain read.
            ///
            /// # Safety
            ///
            /// Every write must happen before it or after it. If not, the test fails.
            #[track_caller]
            pub unsafe fn unsync_load(&self) -> $value {
                self.0.read_plainly()
            }

            /// Unwraps the value, with a plain read.
            #[track_caller]
            pub fn into_inner(self) -> $value {
                self.0.read_plainly()
            }

            /// Reads any value that the memory model allows.
            #[track_caller]
            pub fn load(&self, order: Ordering) -> $value {
                self.0.load(order)
            }

            /// Writes a value.
            #[track_caller]
            pub fn store(&self, value: $value, order: Ordering) {
                self.0.store(value, order);
            }

            /// Writes a value, and gives the old one.
            #[track_caller]
            pub fn swap(&self, value: $value, order: Ordering) -> $value {
                self.0.update("swap", order, |_| value)
            }

            /// Writes `new` if it reads `current`, and gives what it read.
            #[track_caller]
            pub fn compare_and_swap(&self, current: $value, new: $value, order: Ordering) -> $value {
                let (Ok(old) | Err(old)) =
                    self.0.exchange("compare_and_swap", (current, new), order, load_part(order));
                old
            }

            /// Writes `new` if it reads `current`. One that fails is a load.
            #[track_caller]
            pub fn compare_exchange(
                &self,
                current: $value,
                new: $value,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$value, $value> {
                self.0.exchange("compare_exchange", (current, new), success, failure)
            }

            /// Like `compare_exchange`, but once in an execution it may fail on `current`.
            #[track_caller]
            pub fn compare_exchange_weak(
                &self,
                current: $value,
                new: $value,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$value, $value> {
                self.0.exchange(WEAK, (current, new), success, failure)
            }

            /// Tries to exchange the value for what `f` makes of it, until that succeeds or `f`
            /// gives `None`.
            #[track_caller]
            pub fn try_update(
                &self,
                set_order: Ordering,
                fetch_order: Ordering,
                mut f: impl FnMut($value) -> Option<$value>,
            ) -> Result<$value, $value> {
                let mut old = self.load(fetch_order);
                while let Some(new) = f(old) {
                    match self.compare_exchange_weak(old, new, set_order, fetch_order) {
                        Ok(old) => return Ok(old),
                        Err(other) => old = other,
                    }
                }
                Err(old)
            }

            /// The same as `try_update`.
            #[track_caller]
            pub fn fetch_update<F: FnMut($value) -> Option<$value>>(
                &self,
                set_order: Ordering,
                fetch_order: Ordering,
                f: F,
            ) -> Result<$value, $value> {
                self.try_update(set_order, fetch_order, f)
            }

            /// Tries to exchange the value for what `f` makes of it, until that succeeds.
            #[track_caller]
            pub fn update(
                &self,
                set_order: Ordering,
                fetch_order: Ordering,
                mut f: impl FnMut($value) -> $value,
            ) -> $value {
                let (Ok(old) | Err(old)) =
                    self.try_update(set_order, fetch_order, |old| Some(f(old)));
                old
            }
        }

        impl $(<$param>)? Default for $name $(<$param>)? {
            #[track_caller]
            fn default() -> Self {
                Self::new(Default::default())
            }
        }

        impl $(<$param>)? From<$value> for $name $(<$param>)? {
            #[track_caller]
            fn from(value: $value) -> Self {
                Self::new(value)
            }
        }

        // Showing the value would be a load.
        impl $(<$param>)? fmt::Debug for $name $(<$param>)? {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    };
}

/// Read-modify-writes that combine the value with an operand.
macro_rules! updates {
    ($name:ident, $value:ty, $($method:ident: $combine:expr),*) => {
        impl $name {$(
            #[doc = concat!("As std's `", stringify!($method), "`. It gives the old value.")]
            #[track_caller]
            pub fn $method(&self, operand: $value, order: Ordering) -> $value {
                let combine: fn($value, $value) -> $value = $combine;
                self.0.update(stringify!($method), order, |old| combine(old, operand))
            }
        )*}
    };
}

macro_rules! bitwise {
    ($name:ident, $value:ty) => {
        updates!($name, $value,
            fetch_and: |a, b| a & b,
            fetch_nand: |a, b| !(a & b),
            fetch_or: |a, b| a | b,
            fetch_xor: |a, b| a ^ b
        );
    };
}

macro_rules! integers {
    ($($name:ident: $value:ty),*) => {$(
        atomic!($name, $value);
        bitwise!($name, $value);
        updates!($name, $value,
            fetch_add: <$value>::wrapping_add,
            fetch_sub: <$value>::wrapping_sub,
            fetch_max: Ord::max,
            fetch_min: Ord::min
        );
    )*};
}

atomic!(AtomicPtr<T>, *mut T);
atomic!(AtomicBool, bool);
bitwise!(AtomicBool, bool);
integers!(AtomicU8: u8, AtomicU16: u16, AtomicU32: u32, AtomicU64: u64, AtomicUsize: usize);
integers!(AtomicI8: i8, AtomicI16: i16, AtomicI32: i32, AtomicI64: i64, AtomicIsize: isize);

impl AtomicBool {
    /// Flips the value, and gives the old one.
    #[track_caller]
    pub fn fetch_not(&self, order: Ordering) -> bool {
        self.0.update("fetch_not", order, |old: bool| !old)
    }
}
