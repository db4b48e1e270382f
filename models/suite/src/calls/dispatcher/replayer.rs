//! Holds the shipped dispatcher to a tape.

use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::time::Duration;

use corogate_core::backend::{Hosted, Progress, SystemError};
use corogate_core::{
    Adapter, Backend, Context, Dispatcher, End, Error, Executor, ExecutorHandle, Exit, Fixed,
    Frame, Inbox, Native32, Notified, Notifier, Outcome, Policy, Post, Profile, Race, Registry,
    Source, Status, TaskId, Tasks, WaitHandle, WakeHandle,
};
use corogate_engine::heartbeat::watched;
use corogate_engine::model::Checked;
use corogate_engine::runtime::{catch, fail};
use corogate_harness::property::MATCHES_SPEC;
use corogate_spec::{Handle, Resumed};

use super::tape::*;
use crate::calls::search::CallLog;

type Tables = Fixed<EXECUTORS, TASKS, WAITS, AWAITS, Native32<GENERATION_BITS>>;
type Home<'a> = (&'a Registry<Tables>, &'a Inbox<Tables>);
type Sources<'a> = (ReplayedSource<'a>, &'a mut ReplayedSource<'a>);

struct Replayer<'a> {
    home: Home<'a>,
    tape: &'a [Entry],
    log: Option<&'a CallLog>,
    /// The next entry.
    at: Cell<usize>,
    gate: Cell<ExecutorHandle>,
    tasks: RefCell<Vec<TaskId>>,
    channels: RefCell<[Channel; SOURCES]>,
}

/// Returns how many entries were replayed, and why the next one was not.
pub(super) fn replay(tape: &[Entry], log: Option<&CallLog>) -> (usize, Checked) {
    let (registry, inbox) = (Registry::new(), Inbox::new());
    let (at, gate, tasks, channels) = Default::default();
    let home = (&registry, &inbox);
    let replayer = Replayer { home, tape, log, at, gate, tasks, channels };
    let checked = catch(|| watched(|| replayer.host()));
    (replayer.at.get(), checked)
}

fn wait(Handle { slot, generation }: Handle) -> WaitHandle {
    WaitHandle { slot, generation }
}

/// The owner's calls, which an executor and a frame's context both have.
macro_rules! owner_call {
    ($replayer:expr, $owner:expr, $call:expr) => {{
        let (replayer, owner) = ($replayer, $owner);
        match $call {
            HostCall::Spawn(root) => {
                let spawned = owner.spawn(Frame(root as usize));
                result_text(spawned.map(|task| replayer.tasks.borrow_mut().push(task)))
            }
            HostCall::Waker(task) => result_text(
                owner.wake_handle(replayer.task(task)).map(|it| (it.slot, it.generation)),
            ),
            HostCall::WakeTask(task) => result_text(owner.wake_task(replayer.task(task))),
            HostCall::Cancel(task) => result_text(owner.cancel(replayer.task(task))),
            HostCall::KeepAlive(keep_alive) => {
                owner.set_keep_alive(keep_alive);
                String::new()
            }
            HostCall::StopRun => {
                owner.stop();
                String::new()
            }
            HostCall::WaitAbandon(it) => result_text(owner.wait_abandon(wait(it))),
            HostCall::WaitOpen => result_text(owner.wait_open().map(|it| (it.slot, it.generation))),
            HostCall::WaitClose(it) => result_text(owner.wait_close(wait(it))),
            HostCall::WaitQuiesce(it) => result_text(won(owner.wait_quiesce(wait(it))).ok_or(())),
            HostCall::WaitTake(it) => result_text(owner.wait_take(wait(it))),
            HostCall::WaitRetire(it) => result_text(owner.wait_retire(wait(it))),
            HostCall::WaitFinish(it) => result_text(owner.wait_finish(wait(it))),
            HostCall::ShouldYield => owner.should_yield().to_string(),
            other => replayer.producer_call(other),
        }
    }};
}

fn won<T>(race: Result<Race<T>, Error>) -> Option<T> {
    race.ok()?.won()
}

