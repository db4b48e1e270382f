//! What a dispatcher must do, as a loop over the spec that takes one step at a time.

use std::time::Duration;

use corogate_core::backend::{Progress, SystemError};
use corogate_spec::{
    Action, ActionKind, Config, End, Handle, Phase, Refusal, Resumed, Spec, Step, TaskId,
};

use super::tape::*;

/// Past this length of tape, everybody works towards the end of the run.
const LONG: usize = 400;

/// Who makes a call. Each may make all the calls of the one before it.
#[derive(Clone, Copy)]
pub(super) enum Caller {
    Producer,
    Frame,
    Host,
}

/// The step that the dispatcher takes next.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Next,
    Act,
    PrepareSleep,
    Wait,
    Wake,
    Join,
    Confirm,
    Pause,
    Release,
    BeginShutdown,
    Cancel,
    FinishShutdown,
    RetireWaits,
    Done,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Exit {
    Ended(TaskId, End),
    Stopped,
    Refused,
    BackendFailed,
}

pub(super) struct Reference {
    pub spec: Spec,
    pub random: fastrand::Rng,
    pub tape: Vec<Entry>,
    pub state: State,
    pub exit: Option<Exit>,
    /// From the confirm until the host has heard that the run is done.
    pub is_closing: bool,
    pub main: u64,
    pub fatal_panics: bool,
    pub channels: [Channel; SOURCES],
    /// The gate of the last start.
    pub gate: Handle,
    /// All that were ever given out, oldest first.
    pub waits: Vec<Handle>,
    pub wakers: Vec<Handle>,
    pub tasks: u64,
    pub frames: u64,
}

pub(super) fn record(seed: u64) -> Vec<Entry> {
    let config = Config {
        executors: EXECUTORS as u32,
        waits: WAITS as u32,
        tasks: TASKS as u32,
        awaits: AWAITS as u32,
        generation_bits: GENERATION_BITS,
        max_pins: Config::MAX_PINS_32,
    };
    let mut reference = Reference {
        spec: Spec::new(config),
        random: fastrand::Rng::with_seed(seed).fork(),
        tape: Vec::new(),
        state: State::Next,
        exit: None,
        is_closing: false,
        main: 0,
        fatal_panics: false,
        channels: Default::default(),
        gate: Handle { slot: 0, generation: 0 },
        waits: Vec::new(),
        wakers: Vec::new(),
        tasks: 0,
        frames: 0,
    };
    reference.host();
    reference.tape
}

impl Reference {
    pub fn is_winding_down(&self) -> bool {
        self.tape.len() > LONG
    }

    pub fn one_in(&mut self, odds: u32) -> bool {
        self.random.u32(..odds) == 0
    }

    fn host(&mut self) {
        while !self.is_winding_down() {
            if self.spec.phase() == Phase::Unbound && !self.one_in(16) {
                self.begin();
            }
            self.make_calls(Caller::Host);
            let budget =
                if self.one_in(4) { self.random.usize(..40) } else { self.random.usize(..8) };
            let budget = (!self.one_in(16)).then_some(budget);
            self.run(budget);
        }
        self.run(None);
        self.perform(HostCall::RivalOpensWaits);
    }

    fn run(&mut self, budget: Option<usize>) {
        self.tape.push(Entry::Run(budget));
        let status = match budget {
            Some(budget) => (0..budget).find_map(|_| self.step()),
            None => std::iter::repeat_with(|| self.step()).flatten().find(|it| *it == "done"),
        };
        let exit = match self.exit.unwrap_or(Exit::Stopped) {
            _ if status != Some("done") => String::new(),
            Exit::Ended(task, end) => format!(": t{} {end:?}", task.0),
            Exit::Stopped => ": stopped".to_owned(),
            Exit::Refused => ": refused".to_owned(),
            Exit::BackendFailed => ": the backend failed".to_owned(),
        };
        self.record_callback(format!("return {}{exit}", status.unwrap_or("busy")));
    }

    fn record_callback(&mut self, label: String) {
        self.tape.push(Entry::Callback(label));
    }

    fn record_return(&mut self, answer: Answer) {
        self.tape.push(Entry::Return(answer));
    }

