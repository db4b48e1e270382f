//! `block_on`, `spawn`, wakers, completions, panics and teardown.

mod common;

use std::cell::{Cell, RefCell};
use std::future::{pending, poll_fn};
use std::panic::{AssertUnwindSafe, catch_unwind, panic_any};
use std::rc::Rc;
use std::sync::mpsc;
use std::task::{Poll, Waker};
use std::thread;

use common::{cause, watchdog};
use corogate_core::futures::{Abandoned, JoinError, Runtime, SpawnError};
use corogate_core::futures::{block_on, completion, spawn, yield_now};
use corogate_core::{Cause, MAX_SLOTS, Phase, Resource};

struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}

/// A task that never ends, and calls `dropped` when it is cancelled.
async fn parked(dropped: OnDrop<impl FnMut()>) {
    let _dropped = dropped;
    pending().await
}

async fn own_waker() -> Waker {
    poll_fn(|context| Poll::Ready(context.waker().clone())).await
}

fn panic_of<T>(run: impl FnOnce() -> T) -> i32 {
    *catch_unwind(AssertUnwindSafe(run)).err().expect("a panic").downcast().unwrap()
}

#[test]
fn tasks_take_turns_and_main_may_borrow() {
    let order = Rc::new(RefCell::new(String::new()));
    let task = |name| {
        let order = order.clone();
        spawn(async move {
            for _ in 0..3 {
                order.borrow_mut().push(name);
                yield_now().await;
            }
            name
        })
    };
    let names = block_on(async {
        let (first, second) = (task('a').unwrap(), task('b').unwrap());
        [second.await.unwrap(), first.await.unwrap()]
    });
    assert_eq!((names, order.take().as_str()), (['b', 'a'], "ababab"));
}

#[test]
fn threads_post_completions() {
    let _watchdog = watchdog();
    let (requests, inbox) = mpsc::channel::<(corogate_core::futures::Completer<u32>, u32)>();
    let server = thread::spawn(move || inbox.iter().try_for_each(|(reply, n)| reply.post(n + 1)));
    let count = block_on(async move {
        let mut count = 0;
        for _ in 0..2000 {
            let (completer, answer) = completion();
            requests.send((completer, count)).unwrap();
            count = answer.await.unwrap();
        }
        count
    });
    assert_eq!((count, server.join().unwrap()), (2000, Ok(())));
}

#[test]
fn each_half_of_a_completion_hears_that_the_other_is_gone() {
    let _watchdog = watchdog();
    let (completer, answer) = completion::<u8>();
    let heard = block_on(async {
        spawn(async move { drop(completer) }).unwrap();
        answer.await
    });
    assert_eq!(heard, Err(Abandoned));
    let (completer, _) = completion();
    assert_eq!(completer.post(3), Err(3));
}

#[test]
fn an_old_waker_wakes_nobody() {
    let polls = Rc::new(Cell::new(0));
    let mut runtime = Runtime::with_capacity(2).unwrap();
    let olds =
        runtime.block_on(async { [own_waker().await, spawn(own_waker()).unwrap().await.unwrap()] });
    let olds = olds.unwrap();
    let wake_all = || olds.iter().for_each(Waker::wake_by_ref);
    let counted = polls.clone();
    let run = runtime.block_on(async {
        spawn(poll_fn(move |_| {
            counted.set(counted.get() + 1);
            Poll::<()>::Pending
        }))
        .unwrap();
        for _ in 0..3 {
            yield_now().await;
            wake_all();
            thread::scope(|scope| _ = scope.spawn(wake_all));
        }
    });
    assert_eq!((run, polls.get()), (Ok(()), 1));
    drop(runtime);
    wake_all();
    block_on(async { wake_all() });
}

#[test]
fn a_waker_that_outlives_its_task_takes_nothing_to_its_thread() {
    let drops = Rc::new(Cell::new(0));
    let not_send = || {
        let drops = drops.clone();
        OnDrop(move || drops.set(drops.get() + 1))
    };
    let wakers = Rc::new(RefCell::new(Vec::new()));
    let task = |ends: bool| {
        let (wakers, held, output) = (wakers.clone(), not_send(), not_send());
        spawn(async move {
            let (waker, _held) = (own_waker().await, held);
            wakers.borrow_mut().push(waker);
            if !ends {
                pending::<()>().await;
            }
            output
        })
    };
    let unread = block_on(async {
        let handles = [task(true), task(false)];
        drop([task(true), task(false)]);
        yield_now().await;
        handles
    });
    assert_eq!(drops.get(), 7, "only the output that still has a handle is left");
    drop(unread);
    assert_eq!(drops.get(), 8);
    let wakers = wakers.take();
    assert_eq!(wakers.len(), 4);
    thread::spawn(|| wakers.into_iter().for_each(Waker::wake)).join().unwrap();
    assert_eq!((drops.get(), Rc::strong_count(&drops)), (8, 1));
}

