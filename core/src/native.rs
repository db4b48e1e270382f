//! The processor's own atomics.

use crate::atomics::{Atomic, Atomics, ConstAtomics, Ordering, Site, WordName};

/// The widest native atomics of this target.
#[cfg(target_has_atomic = "64")]
pub type Native = Native64;

/// The widest native atomics of this target.
#[cfg(not(target_has_atomic = "64"))]
pub type Native = Native32;

macro_rules! read_modify_write {
    ($atomic:ty, $int:ty, $($name:ident),*) => {$(
        #[inline(always)]
        fn $name(&self, _: Site, operand: u64, order: Ordering) -> u64 {
            <$atomic>::$name(self, operand as $int, order).into()
        }
    )*};
}

macro_rules! native {
    ($(#[$doc:meta])* $family:ident, $atomic:ty, $int:ty) => {
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $family<const GENERATION_BITS: u32 = 44>;

        impl<const GENERATION_BITS: u32> Atomics for $family<GENERATION_BITS> {
            type Word = $atomic;

            #[inline(always)]
            fn word(_: WordName<'_>) -> $atomic {
                Self::ZERO
            }

            #[inline(always)]
            fn word_bits() -> u32 {
                <$int>::BITS
            }

            #[inline(always)]
            fn generation_bits() -> u32 {
                const { assert!(GENERATION_BITS > 0, "a generation needs at least one bit") };
                GENERATION_BITS
            }
        }

        impl<const GENERATION_BITS: u32> ConstAtomics for $family<GENERATION_BITS> {
            const ZERO: $atomic = <$atomic>::new(0);
        }

        impl Atomic for $atomic {
            #[inline(always)]
            fn load(&self, _: Site, order: Ordering) -> u64 {
                <$atomic>::load(self, order).into()
            }

            #[inline(always)]
            fn store(&self, _: Site, value: u64, order: Ordering) {
                <$atomic>::store(self, value as $int, order);
            }

            read_modify_write!($atomic, $int, swap, fetch_or, fetch_and, fetch_add, fetch_sub);

            #[inline(always)]
            fn compare_exchange(
                &self,
                _: Site,
                current: u64,
                new: u64,
                success: Ordering,
                failure: Ordering,
            ) -> Result<u64, u64> {
                <$atomic>::compare_exchange(self, current as $int, new as $int, success, failure)
                    .map(Into::into)
                    .map_err(Into::into)
            }
        }
    };
}

native! {
    /// Native 32-bit words, with generations of at most `GENERATION_BITS` bits.
    Native32, core::sync::atomic::AtomicU32, u32
}

#[cfg(target_has_atomic = "64")]
native! {
    /// Native 64-bit words, with generations of at most `GENERATION_BITS` bits.
    Native64, core::sync::atomic::AtomicU64, u64
}
