//! What a runtime that lives long needs: deadlines, keep-alive, stop, cancel and abandon.

#![cfg(feature = "unix")]

mod common;

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::atomic::AtomicU32;
use std::thread;
use std::time::{Duration, Instant};

use common::hooked::{Hooked, interleaved};
use common::{Tables, bind, finish_next, leak, run_next, script, started, watchdog};
use corogate_core::backend::{Hosted, InterruptCalls, Pause, Wfi, os};
use corogate_core::*;

const HOSTED: Hosted<fn()> = Hosted(|| {});

/// Spawns a task, or wakes one, when a deadline has passed.
struct Alarm(Option<Instant>, Option<TaskId>);

impl Source for Alarm {
    fn drain<P: Profile>(&mut self, tasks: &mut Tasks<P>) {
        if self.0.take_if(|deadline| *deadline <= Instant::now()).is_some() {
            match self.1 {
                Some(task) => tasks.wake(task).unwrap(),
                None => _ = tasks.spawn(Frame(1)).unwrap(),
            }
        }
    }

    fn timeout(&self) -> Option<Duration> {
        self.0.map(|deadline| deadline.saturating_duration_since(Instant::now()))
    }
}

/// Sleeps once for its alarm, and then stops the run.
struct Sleeper(u32);

impl Adapter<Tables, Alarm> for Sleeper {
    fn is_done(&mut self, _: Frame) -> bool {
        false
    }

    fn resume(&mut self, _: Frame, context: &mut Context<'_, Tables, Alarm>) -> Resumed {
        self.0 += 1;
        if self.0 == 1 {
            let deadline = Instant::now() + Duration::from_millis(5);
            *context.source_mut() = Alarm(Some(deadline), Some(context.task()));
        } else {
            context.stop();
        }
        Resumed::Suspend
    }

    fn destroy(&mut self, _: Frame, _: &mut Context<'_, Tables, Alarm>) {}
}

fn sleeps_until_two_deadlines(backend: &impl Backend) {
    let _watchdog = watchdog();
    let alarm = Alarm(Some(Instant::now() + Duration::from_millis(5)), None);
    let mut dispatcher = Dispatcher::new(Executor::new(common::tables(), alarm));
    dispatcher.set_keep_alive(true);
    dispatcher.start().unwrap();
    let mut sleeper = Sleeper(0);
    assert_eq!((dispatcher.run(&mut sleeper, backend), sleeper.0), (Exit::Stopped, 2));
}

/// A processor whose only interrupt is its alarm, if it has one.
struct Processor {
    has_timer: bool,
    is_masked: Cell<bool>,
    alarm: Cell<Option<Duration>>,
}

impl InterruptCalls for Processor {
    fn mask(&self) {
        self.is_masked.set(true);
    }

    fn wait_for_interrupt(&self) {
        thread::sleep(self.alarm.take().expect("nothing would end this sleep"));
    }

    fn set_alarm(&self, timeout: Duration) -> bool {
        assert!(self.is_masked.get(), "an alarm that goes off at once would be lost");
        self.alarm.set(self.has_timer.then_some(timeout));
        self.has_timer
    }

