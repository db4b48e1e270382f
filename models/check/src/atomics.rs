//! Modelled atomics with the methods of the standard ones.

use std::sync::atomic::Ordering;

use corogate_core::atomics::{Atomic, Field, Site};
use corogate_engine::model::Role;
use corogate_engine::op::Effect;
use corogate_engine::runtime::{self, UpdateLoop};

use crate::location::Location;

/// How often a weak compare-exchange fails spuriously in one bare loop.
const SPURIOUS_FAILURES: usize = 1;

impl Location {
    #[track_caller]
    fn exchange(
        &self,
        site: Site,
        (current, new): (u64, u64),
        (success, failure): (Ordering, Ordering),
    ) -> Result<u64, u64> {
        let old = self.perform_at(site, Effect::Exchange { current, new, failure }, success);
        if old == current { Ok(old) } else { Err(old) }
    }
}

macro_rules! read_modify_writes {
    ($type:ty, $($(#[$doc:meta])* $name:ident $effect:ident)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name(&self, value: $type, order: Ordering) -> $type {
            Self::value(self.0.perform(Effect::$effect(value as u64), order))
        }
    )*};
}

macro_rules! atomic {
    ($name:ident, $type:ty, $bits:expr) => {
        #[doc = concat!("A modelled [`std::sync::atomic::", stringify!($name), "`].")]
        ///
        /// It is only a name for a word whose value belongs to the search, so each `move` closure
        /// can have a copy. Create it in a check's setup; it is of no use outside that check.
        #[derive(Clone, Copy, Debug)]
        pub struct $name(pub(crate) Location);

        impl $name {
            /// Creates a word that traces call `name`. Words of one name are numbered from 0.
            #[track_caller]
            pub fn new(name: &'static str, value: $type) -> Self {
                Self(Location::new(name, Role::Atomic, $bits, &[], value as u64))
            }

            /// Reads the value.
            #[track_caller]
            pub fn load(&self, order: Ordering) -> $type {
                Self::value(self.0.perform(Effect::Load, order))
            }

            /// Writes the value.
            #[track_caller]
            pub fn store(&self, value: $type, order: Ordering) {
                self.0.perform(Effect::Store(value as u64), order);
            }

            read_modify_writes! { $type,
                /// Writes the value, and returns the old one.
                swap Swap
                /// Sets bits, and returns the old value.
                fetch_or Or
                /// Keeps only some bits, and returns the old value.
                fetch_and And
                /// Flips bits, and returns the old value.
                fetch_xor Xor
            }

            /// Replaces `current` by `new`, or returns the other value that it found.
            #[track_caller]
            pub fn compare_exchange(
                &self,
                current: $type,
                new: $type,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$type, $type> {
                let values = (current as u64, new as u64);
                let old = self.0.exchange(self.0.name, values, (success, failure));
                old.map(Self::value).map_err(Self::value)
            }

            /// As [`compare_exchange`](Self::compare_exchange), but the search also tries a
            /// spurious failure. In a bare loop it tries only one, and then says `bounded`; see
            /// [`retry`](crate::retry).
            #[track_caller]
            pub fn compare_exchange_weak(
                &self,
                current: $type,
                new: $type,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$type, $type> {
                self.0.expect_own_model();
                if runtime::is_spurious("to fail spuriously", SPURIOUS_FAILURES) {
                    return Err(self.load(failure));
                }
                self.compare_exchange(current, new, success, failure)
            }

            /// Applies `change`, again whenever another thread got in between. Returns `Ok` with
            /// the value that was replaced, or `Err` with the one for which `change` gave `None`.
            #[track_caller]
            pub fn fetch_update(
                &self,
                write: Ordering,
                read: Ordering,
                mut change: impl FnMut($type) -> Option<$type>,
            ) -> Result<$type, $type> {
                self.0.expect_own_model();
                // A closure that captures nothing cannot remember a failed round.
                let _update = (size_of_val(&change) == 0).then(|| UpdateLoop::begin(self.0.id));
                let mut seen = self.load(read);
                loop {
                    match self.compare_exchange(seen, change(seen).ok_or(seen)?, write, read) {
                        Ok(old) => return Ok(old),
                        Err(newer) => seen = newer,
                    }
                }
            }
        }
    };
}

macro_rules! integer {
    ($name:ident, $type:ty) => {
        atomic!($name, $type, <$type>::BITS);

        impl $name {
            /// As [`new`](Self::new), for a word whose bits have names. A trace then shows a value
            /// such as `Locked+Parked waiters=2`.
            #[track_caller]
            pub fn with_fields(name: &'static str, value: $type, fields: &[Field]) -> Self {
                Self(Location::new(name, Role::Atomic, <$type>::BITS, fields, value as u64))
            }

            fn value(bits: u64) -> $type {
                bits as $type
            }

            read_modify_writes! { $type,
                /// Adds, wrapping around, and returns the old value.
                fetch_add Add
                /// Subtracts, wrapping around, and returns the old value.
                fetch_sub Sub
                /// Keeps the greater value, and returns the old one.
                fetch_max Max
                /// Keeps the lesser value, and returns the old one.
                fetch_min Min
            }
        }
    };
}

macro_rules! with_site {
    ($type:ty, $($name:ident $effect:ident)*) => {$(
        fn $name(&self, site: Site, value: u64, order: Ordering) -> u64 {
            self.0.perform_at(site, Effect::$effect((value as $type).into()), order)
        }
    )*};
}

/// Code that is generic over the core's trait runs on these words as it does on the standard ones.
macro_rules! core_atomic {
    ($name:ident, $type:ty) => {
        impl Atomic for $name {
            fn load(&self, site: Site, order: Ordering) -> u64 {
                self.0.perform_at(site, Effect::Load, order)
            }

            fn store(&self, site: Site, value: u64, order: Ordering) {
                self.0.perform_at(site, Effect::Store((value as $type).into()), order);
            }

            with_site!($type, swap Swap fetch_or Or fetch_and And fetch_add Add fetch_sub Sub);

            fn compare_exchange(
                &self,
                site: Site,
                current: u64,
                new: u64,
                success: Ordering,
                failure: Ordering,
            ) -> Result<u64, u64> {
                let values = ((current as $type).into(), (new as $type).into());
                self.0.exchange(site, values, (success, failure))
            }
        }
    };
}

atomic!(AtomicBool, bool, 1);
integer!(AtomicU32, u32);
integer!(AtomicU64, u64);
integer!(AtomicUsize, usize);
core_atomic!(AtomicU32, u32);
core_atomic!(AtomicU64, u64);

impl AtomicBool {
    fn value(bits: u64) -> bool {
        bits & 1 != 0
    }
}
