//! Holds the shipped dispatcher to a tape.

use std::cell::{Cell, RefCell};
use std::fmt::Display;

use corogate_core::backend::Hosted;
use corogate_core::{
    Adapter, Backend, Context, Dispatcher, End, Error, Executor, ExecutorHandle, Exit, Fixed,
    Frame, Inbox, Native32, Notified, Notifier, Outcome, Policy, Post, Profile, Race, Registry,
    Source, Status, TaskId, Tasks, WaitHandle, WakeHandle,
};
use corogate_engine::heartbeat::watched;
use corogate_engine::runtime::{catch, fail};
use corogate_harness::property::MATCHES_SPEC;

use super::*;

type Tables = Fixed<EXECUTORS, TASKS, WAITS, AWAITS, Native32<GENERATION_BITS>>;
type Home<'a> = (&'a Registry<Tables>, &'a Inbox<Tables>);
type Sources<'a> = (Tap<'a>, &'a mut Tap<'a>);

struct Follower<'a> {
    home: Home<'a>,
    tape: &'a [Entry],
    journal: Option<&'a Journal>,
    /// The next entry.
    at: Cell<usize>,
    gate: Cell<ExecutorHandle>,
    tasks: RefCell<Vec<TaskId>>,
    channels: RefCell<[Channel; SOURCES]>,
}

/// Returns how many entries were followed, and why the next one was not.
pub(super) fn follow(tape: &[Entry], journal: Option<&Journal>) -> (usize, Checked) {
    let (registry, inbox) = (Registry::new(), Inbox::new());
    let (at, gate, tasks, channels) = Default::default();
    let home = (&registry, &inbox);
    let follower = Follower { home, tape, journal, at, gate, tasks, channels };
    let checked = catch(|| watched(|| follower.host()));
    (follower.at.get(), checked)
}

fn wait(Handle { slot, generation }: Handle) -> WaitHandle {
    WaitHandle { slot, generation }
}

/// The owner's calls, which an executor and a frame's context both have.
macro_rules! owners_deed {
    ($follower:expr, $owner:expr, $deed:expr) => {{
        let (follower, owner) = ($follower, $owner);
        match $deed {
            Deed::Spawn(root) => {
                let spawned = owner.spawn(Frame(root as usize));
                told(spawned.map(|task| follower.tasks.borrow_mut().push(task)))
            }
            Deed::Waker(task) => {
                told(owner.wake_handle(follower.task(task)).map(|it| (it.slot, it.generation)))
            }
            Deed::WakeTask(task) => told(owner.wake_task(follower.task(task))),
            Deed::Cancel(task) => told(owner.cancel(follower.task(task))),
            Deed::KeepAlive(keep_alive) => {
                owner.set_keep_alive(keep_alive);
                String::new()
            }
            Deed::StopRun => {
                owner.stop();
                String::new()
            }
            Deed::WaitAbandon(it) => told(owner.wait_abandon(wait(it))),
            Deed::WaitOpen => told(owner.wait_open().map(|it| (it.slot, it.generation))),
            Deed::WaitClose(it) => told(owner.wait_close(wait(it))),
            Deed::WaitQuiesce(it) => told(won(owner.wait_quiesce(wait(it))).ok_or(())),
            Deed::WaitTake(it) => told(owner.wait_take(wait(it))),
            Deed::WaitRetire(it) => told(owner.wait_retire(wait(it))),
            Deed::WaitFinish(it) => told(owner.wait_finish(wait(it))),
            Deed::ShouldYield => owner.should_yield().to_string(),
            other => follower.producers_deed(other),
        }
    }};
}

fn won<T>(race: Result<Race<T>, Error>) -> Option<T> {
    race.ok()?.won()
}