#[test]
fn a_task_panic_goes_to_its_handle() {
    let error = block_on(async { spawn(async { panic!("a\nb") }).unwrap().await }).unwrap_err();
    assert_eq!(error.to_string(), r#"the task panicked: "a\nb""#);
}

#[test]
fn a_panic_reaches_the_caller_after_the_peers_are_dropped() {
    let mut runtime = Runtime::with_capacity(4).unwrap();
    runtime.set_fatal_panics(true);
    for in_main in [true, false] {
        let dropped = Rc::new(Cell::new(false));
        let flag = dropped.clone();
        let main = async move {
            spawn(parked(OnDrop(move || flag.set(!thread::panicking())))).unwrap();
            yield_now().await;
            if in_main {
                panic_any(7);
            }
            spawn(async { panic_any(7) }).unwrap();
            pending::<()>().await;
        };
        assert_eq!((panic_of(|| runtime.block_on(main)), dropped.get()), (7, true));
    }
    assert_eq!(runtime.block_on(async { 1 }), Ok(1));
}

#[test]
fn unfinished_tasks_are_dropped_once_and_may_wake_spawn_and_panic() {
    let log = Rc::new(RefCell::new(Vec::new()));
    let handles = block_on(async {
        let waker = own_waker().await;
        let task = || {
            let (log, waker) = (log.clone(), waker.clone());
            spawn(parked(OnDrop(move || {
                waker.wake_by_ref();
                log.borrow_mut().push(spawn(async {}).unwrap_err());
                panic_any(OnDrop(|| panic!("a payload that panics too")));
            })))
        };
        let was_parked = task().unwrap();
        yield_now().await;
        [was_parked, task().unwrap()]
    });
    let shutting_down = |error: &SpawnError| matches!(error, SpawnError::Refused(error) if error.cause == Cause::Phase(Phase::ShuttingDown));
    assert!(log.borrow().len() == 2 && log.borrow().iter().all(shutting_down));
    for handle in handles {
        assert!(matches!(block_on(handle), Err(JoinError::Cancelled)));
    }
}

#[test]
fn a_nested_run_wakes_the_outer_one() {
    let _watchdog = watchdog();
    let sum = block_on(async {
        let (completer, answer) = completion();
        let outer = spawn(answer).unwrap();
        yield_now().await;
        let inner =
            block_on(async { spawn(async { completer.post(1).map(|()| 2) }).unwrap().await });
        inner.unwrap().unwrap() + outer.await.unwrap().unwrap()
    });
    assert_eq!(sum, 3);
}

#[test]
fn running_out_of_room_is_an_error() {
    let full = Cause::Full(Resource::Tasks);
    assert_eq!(spawn(async {}).unwrap_err(), SpawnError::NoRuntime);
    assert_eq!(cause(Runtime::with_capacity(MAX_SLOTS + 1)), Cause::TooLarge);
    assert_eq!(cause(Runtime::with_capacity(0).unwrap().block_on(async {})), full);
    let run = Runtime::with_capacity(2).unwrap().block_on(async {
        let only = spawn(async {}).unwrap();
        let refused = spawn(parked(OnDrop(|| assert!(spawn(async {}).is_err())))).unwrap_err();
        assert!(matches!(refused, SpawnError::Refused(error) if error.cause == full));
        only.await.unwrap();
        spawn(async { 5 }).unwrap().await.unwrap()
    });
    assert_eq!(run, Ok(5));
}

#[test]
fn a_million_tasks_fit() {
    let count = Rc::new(Cell::new(0));
    let run = Runtime::with_capacity(MAX_SLOTS).unwrap().block_on(async {
        for _ in 1..MAX_SLOTS {
            let count = count.clone();
            spawn(async move { count.set(count.get() + 1) }).unwrap();
        }
        yield_now().await;
    });
    assert_eq!((run, count.get()), (Ok(()), MAX_SLOTS - 1));
}
