//! Runs a thread's real code again on the results it has seen, to learn what it does next.
//!
//! Each probe starts the step again, and stopping it in the middle can take an unwind. So it goes
//! on as if the thread ran alone, and learns those edges too. Any result makes a true edge; the
//! memory only predicts which ones will be needed.

use std::mem;

use crate::memory::Memory;
use crate::model::{Event, Flow, Halt, Model, Program};
use crate::op::{Effect, Op, Retry};
use crate::runtime::{Arrival, Mode, Next, Progress, StepRun, Taken, not_deterministic};

/// How far a probe runs beyond the edge that was asked for.
const MAX_LOOKAHEAD: usize = 128;

pub(super) enum Target {
    Op(Next),
    Boundary(Box<dyn Program>),
    Done,
}

pub(super) struct LearnedEdge {
    pub events: Vec<Event>,
    pub target: Target,
    /// The result by which the next edge leaves the target.
    pub next_result: u64,
}

/// Runs one step of `program` through `history` and on from there.
pub(super) fn run(
    model: &Model,
    program: &dyn Program,
    history: &[Taken],
    memory: &Memory,
    mode: Mode,
) -> Result<Vec<LearnedEdge>, Halt> {
    let mut run = StepRun::new(&model.settings, program.duplicate(), mode);
    let mut progress = run.resume(0);
    for (expected, result) in history {
        if !matches!(&progress, Progress::Op(next) if next.op == *expected) {
            return Err(not_deterministic(Some(expected)));
        }
        run.take_events();
        progress = run.resume(*result);
    }

    let (mut learned, mut values) = (Vec::new(), memory.values().to_vec());
    loop {
        let events = run.take_events();
        let (target, predicted) = match progress {
            Progress::Op(next) => {
                let goes_on = learned.len() < MAX_LOOKAHEAD && is_worth_following(model, &next);
                let predicted = goes_on.then(|| predict(model, &mut values, &next.op));
                (Target::Op(next), predicted)
            }
            Progress::Returned(Flow::Continue) => (Target::Boundary(run.take_program()), None),
            Progress::Returned(Flow::Done) | Progress::Halted => (Target::Done, None),
        };
        learned.push(LearnedEdge { events, target, next_result: predicted.unwrap_or(0) });
        match predicted {
            Some(result) => progress = run.resume(result),
            None => return Ok(learned),
        }
    }
}

fn is_worth_following(model: &Model, next: &Next) -> bool {
    // Past a block the values are wrong, and a user's code is stopped without an unwind.
    let is_stuck = matches!(next.op.effect, Effect::Block(_)) && model.settings.has_user_code;
    !is_stuck && !matches!(next.arrival, Arrival::Again { .. })
}

/// Performs `op` on `values`, and returns its result.
fn predict(model: &Model, values: &mut [u64], op: &Op) -> u64 {
    let Some(location) = op.location else { return 0 };
    let old = match op.effect {
        // The automaton has no edge for a failed commit.
        Effect::Exchange { current, .. } if op.retry == Retry::Commit => current,
        _ => values[location.index()],
    };
    if let Some(new) = op.written(old) {
        values[location.index()] = new & model.locations[location.index()].mask;
    }
    if op.reads() { old } else { 0 }
}

/// Fails unless two probes of the same edge agree.
pub(super) fn compare(first: &[LearnedEdge], second: &[LearnedEdge]) -> Result<(), Halt> {
    for (first, second) in first.iter().zip(second) {
        let same_target = match (&first.target, &second.target) {
            (Target::Op(a), Target::Op(b)) => a == b,
            (Target::Boundary(a), Target::Boundary(b)) => a.equals(b.as_ref()),
            (a, b) => matches!((a, b), (Target::Done, Target::Done)),
        };
        let same_events = first.events.len() == second.events.len()
            && first.events.iter().zip(&second.events).all(|pair| match pair {
                (Event::Covered(a), Event::Covered(b)) => a == b,
                (a, b) => mem::discriminant(a) == mem::discriminant(b),
            });
        if !same_target || !same_events {
            let op = if let Target::Op(next) = &first.target { Some(&next.op) } else { None };
            return Err(not_deterministic(op));
        }
    }
    Ok(())
}
