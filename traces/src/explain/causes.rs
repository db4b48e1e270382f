//! Why a data race, a stale read or a store that landed early was possible, and what mends it.

use std::cmp::Reverse;

use super::Explanation;
use super::happens_before::{Gap, best_chain};
use super::wording::listed;
use crate::modification_order::ModificationOrder;
use crate::{Cure, Ordering, Origin, Step, Strengthening, Trace};

/// How many of the last stale reads and early stores are looked into. Each costs one pass.
const MAX_SUSPECTS: usize = 64;
/// The most gaps of one chain that are told.
const MAX_GAPS: usize = 3;

/// Two steps on one word, of which the first does not happen before the second.
pub(crate) struct Unordered {
    pub first: usize,
    pub second: usize,
    /// Where the best chain between them breaks. Empty if there is no chain at all.
    pub gaps: Vec<Gap>,
}

/// The data race, or else the effect of weak memory that most likely made the property fail.
pub(super) fn find(trace: &Trace) -> Option<Unordered> {
    if let Some([first, second]) = trace.data_race {
        return unordered(trace, &[first], second);
    }
    if trace.cure == Some(Cure::NoneFound) {
        return None;
    }
    let order = ModificationOrder::of(trace);
    let suspects = (0..trace.steps.len()).rev().filter_map(|index| {
        let step = &trace.steps[index];
        let known = step.follows.or(step.missed.and(step.saw))?;
        Some((index, order.rank(known)))
    });
    let pairs = suspects.take(MAX_SUSPECTS).filter_map(|(index, known)| {
        let is_newer = |&write: &usize| {
            trace.steps[write].word == trace.steps[index].word
                && order.rank(Origin::Step(write)) > known
        };
        unordered(trace, &Vec::from_iter((0..index).filter(is_newer)), index)
    });
    // Many reads are stale and do no harm. One that a chain nearly reached was meant to be fresh.
    pairs.min_by_key(|pair| {
        let mut steps = pair.steps_by_blame().into_iter().map(|index| &trace.steps[index]);
        let is_known = steps.any(|step| step.faulted || trace.cure_for(step).is_some());
        Reverse((is_known, !pair.gaps.is_empty()))
    })
}

fn unordered(trace: &Trace, firsts: &[usize], second: usize) -> Option<Unordered> {
    let Some(mut chain) = best_chain(trace, firsts, second) else {
        return Some(Unordered { first: *firsts.last()?, second, gaps: Vec::new() });
    };
    chain.gaps.truncate(MAX_GAPS);
    (!chain.gaps.is_empty()).then_some(Unordered { first: chain.start, second, gaps: chain.gaps })
}

impl Unordered {
    /// The steps whose orderings are too weak, or else the pair itself.
    pub(super) fn steps_by_blame(&self) -> Vec<usize> {
        if self.gaps.is_empty() {
            return vec![self.second, self.first];
        }
        let mut steps = Vec::new();
        for gap in &self.gaps {
            steps.extend(gap.lacks_release.then_some(gap.store));
            steps.extend(gap.lacks_acquire.then_some(gap.load));
        }
        steps
    }
}

impl Trace {
    /// The change that the cure makes to a step's ordering.
    pub(super) fn cure_for(&self, step: &Step) -> Option<&Strengthening> {
        self.strengthenings().iter().find(|change| change.applies_to(step))
    }
}

impl Strengthening {
    pub(super) fn applies_to(&self, step: &Step) -> bool {
        step.ordering == Some(self.from) && step.location.as_ref() == Some(&self.location)
    }
}

impl Explanation {
    pub fn gaps(&self) -> &[Gap] {
        self.unordered.as_ref().map_or(&[], |pair| &pair.gaps)
    }

    /// Whether a step is the store or the load of a gap.
    pub fn fails_to_synchronise(&self, index: usize) -> bool {
        self.gaps().iter().any(|gap| gap.store == index || gap.load == index)
    }

    /// For each change of the cure that a step shows: the one step that stands for it.
    pub(super) fn find_cured_steps(&self) -> Vec<usize> {
        let blamed = self.unordered.iter().flat_map(Unordered::steps_by_blame);
        let candidates: Vec<usize> = blamed.chain((0..self.trace.steps.len()).rev()).collect();
        let step_of = |change: &Strengthening| {
            candidates.iter().copied().find(|&index| change.applies_to(self.step(index)))
        };
        self.trace.strengthenings().iter().filter_map(step_of).collect()
    }

