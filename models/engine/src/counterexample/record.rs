//! Runs a schedule on the real code, and writes down what each thread did.

use std::collections::HashMap;
use std::sync::Arc;

use corogate_trace::{Call, Ending, Origin, Starved, Step, StepKind, Thread, Trace, Value, Word};

use super::graph;
use crate::memory::{Accessed, MemoryModel};
use crate::model::{Halt, Model, NO_DATA_RACE, Note, Role, Touch, Violation};
use crate::op::{Effect, LocationId, Op, Source};
use crate::result::Counterexample;
use crate::runtime::{Entry, Execution, Mode};

const PASSES_AGAIN: &str = "the code is not deterministic: a schedule failed once and then passed";

/// What a trace is made from, each with its thread.
enum Line {
    Entry(Entry),
    /// The thread has come to a block that it cannot pass yet.
    Blocked(Op),
    LoopStart,
}

pub(super) struct Recorded {
    /// With all that the execution itself tells.
    pub trace: Trace,
    /// The operations of its steps.
    pub ops: Vec<Op>,
    /// Every line that it names.
    pub sources: Vec<Source>,
}

impl Line {
    fn source(&self) -> Option<Source> {
        match self {
            Self::Entry(Entry::Step { op, .. }) | Self::Blocked(op) => Some(op.source),
            Self::Entry(Entry::Touch(touch)) => Some(touch.source),
            Self::Entry(Entry::Note(note)) => note.source,
            _ => None,
        }
    }
}

/// `Err` says why there is no trace.
pub(super) fn record(model: &Arc<Model>, found: &Counterexample) -> Result<Recorded, String> {
    let (execution, lines) = run(model, found);
    let halt = if found.loop_start.is_some() { Some(&found.halt) } else { execution.halt.as_ref() };
    let violation = match halt.ok_or(PASSES_AGAIN)? {
        Halt::Violation(violation) => violation,
        Halt::Unsearchable(reason) => return Err(reason.clone()),
    };
    let entries = lines.iter().enumerate().filter_map(|(index, (thread, line))| match line {
        Line::Entry(entry) => Some((index, *thread, entry)),
        _ => None,
    });
    // An interleaving on the latest values keeps every axiom.
    if found.memory == MemoryModel::Rc11
        && let Some(axiom) = graph::broken_axiom(entries.clone(), found.memory)
    {
        return Err(format!("a bug in corogate: it found an execution that breaks {axiom}"));
    }
    let sources = lines.iter().filter_map(|(_, line)| line.source()).collect();
    let ops = entries.clone().filter_map(|(.., entry)| match entry {
        Entry::Step { op, .. } => Some(op.clone()),
        _ => None,
    });
    let ops = ops.collect();
    let race = is_race(model, violation).then(|| graph::race(model, entries, found.memory));

    let mut builder = TraceBuilder::new(model, found.memory, race.flatten());
    for (index, (thread, line)) in lines.into_iter().enumerate() {
        builder.add(thread, index, line);
    }
    let mut trace = builder.finish(&execution);
    trace.property = violation.property.to_owned();
    trace.message = violation.message.clone();
    trace.failed_at = execution.panicked_at();
    let starved = |name: &String| match model.threads.iter().position(|it| it.name == *name) {
        Some(thread) => Starved::Thread(thread),
        None => Starved::Task(name.clone()),
    };
    trace.starved = found.starved.iter().map(starved).collect();
    trace.link_reads();
    Ok(Recorded { trace, ops, sources })
}

fn is_race(model: &Model, violation: &Violation) -> bool {
    let mut roles = model.locations.iter().map(|info| &info.role);
    violation.property == NO_DATA_RACE
        || roles.any(|role| matches!(role, Role::Protected(race) if race == violation))
}

fn run(model: &Arc<Model>, found: &Counterexample) -> (Execution, Vec<(usize, Line)>) {
    let mut execution = Execution::start_in(model, found.memory, Mode::Recording);
    let mut lines = Vec::new();
    let take_entries = |execution: &mut Execution, lines: &mut Vec<_>| {
        lines
            .extend(execution.record.drain(..).map(|(thread, entry)| (thread, Line::Entry(entry))));
    };
    take_entries(&mut execution, &mut lines);
    for (index, &step) in found.moves.iter().enumerate() {
        if execution.halt.is_some() || !execution.is_enabled(step.thread) {
            break;
        }
        if found.loop_start == Some(index) {
            lines.push((step.thread, Line::LoopStart));
        }
        execution.step(step);
        take_entries(&mut execution, &mut lines);
        if let Some(op) =
            execution.next_op(step.thread).filter(|_| !execution.is_enabled(step.thread))
        {
            lines.push((step.thread, Line::Blocked(op.clone())));
        }
    }
    (execution, lines)
}

