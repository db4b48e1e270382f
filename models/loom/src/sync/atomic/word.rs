//! What every atomic type is: a location of 64 bits.

use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release};

use crate::rt::{self, Content, Object, Op, PlainAccess, Role};

/// The name of the exchange that may fail spuriously.
pub const WEAK: &str = "compare_exchange_weak";

/// A value that an atomic can hold.
pub trait Bits: Copy {
    const CONTENT: Content;

    fn to_bits(self) -> u64;
    fn from_bits(bits: u64) -> Self;
}

macro_rules! integers {
    ($content:ident: $($type:ty)*) => {$(
        impl Bits for $type {
            const CONTENT: Content = Content::$content;

            fn to_bits(self) -> u64 {
                self as u64
            }

            fn from_bits(bits: u64) -> Self {
                bits as Self
            }
        }
    )*};
}

integers!(Unsigned: u8 u16 u32 u64 usize);
integers!(Signed: i8 i16 i32 i64 isize);

impl Bits for bool {
    const CONTENT: Content = Content::Bool;

    fn to_bits(self) -> u64 {
        self.into()
    }

    fn from_bits(bits: u64) -> Self {
        bits != 0
    }
}

impl<T> Bits for *mut T {
    const CONTENT: Content = Content::Pointer;

    fn to_bits(self) -> u64 {
        self.expose_provenance() as u64
    }

    fn from_bits(bits: u64) -> Self {
        std::ptr::with_exposed_provenance_mut(bits as usize)
    }
}

#[derive(Clone, Copy)]
pub struct Word(Object);

impl Word {
    #[track_caller]
    pub fn new<T: Bits>(value: T) -> Self {
        Self(rt::create(T::CONTENT, value.to_bits()))
    }

    #[track_caller]
    pub fn load<T: Bits>(self, order: Ordering) -> T {
        assert!(!matches!(order, Release | AcqRel), "a load cannot be {order:?}");
        T::from_bits(rt::access(self.0, Op::new("load", Role::Load, order), &|_| None))
    }

    #[track_caller]
    pub fn store<T: Bits>(self, value: T, order: Ordering) {
        assert!(!matches!(order, Acquire | AcqRel), "a store cannot be {order:?}");
        rt::store(self.0, Op::new("store", Role::Store, order), value.to_bits());
    }

    #[track_caller]
    pub fn update<T: Bits>(self, name: &'static str, order: Ordering, f: impl Fn(T) -> T) -> T {
        let update = |bits| Some(f(T::from_bits(bits)).to_bits());
        T::from_bits(rt::access(self.0, Op::new(name, Role::Update, order), &update))
    }

    #[track_caller]
    pub fn exchange<T: Bits>(
        self,
        name: &'static str,
        (current, new): (T, T),
        success: Ordering,
        failure: Ordering,
    ) -> Result<T, T> {
        assert!(!matches!(failure, Release | AcqRel), "a failed exchange cannot be {failure:?}");
        let (current, new) = (current.to_bits(), new.to_bits());
        let op = Op { is_weak: name == WEAK, ..Op::new(name, Role::Exchange, success) };
        let update = |old| (old == current).then_some(new);
        let accessed = rt::read_and_write(self.0, op.or_else(failure), &update);
        if accessed.has_written {
            return Ok(T::from_bits(accessed.old));
        }
        if accessed.old == current {
            rt::note("fails for no reason");
        }
        Err(T::from_bits(accessed.old))
    }

    #[track_caller]
    pub fn read_plainly<T: Bits>(self) -> T {
        T::from_bits(PlainAccess::of_atomic(self.0, None))
    }

    #[track_caller]
    pub fn with_mut<T: Bits, R>(self, f: impl FnOnce(&mut T) -> R) -> R {
        let mut value = self.read_plainly::<T>();
        // What `f` wrote before a panic stays written.
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| f(&mut value)));
        PlainAccess::of_atomic(self.0, Some(value.to_bits()));
        result.unwrap_or_else(|payload| std::panic::resume_unwind(payload))
    }
}

/// The ordering of the load in an update that has this ordering.
pub fn load_part(order: Ordering) -> Ordering {
    match order {
        Release => Relaxed,
        AcqRel => Acquire,
        order => order,
    }
}
