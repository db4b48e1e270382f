//! Where the tables live and how large they are.

use core::fmt::{self, Debug};
use core::hash::{Hash, Hasher};
use core::marker::PhantomData;
use core::ops::{Deref, DerefMut};

use crate::atomics::Atomics;
use crate::handle::{MAX_SLOTS, index};
use crate::native::Native;

/// A choice of atomics and storage: [`Fixed`], or `Heap` with the `alloc` feature.
pub trait Profile: 'static {
    /// The atomics of every shared word.
    type Atomics: Atomics;
    #[doc(hidden)]
    type Executors: Slots;
    #[doc(hidden)]
    type Tasks: Slots;
    #[doc(hidden)]
    type Waits: Slots;
    #[doc(hidden)]
    type Awaits: Slots;
}

/// Tables whose capacities are part of their type, so that they fit in a `static`.
///
/// `AWAITS` counts the frames that wait for a child frame, over all tasks. Each capacity is at
/// most [`MAX_SLOTS`]. With 64-bit atomics, the default's generations last 35 years at a million
/// waits a second.
#[derive(Debug)]
pub struct Fixed<
    const EXECUTORS: usize = 1,
    const TASKS: usize = 64,
    const WAITS: usize = 64,
    const AWAITS: usize = 64,
    A = Native,
>(PhantomData<A>);

impl<const E: usize, const T: usize, const W: usize, const C: usize, A: Atomics> Profile
    for Fixed<E, T, W, C, A>
{
    type Atomics = A;
    type Executors = Array<E>;
    type Tasks = Array<T>;
    type Waits = Array<W>;
    type Awaits = Array<C>;
}

/// Tables whose capacities are chosen at run time. They allocate once, when they are made.
#[cfg(feature = "alloc")]
#[derive(Debug)]
pub struct Heap<A = Native>(PhantomData<A>);

#[cfg(feature = "alloc")]
impl<A: Atomics> Profile for Heap<A> {
    type Atomics = A;
    type Executors = Boxed;
    type Tasks = Boxed;
    type Waits = Boxed;
    type Awaits = Boxed;
}

/// One way to store a table. It has no public path, which seals [`Profile`].
pub trait Slots: 'static {
    type Of<T>: AsRef<[T]> + AsMut<[T]>;

    fn copy<T: Clone>(table: &Self::Of<T>) -> Self::Of<T>;
}

pub struct Array<const N: usize>;

impl<const N: usize> Slots for Array<N> {
    type Of<T> = [T; N];

    fn copy<T: Clone>(table: &[T; N]) -> [T; N] {
        table.clone()
    }
}

#[cfg(feature = "alloc")]
pub struct Boxed;

#[cfg(feature = "alloc")]
impl Slots for Boxed {
    type Of<T> = alloc::boxed::Box<[T]>;

    fn copy<T: Clone>(table: &Self::Of<T>) -> Self::Of<T> {
        table.clone()
    }
}

/// A slice of `T`, stored as `S` says.
pub(crate) struct Table<S: Slots, T>(S::Of<T>);

impl<const N: usize, T> Table<Array<N>, T> {
    pub(crate) const fn fixed(slots: [T; N]) -> Self {
        const { assert!(N <= MAX_SLOTS, "a table has at most 1,048,575 slots") };
        Self(slots)
    }
}

#[cfg(feature = "alloc")]
impl<T> Table<Boxed, T> {
    /// Calls `make` with each slot number.
    #[inline]
    pub(crate) fn boxed(capacity: usize, make: impl FnMut(u32) -> T) -> Result<Self, crate::Error> {
        if capacity > MAX_SLOTS {
            return Err(crate::Call::Create.refuse(crate::Cause::TooLarge));
        }
        let mut slots = alloc::vec::Vec::with_capacity(capacity);
        slots.extend((1..capacity as u32 + 1).map(make));
        Ok(Self(slots.into_boxed_slice()))
    }

    /// Appends copies of `vacant` until there are `capacity` slots. Only the owner's tables can move.
    #[inline]
    pub(crate) fn grow(&mut self, capacity: usize, vacant: T) -> Result<(), crate::Error>
    where
        T: Clone,
    {
        if capacity > MAX_SLOTS {
            return Err(crate::Call::Create.refuse(crate::Cause::TooLarge));
        }
        let mut slots = core::mem::take(&mut self.0).into_vec();
        let more = capacity.saturating_sub(slots.len());
        slots.reserve_exact(more);
        slots.extend(core::iter::repeat_n(vacant, more));
        self.0 = slots.into_boxed_slice();
        Ok(())
    }
}

impl<S: Slots, T> Table<S, T> {
    /// The element of a slot that the core handed out itself.
    #[inline]
    pub(crate) fn at(&self, slot: u32) -> &T {
        &self[index(slot)]
    }

    #[inline]
    pub(crate) fn at_mut(&mut self, slot: u32) -> &mut T {
        &mut self[index(slot)]
    }
}

impl<S: Slots, T> Deref for Table<S, T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        self.0.as_ref()
    }
}

impl<S: Slots, T> DerefMut for Table<S, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        self.0.as_mut()
    }
}

impl<S: Slots, T: Clone> Clone for Table<S, T> {
    fn clone(&self) -> Self {
        Self(S::copy(&self.0))
    }
}

impl<S: Slots, T: PartialEq> PartialEq for Table<S, T> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<S: Slots, T: Hash> Hash for Table<S, T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (**self).hash(state);
    }
}

impl<S: Slots, T: Debug> Debug for Table<S, T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(out)
    }
}

/// Derives the value traits from every listed field, without bounds on the type's parameters,
/// which only choose storage. The patterns make a forgotten field a compile error.
macro_rules! value_traits {
    ($name:ident<$($param:ident $(: $bound:path)?),*> { $($field:ident),* }) => {
        impl<$($param $(: $bound)?),*> Clone for $name<$($param),*> {
            fn clone(&self) -> Self {
                Self { $($field: self.$field.clone()),* }
            }
        }

        impl<$($param $(: $bound)?),*> PartialEq for $name<$($param),*> {
            fn eq(&self, other: &Self) -> bool {
                $(self.$field == other.$field)&&*
            }
        }

        impl<$($param $(: $bound)?),*> core::hash::Hash for $name<$($param),*> {
            fn hash<Hasher: core::hash::Hasher>(&self, state: &mut Hasher) {
                $(core::hash::Hash::hash(&self.$field, state);)*
            }
        }

        impl<$($param $(: $bound)?),*> core::fmt::Debug for $name<$($param),*> {
            fn fmt(&self, out: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                let Self { $($field),* } = self;
                out.debug_struct(stringify!($name))$(.field(stringify!($field), $field))*.finish()
            }
        }
    };
}
pub(crate) use value_traits;
