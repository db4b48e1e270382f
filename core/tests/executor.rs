//! The owner's calls, one at a time.

#![cfg(feature = "std")]

mod common;

use std::cell::{Cell, RefCell};

use common::{bind, bound, cause, finish_next, leak, next_resume, run_next, tables};
use corogate_core::token::Turn;
use corogate_core::{Cause, End, Ending, Executor, ExecutorHandle, Frame, Inbox, Outcome, Post};
use corogate_core::{Profile, Race, Request, Resumed, Sleep, Source, Step, TaskId, Tasks};
use corogate_core::{WaitClose, WaitHandle, WakeHandle};

#[test]
fn errors_name_the_call_the_state_and_the_need() {
    let (mut executor, (registry, _), gate) = bound();
    let wait = executor.wait_open().unwrap();
    let mut texts = vec![
        registry.seal(gate).unwrap_err(),
        executor.wake().unwrap_err(),
        executor.wait_retire(wait).unwrap_err(),
    ];
    texts.extend((0..9).find_map(|_| executor.spawn(Frame(1)).err()));
    let _ = next_resume(&mut executor);
    texts.extend(executor.poll().err());
    assert_eq!(
        texts.iter().map(ToString::to_string).collect::<Vec<_>>(),
        [
            "seal refused: the gate is bound to an executor; it needs an open, unbound gate that is not armed",
            "wake refused: the executor is in phase Running; it needs a committed sleep",
            "wait-retire refused: the wait is open; it needs a quiesced wait whose outcome was consumed",
            "spawn refused: the Tasks table is full; it needs a free slot and an executor that is not closing",
            "poll refused: a resume is pending; it needs a running executor between actions",
        ]
    );
}

#[test]
fn handles_that_name_no_slot_are_invalid() {
    let (mut executor, (registry, inbox), _) = bound();
    for (slot, generation) in [(0, 0), (0, 1), (1, 0), (5, 1), (u32::MAX, u32::MAX)] {
        assert_eq!(registry.request(ExecutorHandle { slot, generation }, || {}), Request::Invalid);
        assert_eq!(inbox.post(WaitHandle { slot, generation }, 0), Post::Invalid);
        assert_eq!(inbox.wake(WakeHandle { slot, generation }), Post::Invalid);
        assert_eq!(cause(executor.wake_task(TaskId { slot, generation })), Cause::InvalidHandle);
    }
}

#[test]
fn only_the_first_request_of_a_sleep_rings_and_it_holds_the_close() {
    let (mut executor, (registry, _), gate) = bound();
    executor.spawn(Frame(1)).unwrap();
    let _ = run_next(&mut executor, Resumed::Suspend);
    assert_eq!(executor.prepare_sleep(), Ok(Sleep::Committed));
    let heard = registry.request(gate, || {
        assert_eq!(registry.request(gate, || panic!("a second ring")), Request::Coalesced);
        assert_eq!((executor.wake(), executor.begin_teardown()), (Ok(()), Ok(())));
        assert_eq!((executor.is_joined(), executor.confirm_close()), (false, Ok(Race::Lost)));
    });
    assert_eq!((heard, executor.confirm_close()), (Request::IdleWake, Ok(Race::Won(()))));
}

#[test]
fn the_safepoint_sees_a_request_until_a_poll() {
    let (mut executor, (registry, _), gate) = bound();
    assert!(!executor.should_yield());
    assert_eq!(registry.request(gate, || {}), Request::Published);
    assert!(executor.should_yield() && executor.should_yield());
    assert_eq!(executor.begin_close(), Ok(Race::Lost));
    executor.poll().unwrap();
    assert!(!executor.should_yield());
    assert_eq!(executor.begin_close(), Ok(Race::Won(())));
}

#[test]
fn parked_tasks_are_readied_in_the_order_of_their_posts() {
    let (mut executor, (_, inbox), _) = bound();
    let parked = [1, 2, 3].map(|frame| {
        let (task, wait) = (executor.spawn(Frame(frame)).unwrap(), executor.wait_open().unwrap());
        assert_eq!(run_next(&mut executor, Resumed::Park(wait)), Step::Parked(task));
        (task, wait)
    });
    let order = [parked[1], parked[2], parked[0]];
    assert_eq!(order.map(|(_, wait)| inbox.post(wait, 0)), [Post::Posted; 3]);
    executor.poll().unwrap();
    assert!(executor.ready_tasks().eq(order.map(|(task, _)| task)));
}

#[test]
fn a_wait_is_finished_only_with_an_outcome_and_without_a_parked_task() {
    let (mut executor, (_, inbox), _) = bound();
    executor.spawn(Frame(1)).unwrap();
    let wait = executor.wait_open().unwrap();
    let _ = run_next(&mut executor, Resumed::Park(wait));
    assert_eq!(cause(executor.wait_finish(wait)), Cause::NoOutcome);
    assert_eq!(executor.wait_close(wait), Ok(WaitClose::Started));
    assert_eq!(executor.wait_quiesce(wait), Ok(Race::Won(Outcome::Cancelled)));
    assert_eq!(cause(executor.wait_finish(wait)), Cause::ParkedOn);
    executor.poll().unwrap();
    assert_eq!(executor.wait_finish(wait), Ok(Outcome::Cancelled));
    assert_eq!(cause(executor.wait_finish(wait)), Cause::StaleHandle);

    let next = executor.wait_open().unwrap();
    assert_eq!([inbox.post(wait, 1), inbox.post(next, 2)], [Post::Stale, Post::Posted]);
    assert_eq!(executor.wait_close(next), Ok(WaitClose::CompletionPending));
    executor.poll().unwrap();
    assert_eq!(executor.wait_finish(next), Ok(Outcome::Completed(2)));
    assert_eq!(inbox.post(next, 3), Post::Closed);
}

