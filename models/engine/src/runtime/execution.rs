//! One run of a model, in which each thread runs its code once, straight through. Whoever holds
//! the execution decides which thread takes each step.

use std::sync::Arc;

use super::context::{Arrival, Mode, Next};
use super::coroutine::{Progress, StepRun};
use crate::memory::{Accessed, Choice, LastWritesOnly, Memory, MemoryModel};
use crate::model::{Blocked, Coverage, Event, Flow, Halt, Model, Note, StepEffects, Touch};
use crate::op::{LocationId, Op};

/// One step of a schedule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Move {
    /// The thread that makes its next operation.
    pub thread: usize,
    /// How that operation is decided.
    pub choice: Choice,
}

/// One line of an execution's record.
#[derive(Clone, Debug)]
pub(crate) enum Entry {
    Step { op: Op, result: u64, accessed: Option<Accessed> },
    Touch(Touch),
    Enter(String),
    Leave(String),
    Note(Note),
}

/// The most steps of a script in a row that make no atomic operation.
pub(crate) const MAX_SILENT_STEPS: usize = 10_000;

pub(crate) fn local_divergence() -> Halt {
    Halt::Unsearchable("a thread loops for ever without touching shared memory".into())
}

struct Thread {
    run: StepRun,
    next: Option<Next>,
}

/// One run of a model, whose holder decides which thread takes each step.
pub struct Execution {
    threads: Vec<Thread>,
    memory: Memory,
    effects: StepEffects,
    mode: Mode,
    keeps_history: bool,
    /// The steps taken so far.
    pub moves: Vec<Move>,
    /// Set by the step that ends the execution badly.
    pub halt: Option<Halt>,
    /// What each thread did, in order. Empty unless recording.
    pub(crate) record: Vec<(usize, Entry)>,
    /// The thread whose own code or event halted it, if one did.
    pub(crate) halted_thread: Option<usize>,
    /// Last, so that it outlives the copies of its threads.
    model: Arc<Model>,
}

impl Execution {
    /// Runs each thread up to its first operation.
    pub fn start(model: &Arc<Model>, memory: MemoryModel) -> Self {
        Self::start_in(model, memory, Mode::Plain)
    }

    pub(crate) fn start_in(model: &Arc<Model>, memory: MemoryModel, mode: Mode) -> Self {
        let programs = model.threads.iter().map(|thread| thread.program.duplicate());
        let runs = programs.map(|program| StepRun::new(&model.settings, program, mode));
        let mut execution = Self {
            threads: runs.map(|run| Thread { run, next: None }).collect(),
            memory: model.initial_memory(memory, true),
            effects: StepEffects::default(),
            mode,
            keeps_history: memory == MemoryModel::Rc11,
            moves: Vec::new(),
            halt: model.setup_failure.clone(),
            record: Vec::new(),
            halted_thread: None,
            model: model.clone(),
        };
        if execution.halt.is_none() {
            let started = (0..model.threads.len()).try_for_each(|it| execution.resume(it, 0));
            execution.halt = started.and_then(|()| execution.check()).err();
        }
        execution
    }

    /// The memory after the steps so far.
    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    /// What the steps so far have reached.
    pub fn coverage(&self) -> Coverage {
        self.effects.coverage
    }

    /// The operation that a thread will make next. None once it has finished.
    pub fn next_op(&self, thread: usize) -> Option<&Op> {
        Some(&self.threads.get(thread)?.next.as_ref()?.op)
    }

    /// Whether the thread's next operation starts another round of a wait loop.
    pub fn is_spinning(&self, thread: usize) -> bool {
        matches!(self.threads[thread].next, Some(Next { arrival: Arrival::Again { .. }, .. }))
    }

    /// Whether the thread can take a step.
    pub fn is_enabled(&self, thread: usize) -> bool {
        self.next_op(thread).is_some_and(|op| self.memory.is_enabled(op))
    }