    /// Which store and which load failed to synchronise.
    pub fn why(&self) -> Option<String> {
        let pair = self.unordered.as_ref()?;
        let (first, second) = (self.access(pair.first), self.access(pair.second));
        let opening = format!("Why: {first} does not happen before {second}.");
        if pair.gaps.is_empty() {
            let (from, to) = (self.actor(pair.first), self.actor(pair.second));
            return Some(format!(
                "{opening} Nothing passes from {from} to {to} in between, so Release and Acquire \
                 cannot order them."
            ));
        }
        let gaps: Vec<String> = pair.gaps.iter().map(|gap| self.tell_gap(gap)).collect();
        Some(format!("{opening} {}", gaps.join(" ")))
    }

    fn tell_gap(&self, gap: &Gap) -> String {
        let (store, load) = (self.access(gap.store), self.access(gap.load));
        let mut needs = Vec::new();
        if gap.lacks_release {
            needs.push(format!("step {} does not release", gap.store + 1));
        }
        if gap.lacks_acquire {
            needs.push(format!("step {} does not acquire", gap.load + 1));
        }
        let is_direct = self.source_of(gap.load) == Some(gap.store);
        let sees = if is_direct { "sees" } else { "sees an update of" };
        format!("The {} {sees} {store}, but {}.", load.trim_start_matches("the "), listed(&needs))
    }

    /// Such as `the Relaxed store of tail (step 2, src/ring.rs:31)`.
    fn access(&self, index: usize) -> String {
        let step = self.step(index);
        let ordering = step.ordering.map(|ordering| format!("{ordering} ")).unwrap_or_default();
        let operation = step.short_operation();
        let word = self.word_of(step);
        let place = step.location.as_ref().map(|at| format!(", {at}")).unwrap_or_default();
        format!("the {ordering}{operation} of {word} (step {}{place})", index + 1)
    }

    /// What the search for stronger orderings found.
    pub fn cure(&self) -> Option<String> {
        let Cure::Strengthen(changes) = self.trace.cure.as_ref()? else {
            return Some("No cure: no stronger orderings make this check hold.".to_owned());
        };
        let tell = |Strengthening { location, operation, from, to }: &Strengthening| {
            let which = if operation.is_empty() { "" } else { " in its " };
            format!("`{location}` is {to} (now {from}{which}{operation})")
        };
        let changes: Vec<String> = changes.iter().map(tell).collect();
        Some(format!("Cure: the check holds if {}.", listed(&changes)))
    }

    /// What a reader must know about a step beyond what it does.
    pub fn remarks(&self, index: usize) -> Vec<String> {
        let mut remarks = Vec::from_iter(self.staleness(index));
        remarks.extend(self.early_landing(index));
        if let Some([first, second]) = self.trace.data_race
            && second == index
        {
            remarks.push(format!("data race with step {}", first + 1));
        }
        for gap in self.gaps().iter().filter(|gap| gap.load == index) {
            remarks.push(format!("does not synchronise with step {}", gap.store + 1));
        }
        remarks.extend(self.cure_at(index).map(|ordering| format!("cure: {ordering}")));
        remarks
    }

    fn cure_at(&self, index: usize) -> Option<Ordering> {
        if !self.cured_steps.contains(&index) {
            return None;
        }
        self.trace.cure_for(self.step(index)).map(|change| change.to)
    }

    /// For a stale read: which write it saw, and which it missed.
    fn staleness(&self, index: usize) -> Option<String> {
        let missed = self.step(index).missed?;
        let saw = match self.source_of(index) {
            Some(write) => format!("the write of step {}", write + 1),
            None => "the initial value".to_owned(),
        };
        Some(format!("stale: saw {saw}, missed {}", self.write(missed)?))
    }

    fn early_landing(&self, index: usize) -> Option<String> {
        let last = self.write(self.overtaken_by[index]?)?;
        Some(format!("lands early: the last write is still {last}"))
    }

    /// Such as `7 from producer at step 3`.
    fn write(&self, index: usize) -> Option<String> {
        let (word, value) = self.step(index).written()?;
        let (value, writer) = (self.brief(word, value, None), self.actor(index));
        Some(format!("{value} from {writer} at step {}", index + 1))
    }
}
