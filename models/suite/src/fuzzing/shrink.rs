//! A failing scenario file as a case for the shrinker.
//!
//! A smaller file has other steps, so its failure has to be found again: on the old schedule, on
//! random ones, or by a search. [`Failure::trace`] shortens the schedule afterwards.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use corogate_engine::budget::Budget;
use corogate_engine::counterexample::Subject;
use corogate_engine::memory::MemoryModel;
use corogate_engine::model::{Halt, Violation};
use corogate_engine::result::Counterexample;
use corogate_engine::search::shortest;
use corogate_seq::fuzz::{Shrinkable, minimize};
use corogate_seq::lang::Call;

use super::failure::{self, Failure};
use super::schedule;
use crate::case::Case;
use crate::check::Check;
use crate::scenario_file::{self, Command, Program};

/// The states that a search of one smaller file may visit.
const MAX_STATES: u64 = 5_000;

/// How hard to look for the failure in a smaller file.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Effort {
    Sample,
    Search,
}

/// A file that fails in the same way, and from which no line can go. If `budget` stops, the
/// smallest so far.
pub fn shrink(mut failure: Failure, budget: &Arc<Budget>) -> Failure {
    // Sampling is cheap, and gets the file small enough to search.
    for effort in [Effort::Sample, Effort::Search] {
        let program = failure.program();
        let tried = HashSet::from([program.to_string()]);
        let mut file = FailingFile { failure, program, effort, budget, tried };
        minimize(&mut file, budget);
        failure = file.failure;
    }
    failure
}

struct FailingFile<'a> {
    failure: Failure,
    /// The syntax tree of the failure's text.
    program: Program,
    effort: Effort,
    budget: &'a Arc<Budget>,
    /// Different edits often give the same text, which is run only once.
    tried: HashSet<String>,
}

impl Shrinkable for FailingFile<'_> {
    fn lines(&self) -> usize {
        self.program.line_numbers().len()
    }

    fn call(&self, line: usize) -> Option<Call> {
        match self.program.statements().nth(line)?.command {
            Command::Call(call) => Some(call),
            _ => None,
        }
    }

    fn try_remove(&mut self, lines: Range<usize>) -> bool {
        let lines = &self.program.line_numbers()[lines];
        self.adopt(&self.program.without_lines_and_names(lines))
            || self.adopt(&self.program.without_lines(lines))
    }

    fn try_replace(&mut self, line: usize, call: Call) -> bool {
        let line = self.program.line_numbers()[line];
        // A simpler call is not worth a search.
        self.effort == Effort::Sample
            && self.adopt(&self.program.with_edit(line, |it| it.command = Command::Call(call)))
    }

    fn try_other_edits(&mut self) -> bool {
        self.program.other_edits().iter().any(|candidate| self.adopt(candidate))
    }
}

impl FailingFile<'_> {
    /// Keeps a candidate if it still fails.
    fn adopt(&mut self, candidate: &Program) -> bool {
        let text = candidate.to_string();
        if self.budget.stopped().is_some() || !self.tried.insert(text.clone()) {
            return false;
        }
        let Some(failure) = self.reproduce(&text) else { return false };
        self.program = failure.program();
        self.failure = failure;
        true
    }

    fn reproduce(&self, text: &str) -> Option<Failure> {
        let Failure { case: old_case, counterexample: old, weak } = &self.failure;
        let text = format!("# {}\n{text}", old_case.scenario.description);
        let scenario = scenario_file::parse_without_dry_run(&old_case.scenario.name, &text).ok()?;
        // A failure that needs 32-bit words keeps them.
        let case =
            Case { word_bits: old_case.word_bits, ..failure::case(&scenario, old_case.fault) };
        let model = case.model();
        // A fault is planted for the threads, so a setup that shows it would make an empty trace.
        if model.setup_failure.is_some() {
            return None;
        }

        let wanted = cause(old)?;
        let is_same = |found: &Counterexample| cause(found).as_ref() == Some(&wanted);
        let weak = weak.as_ref().map(|check| Check { case: case.clone(), ..check.clone() });
        if weak.is_none() {
            let followed = schedule::follow(&model, &old.moves);
            let mut found = followed.into_iter().chain(schedule::samples(&model));
            if let Some(counterexample) = found.find(is_same) {
                return Some(Failure { case, counterexample, weak });
            }
        }
        if self.effort == Effort::Sample {
            return None;
        }
        let found = match &weak {
            Some(check) => check.search(&model, 1, self.budget).counterexample,
            None => {
                let budget = self.budget.part().with_max_work(MAX_STATES);
                shortest(&model, MemoryModel::Sc, Some(wanted.property), &budget)
            }
        };
        Some(Failure { case, counterexample: found.filter(is_same)?, weak })
    }
}

/// What a smaller file's failure must have in common with the first.
#[derive(PartialEq, Eq)]
struct Cause {
    property: &'static str,
    /// Nearly any cut makes a file miss what it asks for in some new way, so for the file's own
    /// properties the message counts too. Its numbers are left out, since lines and names move.
    message: Option<String>,
}

fn cause(counterexample: &Counterexample) -> Option<Cause> {
    let Halt::Violation(Violation { property, message }) = &counterexample.halt else {
        return None;
    };
    let without_numbers = || message.replace(|it: char| it.is_ascii_digit(), "");
    Some(Cause {
        property,
        message: scenario_file::is_own_property(property).then(without_numbers),
    })
}