#[test]
fn a_wake_before_the_suspend_is_kept_once() {
    let (mut executor, (_, inbox), _) = bound();
    let task = executor.spawn(Frame(1)).unwrap();
    let wake = executor.wake_handle(task).unwrap();
    assert_eq!([inbox.wake(wake), inbox.wake(wake)], [Post::Posted, Post::Duplicate]);
    let _ = [(); 2].map(|()| run_next(&mut executor, Resumed::Suspend));
    assert_eq!(executor.next_action(), Ok(None));
    assert_eq!(inbox.wake(wake), Post::Posted);
    assert_eq!(finish_next(&mut executor), Step::TerminalClose);
    assert_eq!(inbox.wake(wake), Post::Closed);
}

#[derive(Default)]
struct Timers {
    expired: RefCell<Vec<TaskId>>,
    shut: Cell<bool>,
    drains_after_shut: Cell<u32>,
}

impl Source for &Timers {
    fn drain<P: Profile>(&mut self, tasks: &mut Tasks<P>) {
        self.drains_after_shut.update(|drains| drains + u32::from(self.shut.get()));
        self.expired.take().into_iter().for_each(|task| tasks.wake(task).unwrap());
    }

    fn shut<P: Profile>(&mut self, _: &mut Tasks<P>) {
        self.shut.set(true);
    }
}

#[test]
fn sources_of_the_users_are_drained_shut_and_drained_once_more() {
    let sources = [Timers::default(), Timers::default()];
    let mut borrowed = &sources[1];
    let mut executor = Executor::new(tables(), (&sources[0], &mut borrowed));
    bind(&mut executor);
    for source in &sources {
        let task = executor.spawn(Frame(1)).unwrap();
        let _ = run_next(&mut executor, Resumed::Suspend);
        source.expired.borrow_mut().push(task);
        assert_eq!(executor.prepare_sleep(), Ok(Sleep::Awake));
        let _ = run_next(&mut executor, Resumed::Suspend);
    }
    executor.begin_teardown().unwrap();
    assert_eq!(executor.confirm_close(), Ok(Race::Won(())));
    assert_eq!(sources.each_ref().map(|source| source.drains_after_shut.get()), [1, 1]);
}

#[test]
fn an_inbox_serves_one_executor_at_a_time() {
    let (mut first, home, _) = bound();
    let (mut second, gate) = (Executor::new(home, ()), home.0.register().unwrap());
    let wait = first.wait_open().unwrap();
    first.begin_teardown().unwrap();
    assert_eq!(first.confirm_close(), Ok(Race::Won(())));
    assert_eq!([cause(second.bind(gate)), cause(second.wait_open())], [Cause::InboxInUse; 2]);
    first.wait_finish(wait).unwrap();
    assert_eq!(second.bind(gate), Ok(Race::Won(())));
}

#[test]
fn two_executors_share_a_registry() {
    let (mut first, (registry, _), first_gate) = bound();
    let mut second = Executor::new((registry, leak(Inbox::new())), ());
    assert_eq!(cause(second.bind(first_gate)), Cause::GateBound);
    let second_gate = bind(&mut second);
    assert_eq!(registry.request(second_gate, || {}), Request::Published);
    assert_eq!((first.should_yield(), second.should_yield()), (false, true));
    assert_eq!([first.begin_close(), first.confirm_close()], [Ok(Race::Won(())); 2]);
    let heard = [first_gate, second_gate].map(|gate| registry.request(gate, || {}));
    assert_eq!(heard, [Request::Closed, Request::Coalesced]);
}

#[test]
fn tokens_cancel_a_chain_deepest_first() {
    let (mut executor, ..) = bound();
    let task = executor.spawn(Frame(1)).unwrap();
    let mut whys = [Resumed::Await(Frame(2)), Resumed::Suspend].into_iter();
    let mut freed = Vec::new();
    let mut play = |mut turn: Turn<'_, _>| loop {
        let next = match turn {
            Turn::Check(token) => token.check(|_| false),
            Turn::Resume(token) => token.resume(|_, _| whys.next().unwrap()),
            Turn::Destroy(token) => token.destroy(|frame, _| freed.push(frame.0)),
            Turn::Over(step) => return step,
        };
        turn = next.unwrap();
    };
    assert_eq!(play(Turn::next(&mut executor).unwrap().unwrap()), Step::Parked(task));
    executor.begin_teardown().unwrap();
    assert_eq!((executor.confirm_close(), executor.begin_shutdown()), (Ok(Race::Won(())), Ok(())));
    let last = play(Turn::next_cancel(&mut executor).unwrap().unwrap());
    assert_eq!((last, freed), (Step::Ended(End { task, ending: Ending::Cancel }), vec![2, 1]));
}
