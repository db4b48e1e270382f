//! Runs the real code through a trace's steps again, on the calling thread.
//!
//! Steps are matched by site, so moved source lines do not matter. While every operation does what
//! the trace says, the next one must match too. Once one does something else, as after a fix, the
//! trace is only a hint: its thread order is kept, and then every thread runs to its end.

use std::collections::HashMap;
use std::sync::Arc;

use corogate_trace::{Origin, Step, StepKind, Trace};

use super::MEMORY;
use crate::budget::Budget;
use crate::memory::{Choice, MemoryModel};
use crate::model::{Halt, Model, NO_LIVELOCK, Violation};
use crate::op::{Op, line};
use crate::runtime::{Execution, Move};
use crate::search;

/// How often a liveness trace's loop must come round for the failure to count as repeated.
const LAPS: usize = 16;
/// The most steps that threads take after the trace has ended.
const MAX_FREE_STEPS: usize = 20_000;
/// The most states in which the failure of a version 1 trace is looked for again.
const MAX_STATES: u64 = 2_000_000;

/// How a replay ended.
#[derive(Debug, PartialEq, Eq)]
pub enum Replayed {
    /// The schedule breaks a property.
    StillFails(Violation),
    /// This one schedule passes.
    Passes,
    /// The schedule does not fit the code.
    DoesNotFit {
        /// It counts from 1, as in the views.
        step: usize,
        /// What the code does instead.
        reason: String,
    },
}

/// What a replay expects of the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exactness {
    /// It may be the code that the trace was made from.
    Exact,
    /// It lacks a fault that the trace was made with.
    Hint,
}

/// Replays a valid trace. `Err` says what is wrong with its parameters.
pub fn replay(trace: &Trace, model: &Arc<Model>, exactness: Exactness) -> Result<Replayed, String> {
    let is_version_1 = trace.version_1.is_some();
    let memory = match trace.parameters.other.get(MEMORY).map(String::as_str) {
        None | Some("sc") => MemoryModel::Sc,
        Some("rc11") => MemoryModel::Rc11,
        Some("weak" | "loom") if is_version_1 => MemoryModel::Rc11,
        Some(_) => return Err(format!("its {MEMORY} must be rc11 or sc")),
    };
    let mut run = Run {
        trace,
        execution: Execution::start(model, memory),
        is_exact: exactness == Exactness::Exact,
        write_ids: HashMap::new(),
        write_count: 0,
    };
    let replayed = run.follow(model).unwrap_or_else(|ending| ending);
    let is_lost = match replayed {
        Replayed::StillFails(_) => false,
        Replayed::Passes => !run.is_exact,
        Replayed::DoesNotFit { .. } => true,
    };
    // Version 1 has the steps of other models of the platform and of plain data.
    if is_version_1 && is_lost && exactness == Exactness::Exact {
        let budget = Budget::default().with_max_work(MAX_STATES);
        let found = search::shortest(model, memory, Some(&trace.property), &budget);
        if let Some(Halt::Violation(violation)) = found.map(|found| found.halt) {
            return Ok(Replayed::StillFails(violation));
        }
    }
    Ok(replayed)
}

struct Run<'a> {
    trace: &'a Trace,
    execution: Execution,
    /// Every operation so far has done what the trace says.
    is_exact: bool,
    /// For each of the trace's writes that has been made, its id in this execution.
    write_ids: HashMap<usize, u64>,
    write_count: u64,
}

