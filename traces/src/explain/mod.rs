//! What a trace means: its races, its story and its telling steps. The views share this.

mod fold;
mod printable;
mod races;
mod story;
mod values;
mod wording;

pub(crate) use fold::{Row, RowKind};
pub(crate) use races::Race;
pub(crate) use wording::{listed, sentence};

use crate::{Call, Invalid, Location, Origin, Step, Trace};

/// A valid, linked and printable trace, and what is known about it.
pub(crate) struct Explanation {
    pub trace: Trace,
    /// The races most likely to be the bug, the most telling first.
    pub races: Vec<Race>,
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
        let trace = trace.printable();
        let (spans, steady_flags) = (spans(&trace), values::steady_flags(&trace));
        let mut explanation = Self { trace, races: Vec::new(), spans, steady_flags };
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
        self.step(index).saw.and_then(Origin::step)
    }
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
    /// The one source line to send a reader to, as a CI annotation does: that of a step which the
    /// planted fault changed, or else of the most telling race, or else of the last step with one.
    /// A planted fault outside the code, with no race, has none.
    pub fn telling_location(&self) -> Option<&Location> {
        let races = Explanation::new(self).map(|explained| explained.races).unwrap_or_default();
        let racing = races.iter().flat_map(Race::steps_by_blame).map(|index| &self.steps[index]);
        let faulted = self.steps.iter().rev().filter(|step| step.faulted);
        let is_planted = faulted.clone().next().is_some();
        let last = self.steps.iter().rev().filter(|_| !is_planted);
        faulted.chain(racing).chain(last).find_map(|step| step.location.as_ref())
    }

    /// The failure in plain sentences, as they open every view: which property broke, who did
    /// what, and in which window of which other thread. Control characters are spelled out.
    ///
    /// # Errors
    /// If [`Trace::validate`] fails.
    pub fn summary(&self) -> Result<Vec<String>, Invalid> {
        let explained = Explanation::new(self)?;
        Ok([explained.verdict()].into_iter().chain(explained.story()).collect())
    }
}
