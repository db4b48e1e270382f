//! Checks that a trace agrees with itself, so that views can trust every index.

use crate::modification_order::ModificationOrder;
use crate::{Cure, Invalid, Origin, Part, Starved, Step, StepKind, Trace, Value};

/// The most steps, and the most calls, in a trace.
pub const MAX_STEPS: usize = 100_000;
/// The most threads in a trace.
pub const MAX_THREADS: usize = 256;
/// The most words in a trace.
pub const MAX_WORDS: usize = 4096;

/// The most orderings that a cure changes.
const MAX_STRENGTHENINGS: usize = 64;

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
            ("starved", self.starved.len(), MAX_THREADS),
            ("cure", self.strengthenings().len(), MAX_STRENGTHENINGS),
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
        let order = ModificationOrder::of(self);
        let mut newest = vec![Origin::Initial; self.words.len()];
        for (index, step) in self.steps.iter().enumerate() {
            self.check_step(index, step, &newest, &order).map_err(at(Part::Step(index)))?;
            if let Some((word, _)) = step.written()
                && step.lands_after(newest[word])
            {
                newest[word] = Origin::Step(index);
            }
        }
        self.check_data_race().map_err(at(Part::Field("data_race")))?;
        self.check_starved().map_err(at(Part::Field("starved")))?;
        require(self.cure != Some(Cure::Strengthen(Vec::new())), || "changes no ordering".into())
            .map_err(at(Part::Field("cure")))
    }

    fn check_data_race(&self) -> Checked {
        let Some([first, second]) = self.data_race else { return Ok(()) };
        in_range("step", Some(second), self.steps.len())?;
        require(first < second, || "must name the earlier step first".into())?;
        let (first, second) = (&self.steps[first], &self.steps[second]);
        require(first.thread != second.thread, || "names two steps of one thread".into())?;
        require(first.word.is_some() && first.word == second.word, || {
            "names two steps that share no word".into()
        })
    }

    fn check_starved(&self) -> Checked {
        self.starved.iter().try_for_each(|starved| match starved {
            Starved::Thread(thread) => in_range("thread", Some(*thread), self.threads.len()),
            Starved::Task(_) => Ok(()),
        })
    }

    fn check_step(
        &self,
        index: usize,
        step: &Step,
        newest: &[Origin],
        order: &ModificationOrder,
    ) -> Checked {
        self.check_indices(index, step)?;
        check_shape(step)?;
        self.check_landing(step)?;
        if let Some((word, value)) = step.read() {
            return self.check_read(step, (word, value), newest[word], order);
        }
        require(step.missed.is_none(), || "has `missed` but reads no word".into())?;
        match (step.kind, step.saw) {
            (_, None) => {}
            (StepKind::Deliver, Some(Origin::Step(send)))
                if self.steps[send].kind == StepKind::Send => {}
            _ => return Err("has `saw` but neither reads a word nor delivers a send".into()),
        }
        match step.word.zip(step.before.as_ref()) {
            Some((word, replaced)) => {
                self.check_value(word, replaced, step.follows.unwrap_or(newest[word]))
            }
            None => Ok(()),
        }
    }

    fn check_landing(&self, step: &Step) -> Checked {
        let Some(follows) = step.follows else { return Ok(()) };
        let (word, _) = step.written().ok_or("has `follows` but writes no word")?;
        self.value_from(word, follows)?;
        require(step.saw.is_none_or(|saw| saw == follows), || {
            "reads and writes at once, so it must follow the write that it saw".into()
        })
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
        let writes = [step.source(), step.follows.and_then(Origin::step), step.missed];
        writes.iter().flatten().chain(&step.synchronizes_with).try_for_each(|&other| {
            require(other < index, || format!("refers to steps[{other}], which is not before it"))
        })
    }

    fn check_read(
        &self,
        step: &Step,
        (word, value): (usize, &Value),
        newest: Origin,
        order: &ModificationOrder,
    ) -> Checked {
        let saw = step.saw.unwrap_or(newest);
        self.check_value(word, value, saw)?;
        match (step.missed, newest) {
            (Some(missed), _) => {
                self.value_from(word, Origin::Step(missed))?;
                require(order.rank(saw) < order.rank(Origin::Step(missed)), || {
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
        self.value_of(word, origin).ok_or_else(|| {
            let write = origin.step().unwrap_or_default();
            format!("refers to steps[{write}], which does not write {}", self.words[word].name)
        })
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
        StepKind::Read | StepKind::Write | StepKind::Lock | StepKind::Unlock => {
            return require(step.word.is_some(), || {
                "uses a cell or a lock, so it needs `word`".into()
            });
        }
        StepKind::Spawn | StepKind::Join => {
            return require(step.peer.is_some_and(|peer| peer != step.thread), || {
                "spawns or joins, so it needs another thread as its `peer`".into()
            });
        }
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