/// Where one thread is.
#[derive(Default)]
struct Cursor {
    /// The labels of the calls that it is inside. Only the outermost is shown.
    open: Vec<String>,
    /// That call's index, once it has a step.
    call: Option<usize>,
    /// Its block has a step that says so.
    is_blocked: bool,
    /// What it did before its first operation. That is shown when the thread starts.
    preamble: Vec<(usize, Entry)>,
    has_started: bool,
}

struct TraceBuilder<'a> {
    model: &'a Model,
    memory: MemoryModel,
    trace: Trace,
    /// The locations that steps have touched, in the trace's order.
    locations: Vec<LocationId>,
    threads: Vec<Cursor>,
    /// The steps of the atomic writes, in the order they ran.
    writes: Vec<usize>,
    /// For each location that was written: the step that is last in modification order.
    last_writes: HashMap<LocationId, usize>,
    /// The lines of a data race, and the steps that have been made of them.
    race_lines: Option<[usize; 2]>,
    race_steps: Vec<usize>,
}

impl<'a> TraceBuilder<'a> {
    fn new(model: &'a Model, memory: MemoryModel, race_lines: Option<[usize; 2]>) -> Self {
        Self {
            model,
            memory,
            trace: Trace::default(),
            locations: Vec::new(),
            threads: model.threads.iter().map(|_| Cursor::default()).collect(),
            writes: Vec::new(),
            last_writes: HashMap::new(),
            race_lines,
            race_steps: Vec::new(),
        }
    }

    fn add(&mut self, thread: usize, index: usize, line: Line) {
        match line {
            Line::LoopStart => self.trace.loop_start = Some(self.trace.steps.len()),
            Line::Blocked(op) => self.block(thread, &op),
            Line::Entry(entry @ (Entry::Step { .. } | Entry::Touch(_))) => {
                self.start(thread);
                self.add_entry(thread, index, entry);
            }
            Line::Entry(entry) if self.threads[thread].has_started => {
                self.add_entry(thread, index, entry);
            }
            Line::Entry(entry) => self.threads[thread].preamble.push((index, entry)),
        }
    }

    fn start(&mut self, thread: usize) {
        self.threads[thread].has_started = true;
        for (index, entry) in std::mem::take(&mut self.threads[thread].preamble) {
            self.add_entry(thread, index, entry);
        }
    }

    fn block(&mut self, thread: usize, op: &Op) {
        if !std::mem::replace(&mut self.threads[thread].is_blocked, true) {
            self.start(thread);
            let (text, location) = (Some(op.site.into()), Some(op.source.into()));
            self.push(thread, Step { kind: StepKind::Block, text, location, ..Step::default() });
        }
    }

    fn add_entry(&mut self, thread: usize, index: usize, entry: Entry) {
        let is_racing = self.race_lines.is_some_and(|lines| lines.contains(&index));
        match entry {
            Entry::Step { op, result, accessed } => {
                let info = op.location.map(|location| &self.model.locations[location.index()]);
                let allocation = info.and_then(|info| info.allocation).filter(|_| is_racing);
                if let Some(cell) = allocation {
                    let touch = Touch { cell, writes: false, source: op.source };
                    self.add_entry(thread, index, Entry::Touch(touch));
                } else if is_racing {
                    self.race_steps.push(self.trace.steps.len());
                }
                let step = self.operation(thread, &op, result, accessed);
                self.push(thread, step);
            }
            Entry::Touch(Touch { cell, writes, source }) => {
                if is_racing {
                    self.race_steps.push(self.trace.steps.len());
                }
                let kind = if writes { StepKind::Write } else { StepKind::Read };
                let (word, location) = (Some(self.index_of(cell)), Some(source.into()));
                self.push(thread, Step { kind, word, location, ..Step::default() });
            }
            Entry::Note(Note { text, is_planted: faulted, source }) => {
                let location = source.map(Into::into);
                self.push(thread, Step { text: Some(text), faulted, location, ..Step::default() });
            }
            Entry::Enter(label) => self.threads[thread].open.push(label),
            Entry::Leave(result) => self.leave(thread, result),
        }
    }

    fn leave(&mut self, thread: usize, result: String) {
        if self.threads[thread].open.len() == 1 {
            if self.threads[thread].call.is_none() {
                let text = self.threads[thread].open.first().cloned();
                self.push(thread, Step { text, ..Step::default() });
            }
            let call = self.threads[thread].call.take().expect("it has a step by now");
            self.trace.calls[call].result = Some(result);
        }
        self.threads[thread].open.pop();
    }