/// Each method gives `Err` once the replay has its answer.
impl Run<'_> {
    fn follow(&mut self, model: &Model) -> Result<Replayed, Replayed> {
        if self.trace.threads.len() != model.threads.len() {
            let reason = format!("the scenario has {} threads", model.threads.len());
            return Err(Replayed::DoesNotFit { step: 1, reason });
        }
        self.check_halt(0)?;
        self.take_steps(0)?;
        self.execution.drop_history();
        if let Some(start) = self.trace.loop_start.filter(|_| self.is_exact) {
            let before = self.execution.memory().values().to_vec();
            (0..LAPS).try_for_each(|_| self.take_steps(start))?;
            if self.is_exact
                && self.execution.memory().values() == before
                && let Some(violation) = self.violation_of_loop(model)
            {
                return Ok(Replayed::StillFails(violation));
            }
        }
        self.run_to_the_end()
    }

    fn violation_of_loop(&self, model: &Model) -> Option<Violation> {
        if self.trace.property == NO_LIVELOCK {
            return Some(Violation { property: NO_LIVELOCK, message: self.trace.message.clone() });
        }
        let mut unmet =
            model.obligations.iter().filter(|it| self.execution.memory().get(it.owed) != 0);
        Some(unmet.find(|it| it.violation.property == self.trace.property)?.violation.clone())
    }

    fn take_steps(&mut self, first: usize) -> Result<(), Replayed> {
        let steps = self.trace.steps.iter().enumerate().skip(first);
        let mut operations = steps.filter(|(_, step)| !step.operation.is_empty());
        operations.try_for_each(|(index, step)| self.take(index, step))
    }

    fn take(&mut self, index: usize, step: &Step) -> Result<(), Replayed> {
        let thread = step.thread;
        let next = self.execution.next_op(thread).filter(|_| self.execution.is_enabled(thread));
        let matches = next.is_some_and(|op| op.site == step.site);
        if self.is_exact && !matches {
            return Err(self.misfit(index, step));
        }
        let Some(op) = next.filter(|_| matches || !step.faulted).cloned() else { return Ok(()) };
        let wanted = if matches { self.recorded_choice(step, &op) } else { None };
        let mut choice = None;
        self.execution.memory().choices(thread, &op, |offered| {
            if offered == wanted {
                choice = wanted;
            }
        });
        let result = self.execution.step(Move { thread, choice });

        let mask = |value| op.location.map_or(value, |it| value & self.execution.mask_of(it));
        let written = op.written(result).map(mask);
        if written.is_some() && !op.is_plain {
            self.write_count += 1;
            self.write_ids.insert(index, self.write_count);
        }
        let number = |value: &Option<corogate_trace::Value>| value.as_ref().map(|it| it.number);
        self.is_exact &= op.method() == step.operation
            && (!op.reads() || number(&step.before) == Some(result))
            && (op.location.is_none() || number(&step.after) == written);
        self.check_halt(index)
    }

    fn recorded_choice(&self, step: &Step, op: &Op) -> Choice {
        if step.kind == StepKind::Choice {
            return step.after.as_ref().map(|value| value.number);
        }
        // Version 1 knows a stale read only by its value.
        if self.trace.version_1.is_some() {
            let value = step.before.as_ref().filter(|_| step.kind == StepKind::Load)?.number;
            return self.execution.memory().oldest_with(step.thread, op, value);
        }
        match step.follows.or(step.saw)? {
            Origin::Initial => Some(0),
            Origin::Step(write) => self.write_ids.get(&write).copied(),
        }
    }

    fn misfit(&self, index: usize, step: &Step) -> Replayed {
        let found = match self.execution.next_op(step.thread) {
            None => "the thread has finished".to_owned(),
            Some(op) if !self.execution.is_enabled(step.thread) => {
                format!("the thread is blocked on {}", op.site)
            }
            Some(op) => format!("the code is at `{}` ({})", op.site, line(op.source)),
        };
        let reason = format!("the trace is at `{}`, but {found}", step.site);
        Replayed::DoesNotFit { step: index + 1, reason }
    }

    /// Takes turns, which is fair.
    fn run_to_the_end(&mut self) -> Result<Replayed, Replayed> {
        for thread in (0..self.trace.threads.len()).cycle().take(MAX_FREE_STEPS) {
            if self.execution.is_over() {
                break;
            }
            if self.execution.is_enabled(thread) {
                self.execution.step(Move { thread, choice: None });
                self.check_halt(self.trace.steps.len().saturating_sub(1))?;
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
