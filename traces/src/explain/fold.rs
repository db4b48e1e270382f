//! Turns steps into the rows of a table, folding away those that do not matter.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use super::races::changes;
use super::{Explanation, Span};
use crate::StepKind;

/// A trace with at most this many steps shows each access to a word that threads share.
const SHORT_TRACE: usize = 12;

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
        let causes = self.possible_causes(&shared);
        let is_short = self.is_short();
        let mut rows = Vec::new();
        for index in 0..self.trace.steps.len() {
            let mut add = |kind| rows.push(Row { step: index, kind });
            if self.trace.loop_start == Some(index) {
                add(RowKind::Loop);
            }
            let is_key = self.is_key(index) || causes.contains(&index);
            let Some((call, span)) = self.call_of(index).zip(self.span_of(index)) else {
                let is_private = self.step(index).word.is_some_and(|word| !shared[word]);
                let is_noise = self.is_declined(index) || is_private && !is_short;
                if all_steps || is_key || !is_noise {
                    add(RowKind::Step);
                }
                continue;
            };
            let is_bare = span.steps == 1 && self.is_stand_in(index);
            let opened = (all_steps && !is_bare) || call.result.is_none() || self.is_split(span);
            if index == span.first {
                add(if opened { RowKind::Enter } else { RowKind::Whole(span.first..=span.last) });
            }
            if is_key || opened && (all_steps || self.frames_a_switch(index, span, &shared)) {
                add(RowKind::Step);
            }
            if opened && index == span.last && call.result.is_some() {
                add(RowKind::Return);
            }
        }
        rows
    }

    fn is_short(&self) -> bool {
        let steps = 0..self.trace.steps.len();
        steps.filter(|&index| !self.is_declined(index)).nth(SHORT_TRACE).is_none()
    }

    /// The accesses that may be the cause although no race names them.
    fn possible_causes(&self, shared: &[bool]) -> HashSet<usize> {
        let steps = &self.trace.steps;
        if self.is_short() {
            let is_shared = |&index: &usize| steps[index].word.is_some_and(|word| shared[word]);
            return (0..steps.len()).filter(is_shared).collect();
        }
        let mut causes = self.outdated_reads();
        // What the failing call heard from other threads, and who said it.
        let failing = steps.last().and_then(|step| step.call);
        for (index, step) in steps.iter().enumerate().filter(|(_, step)| step.call == failing) {
            if let Some(write) = step.source().filter(|&write| steps[write].thread != step.thread) {
                causes.extend([write, index]);
            }
        }
        // The writes that took an old value away and brought it back.
        for race in &self.races {
            let Some(restored) = self.restoring_write(race) else { continue };
            let moves = |&at: &usize| steps[at].word == steps[restored].word && changes(&steps[at]);
            causes.extend((race.first..restored).find(moves));
            causes.insert(restored);
        }
        causes
    }

    /// A call's last read of a word before another thread changes it under that call.
    fn outdated_reads(&self) -> HashSet<usize> {
        let mut outdated = HashSet::new();
        let mut unchanged: Vec<Vec<usize>> = vec![Vec::new(); self.trace.words.len()];
        for (index, step) in self.trace.steps.iter().enumerate() {
            let Some(word) = step.word else { continue };
            if changes(step) {
                let reads = unchanged[word].drain(..);
                outdated.extend(reads.filter(|&read| {
                    self.step(read).thread != step.thread && self.is_open_at(read, index)
                }));
            } else if step.read().is_some() {
                unchanged[word].retain(|&read| self.step(read).thread != step.thread);
                unchanged[word].push(index);
            }
        }
        outdated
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
        let is_weak = step.missed.is_some() || step.follows.is_some();
        let is_blamed = self.fails_to_synchronise(index) || self.cured_steps.contains(&index);
        is_racing || is_last || step.faulted || is_weak || is_blamed || self.is_event(index)
    }

    /// Whether a step is more than a memory access, and says more than its call does.
    pub(super) fn is_event(&self, index: usize) -> bool {
        let step = self.step(index);
        let is_quiet = self.is_stand_in(index) || self.is_declined(index);
        !step.is_access() && step.kind != StepKind::Fence && !is_quiet
    }

    /// Whether a step is a choice that nothing happens, such as `not to fail spuriously`.
    pub(super) fn is_declined(&self, index: usize) -> bool {
        let step = self.step(index);
        step.kind == StepKind::Choice
            && step.text.as_ref().is_some_and(|t| t.starts_with("not to "))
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
        if self.is_declined(index) {
            return false;
        }
        let (step, end) = (self.step(index), self.trace.steps.len());
        let is_other = |at: usize| self.trace.steps.get(at).is_none_or(|s| s.call != step.call);
        let counts = |&at: &usize| is_other(at) || !self.is_declined(at);
        let resumes = (span.first..index).rev().find(counts).is_some_and(is_other);
        let next = (index + 1..end).find(counts).unwrap_or(end);
        let pauses = is_other(next) && self.is_open_at(index, next);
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
