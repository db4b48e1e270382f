//! Atomics that run a hook before each operation, which makes a schedule exact.

use std::cell::Cell;
use std::sync::atomic::AtomicU32;

use corogate_core::atomics::{Atomic, Atomics, Ordering, Site, WordName};

type Hook = Box<dyn FnMut()>;
thread_local!(static HOOK: Cell<Option<Hook>> = const { Cell::new(None) });

pub struct Hooked(AtomicU32);

impl Hooked {
    /// The hook is out while it runs, so its own operations are not hooked.
    fn word(&self) -> &impl Atomic {
        if let Some(mut hook) = HOOK.take() {
            hook();
            HOOK.set(Some(hook));
        }
        &self.0
    }
}

macro_rules! hooked {
    ($($name:ident($($operand:ident: $type:ty),*) -> $result:ty;)*) => {$(
        fn $name(&self, site: Site, $($operand: $type),*) -> $result {
            self.word().$name(site, $($operand),*)
        }
    )*};
}

impl Atomic for Hooked {
    hooked! {
        load(order: Ordering) -> u64;
        store(value: u64, order: Ordering) -> ();
        swap(value: u64, order: Ordering) -> u64;
        fetch_or(value: u64, order: Ordering) -> u64;
        fetch_and(value: u64, order: Ordering) -> u64;
        fetch_add(value: u64, order: Ordering) -> u64;
        fetch_sub(value: u64, order: Ordering) -> u64;
        compare_exchange(old: u64, new: u64, won: Ordering, lost: Ordering) -> Result<u64, u64>;
    }
}

impl Atomics for Hooked {
    type Word = Self;

    fn word(_: WordName<'_>) -> Self {
        Self(AtomicU32::new(0))
    }

    fn word_bits() -> u32 {
        32
    }

    fn generation_bits() -> u32 {
        8
    }
}

/// Makes `call`, with `other` before each of its atomic operations, which are numbered from 0.
pub fn interleaved<T>(call: impl FnOnce() -> T, mut other: impl FnMut(u32) + 'static) -> T {
    let mut numbers = 0..;
    HOOK.set(Some(Box::new(move || other(numbers.next().unwrap()))));
    let result = call();
    HOOK.take();
    result
}
