//! Other people's futures run unchanged.

#![cfg(feature = "std")]
#![cfg(any(target_arch = "x86_64", target_vendor = "apple"))]

mod common;

use std::thread;
use std::time::{Duration, Instant};

use common::watchdog;
use corogate_core::futures::{block_on, spawn};

#[test]
fn futures_channel_delivers_from_a_thread_and_from_a_task() {
    let _watchdog = watchdog();
    let (from_thread, first) = futures_channel::oneshot::channel();
    let (from_task, second) = futures_channel::oneshot::channel();
    let sum = block_on(async {
        spawn(async { from_task.send(first.await.unwrap() + 1) }).unwrap();
        spawn(async { thread::spawn(|| from_thread.send(1)) }).unwrap();
        second.await
    });
    assert_eq!(sum, Ok(2));
}

#[test]
fn async_channel_carries_every_item_between_runtimes() {
    let _watchdog = watchdog();
    let (sender, receiver) = async_channel::bounded(2);
    for sender in [sender.clone(), sender] {
        thread::spawn(move || {
            block_on(async {
                for item in 1..=2000_u64 {
                    sender.send(item).await.unwrap();
                }
            });
        });
    }
    let consume = async |receiver: async_channel::Receiver<u64>| {
        let mut sum = 0;
        while let Ok(item) = receiver.recv().await {
            sum += item;
        }
        sum
    };
    let sum = block_on(async {
        let other = spawn(consume(receiver.clone())).unwrap();
        consume(receiver).await + other.await.unwrap()
    });
    assert_eq!(sum, 2000 * 2001);
}

#[test]
fn async_io_timers_fire_and_an_unfinished_one_is_dropped() {
    let _watchdog = watchdog();
    let deadline = Instant::now() + Duration::from_millis(20);
    block_on(async {
        spawn(async_io::Timer::after(Duration::from_secs(3600))).unwrap();
        spawn(async_io::Timer::at(deadline)).unwrap().await.unwrap();
    });
    assert!(Instant::now() >= deadline);
}

/// Two runs that end in the order in which they began, which no calls on one stack can do.
#[test]
fn runs_in_stackful_coroutines_need_not_nest() {
    use corogate_core::futures::{SpawnError, yield_now};

    let coroutine = |number: u32| {
        corosensei::Coroutine::<(), (), u32>::new(move |yielder, ()| {
            block_on(async {
                let earlier = spawn(async move { number }).unwrap();
                yielder.suspend(());
                let first = earlier.await.unwrap();
                yield_now().await;
                first + spawn(async move { number }).unwrap().await.unwrap()
            })
        })
    };
    let (mut a, mut b) = (coroutine(1), coroutine(10));
    let results = [a.resume(()), b.resume(()), a.resume(()), b.resume(())];
    assert_eq!(results.map(|result| result.as_return()), [None, None, Some(2), Some(20)]);
    drop((a, b));
    assert_eq!(spawn(async {}).unwrap_err(), SpawnError::NoRuntime);

    // This one is unwound in the middle of its poll.
    let mut dropped = coroutine(3);
    dropped.resume(());
    drop(dropped);
    assert_eq!(spawn(async {}).unwrap_err(), SpawnError::NoRuntime);
}
