//! The dispatcher's policies, budget, join and teardown, on one thread.

#![cfg(feature = "std")]

mod common;

use std::cell::{Cell, RefCell};
use std::collections::HashSet;

use common::{cause, script, started};
use corogate_core::backend::{Hosted, Progress, SystemError};
use corogate_core::{Backend, Cause, Dispatcher, End, Ending, Executor, Exit, Frame, Notifier};
use corogate_core::{Outcome, Policy, Post, Request, Resource, Resumed, Status, WaitHandle};

/// Never blocks, and records its calls.
#[derive(Default)]
struct Recorder {
    calls: RefCell<Vec<&'static str>>,
    joins_later: Cell<bool>,
    wait_error: Option<SystemError>,
}

impl Backend for Recorder {
    fn ring(&self) {
        self.calls.borrow_mut().push("ring");
    }

    fn wait(&self) -> Result<Progress, SystemError> {
        self.calls.borrow_mut().push("wait");
        self.wait_error.map_or(Ok(Progress::Later), Err)
    }

    fn join(&self) -> Progress {
        self.calls.borrow_mut().push("join");
        if self.joins_later.take() { Progress::Later } else { Progress::Now }
    }

    fn pause(&self) -> Progress {
        self.calls.borrow_mut().push("pause");
        Progress::Later
    }

    fn release(&self) {
        self.calls.borrow_mut().push("release");
    }
}

const PLENTY: usize = 1000;

#[track_caller]
fn ending(status: Status) -> Ending {
    let Status::Done(Exit::Ended(End { ending, .. })) = status else { panic!("{status:?}") };
    ending
}

#[track_caller]
fn refusal(status: Status) -> Cause {
    let Status::Done(Exit::Refused(error)) = status else { panic!("{status:?}") };
    error.cause
}

#[test]
fn runs_to_the_last_task_past_a_panic() {
    let (mut dispatcher, home, _) = started(&[1, 2]);
    let mut seen = HashSet::new();
    let mut frames = script(|frame, context| match (frame, seen.insert(frame)) {
        (1, _) => Resumed::Await(Frame(10)),
        (10, _) => Resumed::Panic(7),
        (2, true) => {
            assert!(!context.should_yield());
            context.spawn(Frame(3)).unwrap();
            assert!(context.should_yield());
            Resumed::Yield
        }
        _ => Resumed::Return,
    });
    let status = dispatcher.run_for(PLENTY, &mut frames, &Recorder::default());
    assert_eq!(ending(status), Ending::Complete);
    assert_eq!(frames.destroyed, [10, 1, 3, 2]);
    assert_eq!(frames.endings, [Ending::Panic(7), Ending::Complete, Ending::Complete]);
    assert!(home.0.is_unused() && home.1.is_unused());
}

/// Task 1 parks two frames deep, 2 yields for ever, and 3 posts a spare wait and ends as told.
fn tear_down(last: Resumed, policy: impl Fn(corogate_core::TaskId) -> Policy) -> Ending {
    let (mut dispatcher, home, _) = started(&[1, 2, 3]);
    dispatcher.set_policy(policy(dispatcher.executor().tasks().last().unwrap()));
    let mut frames = script(|frame, context| match frame {
        1 => Resumed::Await(Frame(10)),
        10 => Resumed::Park(context.wait_open().unwrap()),
        2 => Resumed::Yield,
        _ => {
            assert_eq!(home.1.post(context.wait_open().unwrap(), 5), Post::Posted);
            last
        }
    });
    let backend = Recorder::default();
    let ending = ending(dispatcher.run_for(PLENTY, &mut frames, &backend));
    assert_eq!(frames.destroyed, [3, 2, 10, 1]);
    assert_eq!(frames.endings, [ending, Ending::Cancel, Ending::Cancel]);
    assert_eq!(frames.leftovers, [Outcome::Cancelled, Outcome::Completed(5)]);
    assert_eq!(*backend.calls.borrow(), ["join", "release"]);
    assert!(home.0.is_unused() && home.1.is_unused());
    ending
}

#[test]
fn main_returns_with_ready_and_parked_children() {
    let policy = |main| Policy { main: Some(main), ..Policy::LAST_TASK };
    assert_eq!(tear_down(Resumed::Return, policy), Ending::Complete);
}

#[test]
fn a_fatal_panic_cancels_its_peers_and_is_reported() {
    let policy = |_| Policy { fatal_panics: true, ..Policy::LAST_TASK };
    assert_eq!(tear_down(Resumed::Panic(9), policy), Ending::Panic(9));
}

