//! Checks that a trace agrees with itself, so that views can trust every index.

use crate::{Invalid, Origin, Part, Step, StepKind, Trace, Value};

/// The most steps, and the most calls, in a trace.
pub const MAX_STEPS: usize = 100_000;
/// The most threads in a trace.
pub const MAX_THREADS: usize = 256;
/// The most words in a trace.
pub const MAX_WORDS: usize = 4096;

type Checked = Result<(), String>;

impl Trace {
    /// Checks the limits, every index, and that each read got a value that its word held.
    ///
    /// # Errors
    /// The first part that is wrong.
    pub fn validate(&self) -> Result<(), Invalid> {
        let at = |part| move |reason| Invalid { part, reason };
        for (field, count, limit) in [
            ("threads", self.threads.len(), MAX_THREADS),
            ("words", self.words.len(), MAX_WORDS),
            ("calls", self.calls.len(), MAX_STEPS),
            ("steps", self.steps.len(), MAX_STEPS),
        ] {
            require(count <= limit, || format!("has {count} entries, over the limit of {limit}"))
                .map_err(at(Part::Field(field)))?;
        }
        in_range("step", self.loop_start, self.steps.len())
            .map_err(at(Part::Field("loop_start")))?;
        for (index, call) in self.calls.iter().enumerate() {
            in_range("thread", Some(call.thread), self.threads.len())
                .map_err(at(Part::Call(index)))?;
        }
        let mut newest = vec![Origin::Initial; self.words.len()];
        for (index, step) in self.steps.iter().enumerate() {
            self.check_step(index, step, &newest).map_err(at(Part::Step(index)))?;
            if let Some((word, _)) = step.written() {
                newest[word] = Origin::Step(index);
            }
        }
        Ok(())
    }

    fn check_step(&self, index: usize, step: &Step, newest: &[Origin]) -> Checked {
        self.check_indices(index, step)?;
        check_shape(step)?;
        if let Some((word, value)) = step.read() {
            return self.check_read(step, word, value, newest[word]);
        }
        require(step.missed.is_none(), || "has `missed` but reads no word".into())?;
        match (step.kind, step.saw) {
            (_, None) => {}
            (StepKind::Deliver, Some(Origin::Step(send)))
                if self.steps[send].kind == StepKind::Send => {}
            _ => return Err("has `saw` but neither reads a word nor delivers a send".into()),
        }
        match step.word.zip(step.before.as_ref()) {
            Some((word, replaced)) => self.check_value(word, replaced, newest[word]),
            None => Ok(()),
        }
    }

    fn check_indices(&self, index: usize, step: &Step) -> Checked {
        in_range("thread", Some(step.thread), self.threads.len())?;
        in_range("peer thread", step.peer, self.threads.len())?;
        in_range("call", step.call, self.calls.len())?;
        in_range("word", step.word, self.words.len())?;
        if let Some(owner) = step.call.map(|call| self.calls[call].thread) {
            require(owner == step.thread, || {
                format!("runs on thread {}, but its call is on thread {owner}", step.thread)
            })?;
        }
        [step.saw.and_then(Origin::step), step.missed].into_iter().flatten().try_for_each(|other| {
            require(other < index, || format!("refers to steps[{other}], which is not before it"))
        })
    }

    fn check_read(&self, step: &Step, word: usize, value: &Value, newest: Origin) -> Checked {
        let saw = step.saw.unwrap_or(newest);
        self.check_value(word, value, saw)?;
        match (step.missed, newest) {
            (Some(missed), _) => {
                self.value_from(word, Origin::Step(missed))?;
                require(saw.step() < Some(missed), || {
                    format!("missed steps[{missed}], which is no newer than the write it saw")
                })
            }
            (None, Origin::Step(last)) if saw != newest => {
                Err(format!("did not see the newest write, steps[{last}], but has no `missed`"))
            }
            (None, _) => Ok(()),
        }
    }

    fn check_value(&self, word: usize, found: &Value, origin: Origin) -> Checked {
        let held = self.value_from(word, origin)?.number;
        require(held == found.number, || {
            let source = match origin {
                Origin::Initial => "its initial value is".to_owned(),
                Origin::Step(write) => format!("steps[{write}] wrote"),
            };
            format!("finds {} in {}, but {source} {held}", found.number, self.words[word].name)
        })
    }

    fn value_from(&self, word: usize, origin: Origin) -> Result<&Value, String> {
        let Origin::Step(write) = origin else { return Ok(&self.words[word].initial) };
        match self.steps[write].written() {
            Some((written, value)) if written == word => Ok(value),
            _ => Err(format!(
                "refers to steps[{write}], which does not write {}",
                self.words[word].name
            )),
        }
    }
}

impl Origin {
    pub(crate) fn step(self) -> Option<usize> {
        match self {
            Self::Initial => None,
            Self::Step(index) => Some(index),
        }
    }
}

fn check_shape(step: &Step) -> Checked {
    let (reads, writes) = match step.kind {
        StepKind::Load | StepKind::FailedCompareExchange => (true, false),
        StepKind::Store => (false, true),
        StepKind::ReadModifyWrite => (true, true),
        _ => return Ok(()),
    };
    require(!reads || step.read().is_some(), || "reads, so it needs `word` and `before`".into())?;
    if writes {
        return require(step.written().is_some(), || {
            "writes, so it needs `word` and `after`".into()
        });
    }
    let changed = step.before.iter().zip(&step.after).any(|(old, new)| old.number != new.number);
    require(!changed, || "only reads, but its `after` differs from its `before`".into())
}

fn in_range(what: &str, index: Option<usize>, count: usize) -> Checked {
    match index {
        Some(index) if index >= count => {
            Err(format!("names {what} {index}, but the trace has only {count}, counted from 0"))
        }
        _ => Ok(()),
    }
}

fn require(holds: bool, reason: impl FnOnce() -> String) -> Checked {
    if holds { Ok(()) } else { Err(reason()) }
}