    /// Returns the status, unless it is "busy".
    fn step(&mut self) -> Option<&'static str> {
        let (next, status) = match self.state {
            State::Next => (self.next(), None),
            State::Act => (self.act(), None),
            State::PrepareSleep => (self.prepare_sleep(), None),
            State::Wait => (Ok(State::Wake), self.wait()),
            State::Wake => (self.polling(Spec::wake).map(|()| State::Next), None),
            State::Join => match self.is_later("join") {
                true => (Ok(State::Join), Some("joining")),
                false => (Ok(State::Confirm), None),
            },
            State::Confirm => (self.confirm(), None),
            State::Pause => (Ok(State::Confirm), self.is_later("pause").then_some("joining")),
            State::Release => {
                self.record_callback("release".to_owned());
                let is_closed = self.spec.phase() == Phase::Closed;
                (Ok(if is_closed { State::BeginShutdown } else { State::RetireWaits }), None)
            }
            State::BeginShutdown => (self.spec.begin_shutdown().map(|()| State::Cancel), None),
            State::Cancel => {
                let action = self.spec.next_cancel();
                (action.map(|it| it.map_or(State::FinishShutdown, |_| State::Act)), None)
            }
            State::FinishShutdown => {
                (self.spec.finish_shutdown().map(|()| State::RetireWaits), None)
            }
            State::RetireWaits => (self.retire_wait(), None),
            State::Done => {
                self.is_closing = false;
                (Ok(State::Done), Some("done"))
            }
        };
        if next.is_err() {
            self.exit = Some(Exit::Refused);
        }
        self.state = next.unwrap_or(State::Done);
        status
    }

    fn drain(&mut self, gate_state: GateState) {
        for source in 0..SOURCES {
            let (label, tasks) = self.channels[source].drain(source, gate_state);
            self.tape.extend(label.map(Entry::Callback));
            tasks.into_iter().for_each(|task| _ = self.spec.wake_task(TaskId(task)));
        }
    }

    fn drain_around_acknowledge(&mut self, was_requested: bool) {
        self.drain(if was_requested { GateState::BeforeAcknowledge } else { GateState::Awake });
        self.drain(GateState::Awake);
    }

    /// The spec has no sources, so they are drained right after its own poll.
    fn polling(&mut self, poll: fn(&mut Spec) -> Result<(), Refusal>) -> Result<(), Refusal> {
        let was_requested = self.spec.observe(self.gate);
        poll(&mut self.spec).map(|()| self.drain_around_acknowledge(was_requested))
    }

    fn shut_sources(&mut self) -> State {
        (0..SOURCES).for_each(|source| self.record_callback(format!("shut source {source}")));
        State::Join
    }

    fn next(&mut self) -> Result<State, Refusal> {
        self.polling(Spec::poll)?;
        if self.exit.is_some() {
            return self.spec.begin_teardown().map(|()| self.shut_sources());
        }
        if self.spec.is_stopping() {
            self.exit = Some(Exit::Stopped);
            return Ok(State::Next);
        }
        if self.spec.next_task()?.is_some() {
            return Ok(State::Act);
        }
        if self.spec.tasks().len() == 0 && !self.spec.keeps_alive() {
            self.exit = Some(Exit::Stopped);
            return Ok(State::Next);
        }
        Ok(State::PrepareSleep)
    }

    fn prepare_sleep(&mut self) -> Result<State, Refusal> {
        self.polling(Spec::poll)?;
        if !self.spec.prepare_sleep()? {
            return Ok(State::Next);
        }
        self.drain(GateState::Armed);
        Ok(State::Wait)
    }

    fn wait(&mut self) -> Option<&'static str> {
        // A request since the commit has rung the doorbell, so it is no reason to skip the wait.
        if self.exit.is_some() || !self.spec.has_nothing_to_do() {
            return None;
        }
        let name = match self.channels.iter().filter_map(|channel| channel.timeout).min() {
            None => "wait".to_owned(),
            Some(Duration::ZERO) => return None,
            Some(timeout) => format!("wait for {timeout:?}"),
        };
        if self.is_winding_down() || self.one_in(32) {
            self.record_callback(name);
            self.record_return(Answer::Backend(Err(SystemError(5))));
            self.exit = Some(Exit::BackendFailed);
            return None;
        }
        self.is_later(&name).then_some("asleep")
    }

    /// A call of the backend, during which producers have their turn.
    fn is_later(&mut self, name: &str) -> bool {
        self.record_callback(name.to_owned());
        self.make_calls(Caller::Producer);
        if name == "pause" {
            self.perform(HostCall::Unpin);
        }
        let progress = if self.one_in(2) { Progress::Later } else { Progress::Now };
        self.record_return(Answer::Backend(Ok(progress)));
        progress == Progress::Later
    }

    fn act(&mut self) -> Result<State, Refusal> {
        let action = self.spec.action().ok_or(Refusal("no action is outstanding"))?;
        match action.kind {
            ActionKind::CheckResume | ActionKind::CheckDestroy => {
                let (done, lies) = (action.kind == ActionKind::CheckDestroy, self.one_in(128));
                self.record_callback(format!("check f{}", action.frame));
                self.record_return(Answer::IsDone(done != lies));
                self.exit = self.exit.or(lies.then_some(Exit::Refused));
                self.spec.checked(action, done).map(|_| State::Act)
            }
            ActionKind::Resume if self.is_unwanted(action) => self.put_back(action),
            ActionKind::Resume => self.resume(action),
            _ => self.destroy(action),
        }
    }

    fn put_back(&mut self, action: Action) -> Result<State, Refusal> {
        let step = self.spec.resumed(action, Resumed::Yield)?;
        Ok(if matches!(step, Step::Action(_)) { State::Act } else { State::Next })
    }

    fn is_unwanted(&self, resume: Action) -> bool {
        let is_cancelled = self.spec.task(resume.task).is_some_and(|task| task.cancelled);
        self.exit.is_some() || self.spec.is_stopping() || is_cancelled
    }

    /// A full table ends only the task that found it so, unless its panic would end the run.
    fn overflow(&mut self, orphan: u64, action: Action) -> Result<(), Refusal> {
        self.record_callback(format!("fail t{}", action.task.0));
        self.destroy_frame(orphan, action);
        let is_last = self.spec.tasks().len() == 1 && !self.spec.keeps_alive();
        if is_last || self.fatal_panics || self.main == action.task.0 {
            self.exit = Some(Exit::Refused);
            return Ok(());
        }
        self.spec.cancel(action.task)
    }

    fn resume(&mut self, action: Action) -> Result<State, Refusal> {
        self.record_callback(format!(
            "resume f{} of t{} as action {}",
            action.frame, action.task.0, action.id
        ));
        self.make_calls(Caller::Frame);
        let why = self.choose_suspension();
        self.record_return(Answer::Resumed(why));
        match self.spec.resumed(action, why) {
            Ok(Step::Action(_)) => Ok(State::Act),
            Ok(_) => Ok(State::Next),
            Err(_) => {
                match why {
                    Resumed::Await(orphan) => self.overflow(orphan, action)?,
                    _ => self.exit = Some(Exit::Refused),
                }
                self.put_back(action)
            }
        }
    }

    fn destroy_frame(&mut self, frame: u64, action: Action) {
        self.record_callback(format!(
            "destroy f{frame} of t{} as action {}",
            action.task.0, action.id
        ));
        self.make_calls(Caller::Frame);
        self.record_return(Answer::Nothing);
    }

    fn destroy(&mut self, action: Action) -> Result<State, Refusal> {
        self.destroy_frame(action.frame, action);
        let was_requested = self.spec.observe(self.gate);
        Ok(match self.spec.destroyed(action)? {
            Step::Ended(task, end) => {
                let is_fatal = self.fatal_panics && matches!(end, End::Panic(_));
                let is_shutdown = self.spec.phase() == Phase::ShuttingDown;
                self.task_ended(task, end, !is_shutdown && (is_fatal || self.main == task.0));
                if is_shutdown { State::Cancel } else { State::Next }
            }
            Step::TerminalClose => {
                self.drain_around_acknowledge(was_requested);
                self.shut_sources()
            }
            _ => State::Act,
        })
    }

    fn task_ended(&mut self, task: TaskId, end: End, ends_the_run: bool) {
        self.record_callback(format!("end t{} {end:?}", task.0));
        if ends_the_run && matches!(self.exit, None | Some(Exit::Stopped)) {
            self.exit = Some(Exit::Ended(task, end));
        }
    }

    fn confirm(&mut self) -> Result<State, Refusal> {
        if !self.spec.is_joined() {
            return Ok(State::Pause);
        }
        self.drain(GateState::Sealed);
        self.is_closing = true;
        if self.spec.phase() == Phase::Closing {
            self.spec.confirm_close()?;
        } else {
            let (task, end) = self.spec.confirm_terminal()?;
            self.task_ended(task, end, true);
        }
        Ok(State::Release)
    }

    fn retire_wait(&mut self) -> Result<State, Refusal> {
        let oldest = self.waits.iter().copied().find(|wait| self.spec.wait(*wait).is_some());
        let Some(wait) = oldest else { return Ok(State::Done) };
        let outcome = self.finish(wait)?;
        self.record_callback(format!("end wait {}:{} {outcome:?}", wait.slot, wait.generation));
        Ok(State::RetireWaits)
    }
}