    /// Whether it has halted, or no thread can take a step.
    pub fn is_over(&self) -> bool {
        self.halt.is_some() || !(0..self.threads.len()).any(|thread| self.is_enabled(thread))
    }

    /// Every move that can come next.
    pub fn enabled_moves(&self) -> Vec<Move> {
        let mut moves = Vec::new();
        for thread in 0..self.threads.len() {
            if let Some(op) = self.next_op(thread) {
                self.memory.choices(thread, op, |choice| moves.push(Move { thread, choice }));
            }
        }
        moves
    }

    /// Takes one of the [enabled moves](Self::enabled_moves), and returns the operation's result.
    pub fn step(&mut self, step: Move) -> u64 {
        let Move { thread, choice } = step;
        let op = self.next_op(thread).expect("only an enabled thread steps").clone();
        let performed =
            self.model.perform(&mut self.memory, &mut self.effects, (thread, &op), choice);
        let result = performed.result;
        self.moves.push(step);
        if self.mode == Mode::Recording {
            self.record.push((thread, Entry::Step { op, result, accessed: performed.accessed }));
        }
        let resumed =
            performed.checked.map_err(Halt::from).and_then(|()| self.resume(thread, result));
        self.halt = resumed.and_then(|()| self.check()).err();
        if !self.keeps_history {
            self.memory.compact(&LastWritesOnly);
        }
        result
    }

    /// From now on every access takes the last write, so that a long run needs no history.
    pub(crate) fn drop_history(&mut self) {
        self.keeps_history = false;
    }

    /// The bits that a location has.
    pub(crate) fn mask_of(&self, location: LocationId) -> u64 {
        self.model.locations[location.index()].mask
    }

    /// The line of the panic that halted it, if one did.
    pub(crate) fn panicked_at(&self) -> Option<corogate_trace::Location> {
        self.threads[self.halted_thread?].run.panicked_at()
    }

    /// Runs a thread up to its next operation, through as many steps of its script as that takes.
    fn resume(&mut self, thread: usize, result: u64) -> Result<(), Halt> {
        self.threads[thread].next = None;
        let mut silent_steps = 0;
        while silent_steps < MAX_SILENT_STEPS {
            let Thread { run, next } = &mut self.threads[thread];
            let (progress, events) = (run.resume(result), run.take_events());
            let goes_on = matches!(progress, Progress::Returned(Flow::Continue));
            if let Progress::Op(wanted) = progress {
                *next = Some(wanted);
            } else if goes_on {
                silent_steps += usize::from(run.is_silent());
                *run = StepRun::new(&self.model.settings, run.take_program(), self.mode);
            }
            events.into_iter().try_for_each(|event| self.absorb(thread, event))?;
            if !goes_on {
                return Ok(());
            }
        }
        Err(local_divergence())
    }

    fn absorb(&mut self, thread: usize, event: Event) -> Result<(), Halt> {
        let absorbed = self.model.absorb(&mut self.memory, &mut self.effects, (thread, &event));
        if absorbed.is_err() {
            self.halted_thread = Some(thread);
        }
        let entry = match event {
            Event::Touch(touch) if self.mode == Mode::Recording => Entry::Touch(touch),
            Event::Enter(label) => Entry::Enter(label),
            Event::Leave(result) => Entry::Leave(result),
            Event::Note(note) => Entry::Note(note),
            _ => return absorbed,
        };
        self.record.push((thread, entry));
        absorbed
    }

    fn check(&mut self) -> Result<(), Halt> {
        self.model.check_state(&mut self.memory, &mut self.effects)?;
        if self.is_over() {
            let waiting = self.threads.iter().map(|thread| thread.next.as_ref()).enumerate();
            let blocked: Vec<Blocked<'_>> =
                waiting.filter_map(|(thread, next)| Some((thread, &next?.op))).collect();
            self.model.check_end(&mut self.memory, &mut self.effects, &blocked)?;
        }
        Ok(())
    }
}
