//! Runs a schedule on the real code, and writes down what each thread did.

use std::sync::Arc;

use corogate_trace::{Call, Ending, Step, StepKind, Thread, Trace, Value, Word};

use crate::engines::Finding;
use crate::model::{Effect, Entry, Execution, Halt, Memory, Model, Note, Op, WordId};

/// A trace with its threads, words, calls and steps filled in, and how the execution halted.
pub(super) fn run(model: &Arc<Model>, memory: Memory, finding: &Finding) -> (Trace, Option<Halt>) {
    let mut execution = Execution::start(model, memory, true);
    let threads = model.threads.iter().map(|_| Cursor::default()).collect();
    let mut scribe = Scribe { model, trace: Trace::default(), words: Vec::new(), threads };
    scribe.catch_up(&mut execution);
    for (index, &step) in finding.moves.iter().enumerate() {
        if execution.halt.is_some() || !execution.is_enabled(step.thread) {
            break;
        }
        if finding.loop_start == Some(index) {
            scribe.trace.loop_start = Some(scribe.trace.steps.len());
        }
        execution.step(step);
        scribe.catch_up(&mut execution);
    }
    (scribe.finish(&execution), execution.halt.take())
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
    preamble: Option<Vec<Entry>>,
    has_started: bool,
}

struct Scribe<'a> {
    model: &'a Model,
    trace: Trace,
    /// The words that steps have touched, in the trace's order.
    words: Vec<WordId>,
    threads: Vec<Cursor>,
}

impl Scribe<'_> {
    fn catch_up(&mut self, execution: &mut Execution) {
        for (thread, entry) in std::mem::take(&mut execution.record) {
            if matches!(entry, Entry::Step { .. }) {
                self.start(thread);
            }
            match &mut self.threads[thread] {
                cursor if !cursor.has_started => {
                    cursor.preamble.get_or_insert_default().push(entry)
                }
                _ => self.write(thread, entry),
            }
        }
        let last = execution.moves.last().map(|step| step.thread);
        if let Some(thread) = last.filter(|thread| !execution.is_enabled(*thread)) {
            self.block(thread, execution);
        }
    }

    fn start(&mut self, thread: usize) {
        self.threads[thread].has_started = true;
        for entry in self.threads[thread].preamble.take().unwrap_or_default() {
            self.write(thread, entry);
        }
    }

    fn block(&mut self, thread: usize, execution: &Execution) {
        let Some(op) = execution.next_op(thread).filter(|op| matches!(op.effect, Effect::Block(_)))
        else {
            return;
        };
        if !std::mem::replace(&mut self.threads[thread].is_blocked, true) {
            self.start(thread);
            self.push(
                thread,
                Step { kind: StepKind::Block, text: Some(op.site.into()), ..Step::default() },
            );
        }
    }

    fn write(&mut self, thread: usize, entry: Entry) {
        match entry {
            Entry::Step { op, result, before, after } => {
                let step = self.operation(thread, &op, result, (before, after));
                self.push(thread, step);
            }
            Entry::Note(Note { text, is_planted: faulted, location }) => {
                let location = location.map(Into::into);
                self.push(thread, Step { text: Some(text), faulted, location, ..Step::default() });
            }
            Entry::Enter(label) => self.threads[thread].open.push(label),
            Entry::Leave(result) => {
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
        }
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
        (before, after): (u64, u64),
    ) -> Step {
        let step = Step {
            operation: op.method().into(),
            site: op.site.into(),
            location: Some(op.location.into()),
            faulted: op.planted,
            ..Step::default()
        };
        let Some(word) = op.word else {
            return match op.effect {
                Effect::Choose(count) => {
                    let text = match (count, result) {
                        (2, 0) if op.site.starts_with("to ") => format!("not {}", op.site),
                        (2, _) if op.site.starts_with("to ") => op.site.to_owned(),
                        _ => format!("{} = {result}", op.site),
                    };
                    Step {
                        kind: StepKind::Choice,
                        text: Some(text),
                        after: Some(result.into()),
                        location: None,
                        ..step
                    }
                }
                Effect::Block(_) => {
                    let had_blocked = std::mem::take(&mut self.threads[thread].is_blocked);
                    let verb = if had_blocked { "stops waiting for" } else { "need not wait for" };
                    Step {
                        kind: StepKind::Wake,
                        text: Some(format!("{verb} {}", op.site)),
                        location: None,
                        ..step
                    }
                }
                _ => Step { kind: StepKind::Fence, ordering: Some(op.order.into()), ..step },
            };
        };
        let (kind, read) = match (&op.effect, op.written(result)) {
            (Effect::Store(_), _) => (StepKind::Store, before),
            (Effect::Load, _) => (StepKind::Load, result),
            (_, Some(_)) => (StepKind::ReadModifyWrite, result),
            (_, None) => (StepKind::FailedCompareExchange, result),
        };
        let writes = matches!(kind, StepKind::Store | StepKind::ReadModifyWrite);
        Step {
            kind,
            word: Some(self.index_of(word)),
            before: Some(self.value(word, read)),
            after: writes.then(|| self.value(word, after)),
            ordering: Some(op.effective_order(result).into()),
            ..step
        }
    }

    fn value(&self, word: WordId, number: u64) -> Value {
        Value::new(number, self.model.words[word.index()].decode(number))
    }

    fn index_of(&mut self, word: WordId) -> usize {
        self.words.iter().position(|known| *known == word).unwrap_or_else(|| {
            let initial = self.value(word, self.model.initial.get(word));
            self.trace.words.push(Word { name: self.model.words[word.index()].name(), initial });
            self.words.push(word);
            self.words.len() - 1
        })
    }

    fn finish(mut self, execution: &Execution) -> Trace {
        let is_deadlock = (0..self.threads.len()).all(|thread| !execution.is_enabled(thread));
        for (index, thread) in self.model.threads.iter().enumerate() {
            let has_failed = execution.halted_thread == Some(index);
            if has_failed {
                self.start(index);
            } else if is_deadlock {
                self.block(index, execution);
            }
            let ending = match execution.next_op(index) {
                _ if has_failed => Ending::Runnable,
                None => Ending::Finished,
                Some(_) if execution.is_enabled(index) => Ending::Runnable,
                Some(op) => Ending::Blocked(op.site.into()),
            };
            self.trace.threads.push(Thread { name: thread.name.clone(), ending });
        }
        self.trace
    }
}
