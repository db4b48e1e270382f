//! Sequences with hundreds of tasks, posts, wakes, pins or gates at once.
//!
//! A counter that wraps, or a loop that gives up, shows only past some size, and that size is
//! mostly a power of two. Random calls never pile up so far, so these come in waves.

use corogate_spec::{ActionKind, Phase, Spec, Wait};

use super::choices::Choices;
use crate::lang::{
    ActionRef, Call, GateOp, HandleRef, How, Kind, Name, PlainOp, ProducerCall, Reply, Settings,
    WaitOp, Word, WordBits,
};
use crate::play::SpecSide;

/// The powers of two around which an input chooses its size.
const POWERS: [u32; 8] = [3, 4, 5, 6, 7, 8, 9, 10];

/// What all the tasks do in one wave.
#[derive(Clone, Copy, PartialEq)]
enum Habit {
    Park,
    Suspend,
    Yield,
    /// Each task takes one of the above, by its number.
    Mixed,
}

/// The calls that `input` stands for. It also chooses the size, unless that is given.
pub(super) fn calls(size: Option<u32>, input: &[u8]) -> (Settings, Vec<Call>) {
    let mut choices = Choices::new(input);
    let size = size.unwrap_or_else(|| (1 << choices.pick(&POWERS)) + choices.below(3) - 1);
    let word_bits = choices.pick(&[WordBits::W64, WordBits::W32]);
    // A large registry has fewer generations on 32-bit words, which the spec cannot know.
    let generation_bits = 10;
    let settings = Settings {
        executors: size,
        waits: size,
        tasks: size,
        awaits: size,
        word_bits,
        generation_bits,
    };
    let mut crowd = Crowd { choices, size, side: SpecSide::new(&settings), calls: Vec::new() };
    crowd.gates();
    crowd.life();
    (settings, crowd.calls)
}

struct Crowd<'a> {
    choices: Choices<'a>,
    size: u32,
    side: SpecSide,
    calls: Vec<Call>,
}

