//! Single atomic steps: how many a call takes, and what may come between two of them.

#![cfg(feature = "std")]

mod common;

use std::cell::Cell;
use std::rc::Rc;

use common::hooked::{Hooked, interleaved};
use common::{Tables, bind, cause, finish_next, leak};
use corogate_core::{Cause, Dispatcher, Executor, ExecutorHandle, Frame, Heap, Inbox, Phase};
use corogate_core::{Post, Registry, Step};

type Home = Tables<Heap<Hooked>>;

fn executor() -> Executor<Home> {
    let home =
        (leak(Registry::with_capacity(2).unwrap()), leak(Inbox::with_capacity(2, 1).unwrap()));
    Executor::with_capacity(home, (), 0).unwrap()
}

fn steps<T>(call: impl FnOnce() -> T) -> u32 {
    let count = Rc::new(Cell::new(0));
    let counter = count.clone();
    interleaved(call, move |step| counter.set(step + 1));
    count.get()
}

#[test]
fn a_poll_looks_at_a_list_only_while_somebody_can_post_to_it() {
    let mut executor = executor();
    bind(&mut executor);
    let poll = |executor: &mut Executor<Home>| steps(|| executor.poll().unwrap());
    let task = executor.spawn(Frame(1)).unwrap();
    executor.spawn(Frame(2)).unwrap();
    assert_eq!(poll(&mut executor), 1);

    executor.wake_handle(task).unwrap();
    assert_eq!(poll(&mut executor), 3);
    assert!(matches!(finish_next(&mut executor), Step::Ended(_)));
    assert_eq!(poll(&mut executor), 1);

    let wait = executor.wait_open().unwrap();
    assert_eq!(poll(&mut executor), 3);
    assert_eq!(executor.home().1.post(wait, 7), Post::Posted);
    executor.poll().unwrap();
    assert_eq!(steps(|| executor.wait_finish(wait).unwrap()), 1);
    assert_eq!(poll(&mut executor), 1);
}

#[test]
fn a_start_outlasts_a_caller_who_guessed_its_handle() {
    for pause in 0..16 {
        let mut dispatcher = Dispatcher::new(executor());
        let registry = dispatcher.executor().home().0;
        let guess = |slot| {
            move |step| {
                if step == pause {
                    registry.request(ExecutorHandle { slot, generation: 1 }, || {});
                }
            }
        };
        assert!(interleaved(|| dispatcher.start(), guess(1)).is_ok());
        // This one is refused, and must give its gate back.
        let again = interleaved(|| dispatcher.start(), guess(2));
        assert_eq!(cause(again), Cause::Phase(Phase::Running));
        assert_eq!(registry.register(), Ok(ExecutorHandle { slot: 2, generation: 2 }));
    }
}
