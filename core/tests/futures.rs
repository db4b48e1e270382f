//! `block_on`, `spawn`, wakers, completions, panics and teardown.

#![cfg(feature = "unix")]

mod common;

use std::cell::{Cell, RefCell};
use std::future::{pending, poll_fn};
use std::panic::{AssertUnwindSafe, catch_unwind, panic_any};
use std::rc::Rc;
use std::sync::mpsc;
use std::task::{Poll, Waker};
use std::thread;

use common::{cause, watchdog};
use corogate_core::backend::Hosted;
use corogate_core::futures::{Abandoned, JoinError, JoinHandle, Runtime, SpawnError};
use corogate_core::futures::{block_on, completion, spawn, yield_now};
use corogate_core::{Cause, MAX_SLOTS, Phase, Resource, Status};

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

#[test]
fn an_aborted_task_is_dropped_before_its_handle_answers() {
    let _watchdog = watchdog();
    for (has_run, from_a_thread) in [(false, false), (true, false), (false, true), (true, true)] {
        let dropped = Rc::new(Cell::new(false));
        let flag = dropped.clone();
        block_on(async {
            let handle = spawn(parked(OnDrop(move || flag.set(true)))).unwrap();
            if has_run {
                yield_now().await;
            }
            if from_a_thread {
                thread::scope(|scope| _ = scope.spawn(|| handle.abort()));
            } else {
                handle.abort();
            }
            assert!(!handle.is_finished());
            assert!(matches!(handle.await, Err(JoinError::Cancelled)) && dropped.get());
        });
    }
    let late = block_on(async {
        let handle = spawn(async { 7 }).unwrap();
        yield_now().await;
        handle.abort();
        handle.await
    });
    assert_eq!(late.unwrap(), 7);
}

#[test]
fn a_join_error_is_an_error_for_any_thread() {
    let run: Result<(), Box<dyn std::error::Error + Send + Sync>> =
        block_on(async { Ok(spawn(async { panic_any(7) })?.await?) });
    let Ok(JoinError::Panicked(panic)) = run.unwrap_err().downcast().map(|error| *error) else {
        panic!("the error is the task's panic")
    };
    assert_eq!(panic.into_payload().downcast_ref(), Some(&7));
}

#[test]
fn a_panicked_future_is_dropped_before_its_handle_answers() {
    let handle = Rc::new(RefCell::new(None::<JoinHandle<()>>));
    let had_answered = Rc::new(Cell::new(None));
    let (own, seen) = (handle.clone(), had_answered.clone());
    let held = OnDrop(move || seen.set(own.borrow().as_ref().map(JoinHandle::is_finished)));
    block_on(async {
        let panics = poll_fn(move |_| {
            let _held = &held;
            panic_any(7)
        });
        handle.replace(spawn(panics).ok());
        yield_now().await;
    });
    assert_eq!(had_answered.get(), Some(false));
    assert!(matches!(block_on(handle.take().unwrap()), Err(JoinError::Panicked(_))));
}

#[test]
fn a_fatal_panic_in_the_drop_of_a_cancelled_task_reaches_the_caller() {
    let _watchdog = watchdog();
    let mut runtime = Runtime::with_capacity(2).unwrap();
    runtime.set_fatal_panics(true);
    for aborts in [false, true] {
        let main = async {
            let handle = spawn(parked(OnDrop(|| panic_any(7)))).unwrap();
            if aborts {
                handle.abort();
                pending::<()>().await;
            }
        };
        assert_eq!(panic_of(|| runtime.block_on(main)), 7);
    }
}

#[test]
#[should_panic = "deadlock: block_on awaits a task of the runtime that it holds up"]
fn a_nested_run_that_awaits_an_outer_task_says_so() {
    let _watchdog = watchdog();
    let _ = block_on(async { block_on(spawn(async {}).unwrap()) });
}

