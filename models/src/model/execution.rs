//! One run of a model, in which each thread is a coroutine that runs its code once, straight
//! through. Whoever holds the execution decides which thread takes each step.

use std::cell::{Cell, RefCell};
use std::ptr::NonNull;
use std::rc::Rc;
use std::sync::Arc;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};

use super::{
    Abandoned, Blocked, Context, Event, Flow, Halt, Memory, Model, Note, Op, Port, Program, Tally,
};

const STACK_BYTES: usize = 512 << 10;

/// One step of a schedule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Move {
    pub thread: usize,
    /// The alternative of a choice, or the value that a load sees under weak memory.
    pub pick: Option<u64>,
}

/// One line of an execution's record.
#[derive(Clone, Debug)]
pub(crate) enum Entry {
    /// An operation, its result, and its word's latest value before and after it.
    Step {
        op: Op,
        result: u64,
        before: u64,
        after: u64,
    },
    Enter(String),
    Leave(String),
    Note(Note),
}

/// A thread yields its next operation, and is resumed with the result, or with `None` to end it.
type Fiber = Coroutine<Option<u64>, Op, (), DefaultStack>;
type FiberYielder = Yielder<Option<u64>, Op>;

#[derive(Default)]
struct FiberPort {
    yielder: Cell<Option<NonNull<FiberYielder>>>,
    events: RefCell<Vec<Event>>,
}

impl Port for FiberPort {
    fn perform(&self, op: Op) -> u64 {
        let yielder = self.yielder.get().expect("set when the fiber starts");
        // SAFETY: this port is the current one only while its own fiber runs, and the yielder
        // lives as long as the fiber's body.
        let yielder = unsafe { yielder.as_ref() };
        yielder.suspend(op).unwrap_or_else(|| Abandoned::unwind())
    }

    fn event(&self, event: Event) {
        self.events.borrow_mut().push(event);
    }
}

thread_local! {
    /// Mapping a stack costs more than most executions do.
    static SPARE_STACKS: RefCell<Vec<DefaultStack>> = const { RefCell::new(Vec::new()) };
}

struct Thread {
    fiber: Fiber,
    context: Rc<Context>,
    port: Rc<FiberPort>,
    next: Option<Op>,
}

/// The most steps of a script in a row that make no atomic operation.
pub(crate) const MAX_SILENT_STEPS: usize = 10_000;

pub(crate) fn endless_silence() -> Halt {
    Halt::Unsearchable("a thread loops for ever without touching shared memory".into())
}

impl Thread {
    fn new(model: &Model, mut program: Box<dyn Program>, recording: bool) -> Self {
        let port = Rc::new(FiberPort::default());
        let context = Context::new(model.settings.clone(), port.clone(), recording);
        let spare = SPARE_STACKS.with_borrow_mut(Vec::pop);
        let stack =
            spare.unwrap_or_else(|| DefaultStack::new(STACK_BYTES).expect("memory for a stack"));
        let (own_port, own_context) = (port.clone(), context.clone());
        let fiber = Fiber::with_stack(stack, move |yielder, _| {
            own_port.yielder.set(Some(yielder.into()));
            let mut silent = 0;
            while own_context.step(program.as_mut()) == Some(Flow::Continue) {
                silent = if super::earlier_ops(<[_]>::is_empty) { silent + 1 } else { 0 };
                if silent == MAX_SILENT_STEPS {
                    return own_port.event(Event::Halt(endless_silence()));
                }
            }
        });
        Self { fiber, context, port, next: None }
    }

    fn resume(&mut self, result: Option<u64>) {
        self.next = match self.context.enter(|| self.fiber.resume(result)) {
            CoroutineResult::Yield(op) => Some(op),
            CoroutineResult::Return(()) => None,
        };
    }
}

pub(crate) struct Execution {
    model: Arc<Model>,
    threads: Vec<Thread>,
    memory: Memory,
    pub tally: Tally,
    /// The steps taken so far.
    pub moves: Vec<Move>,
    /// What each thread did, in order. Empty unless recording.
    pub record: Vec<(usize, Entry)>,
    recording: bool,
    /// Set by the step that ends the execution badly.
    pub halt: Option<Halt>,
    /// The thread whose own code or event did that, if one did.
    pub halted_thread: Option<usize>,
}