#[test]
fn the_doorbell_is_released_only_after_both_joins() {
    let (mut dispatcher, home, gate) = started(&[1]);
    let backend = Recorder { joins_later: true.into(), ..Recorder::default() };
    let mut frames = script(|_, _| Resumed::Return);
    home.0.pin(gate).unwrap();
    for _ in 0..3 {
        assert_eq!(dispatcher.run_for(PLENTY, &mut frames, &backend), Status::Joining);
    }
    assert!(frames.endings.is_empty() && home.1.is_bound());
    home.0.unpin(gate).unwrap();
    for _ in 0..2 {
        assert_eq!(ending(dispatcher.run_for(PLENTY, &mut frames, &backend)), Ending::Complete);
    }
    assert_eq!(*backend.calls.borrow(), ["join", "join", "pause", "pause", "release"]);
    assert_eq!((frames.destroyed, frames.endings), (vec![1], vec![Ending::Complete]));
}

#[test]
fn a_host_continues_after_a_ring_whatever_the_budget() {
    for budget in [1, 2, 3, PLENTY] {
        let (mut dispatcher, home, gate) = started(&[1]);
        let task = dispatcher.executor().tasks().next().unwrap();
        let wake = dispatcher.executor_mut().wake_handle(task).unwrap();
        let rings = Cell::new(0);
        let backend = Hosted(|| rings.set(rings.get() + 1));
        let mut whys = [Resumed::Suspend, Resumed::Return].into_iter();
        let mut frames = script(|_, _| whys.next().unwrap());
        assert_eq!(dispatcher.run_for(0, &mut frames, &backend), Status::Busy);
        let mut settle = || {
            let mut turns = (0..PLENTY).map(|_| dispatcher.run_for(budget, &mut frames, &backend));
            turns.find(|status| *status != Status::Busy).unwrap()
        };
        assert_eq!([settle(), settle()], [Status::Asleep; 2]);
        let notifier = Notifier::new(home, &backend, gate);
        assert_eq!(notifier.wake(wake).request, Some(Request::IdleWake));
        assert_eq!(notifier.wake(wake).request, None);
        assert_eq!((ending(settle()), rings.get()), (Ending::Complete, 1));
    }
}

/// The model checker runs `step`, and `run_for` has shortcuts of its own.
#[test]
fn a_budget_is_the_same_as_that_many_steps() {
    let play = |seed: u64, budget: usize, one_by_one: bool| {
        let (mut dispatcher, home, gate) = started(&[1, 2, 3][..=seed as usize % 3]);
        let (backend, mut random) = (Recorder::default(), fastrand::Rng::with_seed(seed));
        let notifier = Notifier::new(home, &backend, gate);
        let (mut resumes, mut states) = (Vec::new(), Vec::new());
        let mut frames = script(|frame, context| {
            resumes.push(frame);
            let (waits, tasks): (Vec<_>, Vec<_>) =
                (context.waits().collect(), context.tasks().collect());
            let task = random.choice(tasks).unwrap();
            match (random.u8(..6), random.choice(waits)) {
                (0, Some(wait)) => _ = notifier.notify(wait, 1),
                (1, Some(wait)) => _ = context.wait_finish(wait),
                (2, _) => _ = notifier.wake(context.wake_handle(task).unwrap()),
                (3, _) => context.wake_task(task).unwrap(),
                _ => {}
            }
            match random.u8(..16) {
                0 => Resumed::Return,
                1 => Resumed::Await(Frame(10 + resumes.len())),
                2 => context.wait_open().map_or(Resumed::Panic(1), Resumed::Park),
                3 => Resumed::Suspend,
                _ => Resumed::Yield,
            }
        });
        for _ in 0..20 {
            let status = if one_by_one {
                let mut steps = (0..budget).map(|_| dispatcher.step(&mut frames, &backend));
                steps.find(|status| *status != Status::Busy).unwrap_or(Status::Busy)
            } else {
                dispatcher.run_for(budget, &mut frames, &backend)
            };
            states.push((status, format!("{dispatcher:?}"), home.0.inspect(gate)));
        }
        (frames.destroyed, states, resumes, backend.calls.take())
    };
    for (seed, budget) in (0..60).flat_map(|seed| [3, 5, 6, 7, 20].map(|budget| (seed, budget))) {
        assert_eq!(play(seed, budget, false), play(seed, budget, true), "{seed}, {budget}");
    }
}

#[test]
fn a_spawn_or_a_stop_between_any_two_steps_is_not_slept_on() {
    for (steps, stops) in (0..12).flat_map(|steps| [(steps, false), (steps, true)]) {
        let (mut dispatcher, ..) = started(&[1]);
        let backend = Recorder::default();
        let mut frames = script(|frame, _| [Resumed::Suspend, Resumed::Return][frame - 1]);
        for _ in 0..steps {
            let _ = dispatcher.step(&mut frames, &backend);
        }
        if stops {
            dispatcher.stop();
        } else {
            let main = dispatcher.executor_mut().spawn(Frame(2)).ok();
            dispatcher.set_policy(Policy { main, ..Policy::LAST_TASK });
        }
        let status = dispatcher.run_for(PLENTY, &mut frames, &backend);
        assert!(matches!(status, Status::Done(exit) if (exit == Exit::Stopped) == stops));
        assert_eq!(frames.destroyed, if stops { vec![1] } else { vec![2, 1] });
    }
}

