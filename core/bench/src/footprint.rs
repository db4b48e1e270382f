//! What can be counted instead of timed: bytes, and the atomic operations of a safepoint.

use std::cell::Cell;
use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::task::Poll;

use corogate_core::atomics::{Atomic, Atomics, Ordering, Site, WordName};
use corogate_core::{Dispatcher, Executor, Fixed, Heap, Inbox, Profile, Registry};

use crate::hosts::Host;

/// The bytes of one more task, wait and awaiting frame in the action interface's tables, with the
/// atomics `A`.
pub fn table_bytes<A: Atomics>() -> [usize; 3] {
    fn bytes<P: Profile>() -> usize {
        size_of::<Inbox<P>>() + size_of::<Executor<(&Registry<P>, &Inbox<P>)>>()
    }
    let larger = [
        bytes::<Fixed<1, 128, 64, 64, A>>(),
        bytes::<Fixed<1, 64, 128, 64, A>>(),
        bytes::<Fixed<1, 64, 64, 128, A>>(),
    ];
    larger.map(|larger| (larger - bytes::<Fixed<1, 64, 64, 64, A>>()) / 64)
}

fn heap_bytes() -> usize {
    // SAFETY: it takes no argument.
    let heap = unsafe { libc::mallinfo2() };
    heap.uordblks + heap.hblkhd
}

/// The heap bytes of one spawned task whose future has 8 bytes, with its join handle and the
/// allocator's overhead.
pub fn task_bytes<H: Host>() -> usize {
    // Just under a power of two, so that a list that grows by doubling has no slack.
    const TASKS: usize = 65_000;
    let (before, peak) = (heap_bytes(), Arc::new(AtomicUsize::new(0)));
    H::run((0..TASKS).map(|task| {
        let peak = (task == 0 || task == TASKS - 1).then(|| peak.clone());
        poll_fn(move |_| {
            if let Some(peak) = &peak {
                peak.fetch_max(heap_bytes(), Ordering::Relaxed);
            }
            Poll::Ready(())
        })
    }));
    (peak.load(Ordering::Relaxed) - before + TASKS / 2) / TASKS
}

thread_local! {
    static LOADS: Cell<u32> = const { Cell::new(0) };
    static WRITES: Cell<u32> = const { Cell::new(0) };
}

struct Counted(AtomicU64);

macro_rules! counted {
    ($($count:ident $name:ident($($operand:ident: $type:ty),*) -> $result:ty;)*) => {$(
        fn $name(&self, site: Site, $($operand: $type),*) -> $result {
            $count.set($count.get() + 1);
            Atomic::$name(&self.0, site, $($operand),*)
        }
    )*};
}

impl Atomic for Counted {
    counted! {
        LOADS load(order: Ordering) -> u64;
        WRITES store(value: u64, order: Ordering) -> ();
        WRITES swap(value: u64, order: Ordering) -> u64;
        WRITES fetch_or(bits: u64, order: Ordering) -> u64;
        WRITES fetch_and(bits: u64, order: Ordering) -> u64;
        WRITES fetch_add(amount: u64, order: Ordering) -> u64;
        WRITES fetch_sub(amount: u64, order: Ordering) -> u64;
        WRITES compare_exchange(old: u64, new: u64, won: Ordering, lost: Ordering)
            -> Result<u64, u64>;
    }
}

impl Atomics for Counted {
    type Word = Self;

    fn word(_: WordName<'_>) -> Self {
        Self(AtomicU64::new(0))
    }

    fn word_bits() -> u32 {
        64
    }

    fn generation_bits() -> u32 {
        44
    }
}

/// The atomic loads, and the atomic writes of any kind, that one safepoint makes.
pub fn safepoint_operations() -> (u32, u32) {
    let registry = Registry::<Heap<Counted>>::with_capacity(1).unwrap();
    let inbox = Inbox::with_capacity(1, 1).unwrap();
    let executor = Executor::with_capacity((&registry, &inbox), (), 0).unwrap();
    let mut dispatcher = Dispatcher::new(executor);
    dispatcher.start().unwrap();
    let before = (LOADS.get(), WRITES.get());
    assert!(!dispatcher.executor().should_yield());
    (LOADS.get() - before.0, WRITES.get() - before.1)
}