/// Reads the tape.
impl<'a> Replayer<'a> {
    fn next(&self) -> Option<&'a Entry> {
        self.tape.get(self.at.get())
    }

    fn advance(&self) {
        self.at.set(self.at.get() + 1);
    }

    fn note(&self, label: impl Display) {
        if let Some(log) = self.log {
            log.enter(&label);
        }
    }

    fn fail(&self, message: String) -> ! {
        fail(MATCHES_SPEC, message)
    }

    fn expect_callback(&self, label: &str) {
        self.note(label);
        match self.next() {
            Some(Entry::Callback(wanted)) if wanted == label => self.advance(),
            Some(Entry::Callback(wanted)) => {
                self.fail(format!("the dispatcher does `{label}`, the spec `{wanted}`"))
            }
            _ => self.fail(format!("the dispatcher does `{label}`, and the spec does not")),
        }
    }

    fn make_calls(&self, mut perform: impl FnMut(HostCall) -> String) {
        while let Some(Entry::Call(call, wanted)) = self.next() {
            self.note(call);
            let result = perform(*call);
            if let Some(log) = self.log {
                log.leave(&result);
            }
            if result != *wanted {
                self.fail(format!("at `{call}`, the core says `{result}`, the spec `{wanted}`"));
            }
            self.advance();
        }
    }

    fn callback(&self, label: &str, perform: impl FnMut(HostCall) -> String) -> Answer {
        self.expect_callback(label);
        self.make_calls(perform);
        let Some(Entry::Return(answer)) = self.next() else { unreachable!("{label} is answered") };
        self.advance();
        self.note(format_args!("answer {answer:?}"));
        *answer
    }

    fn frame_callback(
        &self,
        (verb, frame): (&str, Frame),
        context: &mut Context<'_, Home<'a>, Sources<'a>>,
    ) -> Answer {
        let (task, id) = (self.number(context.task()), context.pending_action().map(|it| it.id));
        let label = format!("{verb} f{} of t{task} as action {}", frame.0, id.unwrap_or(0));
        self.callback(&label, |call| owner_call!(self, &mut *context, call))
    }

    fn backend_callback(&self, label: &str) -> Result<Progress, SystemError> {
        match self.callback(label, |call| self.producer_call(call)) {
            Answer::Backend(progress) => progress,
            other => unreachable!("{label} is answered with {other:?}"),
        }
    }

    fn task(&self, number: u64) -> TaskId {
        self.tasks.borrow().get((number as usize).wrapping_sub(1)).copied().unwrap_or_default()
    }

    fn number(&self, task: TaskId) -> usize {
        self.tasks.borrow().iter().position(|it| *it == task).map_or(0, |index| index + 1)
    }
}

/// Makes the calls on the core.
impl Replayer<'_> {
    fn host(&self) {
        let mut second = ReplayedSource(self, 1);
        let mut dispatcher =
            Dispatcher::new(Executor::new(self.home, (ReplayedSource(self, 0), &mut second)));
        loop {
            self.make_calls(|call| match call {
                HostCall::Start => {
                    let started = dispatcher.start().inspect(|gate| self.gate.set(*gate));
                    result_text(started.map(|gate| (gate.slot, gate.generation)))
                }
                HostCall::Stop => {
                    dispatcher.stop();
                    String::new()
                }
                HostCall::Policy { main, fatal_panics } => {
                    let main = (main != 0).then(|| self.task(main));
                    dispatcher.set_policy(Policy { main, fatal_panics });
                    String::new()
                }
                HostCall::RivalBinds => {
                    result_text(self.home.0.register().map(|gate| self.rival_binds(gate)))
                }
                HostCall::RivalOpensWaits => self.rival_opens_waits(),
                call => owner_call!(self, dispatcher.executor_mut(), call),
            });
            let Some(&Entry::Run(budget)) = self.next() else { return };
            self.advance();
            self.note(budget.map_or("run".to_owned(), |budget| format!("run for {budget}")));
            let status = match budget {
                Some(budget) => dispatcher.run_for(budget, &mut Frames(self), &self),
                None => Status::Done(dispatcher.run(&mut Frames(self), &self)),
            };
            self.expect_callback(&format!("return {}", self.describe(status)));
        }
    }

    fn describe(&self, status: Status) -> String {
        match status {
            Status::Done(Exit::Ended(end)) => {
                format!("done: t{} {:?}", self.number(end.task), end.ending)
            }
            Status::Done(Exit::Stopped) => "done: stopped".to_owned(),
            Status::Done(Exit::Refused(_)) => "done: refused".to_owned(),
            Status::Done(_) => "done: the backend failed".to_owned(),
            other => format!("{other:?}").to_lowercase(),
        }
    }

    fn producer_call(&self, call: HostCall) -> String {
        let (rings, gate) = (Cell::new(0), self.gate.get());
        let notifier = Notifier::new(self.home, Hosted(|| rings.set(rings.get() + 1)), gate);
        let Notified { post, request } = match call {
            HostCall::Notify(it, value) => notifier.notify(wait(it), value),
            HostCall::NotifyWake(Handle { slot, generation }) => {
                notifier.wake(WakeHandle { slot, generation })
            }
            HostCall::Request => Notified { post: Post::Posted, request: Some(notifier.request()) },
            HostCall::NotifyStop => Notified { post: Post::Posted, request: Some(notifier.stop()) },
            HostCall::Deadline { source, millis } => {
                self.channels.borrow_mut()[source].timeout = millis.map(Duration::from_millis);
                return String::new();
            }
            HostCall::Pin => return result_text(self.home.0.pin(gate)),
            HostCall::Unpin => return result_text(self.home.0.unpin(gate)),
            HostCall::Send { source, task } => {
                self.channels.borrow_mut()[source].tasks.push(task);
                return String::new();
            }
            other => unreachable!("a producer cannot do {other:?}"),
        };
        format!("{post:?}, {request:?}, {} rings", rings.get())
    }

    /// Returns whether the rival could bind, and whether the gate could be given back.
    fn rival_binds(&self, gate: ExecutorHandle) -> (bool, bool) {
        let (mut rival, registry) = (Executor::new(self.home, ()), self.home.0);
        if won(rival.bind(gate)).is_some() {
            return (true, rival.begin_teardown().is_ok() && won(rival.confirm_close()).is_some());
        }
        let is_quiesced = won(registry.seal(gate)).and(won(registry.quiesce(gate))).is_some();
        (rival.wait_open().is_ok(), is_quiesced && registry.retire(gate).is_ok())
    }

    fn rival_opens_waits(&self) -> String {
        let mut rival = Executor::new(self.home, ());
        (0..=WAITS).for_each(|_| _ = rival.wait_open());
        let mut waits: Vec<_> =
            rival.waits().take(WAITS + 1).map(|it| (it.slot, it.generation)).collect();
        waits.sort_unstable();
        format!("{waits:?}")
    }
}