    fn unmask(&self) {
        self.is_masked.set(false);
    }
}

impl Pause for Processor {
    fn pause(&self) {}
}

#[test]
fn a_deadline_ends_the_sleep_on_each_kind_of_backend() {
    sleeps_until_two_deadlines(&os::parker());
    sleeps_until_two_deadlines(&HOSTED);
    for has_timer in [true, false] {
        let processor = Processor { has_timer, is_masked: false.into(), alarm: None.into() };
        sleeps_until_two_deadlines(&Wfi::new(AtomicU32::new(0), processor));
    }
    #[cfg(unix)]
    sleeps_until_two_deadlines(&backend::Descriptor::blocking(os::Fd::pipe().unwrap()));
    #[cfg(target_os = "linux")]
    sleeps_until_two_deadlines(&os::futex());
}

#[test]
fn another_thread_stops_a_budget_that_blocks() {
    let _watchdog = watchdog();
    let (mut dispatcher, home, gate) = started(&[1]);
    let doorbell = leak(os::parker());
    let stopper = thread::spawn(move || {
        while !home.0.inspect(gate).unwrap().idle_armed {
            thread::yield_now();
        }
        Notifier::new(home, doorbell, gate).stop()
    });
    let mut frames = script(|_, _| Resumed::Suspend);
    assert_eq!(dispatcher.run_for(1000, &mut frames, doorbell), Status::Done(Exit::Stopped));
    assert_eq!((stopper.join().unwrap(), frames.destroyed), (Request::IdleWake, vec![1]));
}

#[test]
fn the_safepoint_ignores_ready_tasks() {
    let (mut dispatcher, home, gate) = started(&[1, 2]);
    let mut frames = script(|frame, context| {
        assert_eq!((context.is_requested(), context.should_yield()), (false, frame == 1));
        home.0.request(gate, || {});
        assert!(context.is_requested());
        Resumed::Return
    });
    assert!(matches!(dispatcher.run(&mut frames, &HOSTED), Exit::Ended(_)));
}

#[test]
fn a_cancel_between_any_two_steps_ends_one_task_and_resumes_it_no_more() {
    for steps in 0..20 {
        let (mut dispatcher, ..) = started(&[1, 2]);
        let victim = dispatcher.executor().tasks().next().unwrap();
        let is_cancelled = Cell::new(false);
        let mut frames = script(|frame, context| {
            assert!(frame == 2 || !is_cancelled.get());
            match frame {
                1 => Resumed::Await(Frame(10)),
                10 => Resumed::Park(context.wait_open().unwrap()),
                _ if context.task_count() == 1 => Resumed::Return,
                _ => Resumed::Yield,
            }
        });
        let _ = dispatcher.run_for(steps, &mut frames, &HOSTED);
        let chain: Vec<_> = dispatcher.executor().frames(victim).map(|frame| frame.0).collect();
        dispatcher.executor_mut().cancel(victim).unwrap();
        is_cancelled.set(true);
        assert!(matches!(dispatcher.run(&mut frames, &HOSTED), Exit::Ended(_)));
        assert_eq!(frames.destroyed, [chain, vec![2]].concat());
        assert_eq!(frames.endings, [Ending::Cancel, Ending::Complete]);
    }
}

#[test]
fn a_task_that_recurses_too_deep_leaves_the_others_alone() {
    let (mut dispatcher, ..) = started(&[10, 1]);
    let mut has_awaited = false;
    let mut frames = script(|frame, _| match frame {
        10.. => Resumed::Await(Frame(frame + 1)),
        1 if !std::mem::replace(&mut has_awaited, true) => Resumed::Await(Frame(2)),
        _ => Resumed::Return,
    });
    assert!(matches!(dispatcher.run(&mut frames, &HOSTED), Exit::Ended(_)));
    assert_eq!(frames.destroyed, [13, 12, 11, 10, 2, 1]);
    assert_eq!(frames.endings, [Ending::Cancel, Ending::Complete]);
}

type Stepped = Executor<Tables<Heap<Hooked>>>;

/// A bound executor with one slot of each kind, for a producer's hook to share.
fn stepped() -> (Rc<RefCell<Stepped>>, &'static Inbox<Heap<Hooked>>) {
    let (registry, inbox) = (Registry::with_capacity(1), Inbox::with_capacity(1, 1));
    let home = (leak(registry.unwrap()), leak(inbox.unwrap()));
    let mut executor = Executor::with_capacity(home, (), 0).unwrap();
    executor.set_keep_alive(true);
    bind(&mut executor);
    (Rc::new(RefCell::new(executor)), home.1)
}

#[test]
fn a_wait_that_is_abandoned_at_any_step_of_a_post_has_one_outcome() {
    let mut answers = Vec::new();
    for pause in 0..8 {
        let (executor, inbox) = stepped();
        let wait = executor.borrow_mut().wait_open().unwrap();
        let (owner, answer) = (executor.clone(), Rc::new(Cell::new(None)));
        let kept = answer.clone();
        let abandon = move |step| {
            if step == pause {
                kept.set(owner.borrow_mut().wait_abandon(wait).ok());
            }
        };
        let heard = interleaved(|| inbox.post(wait, 7), abandon);
        let mut executor = executor.borrow_mut();
        let answer = answer.get().unwrap_or_else(|| executor.wait_abandon(wait).unwrap());
        executor.poll().unwrap();
        assert_eq!(executor.take_abandoned(), answer.is_none().then_some((wait, 7)));
        assert_eq!(heard == Post::Posted, answer != Some(Outcome::Cancelled));
        assert!(executor.wait_open().is_ok());
        answers.push(answer);
    }
    answers.dedup();
    assert_eq!(answers, [Some(Outcome::Cancelled), None, Some(Outcome::Completed(7))]);
}

#[test]
fn a_slot_is_free_at_any_step_of_a_wake_for_its_last_task() {
    for (pause, wakes) in (0..5).flat_map(|pause| [(pause, false), (pause, true)]) {
        let (executor, inbox) = stepped();
        let old = executor.borrow_mut().spawn(Frame(1)).unwrap();
        let old = executor.borrow_mut().wake_handle(old).unwrap();
        let owner = executor.clone();
        let reuse = move |step| {
            if step != pause {
                return;
            }
            let owner = &mut *owner.borrow_mut();
            let _ = finish_next(owner);
            let new = owner.spawn(Frame(2)).unwrap();
            let new = owner.wake_handle(new).unwrap();
            let _ = run_next(owner, Resumed::Suspend);
            if wakes {
                assert_eq!([inbox.wake(new), inbox.wake(new)], [Post::Posted, Post::Duplicate]);
            }
        };
        interleaved(|| inbox.wake(old), reuse);
        executor.borrow_mut().poll().unwrap();
        assert_eq!(executor.borrow().ready_tasks().count(), usize::from(wakes), "{pause}");
    }
}

#[test]
fn a_dispatcher_that_is_dropped_at_any_step_gives_its_tables_back() {
    for (steps, stops) in (0..16).flat_map(|steps| [(steps, false), (steps, true)]) {
        let (mut dispatcher, home, gate) = started(&[1]);
        let wait = dispatcher.executor_mut().wait_open().unwrap();
        let mut frames = script(|_, context| {
            if stops {
                context.stop();
            }
            Resumed::Park(wait)
        });
        let _ = dispatcher.run_for(steps, &mut frames, &HOSTED);
        Notifier::new(home, HOSTED, gate).notify(wait, 7);
        drop(dispatcher.clone());
        assert_eq!(home.1.is_bound(), dispatcher.executor().bound_to().is_some());
        drop(dispatcher);
        assert!(home.0.is_unused() && home.1.is_unused(), "{steps}");

        let mut heir = Dispatcher::new(Executor::new(home, ()));
        heir.start().unwrap();
        let fresh = heir.executor_mut().wait_open().unwrap();
        heir.executor_mut().poll().unwrap();
        assert_eq!(heir.executor().wait_outcome(fresh), None);
    }
}

#[test]
fn a_drop_does_not_wait_for_ever_for_a_pin() {
    let _watchdog = watchdog();
    let (dispatcher, home, gate) = started(&[]);
    home.0.pin(gate).unwrap();
    drop(dispatcher);
    assert!(home.0.inspect(gate).is_some_and(|gate| gate.closed && gate.pins == 1));
}
