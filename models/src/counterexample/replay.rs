//! Runs the real code through a trace's steps again, on the calling thread.
//!
//! Steps are matched by site, so moved source lines do not matter. While every operation does what
//! the trace says, the next one must match too. Once one does something else, as after a fix, the
//! trace is only a hint: its thread order is kept, and then every thread runs to its end.

use std::sync::Arc;

use corogate_trace::{Engine, Step, StepKind, Trace};

use super::{MEMORY, Reads, WEAKENED, WORD_BITS};
use crate::faults::Fault;
use crate::model::{Effect, Execution, Halt, Model, Move, Violation};
use crate::orderings::Weakening;
use crate::scenarios::Scenario;
use crate::suite::Case;

/// How often a liveness trace's loop must come round for the failure to count as repeated.
const LAPS: usize = 16;
/// The most steps that threads take after the trace has ended.
const MAX_FREE_STEPS: usize = 20_000;

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Replayed {
    StillFails(Violation),
    Passes,
    /// The schedule does not fit the code. Steps count from 1, as in the views.
    DoesNotFit {
        step: usize,
        reason: String,
    },
}

/// The case that a trace was made from, given its scenario. `Err` says what is wrong with it.
pub(crate) fn case_of(
    trace: &Trace,
    scenario: &Arc<Scenario>,
    keep_fault: bool,
) -> Result<Case, String> {
    let producers = trace.parameters.producers.unwrap_or(0);
    if scenario.sizes.is_some() && !(1..=Case::MAX_PRODUCERS).contains(&producers) {
        return Err(format!("its producers must number from 1 to {}", Case::MAX_PRODUCERS));
    }
    let word_bits = match trace.parameters.other.get(WORD_BITS).map(String::as_str) {
        None | Some("64") => 64,
        Some("32") => 32,
        Some(_) => return Err(format!("its {WORD_BITS} must be 32 or 64")),
    };
    reads_of(trace).ok_or(format!("its {MEMORY} must be weak or loom"))?;
    let find = |name: &str| Fault::find(name).ok_or(format!("its fault {name:?} is unknown"));
    let fault = trace.fault.as_deref().map(find).transpose()?.filter(|_| keep_fault);
    let weakening = weakening_of(trace).filter(|_| keep_fault).map(Weakening::find).transpose()?;
    let endless = trace.engine == Engine::Stateright;
    Ok(Case { word_bits, endless, fault, weakening, ..Case::new(scenario, producers) })
}

/// The name of the [`Weakening`] that a trace was made with.
pub(crate) fn weakening_of(trace: &Trace) -> Option<&str> {
    trace.parameters.other.get(WEAKENED).map(String::as_str)
}

fn reads_of(trace: &Trace) -> Option<Reads> {
    let name = trace.parameters.other.get(MEMORY).map(String::as_str);
    Reads::ALL.into_iter().find(|reads| reads.name() == name)
}

/// Replays a valid trace on `case`.
pub(crate) fn replay(trace: &Trace, case: &Case) -> Replayed {
    let model = case.model();
    let lacks_fault = trace.fault.is_some() && case.fault.is_none()
        || weakening_of(trace).is_some() && case.weakening.is_none();
    let reads = match reads_of(trace) {
        // Loom's word goes only for the code that loom ran.
        Some(Reads::AsLoomSaid) if lacks_fault => Reads::Weak,
        reads => reads.unwrap_or(Reads::Latest),
    };
    let execution = Execution::start(&model, reads.memory(&model), false);
    let mut run = Run { execution, is_exact: !lacks_fault };
    run.follow(trace, &model).unwrap_or_else(|ending| ending)
}

struct Run {
    execution: Execution,
    /// Every operation so far has done what the trace says.
    is_exact: bool,
}

impl Run {
    fn follow(&mut self, trace: &Trace, model: &Model) -> Result<Replayed, Replayed> {
        let operations =
            || trace.steps.iter().enumerate().filter(|(_, step)| !step.operation.is_empty());
        if trace.threads.len() != model.threads.len() {
            let reason = format!("the scenario has {} threads", model.threads.len());
            return Err(Replayed::DoesNotFit { step: 1, reason });
        }
        self.check_halt(0)?;
        operations().try_for_each(|(index, step)| self.take(index, step))?;
        if let Some(start) = trace.loop_start.filter(|_| self.is_exact) {
            let memory = self.execution.memory().clone();
            let mut lap = operations()
                .filter(|(index, _)| *index >= start)
                .cycle()
                .take(LAPS * operations().filter(|(index, _)| *index >= start).count());
            lap.try_for_each(|(index, step)| self.take(index, step))?;
            let owed =
                model.obligations.iter().find(|debt| debt.violation.property == trace.property);
            if let Some(debt) = owed.filter(|debt| self.is_exact && memory.get(debt.owed) != 0)
                && *self.execution.memory() == memory
            {
                return Ok(Replayed::StillFails(debt.violation.clone()));
            }
        }
        self.run_to_the_end(trace)
    }

    fn take(&mut self, index: usize, step: &Step) -> Result<(), Replayed> {
        let next =
            self.execution.next_op(step.thread).filter(|_| self.execution.is_enabled(step.thread));
        let matches = next.is_some_and(|op| op.site == step.site);
        if self.is_exact && !matches {
            let found = match (self.execution.next_op(step.thread), next) {
                (None, _) => "the thread has finished".to_owned(),
                (Some(op), None) => format!("the thread is blocked on {}", op.site),
                (Some(op), _) => format!(
                    "the code is at `{}` ({})",
                    op.site,
                    corogate_trace::Location::from(op.location)
                ),
            };
            return Err(Replayed::DoesNotFit {
                step: index + 1,
                reason: format!("the trace is at `{}`, but {found}", step.site),
            });
        }
        let Some(op) = next.filter(|_| matches || !step.faulted).cloned() else { return Ok(()) };
        let recorded = if step.kind == StepKind::Choice { &step.after } else { &step.before };
        let recorded = recorded.as_ref().map(|value| value.number);
        let result =
            self.execution.step(Move { thread: step.thread, pick: recorded.filter(|_| matches) });
        let reads = op.word.is_some() && !matches!(op.effect, Effect::Store(_));
        let left = op.word.zip(step.after.as_ref());
        self.is_exact &= op.method() == step.operation
            && (!reads || recorded == Some(result))
            && left.is_none_or(|(word, after)| self.execution.memory().get(word) == after.number);
        self.check_halt(index)
    }

    /// Takes turns, which is fair.
    fn run_to_the_end(&mut self, trace: &Trace) -> Result<Replayed, Replayed> {
        for thread in (0..trace.threads.len()).cycle().take(MAX_FREE_STEPS) {
            if self.execution.is_over() {
                break;
            }
            if self.execution.is_enabled(thread) {
                self.execution.step(Move { thread, pick: None });
                self.check_halt(trace.steps.len().saturating_sub(1))?;
            }
        }
        Ok(Replayed::Passes)
    }

    fn check_halt(&self, index: usize) -> Result<(), Replayed> {
        match self.execution.halt.clone() {
            None => Ok(()),
            Some(Halt::Violation(violation)) => Err(Replayed::StillFails(violation)),
            Some(Halt::Unsearchable(reason)) => {
                Err(Replayed::DoesNotFit { step: index + 1, reason })
            }
        }
    }
}
