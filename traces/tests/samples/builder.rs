//! Writes traces the way an engine would, keeping track of memory.

use corogate_trace::{
    Call, Ending, Location, Ordering, Step, StepKind, Thread, Trace, Value, Word,
};

pub struct Builder {
    pub trace: Trace,
    memory: Vec<Value>,
    /// Each distinct text gets its position here as its number.
    meanings: Vec<String>,
    open_calls: Vec<Option<usize>>,
    thread: usize,
}

impl Builder {
    pub fn new(scenario: &str, description: &str, threads: &[&str]) -> Self {
        let thread = |name: &&str| Thread { name: (*name).into(), ending: Ending::Finished };
        let trace = Trace {
            scenario: scenario.into(),
            description: description.into(),
            threads: threads.iter().map(thread).collect(),
            ..Trace::default()
        };
        let open_calls = vec![None; threads.len()];
        Self { trace, memory: Vec::new(), meanings: Vec::new(), open_calls, thread: 0 }
    }

    pub fn value(&mut self, text: &str) -> Value {
        let known = self.meanings.iter().position(|meaning| meaning == text);
        let number = known.unwrap_or_else(|| {
            self.meanings.push(text.into());
            self.meanings.len() - 1
        });
        Value::new(number as u64, text)
    }

    pub fn word(&mut self, name: &str, initial: &str) -> &mut Self {
        let initial = self.value(initial);
        self.memory.push(initial.clone());
        self.trace.words.push(Word { name: name.into(), initial });
        self
    }

    pub fn on(&mut self, thread: usize) -> &mut Self {
        self.thread = thread;
        self
    }

    pub fn call(&mut self, label: &str) -> &mut Self {
        self.open_calls[self.thread] = Some(self.trace.calls.len());
        self.trace.calls.push(Call { thread: self.thread, label: label.into(), result: None });
        self
    }

    pub fn returns(&mut self, result: &str) -> &mut Self {
        let call = self.open_calls[self.thread].take().expect("a call is open");
        self.trace.calls[call].result = Some(result.into());
        self
    }

    pub fn event(&mut self, kind: StepKind, text: &str) -> &mut Self {
        let (thread, call) = (self.thread, self.open_calls[self.thread]);
        let text = (!text.is_empty()).then(|| text.into());
        self.trace.steps.push(Step { thread, call, kind, text, ..Step::default() });
        self
    }

    fn access(
        &mut self,
        kind: StepKind,
        operation: &str,
        name: &str,
        new: Option<&str>,
    ) -> &mut Self {
        let word =
            self.trace.words.iter().position(|word| word.name == name).expect("a known word");
        let before = Some(self.memory[word].clone());
        let after = new.map(|text| self.value(text));
        if let Some(after) = &after {
            self.memory[word] = after.clone();
        }
        let module = if name.starts_with("wait") { "wait" } else { "gate" };
        let (ordering, line) = match kind {
            StepKind::Load => (Ordering::Acquire, 40),
            StepKind::Store => (Ordering::Relaxed, 80),
            _ => (Ordering::AcqRel, 120),
        };
        let step = self.event(kind, "").last();
        (step.word, step.before, step.after) = (Some(word), before, after);
        (step.operation, step.site) = (operation.into(), format!("{module}.{operation}"));
        step.ordering = Some(ordering);
        step.location = Some(Location::new(&format!("core/src/{module}.rs"), line + word as u32));
        self
    }

    pub fn load(&mut self, word: &str) -> &mut Self {
        self.access(StepKind::Load, "load", word, None)
    }

    pub fn store(&mut self, word: &str, new: &str) -> &mut Self {
        self.access(StepKind::Store, "store", word, Some(new))
    }

    pub fn update(&mut self, operation: &str, word: &str, new: &str) -> &mut Self {
        self.access(StepKind::ReadModifyWrite, operation, word, Some(new))
    }

    pub fn exchange(&mut self, word: &str, new: &str) -> &mut Self {
        self.update("compare_exchange", word, new)
    }

    pub fn failed_exchange(&mut self, word: &str) -> &mut Self {
        self.access(StepKind::FailedCompareExchange, "compare_exchange", word, None)
    }

    pub fn faulted(&mut self) -> &mut Self {
        self.last().faulted = true;
        self
    }

    pub fn blocks(&mut self, on: &str) -> &mut Self {
        self.trace.threads[self.thread].ending = Ending::Blocked(on.into());
        self.event(StepKind::Block, on)
    }

    pub fn last(&mut self) -> &mut Step {
        self.trace.steps.last_mut().expect("a step was taken")
    }

    pub fn breaks(&mut self, property: &str, message: &str) -> Trace {
        let mut trace = self.trace.clone();
        (trace.property, trace.message) = (property.into(), message.into());
        for call in trace.calls.iter().filter(|call| call.result.is_none()) {
            let ending = &mut trace.threads[call.thread].ending;
            if *ending == Ending::Finished {
                *ending = Ending::Runnable;
            }
        }
        trace.link_reads();
        trace.embed_sources(|file| {
            Some((1..200).map(|n| format!("\t// line {n} of {file}\n")).collect())
        });
        trace
    }
}