impl Execution {
    /// Runs each thread up to its first operation.
    pub fn start(model: &Arc<Model>, memory: Memory, recording: bool) -> Self {
        let programs = model.threads.iter().map(|thread| thread.program.duplicate());
        let mut execution = Self {
            threads: programs.map(|program| Thread::new(model, program, recording)).collect(),
            model: model.clone(),
            memory,
            tally: Tally::default(),
            moves: Vec::new(),
            record: Vec::new(),
            recording,
            halt: None,
            halted_thread: None,
        };
        let born = model.stillborn.clone().map_or(Ok(()), Err);
        let mut threads = 0..model.threads.len();
        let started =
            born.and_then(|()| threads.try_for_each(|thread| execution.resume(thread, 0)));
        execution.halt = started.and_then(|()| execution.check()).err();
        execution
    }

    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    /// The operation that a thread will make next. None once it has finished.
    pub fn next_op(&self, thread: usize) -> Option<&Op> {
        self.threads.get(thread)?.next.as_ref()
    }

    pub fn is_enabled(&self, thread: usize) -> bool {
        self.next_op(thread).is_some_and(|op| self.memory.is_enabled(op))
    }

    /// Whether it has halted, or no thread can take a step.
    pub fn is_over(&self) -> bool {
        self.halt.is_some() || !(0..self.threads.len()).any(|thread| self.is_enabled(thread))
    }

    /// Lets an enabled thread make its next operation, and returns the result.
    pub fn step(&mut self, step: Move) -> u64 {
        let Move { thread, pick } = step;
        let op = self.threads[thread].next.clone().expect("only an enabled thread steps");
        let latest = |memory: &Memory| op.word.map_or(0, |word| memory.get(word));
        let before = latest(&self.memory);
        let (result, checked) =
            self.model.apply(&mut self.memory, &mut self.tally, (thread, &op), pick);
        self.moves.push(step);
        if self.recording {
            let after = latest(&self.memory);
            self.record.push((thread, Entry::Step { op, result, before, after }));
        }
        let resumed = checked.map_err(Halt::from).and_then(|()| self.resume(thread, result));
        self.halt = resumed.and_then(|()| self.check()).err();
        result
    }

    fn resume(&mut self, thread: usize, result: u64) -> Result<(), Halt> {
        self.threads[thread].resume(Some(result));
        for event in self.threads[thread].port.events.take() {
            let absorbed = self.model.absorb(&mut self.memory, &mut self.tally, &event);
            absorbed.inspect_err(|_| self.halted_thread = Some(thread))?;
            let entry = match event {
                Event::Enter(label) => Entry::Enter(label),
                Event::Leave(result) => Entry::Leave(result),
                Event::Note(note) => Entry::Note(note),
                _ => continue,
            };
            self.record.push((thread, entry));
        }
        Ok(())
    }

    fn check(&mut self) -> Result<(), Halt> {
        self.model.check_state(&mut self.memory, &mut self.tally)?;
        if self.is_over() {
            let waiting = self.threads.iter().map(|thread| thread.next.as_ref()).enumerate();
            let blocked: Vec<Blocked<'_>> =
                waiting.filter_map(|(at, op)| Some((at, op?))).collect();
            self.model.check_end(&mut self.memory, &mut self.tally, &blocked)?;
        }
        Ok(())
    }
}

impl Drop for Execution {
    fn drop(&mut self) {
        for mut thread in self.threads.drain(..) {
            // A thread that catches the unwinding and goes on is simply told again.
            while thread.fiber.started() && !thread.fiber.done() {
                thread.resume(None);
            }
            if thread.fiber.done() {
                let stack = thread.fiber.into_stack();
                let _ = SPARE_STACKS.try_with(|spare| spare.borrow_mut().push(stack));
            }
        }
    }
}
