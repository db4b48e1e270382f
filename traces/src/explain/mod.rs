//! What a trace means: its races, its story and its telling steps. The views share this.

mod causes;
mod fold;
mod happens_before;
mod printable;
mod races;
mod story;
mod values;
mod wording;

pub(crate) use fold::{Row, RowKind};
pub(crate) use races::Race;
pub(crate) use wording::{listed, sentence};

use crate::{Call, Invalid, Location, Origin, Step, Trace, Value};
use causes::Unordered;

/// A valid, linked and printable trace, and what is known about it.
pub(crate) struct Explanation {
    pub trace: Trace,
    /// The races most likely to be the bug, the most telling first.
    pub races: Vec<Race>,
    /// The data race, or the stale read or early store that is most likely the bug.
    unordered: Option<Unordered>,
    /// The steps that stand for the changes of the cure.
    cured_steps: Vec<usize>,
    /// For each write that lands early, the write that is then still the last.
    overtaken_by: Vec<Option<usize>>,
    /// For each step, the spawn, unlock or the like of another thread that it comes after.
    pub handovers: Vec<Option<usize>>,
    /// The first and last step of each call that has steps.
    spans: Vec<Option<Span>>,
    /// For each word, the flags that are set throughout the trace.
    steady_flags: Vec<Vec<String>>,
}

#[derive(Clone, Copy)]
struct Span {
    first: usize,
    last: usize,
    steps: usize,
}

impl Explanation {
    pub fn new(trace: &Trace) -> Result<Self, Invalid> {
        trace.validate()?;
        let mut trace = trace.clone();
        trace.link_reads();
        let mut trace = trace.printable();
        let mut explanation = Self {
            overtaken_by: overtaken_writes(&mut trace),
            unordered: causes::find(&trace),
            handovers: happens_before::handovers(&trace),
            spans: spans(&trace),
            steady_flags: values::steady_flags(&trace),
            races: Vec::new(),
            cured_steps: Vec::new(),
            trace,
        };
        explanation.cured_steps = explanation.find_cured_steps();
        explanation.races = races::find(&explanation);
        Ok(explanation)
    }

    pub fn step(&self, index: usize) -> &Step {
        &self.trace.steps[index]
    }

    /// The name of the thread that takes a step.
    pub fn actor(&self, index: usize) -> &str {
        &self.trace.threads[self.step(index).thread].name
    }

    pub fn call_of(&self, index: usize) -> Option<&Call> {
        self.step(index).call.map(|call| &self.trace.calls[call])
    }

    fn span_of(&self, index: usize) -> Option<Span> {
        self.spans[self.step(index).call?]
    }

    /// Whether the call that takes step `index` is under way at step `moment`.
    fn is_open_at(&self, index: usize, moment: usize) -> bool {
        let never_returns = self.call_of(index).is_some_and(|call| call.result.is_none());
        self.span_of(index)
            .is_some_and(|span| span.first < moment && (moment < span.last || never_returns))
    }

    /// The letters of the races that a step is part of.
    pub fn race_letters(&self, index: usize) -> String {
        let races = self.races.iter().filter(|race| race.first == index || race.second == index);
        races.map(|race| race.letter).collect()
    }

    /// The step that a step got its value or message from.
    pub fn source_of(&self, index: usize) -> Option<usize> {
        self.step(index).source()
    }

    /// The word that a step writes and its value from then on, unless the write lands early.
    pub fn lasting_write(&self, index: usize) -> Option<(usize, &Value)> {
        self.step(index).written().filter(|_| self.overtaken_by[index].is_none())
    }

    /// For each word, whether its value is known. That of a lock, or of an opaque cell, is not.
    pub fn words_with_values(&self) -> Vec<bool> {
        let mut known = vec![None; self.trace.words.len()];
        for step in &self.trace.steps {
            let Some(word) = step.word else { continue };
            *known[word].get_or_insert(false) |= step.before.is_some() || step.after.is_some();
        }
        known.into_iter().map(|known| known.unwrap_or(true)).collect()
    }

    /// The steps whose code may need the fix, the likeliest first.
    pub fn suspects(&self) -> impl Iterator<Item = usize> {
        let unordered = self.unordered.iter().flat_map(Unordered::steps_by_blame);
        let too_weak = self.cured_steps.iter().copied().chain(unordered);
        let faulted = too_weak.clone().filter(|&index| self.step(index).faulted);
        let racing = self.races.iter().flat_map(Race::steps_by_blame);
        faulted.chain(self.trace.faulted_steps()).chain(too_weak).chain(racing)
    }
}

/// See [`Explanation::overtaken_by`]. Leaves `follows` only on the writes that land early.
fn overtaken_writes(trace: &mut Trace) -> Vec<Option<usize>> {
    let mut last = vec![Origin::Initial; trace.words.len()];
    let mut overtaken_by = vec![None; trace.steps.len()];
    for (index, step) in trace.steps.iter_mut().enumerate() {
        let Some((word, _)) = step.written() else { continue };
        if step.lands_after(last[word]) {
            step.follows = None;
            last[word] = Origin::Step(index);
        } else {
            overtaken_by[index] = last[word].step();
        }
    }
    overtaken_by
}

fn spans(trace: &Trace) -> Vec<Option<Span>> {
    let mut spans = vec![None; trace.calls.len()];
    for (index, step) in trace.steps.iter().enumerate() {
        let Some(call) = step.call else { continue };
        let span = spans[call].get_or_insert(Span { first: index, last: index, steps: 0 });
        span.last = index;
        span.steps += 1;
    }
    spans
}

impl Trace {
    /// The one source line to send a reader to, as a CI annotation does. In this order, it is that
    /// of a step which the planted fault changed, of the cure, of an ordering that is too weak, of
    /// the most telling race, of the failed assertion, or of the last step that has one. A planted
    /// fault outside the code, with no race, has none.
    pub fn telling_location(&self) -> Option<&Location> {
        match Explanation::new(self) {
            Ok(explained) => self.location_to_blame(explained.suspects()),
            Err(_) => self.location_to_blame(self.faulted_steps()),
        }
    }

    /// The steps that the planted fault changed, the last first.
    fn faulted_steps(&self) -> impl Iterator<Item = usize> {
        (0..self.steps.len()).rev().filter(|&index| self.steps[index].faulted)
    }

    pub(crate) fn location_to_blame(
        &self,
        mut suspects: impl Iterator<Item = usize>,
    ) -> Option<&Location> {
        let is_planted = self.steps.iter().any(|step| step.faulted);
        if !is_planted && let Some(change) = self.strengthenings().first() {
            return Some(&change.location);
        }
        let suspect = suspects.find_map(|index| self.steps[index].location.as_ref());
        if is_planted {
            return suspect;
        }
        let last = self.steps.iter().rev().find_map(|step| step.location.as_ref());
        suspect.or(self.failed_at.as_ref()).or(last)
    }

    /// The failure in plain sentences, as they open every view: which property broke, who did
    /// what in which window of which other thread, why, and the cure. Control characters are spelled out.
    ///
    /// # Errors
    /// If [`Trace::validate`] fails.
    pub fn summary(&self) -> Result<Vec<String>, Invalid> {
        let explained = Explanation::new(self)?;
        Ok([explained.verdict()].into_iter().chain(explained.story()).collect())
    }
}
