//! Two owners on one core wake each other in turn. An operation is one wake of a sleeping owner,
//! with the sleep of the waker.

use std::future::poll_fn;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Arc, Barrier, OnceLock};
use std::task::{Poll, Waker};
use std::{iter, mem, ptr, thread};

use corogate_core::Resumed;

use crate::actions::{self, Storage};
use crate::hosts::Host;
use crate::meter::Meter;

const WARM_UP: u64 = 100;

/// Confines this thread to `core`. As a batch thread it does not preempt its waker, which would
/// then still be awake when its own wake came.
fn confine_to(core: usize) {
    // SAFETY: zero is a valid set and a valid priority, and each pointer is to one value.
    unsafe {
        let mut cores: libc::cpu_set_t = mem::zeroed();
        libc::CPU_SET(core, &mut cores);
        assert_eq!(libc::sched_setaffinity(0, size_of_val(&cores), &cores), 0);
        assert_eq!(libc::sched_setscheduler(0, libc::SCHED_BATCH, &mem::zeroed()), 0);
    }
}

/// Runs sides 0 and 1, each with a meter of its own turns. Returns the time of one wake.
fn on_one_core(operations: u64, side: impl Fn(usize, Meter) -> f64 + Sync) -> f64 {
    // SAFETY: it takes no argument.
    let core = unsafe { libc::sched_getcpu() } as usize;
    let run = |number| {
        confine_to(core);
        side(number, Meter::new(WARM_UP, operations / 2))
    };
    thread::scope(|scope| {
        scope.spawn(|| run(1));
        scope.spawn(|| run(0)).join().unwrap() / 2.0
    })
}

/// The least that can do it: a word and two system calls.
pub fn bare_futex(operations: u64) -> f64 {
    let call = |word: &AtomicU32, operation: i32, value: u32| {
        let (operation, forever) = (operation | libc::FUTEX_PRIVATE_FLAG, ptr::null::<()>());
        // SAFETY: the word outlives the call.
        unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), operation, value, forever) };
    };
    let turns = [AtomicU32::new(1), AtomicU32::new(0)];
    on_one_core(operations, |side, meter| {
        loop {
            while turns[side].load(Acquire) == 0 {
                call(&turns[side], libc::FUTEX_WAIT, 0);
            }
            turns[side].store(0, Release);
            turns[1 - side].store(1, Release);
            call(&turns[1 - side], libc::FUTEX_WAKE, 1);
            if !meter.tick() {
                return meter.result();
            }
        }
    })
}

/// Task wakes, on the futex backend.
pub fn actions(operations: u64) -> f64 {
    let storage = [Storage::new(1), Storage::new(1)];
    let (targets, ready) = ([OnceLock::new(), OnceLock::new()], Barrier::new(2));
    on_one_core(operations, |side, meter| {
        let (mut dispatcher, producer) = storage[side].start(1);
        let task = dispatcher.executor().tasks().next().unwrap();
        let wake = dispatcher.executor_mut().wake_handle(task).unwrap();
        targets[side].get_or_init(|| (producer, wake));
        ready.wait();
        let (other, other_task) = targets[1 - side].get().unwrap();
        let mut starts_second = side == 1;
        actions::run(&mut dispatcher, &storage[side].doorbell, |_, _| {
            if mem::take(&mut starts_second) {
                return Resumed::Suspend;
            }
            other.wake(*other_task);
            if meter.tick() { Resumed::Suspend } else { Resumed::Return }
        });
        meter.result()
    })
}

/// `wake_by_ref` of a spawned task.
pub fn polled<H: Host>(operations: u64) -> f64 {
    #[derive(Default)]
    struct Table {
        wakers: [OnceLock<Waker>; 2],
        turn: AtomicU32,
        results: [AtomicU64; 2],
    }
    let table = Arc::new(Table::default());
    on_one_core(operations, |side, meter| {
        let shared = table.clone();
        H::run(iter::once(poll_fn(move |context| {
            shared.wakers[side].get_or_init(|| context.waker().clone());
            let other = shared.wakers[1 - side].wait();
            if shared.turn.load(Acquire) != side as u32 {
                return Poll::Pending;
            }
            shared.turn.store(1 - side as u32, Release);
            other.wake_by_ref();
            if meter.tick() {
                return Poll::Pending;
            }
            shared.results[side].store(meter.result().to_bits(), Release);
            Poll::Ready(())
        })));
        f64::from_bits(table.results[side].load(Acquire))
    })
}