#[test]
fn a_host_runs_futures_for_a_budget() {
    for budget in [1, 2, 5, 1000] {
        let (ring, rings) = mpsc::channel();
        let mut runtime = Runtime::with_backend(4, Hosted(move || ring.send(()).unwrap())).unwrap();
        let settle = |runtime: &mut Runtime| {
            (0..1000).map(|_| runtime.run_for(budget)).find(|status| *status != Status::Busy)
        };
        for _ in 0..2 {
            let (completer, answer) = completion();
            let handle = runtime.spawn(async { spawn(answer).unwrap().await }).unwrap();
            assert_eq!(settle(&mut runtime), Some(Status::Asleep));
            thread::spawn(|| completer.post(7)).join().unwrap().unwrap();
            assert_eq!(rings.try_iter().count(), 1);
            assert!(matches!(settle(&mut runtime), Some(Status::Done(_))));
            assert_eq!(block_on(handle).unwrap().unwrap(), Ok(7));
        }
    }
}

#[test]
fn a_task_that_the_host_spawns_between_any_two_steps_runs() {
    for (steps, blocks) in (0..20).flat_map(|steps| [(steps, false), (steps, true)]) {
        let mut runtime = Runtime::with_backend(4, Hosted(|| {})).unwrap();
        runtime.spawn(async {}).unwrap();
        let _ = runtime.run_for(steps);
        let mut late = runtime.spawn(async { 7 }).unwrap();
        if blocks {
            assert_eq!(runtime.block_on(&mut late).unwrap().unwrap(), 7);
            continue;
        }
        while runtime.run_for(1) == Status::Busy {}
        assert_eq!(block_on(late).unwrap(), 7, "{steps}");
    }
}

#[test]
fn a_runtime_that_is_stopped_or_dropped_drops_its_tasks() {
    for (steps, stops) in (0..8).flat_map(|steps| [(steps, false), (steps, true)]) {
        let mut runtime = Runtime::with_backend(4, Hosted(|| {})).unwrap();
        let first = runtime.spawn(pending::<()>()).unwrap();
        let _ = runtime.run_for(steps);
        let second = runtime.spawn(pending::<()>()).unwrap();
        if stops {
            runtime.stop();
            assert!(matches!(runtime.run_for(100), Status::Done(_)));
        } else {
            drop(runtime);
        }
        assert!(first.is_finished() && second.is_finished());
    }
}

#[cfg(target_os = "linux")]
#[test]
fn futures_sleep_on_another_backend() {
    let _watchdog = watchdog();
    let mut runtime = Runtime::with_backend(1, corogate_core::backend::os::futex()).unwrap();
    for number in 0..100 {
        let (completer, answer) = completion();
        thread::spawn(move || completer.post(number));
        assert_eq!(runtime.block_on(answer), Ok(Ok(number)));
    }
}

/// What the sanitizers need to see: counts, flags and plain memory that cross threads, against the
/// end of tasks and of their runtime.
#[test]
fn threads_wake_abort_and_join_while_runtimes_end() {
    let _watchdog = watchdog();
    let (wakers, inbox) = mpsc::channel::<(Waker, JoinHandle<Box<usize>>)>();
    let other = thread::spawn(move || {
        for (round, (waker, handle)) in inbox.into_iter().enumerate() {
            let last = waker.clone();
            waker.wake();
            match round % 3 {
                0 => handle.abort(),
                1 => assert!(block_on(handle).ok().is_none_or(|output| *output == round)),
                _ => drop(handle),
            }
            last.wake_by_ref();
        }
    });
    for round in 0..600 {
        let run = Runtime::with_capacity(2).unwrap().block_on(async {
            let (completer, waker) = completion();
            let task = spawn(async move {
                completer.post(own_waker().await).unwrap();
                let mut polls = 0..2;
                poll_fn(|_| if polls.next() == Some(0) { Poll::Pending } else { Poll::Ready(()) })
                    .await;
                Box::new(round)
            });
            wakers.send((waker.await.unwrap(), task.unwrap())).unwrap();
            for _ in 0..round % 50 {
                thread::yield_now();
                yield_now().await;
            }
        });
        assert_eq!(run, Ok(()));
    }
    drop(wakers);
    other.join().unwrap();
}
