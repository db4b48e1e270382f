//! Turns steps into the rows of a table, folding away those that do not matter.

use std::ops::RangeInclusive;

use super::races::changes;
use super::{Explanation, Span};
use crate::StepKind;

/// One row in the column of the thread that takes `step`.
#[derive(Clone)]
pub(crate) struct Row {
    pub step: usize,
    pub kind: RowKind,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum RowKind {
    /// A call that ran undisturbed, over these steps.
    Whole(RangeInclusive<usize>),
    /// The start of a call that is opened.
    Enter,
    /// A single step.
    Step,
    /// The return of a call that is opened.
    Return,
    /// The start of the steps that repeat.
    Loop,
}

impl Explanation {
    pub fn rows(&self, all_steps: bool) -> Vec<Row> {
        let shared = self.shared_words();
        let mut rows = Vec::new();
        for index in 0..self.trace.steps.len() {
            let mut add = |kind| rows.push(Row { step: index, kind });
            if self.trace.loop_start == Some(index) {
                add(RowKind::Loop);
            }
            let Some((call, span)) = self.call_of(index).zip(self.span_of(index)) else {
                add(RowKind::Step);
                continue;
            };
            let is_bare = span.steps == 1 && self.is_stand_in(index);
            let opened = (all_steps && !is_bare) || call.result.is_none() || self.is_split(span);
            if index == span.first {
                add(if opened { RowKind::Enter } else { RowKind::Whole(span.first..=span.last) });
            }
            if self.is_key(index)
                || opened && (all_steps || self.frames_a_switch(index, span, &shared))
            {
                add(RowKind::Step);
            }
            if opened && index == span.last && call.result.is_some() {
                add(RowKind::Return);
            }
        }
        rows
    }

    fn is_split(&self, span: Span) -> bool {
        let holds_loop = self.trace.loop_start.is_some_and(|at| span.first < at && at <= span.last);
        span.last - span.first >= span.steps || holds_loop
    }

    /// Whether a step is shown even in a call that is folded.
    fn is_key(&self, index: usize) -> bool {
        let step = self.step(index);
        let is_racing = !self.race_letters(index).is_empty();
        let is_last = index + 1 == self.trace.steps.len() && !self.is_stand_in(index);
        is_racing || is_last || step.faulted || step.missed.is_some() || self.is_event(index)
    }

    /// Whether a step is more than a memory access, and says more than its call does.
    pub(super) fn is_event(&self, index: usize) -> bool {
        let step = self.step(index);
        !step.is_atomic() && step.kind != StepKind::Fence && !self.is_stand_in(index)
    }

    /// Whether a step is a note that only gives its call a place.
    pub fn is_stand_in(&self, index: usize) -> bool {
        let step = self.step(index);
        let text = step.text.as_deref().unwrap_or_default();
        step.kind == StepKind::Note
            && self.call_of(index).is_some_and(|call| call.with_result().contains(text))
    }

    /// Whether a step of an opened call borders on a switch, or is one that others could notice.
    fn frames_a_switch(&self, index: usize, span: Span, shared: &[bool]) -> bool {
        let step = self.step(index);
        let is_other = |at: usize| self.trace.steps.get(at).is_none_or(|s| s.call != step.call);
        let resumes = index > span.first && is_other(index - 1);
        let pauses = is_other(index + 1) && self.is_open_at(index, index + 1);
        let repeats = self.trace.loop_start.is_some_and(|start| start <= index);
        resumes || pauses || repeats || changes(step) && step.word.is_some_and(|word| shared[word])
    }

    /// For each word, whether two threads touch it.
    fn shared_words(&self) -> Vec<bool> {
        let mut first_user = vec![None; self.trace.words.len()];
        let mut shared = vec![false; self.trace.words.len()];
        for step in &self.trace.steps {
            let Some(word) = step.word else { continue };
            shared[word] |= *first_user[word].get_or_insert(step.thread) != step.thread;
        }
        shared
    }
}
