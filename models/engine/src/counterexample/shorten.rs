//! Looks for a shorter counterexample, for a moment.

use std::sync::Arc;
use std::time::Duration;

use super::Subject;
use crate::budget::Budget;
use crate::memory::MemoryModel;
use crate::model::{Halt, Model};
use crate::result::Counterexample;
use crate::search::{self, Options};

/// A bug that has been found must not wait for a better trace any longer than this.
const MAX_TIME: Duration = Duration::from_millis(1500);

pub(super) struct Shortened<S> {
    /// The version of the subject that it belongs to, if that is not the one that was searched.
    pub smaller: Option<S>,
    pub model: Arc<Model>,
    pub counterexample: Counterexample,
}

/// The counterexample of the smallest version that fails, with the fewest steps and then the fewest
/// switches. It depends on the subject alone, unless time or memory runs out first. Then it is the
/// best so far, which may be `found` itself.
pub(super) fn shorten<S: Subject>(
    subject: &S,
    model: &Arc<Model>,
    found: Counterexample,
    budget: &Arc<Budget>,
) -> Shortened<S> {
    let budget = Arc::new(budget.part().with_max_time(MAX_TIME));
    let mut best = Shortened { smaller: None, model: model.clone(), counterexample: found };
    if let Some(known) = subject.known_property()
        && improve(subject, &mut best, Some(known), &budget)
    {
        return best;
    }
    improve(subject, &mut best, None, &budget);
    best
}

/// Returns whether it found the shortest violation, of `property` if one is given.
fn improve<S: Subject>(
    subject: &S,
    best: &mut Shortened<S>,
    property: Option<&str>,
    budget: &Arc<Budget>,
) -> bool {
    let (memory, is_cycle) = (best.counterexample.memory, best.counterexample.loop_start.is_some());
    let full_model = best.model.clone();
    for smaller in subject.smaller().into_iter().map(Some).chain([None]) {
        if budget.stopped().is_some() || is_cycle && smaller.is_none() {
            break;
        }
        let model = smaller.as_ref().map_or_else(|| full_model.clone(), S::model);
        let mut found = None;
        if is_cycle {
            found = search::fair_cycle(&model, budget);
        } else if smaller.is_none() {
            found = search::shortest(&model, memory, property, budget);
        } else if let Some(any) = any_violation(&model, memory, budget) {
            // The reduced search is far quicker, and its trace is better than none.
            found = search::shortest(&model, memory, property, budget);
            if budget.stopped().is_some() {
                found = found.or(Some(any));
            }
        }
        if let Some(counterexample) = found {
            *best = Shortened { smaller, model, counterexample };
            return true;
        }
    }
    false
}

fn any_violation(
    model: &Arc<Model>,
    memory: MemoryModel,
    budget: &Arc<Budget>,
) -> Option<Counterexample> {
    let found = search::search(model, Options::reduced(memory), 1, budget).counterexample?;
    matches!(found.halt, Halt::Violation(_)).then_some(found)
}
