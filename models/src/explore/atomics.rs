//! Modelled atomics with the methods of the standard ones.

use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};

use corogate_core::atomics::{Atomic, Field, Site};

use super::local::Local;
use crate::model::{Effect, Op, Word, WordId};

/// A word of any width. Its name serves as the site of an operation that has no other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Shared {
    id: WordId,
    name: &'static str,
    initial: u64,
}

impl Shared {
    fn new(name: &'static str, fields: &[Field], bits: u32, initial: u64) -> Self {
        Self { id: Word::new(name, 0, fields, bits, initial).0, name, initial }
    }

    #[track_caller]
    fn issue(&self, site: Site, effect: Effect, order: Ordering) -> u64 {
        match (&effect, order) {
            (Effect::Load, Release | AcqRel) => panic!("a load cannot release"),
            (Effect::Store(_), Acquire | AcqRel) => panic!("a store cannot acquire"),
            (Effect::Exchange { failure: Release | AcqRel, .. }, _) => {
                panic!("a failed compare-exchange cannot release")
            }
            _ => Local::current().issue(Op::new(effect, Some(self.id), site, order), self.initial),
        }
    }

    #[track_caller]
    fn exchange(
        &self,
        site: Site,
        (current, new): (u64, u64),
        (success, failure): (Ordering, Ordering),
    ) -> Result<u64, u64> {
        let old = self.issue(site, Effect::Exchange { current, new, failure }, success);
        if old == current { Ok(old) } else { Err(old) }
    }
}

/// The strongest ordering that the read of an operation with `order` has.
fn reading(order: Ordering) -> Ordering {
    match order {
        SeqCst => SeqCst,
        Acquire | AcqRel => Acquire,
        _ => Relaxed,
    }
}

macro_rules! one_step {
    ($type:ty, $($(#[$doc:meta])* $name:ident $effect:ident)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name(&self, value: $type, order: Ordering) -> $type {
            Self::value(self.0.issue(self.0.name, Effect::$effect(value as u64), order))
        }
    )*};
}

macro_rules! by_update {
    ($type:ty, $($(#[$doc:meta])* $name:ident $combine:path;)*) => {$(
        $(#[$doc])*
        /// A trace shows it as a load and a compare-exchange.
        #[track_caller]
        pub fn $name(&self, value: $type, order: Ordering) -> $type {
            let change = |old| Some($combine(old, value));
            let (Ok(old) | Err(old)) = self.fetch_update(order, reading(order), change);
            old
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
        pub struct $name(Shared);

        impl $name {
            /// Creates a word that traces call `name`. Words of one name are numbered from 1.
            pub fn new(name: &'static str, value: $type) -> Self {
                Self(Shared::new(name, &[], $bits, value as u64))
            }

            /// Reads the value.
            #[track_caller]
            pub fn load(&self, order: Ordering) -> $type {
                Self::value(self.0.issue(self.0.name, Effect::Load, order))
            }

            /// Writes the value.
            #[track_caller]
            pub fn store(&self, value: $type, order: Ordering) {
                self.0.issue(self.0.name, Effect::Store(value as u64), order);
            }

            one_step! { $type,
                /// Writes the value, and returns the old one.
                swap Swap
                /// Sets bits, and returns the old value.
                fetch_or Or
                /// Keeps only some bits, and returns the old value.
                fetch_and And
            }

            by_update! { $type,
                /// Flips bits, and returns the old value.
                fetch_xor std::ops::BitXor::bitxor;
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
            /// spurious failure. It leaves that out when a bare loop tries again, and then says
            /// [`Bounded`](crate::Verdict::Bounded); see [`retry`](crate::retry).
            #[track_caller]
            pub fn compare_exchange_weak(
                &self,
                current: $type,
                new: $type,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$type, $type> {
                if Local::current().fails_spuriously() {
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
            pub fn with_fields(name: &'static str, value: $type, fields: &[Field]) -> Self {
                Self(Shared::new(name, fields, <$type>::BITS, value as u64))
            }

            fn value(bits: u64) -> $type {
                bits as $type
            }

            one_step! { $type,
                /// Adds, wrapping around, and returns the old value.
                fetch_add Add
                /// Subtracts, wrapping around, and returns the old value.
                fetch_sub Sub
            }

            by_update! { $type,
                /// Keeps the greater value, and returns the old one.
                fetch_max Ord::max;
                /// Keeps the lesser value, and returns the old one.
                fetch_min Ord::min;
            }
        }
    };
}

macro_rules! with_site {
    ($type:ty, $($name:ident $effect:ident)*) => {$(
        fn $name(&self, site: Site, value: u64, order: Ordering) -> u64 {
            self.0.issue(site, Effect::$effect((value as $type).into()), order)
        }
    )*};
}

/// Code that is generic over the core's trait runs on these words as it does on the standard ones.
macro_rules! core_atomic {
    ($name:ident, $type:ty) => {
        impl Atomic for $name {
            fn load(&self, site: Site, order: Ordering) -> u64 {
                self.0.issue(site, Effect::Load, order)
            }

            fn store(&self, site: Site, value: u64, order: Ordering) {
                self.0.issue(site, Effect::Store((value as $type).into()), order);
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

impl AtomicU32 {
    pub(crate) fn id(&self) -> WordId {
        self.0.id
    }

    pub(crate) fn name(&self) -> &'static str {
        self.0.name
    }
}
