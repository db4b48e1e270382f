//! Looks for the smallest strengthening of orderings under which a failing check holds.

use std::sync::atomic::Ordering::{self, SeqCst};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use corogate_trace::{Cure, Strengthening, Trace};

use super::Subject;
use crate::budget::Budget;
use crate::cure::{self, Kind, Place};
use crate::memory::MemoryModel;
use crate::model::{Coverage, Halt, Model};
use crate::op::{Effect, Op, Source};
use crate::search::{self, Options};

/// A bug that has been found must not wait for its cure any longer than this.
const MAX_TIME: Duration = Duration::from_secs(2);

/// One ordering that is written in the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Written {
    source: Source,
    place: Place,
}

/// Whether a trace shows something that an ordering could have prevented.
pub(super) fn may_help(trace: &Trace) -> bool {
    trace.data_race.is_some()
        || trace.steps.iter().any(|it| it.missed.is_some() || it.follows.is_some())
}

/// Calls `visit` with each ordering of `op` that a user could edit, and the name of its operation.
fn visit_orderings(op: &mut Op, mut visit: impl FnMut(Written, &'static str, &mut Ordering)) {
    let (source, method) = (op.source, op.method());
    let mut visit = |kind, name, order: &mut Ordering| {
        visit(Written { source, place: Place { kind, order: *order } }, name, order);
    };
    match &mut op.effect {
        _ if op.is_plain => {}
        Effect::Load => visit(Kind::Load, method, &mut op.order),
        Effect::Store(_) => visit(Kind::Store, method, &mut op.order),
        Effect::Exchange { failure, .. } => {
            visit(Kind::Update, method, &mut op.order);
            visit(Kind::Load, "failed compare_exchange", failure);
        }
        Effect::KernelLoad | Effect::Apply(..) => {}
        Effect::Choose(_) | Effect::Spurious | Effect::Block(_) => {}
        _ => visit(Kind::Update, method, &mut op.order),
    }
}

/// `ops` are those of the counterexample. `None` unless the search got to its end.
pub(super) fn find<S: Subject>(subject: &S, ops: &[Op], budget: &Arc<Budget>) -> Option<Cure> {
    let budget = Arc::new(budget.part().with_max_time(MAX_TIME));
    // Other executions may need orderings that this one never came to.
    let seen = Arc::new(Mutex::new(Vec::new()));
    let (editable, noted) = (subject.editable(), seen.clone());
    let note_and_strengthen = move |op: &mut Op| {
        if editable(op) {
            visit_orderings(op, |written, name, order| {
                let mut noted = noted.lock().unwrap_or_else(PoisonError::into_inner);
                if !noted.iter().any(|(other, _)| *other == written) {
                    noted.push((written, name));
                }
                *order = SeqCst;
            });
        }
    };
    ops.iter().for_each(|op| note_and_strengthen(&mut op.clone()));
    if !holds(subject, note_and_strengthen, &budget)? {
        return Some(Cure::NoneFound);
    }

    let seen = std::mem::take(&mut *seen.lock().unwrap_or_else(PoisonError::into_inner));
    let places: Vec<Place> = seen.iter().map(|(written, _)| written.place).collect();
    let trial = |changes: &[cure::Change]| {
        let changes: Vec<_> =
            changes.iter().map(|&(index, order)| (seen[index].0, order)).collect();
        let strengthen = move |op: &mut Op| {
            visit_orderings(op, |written, _, order| {
                if let Some((_, stronger)) = changes.iter().find(|(other, _)| *other == written) {
                    *order = *stronger;
                }
            });
        };
        holds(subject, strengthen, &budget)
    };
    let describe = |(index, to): cure::Change| {
        let (Written { source, place }, name) = seen[index];
        let (location, operation) = (source.into(), name.to_owned());
        Strengthening { location, operation, from: place.order.into(), to: to.into() }
    };
    match cure::smallest(&places, trial) {
        cure::Cure::Found(changes) => {
            Some(Cure::Strengthen(changes.into_iter().map(describe).collect()))
        }
        cure::Cure::None => Some(Cure::NoneFound),
        cure::Cure::Unknown => None,
    }
}

/// Whether the check holds once `edit` has changed each operation. `None` if that is not decided.
fn holds(
    subject: &impl Subject,
    edit: impl Fn(&mut Op) + Send + Sync + 'static,
    budget: &Arc<Budget>,
) -> Option<bool> {
    budget.spend(0);
    if budget.stopped().is_some() {
        return None;
    }
    let mut model: Model = Arc::into_inner(subject.model())?;
    Arc::make_mut(&mut model.settings).edit = Some(Arc::new(edit));
    let model = Arc::new(model);
    let result = search::search(&model, Options::reduced(MemoryModel::Rc11), 1, budget);
    match result.counterexample.map(|found| found.halt) {
        Some(Halt::Violation(_)) => Some(false),
        None if result.cut_short.is_none() && !result.coverage.includes(Coverage::BOUNDED) => {
            Some(model.unreached(result.coverage).is_empty())
        }
        _ => None,
    }
}