#[test]
fn a_refused_answer_tears_down_and_loses_no_frame() {
    let (mut dispatcher, ..) = started(&[1]);
    let mut frames = script(|frame, _| Resumed::Await(Frame(frame + 1)));
    let status = dispatcher.run_for(PLENTY, &mut frames, &Recorder::default());
    assert_eq!(refusal(status), Cause::Full(Resource::Awaits));
    assert_eq!(frames.destroyed, [4, 3, 2, 1]);

    let (mut dispatcher, ..) = started(&[1, 2]);
    let mut frames = script(|_, _| Resumed::Park(WaitHandle::default()));
    let status = dispatcher.run_for(PLENTY, &mut frames, &Recorder::default());
    assert_eq!((refusal(status), frames.destroyed), (Cause::InvalidHandle, vec![2, 1]));
}

#[test]
fn a_frame_that_is_done_too_early_is_not_resumed() {
    let (mut dispatcher, ..) = started(&[1]);
    let mut frames = script(|_, _| unreachable!());
    frames.done.insert(Frame(1));
    let status = dispatcher.run_for(PLENTY, &mut frames, &Recorder::default());
    assert_eq!((refusal(status), frames.destroyed), (Cause::WrongDoneFlag, vec![1]));
}

#[test]
fn a_failed_wait_tears_down() {
    let (mut dispatcher, home, _) = started(&[1]);
    let backend = Recorder { wait_error: Some(SystemError(9)), ..Recorder::default() };
    let mut frames = script(|_, _| Resumed::Suspend);
    assert_eq!(dispatcher.run(&mut frames, &backend), Exit::BackendFailed(SystemError(9)));
    assert!(frames.destroyed == [1] && home.0.is_unused());
}

#[test]
fn starts_once_for_each_run() {
    let home = common::tables();
    let mut dispatcher = Dispatcher::new(Executor::new(home, ()));
    let (mut frames, backend) = (script(|_, _| Resumed::Return), Recorder::default());
    assert!(matches!(dispatcher.run(&mut frames, &backend), Exit::Refused(_)));
    for _ in 0..3 {
        dispatcher.start().unwrap();
        assert!(matches!(cause(dispatcher.start()), Cause::Phase(_)));
        assert_eq!(dispatcher.run(&mut frames, &backend), Exit::Stopped);
        assert!(home.0.is_unused());
    }
}

#[test]
fn its_states_repeat_so_that_a_search_ends() {
    let (mut dispatcher, ..) = started(&[1]);
    let (mut frames, mut states) = (script(|_, _| Resumed::Yield), HashSet::new());
    for _ in 0..PLENTY {
        states.insert(dispatcher.clone());
        assert_eq!(dispatcher.step(&mut frames, &Recorder::default()), Status::Busy);
    }
    assert_eq!(states.len(), 3);
}

#[test]
fn a_frame_that_is_spawned_during_the_close_is_refused_or_destroyed() {
    for (steps, stops) in (0..30).flat_map(|steps| [(steps, false), (steps, true)]) {
        let (mut dispatcher, ..) = started(&[1]);
        let (mut frames, backend) = (script(|_, _| Resumed::Return), Recorder::default());
        if stops {
            dispatcher.stop();
        }
        if dispatcher.run_for(steps, &mut frames, &backend) != Status::Busy {
            continue;
        }
        assert!(dispatcher.start().is_err());
        let spawned = dispatcher.executor_mut().spawn(Frame(2));
        let opened = dispatcher.executor_mut().wait_open();
        let exit = dispatcher.run(&mut frames, &backend);
        assert!(!matches!(exit, Exit::Refused(_)), "{steps}: {exit:?}");
        assert_eq!(frames.destroyed.contains(&2), spawned.is_ok(), "{steps}");
        assert_eq!(frames.leftovers.len(), usize::from(opened.is_ok()), "{steps}");
        assert!(dispatcher.executor_mut().spawn(Frame(3)).is_ok(), "the next run takes it");
    }
}

#[test]
fn a_notifier_of_an_earlier_run_posts_nothing() {
    let (mut dispatcher, home, gate) = started(&[]);
    let backend = Recorder::default();
    let kept = Notifier::new(home, &backend, gate);
    assert_eq!(dispatcher.run(&mut script(|_, _| unreachable!()), &backend), Exit::Stopped);
    let wait = dispatcher.executor_mut().wait_open().unwrap();
    assert_eq!(kept.notify(wait, 1).post, Post::Closed);

    let fresh = Notifier::new(home, &backend, dispatcher.start().unwrap());
    let task = dispatcher.executor_mut().spawn(Frame(1)).unwrap();
    let waker = dispatcher.executor_mut().wake_handle(task).unwrap();
    assert_eq!([kept.notify(wait, 1).post, kept.wake(waker).post], [Post::Stale; 2]);
    assert_eq!([fresh.notify(wait, 2).post, fresh.wake(waker).post], [Post::Posted; 2]);
}
