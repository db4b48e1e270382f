//! Picks the few pairs of steps whose order most likely made the property fail.
//!
//! Nearly every shared access of a lock-free algorithm races with another, so marking them all
//! would say nothing. Pairs are ranked by how they went wrong, and only the best are kept.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use super::Explanation;
use super::happens_before::best_chain;
use super::values::only_adds_flags;
use crate::{Ending, Step, StepKind, Trace};

const LETTERS: [char; 3] = ['A', 'B', 'C'];
/// Added to the rank of a race in which the planted fault has a hand.
const FAULT_BONUS: u32 = 45;
/// How many of the best races are held against happens-before. Each costs one pass.
const MAX_CANDIDATES: usize = 64;

/// Two steps on one word, with a write of another thread as one of them or between them.
#[derive(Clone, Copy)]
pub(crate) struct Race {
    pub first: usize,
    pub second: usize,
    pub letter: char,
    pub(super) kind: RaceKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum RaceKind {
    /// The data race that the check found.
    Data,
    /// `second` ran after `first`, but comes before it in modification order.
    LandedEarly,
    /// The compare-exchange `second` found the value that `first` read, put back by another thread.
    Aba,
    /// `second` read an older value than the one `first` had written.
    Stale,
    /// `second` stored over what `first` wrote, before another thread had read it.
    Overwritten,
    /// `second` changed the word after `first`, the last look of a thread that ends blocked.
    SleptThrough,
    /// `second` changed the word after `first` had loaded it, and that call went on regardless.
    Outdated,
    /// `second` read what `first` wrote, while one's call was under way around the other.
    Overlapped,
}

impl Race {
    /// Both steps, first the one whose code more likely needs the fix.
    pub(super) fn steps_by_blame(&self) -> [usize; 2] {
        match self.kind {
            RaceKind::SleptThrough | RaceKind::Outdated => [self.first, self.second],
            _ => [self.second, self.first],
        }
    }
}

pub(super) fn find(explained: &Explanation) -> Vec<Race> {
    if let Some([first, second]) = explained.trace.data_race {
        return vec![Race { letter: LETTERS[0], ..race(RaceKind::Data, first, second) }];
    }
    let steps = &explained.trace.steps;
    let mut races =
        [after_writes(explained), after_last_looks(explained), abas(explained)].concat();
    if let Some(pair) = &explained.unordered {
        let is_stale = steps[pair.second].missed.is_some();
        let kind = if is_stale { RaceKind::Stale } else { RaceKind::LandedEarly };
        races.push(race(kind, pair.first, pair.second));
    }
    // Had two accesses of a cell raced, the check would have said so.
    races.retain(|race| {
        matches!(race.kind, RaceKind::Stale | RaceKind::LandedEarly)
            || !steps[race.second].is_plain()
    });
    // Threads that run for ever overlap all the time, whatever the fault that keeps them at it.
    if explained.trace.loop_start.is_some() && steps.iter().any(|step| step.faulted) {
        races.retain(|race| steps[race.first].faulted || steps[race.second].faulted);
    }
    let cause = explained.unordered.as_ref().map(|pair| (pair.first, pair.second));
    races.sort_by_key(|race| {
        let is_cause = cause == Some((race.first, race.second));
        Reverse((is_cause, rank(explained, race), race.second, race.first))
    });
    if steps.iter().any(|step| matches!(step.kind, StepKind::Spawn | StepKind::Lock)) {
        races.truncate(MAX_CANDIDATES);
        races.retain(|race| !is_ordered(&explained.trace, race));
    }
    let best = races.first().map_or(0, |race| rank(explained, race));
    let mut words = HashSet::new();
    races.retain(|race| {
        2 * rank(explained, race) >= best && words.insert(explained.step(race.first).word)
    });
    races.into_iter().zip(LETTERS).map(|(race, letter)| Race { letter, ..race }).collect()
}

/// Whether a spawn, a lock or the like keeps the steps from running the other way round.
fn is_ordered(trace: &Trace, race: &Race) -> bool {
    matches!(race.kind, RaceKind::Overwritten | RaceKind::Outdated | RaceKind::Overlapped)
        && best_chain(trace, &[race.first], race.second).is_some_and(|chain| chain.gaps.is_empty())
}

fn rank(explained: &Explanation, race: &Race) -> u32 {
    let (first, second) = (explained.step(race.first), explained.step(race.second));
    let base = match race.kind {
        RaceKind::Data | RaceKind::Stale | RaceKind::LandedEarly => 100,
        RaceKind::Overwritten => 80,
        // A thread that only looked was checking for work; one that wrote was announcing itself.
        RaceKind::SleptThrough if first.written().is_none() => 70,
        RaceKind::SleptThrough => 60,
        RaceKind::Aba => 50,
        RaceKind::Outdated => 30,
        RaceKind::Overlapped if second.kind == StepKind::FailedCompareExchange => 25,
        RaceKind::Overlapped => 20,
    };
    let fault_bonus = if first.faulted || second.faulted { FAULT_BONUS } else { 0 };
    base + fault_bonus
}

/// Whether a step leaves its word with a new value.
pub(super) fn changes(step: &Step) -> bool {
    let before = step.before.as_ref().map(|value| value.number);
    step.written().is_some_and(|(_, after)| Some(after.number) != before)
}

fn race(kind: RaceKind, first: usize, second: usize) -> Race {
    Race { first, second, letter: ' ', kind }
}

/// Races whose first step is a write.
fn after_writes(explained: &Explanation) -> Vec<Race> {
    let mut races = Vec::new();
    // For each word: its last change, and whether another thread has read it since.
    let mut last_change: Vec<Option<(usize, bool)>> = vec![None; explained.trace.words.len()];
    for (index, step) in explained.trace.steps.iter().enumerate() {
        let Some(word) = step.word else { continue };
        let is_foreign = |write: usize| explained.step(write).thread != step.thread;
        if let Some(missed) = step.missed {
            races.push(race(RaceKind::Stale, missed, index));
        } else if let Some(last) = explained.overtaken_by[index] {
            races.push(race(RaceKind::LandedEarly, last, index));
        } else if let Some((write, seen)) = &mut last_change[word]
            && is_foreign(*write)
        {
            if step.read().is_some() {
                *seen = true;
                if explained.is_open_at(*write, index) || explained.is_open_at(index, *write) {
                    races.push(race(RaceKind::Overlapped, *write, index));
                }
            } else if !*seen && changes(step) && !only_adds_flags(step) {
                races.push(race(RaceKind::Overwritten, *write, index));
            }
        }
        if changes(step) && step.follows.is_none() {
            last_change[word] = Some((index, false));
        }
    }
    races
}

/// Compare-exchanges that succeed although their word has changed since their thread read it.
fn abas(explained: &Explanation) -> Vec<Race> {
    let mut races = Vec::new();
    let mut last_access = HashMap::new();
    let mut last_change = vec![None; explained.trace.words.len()];
    for (index, step) in explained.trace.steps.iter().enumerate() {
        let Some(word) = step.word else { continue };
        if let Some(look) = last_access.insert((step.thread, word), index) {
            let earlier = explained.step(look);
            let is_exchange = step.short_operation() == "CAS";
            let is_same = earlier.written().is_none() && earlier.before == step.before;
            let has_changed = last_change[word] > Some(look) && step.source() > Some(look);
            if is_exchange && is_same && has_changed && earlier.call == step.call {
                races.push(race(RaceKind::Aba, look, index));
            }
        }
        if changes(step) {
            last_change[word] = Some(index);
        }
    }
    races
}

impl Explanation {
    /// For an ABA race, the write that put the old value back.
    pub(super) fn restoring_write(&self, race: &Race) -> Option<usize> {
        self.source_of(race.second).filter(|_| race.kind == RaceKind::Aba)
    }
}

/// Races between a thread's last look at a word and the next change by another thread.
fn after_last_looks(explained: &Explanation) -> Vec<Race> {
    let trace = &explained.trace;
    let mut last_access = BTreeMap::new();
    let mut changes_of = vec![Vec::new(); trace.words.len()];
    for (index, step) in trace.steps.iter().enumerate() {
        let Some(word) = step.word else { continue };
        last_access.insert((step.thread, word), index);
        changes_of[word].extend((changes(step) && step.follows.is_none()).then_some(index));
    }
    let races = last_access.into_iter().filter_map(|((thread, word), look)| {
        let step = explained.step(look);
        let (_, known) = step.written().or(step.read()).filter(|_| step.read().is_some())?;
        let changes = &changes_of[word];
        let (_, in_the_end) = explained.step(*changes.last()?).written()?;
        let looks_again = trace.loop_start.is_some_and(|start| start <= look);
        if looks_again || in_the_end.number == known.number {
            return None;
        }
        let change = *changes.get(changes.partition_point(|&change| change <= look))?;
        if matches!(trace.threads[thread].ending, Ending::Blocked(_)) {
            return Some(race(RaceKind::SleptThrough, look, change));
        }
        let goes_on = explained.span_of(look).is_none_or(|span| change < span.last);
        (goes_on && step.written().is_none()).then(|| race(RaceKind::Outdated, look, change))
    });
    races.collect()
}