    fn push(&mut self, thread: usize, step: Step) {
        let cursor = &mut self.threads[thread];
        if let (None, Some(label)) = (cursor.call, cursor.open.first()) {
            cursor.call = Some(self.trace.calls.len());
            self.trace.calls.push(Call { thread, label: label.clone(), result: None });
        }
        self.trace.steps.push(Step { thread, call: cursor.call, ..step });
    }

    fn operation(
        &mut self,
        thread: usize,
        op: &Op,
        result: u64,
        accessed: Option<Accessed>,
    ) -> Step {
        let step = Step {
            operation: op.method().into(),
            site: op.site.into(),
            location: Some(op.source.into()),
            faulted: op.planted,
            ..Step::default()
        };
        if let (Some(location), Some(accessed)) = (op.location, accessed) {
            return self.access(step, op, location, accessed);
        }
        if let Some(count) = op.alternatives() {
            let text = match (count, result) {
                (2, 0) if op.site.starts_with("to ") => format!("not {}", op.site),
                (2, _) if op.site.starts_with("to ") => op.site.to_owned(),
                _ => format!("{} = {result}", op.site),
            };
            return Step {
                kind: StepKind::Choice,
                text: Some(text),
                after: Some(result.into()),
                ..step
            };
        }
        if op.effect == Effect::Fence {
            return Step { kind: StepKind::Fence, ordering: Some(op.order.into()), ..step };
        }
        let had_blocked = std::mem::take(&mut self.threads[thread].is_blocked);
        let verb = if had_blocked { "stops waiting for" } else { "need not wait for" };
        Step { kind: StepKind::Wake, text: Some(format!("{verb} {}", op.site)), ..step }
    }

    /// Completes the step that is about to be pushed.
    fn access(&mut self, step: Step, op: &Op, location: LocationId, accessed: Accessed) -> Step {
        let kind = match (&op.effect, accessed.written) {
            (_, None) if op.is_plain => StepKind::Read,
            (_, Some(_)) if op.is_plain => StepKind::Write,
            (Effect::Store(_), _) => StepKind::Store,
            (Effect::Exchange { .. }, None) => StepKind::FailedCompareExchange,
            (_, None) => StepKind::Load,
            (_, Some(_)) => StepKind::ReadModifyWrite,
        };
        let last = self.last_writes.get(&location).copied();
        let found = match self.memory {
            MemoryModel::Rc11 if !op.is_plain => {
                accessed.after.checked_sub(1).map(|id| self.writes[id as usize])
            }
            _ => last,
        };
        let origin = found.map_or(Origin::Initial, Origin::Step);
        if accessed.written.is_some() {
            if !op.is_plain {
                self.writes.push(self.trace.steps.len());
            }
            if found == last {
                self.last_writes.insert(location, self.trace.steps.len());
            }
        }
        Step {
            kind,
            word: Some(self.index_of(location)),
            before: Some(self.value(location, accessed.found)),
            after: accessed.written.map(|value| self.value(location, value)),
            ordering: (!op.is_plain).then(|| op.effective_order(accessed.found).into()),
            saw: op.reads().then_some(origin),
            missed: last.filter(|_| op.reads() && found != last),
            follows: (accessed.written.is_some() && found != last).then_some(origin),
            ..step
        }
    }

    fn value(&self, location: LocationId, number: u64) -> Value {
        Value::new(number, self.model.locations[location.index()].decode(number))
    }

    fn index_of(&mut self, location: LocationId) -> usize {
        self.locations.iter().position(|known| *known == location).unwrap_or_else(|| {
            let name = self.model.locations[location.index()].name();
            let initial = self.value(location, self.model.initial.get(location));
            self.trace.words.push(Word { name, initial });
            self.locations.push(location);
            self.locations.len() - 1
        })
    }

    fn finish(mut self, execution: &Execution) -> Trace {
        let is_deadlock = (0..self.threads.len()).all(|thread| !execution.is_enabled(thread));
        for (index, thread) in self.model.threads.iter().enumerate() {
            let has_failed = execution.halted_thread == Some(index);
            if has_failed {
                self.start(index);
            } else if let Some(op) = execution.next_op(index).filter(|_| is_deadlock) {
                self.block(index, op);
            }
            let ending = match execution.next_op(index) {
                _ if has_failed => Ending::Runnable,
                None => Ending::Finished,
                Some(_) if execution.is_enabled(index) => Ending::Runnable,
                Some(op) => Ending::Blocked(op.site.into()),
            };
            self.trace.threads.push(Thread { name: thread.name.clone(), ending });
        }
        self.trace.data_race = self.race_steps.try_into().ok();
        self.trace
    }
}
