//! What several test files share.

#![allow(dead_code, reason = "each test file uses a part")]

pub mod hooked;

use std::collections::BTreeSet;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use corogate_core::{Action, Adapter, Cause, Context, Dispatcher, End, Ending, Error, Executor};
use corogate_core::{ExecutorHandle, Fixed, Frame, Home, Inbox, Outcome, Profile, Race, Registry};
use corogate_core::{Resumed, Source, Step, WaitHandle};

pub type Small = Fixed<2, 4, 4, 2>;
pub type Tables<P = Small> = (&'static Registry<P>, &'static Inbox<P>);

pub fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

pub fn tables() -> Tables {
    (leak(Registry::new()), leak(Inbox::new()))
}

pub fn bind<H: Home, S: Source>(executor: &mut Executor<H, S>) -> ExecutorHandle {
    let gate = executor.home().registry().register().unwrap();
    assert_eq!(executor.bind(gate), Ok(Race::Won(())));
    gate
}

/// A bound executor on tables of its own.
pub fn bound() -> (Executor<Tables>, Tables, ExecutorHandle) {
    let home = tables();
    let mut executor = Executor::new(home, ());
    let gate = bind(&mut executor);
    (executor, home, gate)
}

/// A started dispatcher with one task for each of `roots`.
pub fn started(roots: &[usize]) -> (Dispatcher<Tables>, Tables, ExecutorHandle) {
    let home = tables();
    let mut dispatcher = Dispatcher::new(Executor::new(home, ()));
    let gate = dispatcher.start().unwrap();
    for &root in roots {
        dispatcher.executor_mut().spawn(Frame(root)).unwrap();
    }
    (dispatcher, home, gate)
}

/// The resume of the first ready task.
pub fn next_resume<H: Home, S: Source>(executor: &mut Executor<H, S>) -> Action {
    let check = executor.next_action().unwrap().expect("a task is ready");
    executor.checked(check, false).unwrap()
}

/// Runs the first ready task, which suspends for the reason `why`.
pub fn run_next<H: Home, S: Source>(executor: &mut Executor<H, S>, why: Resumed) -> Step {
    let resume = next_resume(executor);
    executor.resumed(resume, why).unwrap()
}

/// Has the resumed frame return, and destroys it.
pub fn finish<H: Home, S: Source>(executor: &mut Executor<H, S>, resume: Action) -> Step {
    let Ok(Step::Act(check)) = executor.resumed(resume, Resumed::Return) else { panic!() };
    let destroy = executor.checked(check, true).unwrap();
    executor.destroyed(destroy).unwrap()
}

pub fn finish_next<H: Home, S: Source>(executor: &mut Executor<H, S>) -> Step {
    let resume = next_resume(executor);
    finish(executor, resume)
}

#[track_caller]
pub fn cause<T: std::fmt::Debug>(result: Result<T, Error>) -> Cause {
    result.unwrap_err().cause
}

/// An adapter whose frames are one closure. It records all else that it is asked.
pub struct Script<F> {
    body: F,
    pub done: BTreeSet<Frame>,
    pub destroyed: Vec<usize>,
    pub endings: Vec<Ending>,
    pub leftovers: Vec<Outcome>,
}

pub fn script<F: FnMut(usize, &mut Context<'_, Tables>) -> Resumed>(body: F) -> Script<F> {
    Script { body, done: BTreeSet::new(), destroyed: vec![], endings: vec![], leftovers: vec![] }
}

impl<P: Profile, F> Adapter<Tables<P>> for Script<F>
where
    F: FnMut(usize, &mut Context<'_, Tables<P>>) -> Resumed,
{
    fn is_done(&mut self, frame: Frame) -> bool {
        self.done.contains(&frame)
    }

    fn resume(&mut self, frame: Frame, context: &mut Context<'_, Tables<P>>) -> Resumed {
        assert!(!self.done.contains(&frame) && !self.destroyed.contains(&frame.0));
        let why = (self.body)(frame.0, context);
        if matches!(why, Resumed::Return | Resumed::Panic(_)) {
            self.done.insert(frame);
        }
        why
    }

    fn destroy(&mut self, frame: Frame, _: &mut Context<'_, Tables<P>>) {
        self.destroyed.push(frame.0);
    }

    fn task_ended(&mut self, end: End) {
        self.endings.push(end.ending);
    }

    fn wait_ended(&mut self, _: WaitHandle, outcome: Outcome) {
        self.leftovers.push(outcome);
    }
}

/// Ends the test process unless the guard is dropped within two minutes, so no hang outlives it.
#[must_use]
pub fn watchdog() -> mpsc::Sender<()> {
    let (alive, dropped) = mpsc::channel();
    let test = std::thread::current();
    std::thread::spawn(move || {
        if dropped.recv_timeout(Duration::from_secs(120)) == Err(RecvTimeoutError::Timeout) {
            use std::io::Write;
            let _ = writeln!(std::io::stderr(), "{:?} hangs", test.name());
            std::process::exit(1);
        }
    });
    alive
}

pub type Body<'a> = Box<dyn FnMut(usize, &mut Context<'_, Tables>) -> Resumed + 'a>;