/// One of the user's sources, by its number.
struct ReplayedSource<'a>(&'a Replayer<'a>, usize);

impl Source for ReplayedSource<'_> {
    fn drain<P: Profile>(&mut self, tasks: &mut Tasks<P>) {
        let Self(replayer, source) = *self;
        let gate_state = match replayer.home.0.inspect(replayer.gate.get()) {
            None => replayer.fail("a source is drained after the gate is retired".to_owned()),
            Some(gate) if gate.closed => GateState::Sealed,
            Some(gate) if gate.idle_armed => GateState::Armed,
            Some(gate) if gate.requested => GateState::BeforeAcknowledge,
            Some(_) => GateState::Awake,
        };
        let (label, woken) = replayer.channels.borrow_mut()[source].drain(source, gate_state);
        label.iter().for_each(|label| replayer.expect_callback(label));
        woken.into_iter().for_each(|task| _ = tasks.wake(replayer.task(task)));
    }

    fn timeout(&self) -> Option<Duration> {
        self.0.channels.borrow()[self.1].timeout
    }

    fn shut<P: Profile>(&mut self, _: &mut Tasks<P>) {
        let Self(replayer, source) = *self;
        if !replayer.home.0.inspect(replayer.gate.get()).is_some_and(|gate| gate.closed) {
            replayer.fail("a source is shut before the gate is sealed".to_owned());
        }
        replayer.expect_callback(&format!("shut source {source}"));
    }
}

struct Frames<'a>(&'a Replayer<'a>);

impl<'a> Adapter<Home<'a>, Sources<'a>> for Frames<'a> {
    fn is_done(&mut self, frame: Frame) -> bool {
        let answer = self.0.callback(&format!("check f{}", frame.0), |_| String::new());
        matches!(answer, Answer::IsDone(true))
    }

    fn resume(
        &mut self,
        frame: Frame,
        context: &mut Context<'_, Home<'a>, Sources<'a>>,
    ) -> corogate_core::Resumed {
        use corogate_core::Resumed::{Await, Panic, Park, Return, Suspend, Yield};
        match self.0.frame_callback(("resume", frame), context) {
            Answer::Resumed(Resumed::Yield) => Yield,
            Answer::Resumed(Resumed::Await(child)) => Await(Frame(child as usize)),
            Answer::Resumed(Resumed::Park(it)) => Park(wait(it)),
            Answer::Resumed(Resumed::Suspend) => Suspend,
            Answer::Resumed(Resumed::Panic(value)) => Panic(value),
            _ => Return,
        }
    }

    fn destroy(&mut self, frame: Frame, context: &mut Context<'_, Home<'a>, Sources<'a>>) {
        self.0.frame_callback(("destroy", frame), context);
    }

    fn task_ended(&mut self, end: End) {
        self.0.expect_callback(&format!("end t{} {:?}", self.0.number(end.task), end.ending));
    }

    fn task_failed(&mut self, task: TaskId, _: Error) {
        self.0.expect_callback(&format!("fail t{}", self.0.number(task)));
    }

    fn wait_ended(&mut self, wait: WaitHandle, outcome: Outcome) {
        self.0.expect_callback(&format!("end wait {}:{} {outcome:?}", wait.slot, wait.generation));
    }
}

impl Backend for Replayer<'_> {
    fn ring(&self) {
        self.expect_callback("ring");
    }

    fn wait(&self) -> Result<Progress, SystemError> {
        self.backend_callback("wait")
    }

    fn wait_for(&self, timeout: Duration) -> Result<Progress, SystemError> {
        self.backend_callback(&format!("wait for {timeout:?}"))
    }

    fn join(&self) -> Progress {
        self.backend_callback("join").unwrap_or(Progress::Now)
    }

    fn pause(&self) -> Progress {
        self.backend_callback("pause").unwrap_or(Progress::Now)
    }

    fn release(&self) {
        self.expect_callback("release");
    }
}