/// Reading the tape.
impl<'a> Follower<'a> {
    fn next(&self) -> Option<&'a Entry> {
        self.tape.get(self.at.get())
    }

    fn advance(&self) {
        self.at.set(self.at.get() + 1);
    }

    fn note(&self, label: impl Display) {
        self.journal.into_iter().for_each(|journal| journal.enter(&label));
    }

    fn fail(&self, message: String) -> ! {
        fail(MATCHES_SPEC, message)
    }

    fn sees(&self, label: &str) {
        self.note(label);
        match self.next() {
            Some(Entry::Sees(wanted)) if wanted == label => self.advance(),
            Some(Entry::Sees(wanted)) => {
                self.fail(format!("the dispatcher does `{label}`, the spec `{wanted}`"))
            }
            _ => self.fail(format!("the dispatcher does `{label}`, and the spec does not")),
        }
    }

    fn deeds(&self, mut perform: impl FnMut(Deed) -> String) {
        while let Some(Entry::Does(deed, wanted)) = self.next() {
            self.note(deed);
            let result = perform(*deed);
            self.journal.into_iter().for_each(|journal| journal.leave(&result));
            if result != *wanted {
                self.fail(format!("at `{deed}`, the core says `{result}`, the spec `{wanted}`"));
            }
            self.advance();
        }
    }

    fn callback(&self, label: &str, perform: impl FnMut(Deed) -> String) -> Answer {
        self.sees(label);
        self.deeds(perform);
        let Some(Entry::Answers(answer)) = self.next() else { unreachable!("{label} is answered") };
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
        self.callback(&label, |deed| owners_deed!(self, &mut *context, deed))
    }

    fn backend_callback(&self, label: &str) -> Result<Progress, SystemError> {
        match self.callback(label, |deed| self.producers_deed(deed)) {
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

/// Making the calls.
impl Follower<'_> {
    fn host(&self) {
        let mut second = Tap(self, 1);
        let mut dispatcher = Dispatcher::new(Executor::new(self.home, (Tap(self, 0), &mut second)));
        loop {
            self.deeds(|deed| match deed {
                Deed::Start => {
                    let started = dispatcher.start().inspect(|gate| self.gate.set(*gate));
                    told(started.map(|gate| (gate.slot, gate.generation)))
                }
                Deed::Stop => {
                    dispatcher.stop();
                    String::new()
                }
                Deed::Policy { main, fatal_panics } => {
                    let main = (main != 0).then(|| self.task(main));
                    dispatcher.set_policy(Policy { main, fatal_panics });
                    String::new()
                }
                Deed::RivalBinds => told(self.home.0.register().map(|gate| self.rival_binds(gate))),
                Deed::RivalOpensWaits => self.rival_opens_waits(),
                deed => owners_deed!(self, dispatcher.executor_mut(), deed),
            });
            let Some(&Entry::Runs(budget)) = self.next() else { return };
            self.advance();
            self.note(budget.map_or("run".to_owned(), |budget| format!("run for {budget}")));
            let status = match budget {
                Some(budget) => dispatcher.run_for(budget, &mut Frames(self), &self),
                None => Status::Done(dispatcher.run(&mut Frames(self), &self)),
            };
            self.sees(&format!("return {}", self.describe(status)));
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

    fn producers_deed(&self, deed: Deed) -> String {
        let (rings, gate) = (Cell::new(0), self.gate.get());
        let notifier = Notifier::new(self.home, Hosted(|| rings.set(rings.get() + 1)), gate);
        let Notified { post, request } = match deed {
            Deed::Notify(it, value) => notifier.notify(wait(it), value),
            Deed::NotifyWake(Handle { slot, generation }) => {
                notifier.wake(WakeHandle { slot, generation })
            }
            Deed::Request => Notified { post: Post::Posted, request: Some(notifier.request()) },
            Deed::NotifyStop => Notified { post: Post::Posted, request: Some(notifier.stop()) },
            Deed::Deadline { source, millis } => {
                self.channels.borrow_mut()[source].timeout = millis.map(Duration::from_millis);
                return String::new();
            }
            Deed::Pin => return told(self.home.0.pin(gate)),
            Deed::Unpin => return told(self.home.0.unpin(gate)),
            Deed::Send { source, task } => {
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
struct Tap<'a>(&'a Follower<'a>, usize);

impl Source for Tap<'_> {
    fn drain<P: Profile>(&mut self, tasks: &mut Tasks<P>) {
        let Self(follower, source) = *self;
        let moment = match follower.home.0.inspect(follower.gate.get()) {
            None => follower.fail("a source is drained after the gate is retired".to_owned()),
            Some(gate) if gate.closed => Moment::Sealed,
            Some(gate) if gate.idle_armed => Moment::Armed,
            Some(gate) if gate.requested => Moment::BeforeAcknowledge,
            Some(_) => Moment::Awake,
        };
        let (label, woken) = follower.channels.borrow_mut()[source].drain(source, moment);
        label.iter().for_each(|label| follower.sees(label));
        woken.into_iter().for_each(|task| _ = tasks.wake(follower.task(task)));
    }

    fn timeout(&self) -> Option<Duration> {
        self.0.channels.borrow()[self.1].timeout
    }

    fn shut<P: Profile>(&mut self, _: &mut Tasks<P>) {
        let Self(follower, source) = *self;
        if !follower.home.0.inspect(follower.gate.get()).is_some_and(|gate| gate.closed) {
            follower.fail("a source is shut before the gate is sealed".to_owned());
        }
        follower.sees(&format!("shut source {source}"));
    }
}

struct Frames<'a>(&'a Follower<'a>);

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
        self.0.sees(&format!("end t{} {:?}", self.0.number(end.task), end.ending));
    }

    fn task_failed(&mut self, task: TaskId, _: Error) {
        self.0.sees(&format!("fail t{}", self.0.number(task)));
    }

    fn wait_ended(&mut self, wait: WaitHandle, outcome: Outcome) {
        self.0.sees(&format!("end wait {}:{} {outcome:?}", wait.slot, wait.generation));
    }
}

impl Backend for Follower<'_> {
    fn ring(&self) {
        self.sees("ring");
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
        self.sees("release");
    }
}