impl Crowd<'_> {
    fn spec(&self) -> &Spec {
        self.side.spec()
    }

    fn call(&mut self, call: Call) -> Reply {
        self.calls.push(call);
        self.side.call(&call).expect("each name comes from an earlier call")
    }

    fn plain(&mut self, op: PlainOp) -> Reply {
        self.call(Call::Plain(op))
    }

    fn produce(&mut self, call: ProducerCall) {
        self.call(Call::Producer(call));
    }

    fn repeat(&mut self, call: Call) {
        for _ in 0..self.size {
            self.call(call);
        }
    }

    /// The handle that `call` creates, unless it is refused.
    fn create(&mut self, call: Call) -> Option<HandleRef> {
        match self.call(call) {
            Reply::Name(name) => Some(HandleRef::Named(name)),
            _ => None,
        }
    }

    /// Oldest first, newest first, or shuffled.
    fn reorder<T>(&mut self, items: &mut [T]) {
        match self.choices.below(3) {
            0 => {}
            1 => items.reverse(),
            _ => fastrand::Rng::with_seed(self.choices.value()).shuffle(items),
        }
    }

    /// Fills the registry, and empties it again.
    fn gates(&mut self) {
        let mut gates = Vec::new();
        while let Some(gate) = self.create(Call::Plain(PlainOp::Register)) {
            gates.push(gate);
        }
        self.plain(PlainOp::CanRelease);
        self.reorder(&mut gates);
        for gate in gates {
            for op in [GateOp::Seal, GateOp::Quiesce, GateOp::Retire] {
                self.call(Call::Gate(op, gate));
            }
        }
    }

    /// A full executor, through a wave of posts, one of wakes, and a third that its close cuts into.
    fn life(&mut self) {
        let gate = self.create(Call::Plain(PlainOp::Register)).expect("the registry is empty");
        self.call(Call::Gate(GateOp::Bind, gate));
        self.repeat(Call::Spawn(None));
        self.call(Call::Spawn(None));
        self.deepen_one_task();
        for habit in [Habit::Park, Habit::Suspend] {
            let handles = self.run_each(habit);
            self.deliver(gate, handles);
            self.retire_waits();
        }
        let habit = self.choices.pick(&[Habit::Park, Habit::Suspend, Habit::Yield, Habit::Mixed]);
        let handles = self.run_each(habit);
        if self.choices.one_in(2) {
            self.post_each(gate, handles);
        }
        if self.choices.one_in(4) {
            for number in 1..=self.size {
                self.call(Call::Cancel(Kind::Task.name(number)));
            }
        }
        self.close(gate);
        self.retire_waits();
        self.plain(PlainOp::CanRelease);
    }

    /// Answers actions until a frame is to be resumed, or the task's turn is over.
    fn until_resume(&mut self) -> Option<ActionRef> {
        loop {
            let action = self.spec().action()?;
            let named = ActionRef { frame: self.side.names().frame_at(action.frame), nth: None };
            self.call(match action.kind {
                ActionKind::Resume => return Some(named),
                ActionKind::CheckResume => Call::Checked(named, false),
                ActionKind::CheckDestroy => Call::Checked(named, true),
                _ => Call::Destroyed(named),
            });
        }
    }

    fn next_resume(&mut self) -> Option<(Name, ActionRef)> {
        self.plain(PlainOp::Next);
        let task = self.side.names().task_name(self.spec().action()?.task);
        Some((task, self.until_resume()?))
    }

    fn deepen_one_task(&mut self) {
        self.plain(PlainOp::Next);
        while let Some(action) = self.until_resume() {
            if self.call(Call::Resumed(action, How::Await(None))) == Reply::REFUSED {
                self.call(Call::Resumed(action, How::Yield));
            }
        }
    }

    /// Gives each ready task one turn. Returns the waits and wakers that will ready them again.
    fn run_each(&mut self, habit: Habit) -> Vec<HandleRef> {
        let mut handles = Vec::new();
        let ready = self.spec().ready().len();
        for turn in 0..ready {
            let Some((task, action)) = self.next_resume() else { break };
            let habit = match habit {
                Habit::Mixed => [Habit::Park, Habit::Suspend, Habit::Yield][turn % 3],
                plain => plain,
            };
            let handle = match habit {
                Habit::Park => self.create(Call::Plain(PlainOp::WaitOpen)),
                _ => self.create(Call::Waker(task)),
            };
            let how = match (habit, handle) {
                (Habit::Park, Some(wait)) => How::Park(wait),
                (Habit::Suspend, _) => How::Suspend,
                _ => How::Yield,
            };
            self.call(Call::Resumed(action, how));
            handles.extend(handle);
        }
        handles
    }

    fn post_each(&mut self, gate: HandleRef, mut handles: Vec<HandleRef>) {
        self.reorder(&mut handles);
        let requests = self.choices.one_in(2);
        for (value, handle) in (1..).zip(handles) {
            let is_wait = matches!(handle, HandleRef::Named(Name { kind: Kind::Wait, .. }));
            self.produce(match (is_wait, requests) {
                (true, true) => ProducerCall::Notify(handle, gate, value),
                (true, false) => ProducerCall::Post(handle, value),
                (false, true) => ProducerCall::NotifyWake(handle, gate),
                (false, false) => ProducerCall::PostWake(handle),
            });
        }
    }

    /// One poll must ready all the tasks, whether their waits were posted or cancelled.
    fn deliver(&mut self, gate: HandleRef, handles: Vec<HandleRef>) {
        self.plain(PlainOp::PrepareSleep);
        if self.spec().wait_count() != 0 && self.choices.one_in(4) {
            for wait in handles {
                self.call(Call::Wait(WaitOp::Close, wait));
                self.call(Call::Wait(WaitOp::Quiesce, wait));
            }
        } else {
            self.post_each(gate, handles);
            // The last call again and again, as duplicates, and then as many requests.
            self.repeat(*self.calls.last().expect("calls were made"));
            self.repeat(Call::Producer(ProducerCall::Request(gate)));
        }
        self.plain(PlainOp::Wake);
    }

    fn retire_waits(&mut self) {
        let names = (1..=self.side.names().count(Kind::Wait)).map(|it| Kind::Wait.name(it));
        let mut waits: Vec<_> = names.map(HandleRef::Named).collect();
        self.reorder(&mut waits);
        let abandons = self.choices.one_in(4);
        for wait in waits {
            let live = self.side.handle(wait).ok().and_then(|handle| self.spec().wait(handle));
            let Some(&Wait { consumed, .. }) = live else { continue };
            if abandons {
                self.call(Call::Wait(WaitOp::Abandon, wait));
                continue;
            }
            let reads = if consumed { WaitOp::Outcome } else { WaitOp::Take };
            for op in [WaitOp::Close, WaitOp::Quiesce, reads, WaitOp::Retire] {
                self.call(Call::Wait(op, wait));
            }
        }
    }

    /// Closes in one of the three ways, while a crowd holds pins.
    fn close(&mut self, gate: HandleRef) {
        self.repeat(Call::Producer(ProducerCall::Pin(gate)));
        if self.choices.one_in(2) {
            let how = self.choices.pick(&[How::Return, How::Panic(7)]);
            self.end_each_ready_task(how);
        }
        if self.spec().phase() == Phase::Awake && self.plain(PlainOp::BeginClose) == Reply::REFUSED
        {
            self.plain(PlainOp::BeginTeardown);
        }
        let is_terminal = self.spec().phase() != Phase::Closing;
        let confirm = if is_terminal { PlainOp::ConfirmTerminal } else { PlainOp::ConfirmClose };
        while self.plain(confirm) == Reply::REFUSED {
            self.produce(ProducerCall::Unpin(gate));
        }
        self.plain(PlainOp::BeginShutdown);
        while self.spec().tasks().len() != 0 {
            self.plain(PlainOp::NextCancel);
            self.until_resume();
        }
        self.plain(PlainOp::FinishShutdown);
    }

    fn end_each_ready_task(&mut self, how: How) {
        while self.spec().phase() == Phase::Awake && self.plain(PlainOp::Next) != Word::Idle.into()
        {
            while let Some(action) = self.until_resume() {
                self.call(Call::Resumed(action, how));
            }
        }
    }
}
