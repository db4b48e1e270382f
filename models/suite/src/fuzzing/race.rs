//! One scenario under one schedule.

use std::fmt;
use std::sync::Arc;

use corogate_engine::budget::Budget;
use corogate_engine::counterexample::{self, Subject};
use corogate_engine::memory::MemoryModel;
use corogate_engine::model::{Halt, Model};
use corogate_engine::result::Counterexample;
use corogate_engine::runtime::{Execution, Move};
use corogate_seq::lang::lines;
use corogate_trace::{Engine, Trace};

use super::generate;
use crate::case::Case;
use crate::check::Check;
use crate::faults::Fault;
use crate::scenario_file;
use crate::scenarios::Scenario;

/// The name of every generated scenario.
const NAME: &str = "interleave";

/// How many steps a thread takes in one turn. Short turns find the narrow windows, and long ones
/// keep a thread paused while another goes through a whole close.
const TURNS: [usize; 16] = [1, 1, 1, 1, 1, 2, 2, 2, 3, 3, 4, 5, 7, 12, 24, 200];

/// An execution that ended badly.
pub struct Race {
    pub(super) case: Case,
    pub(super) counterexample: Counterexample,
    /// The check that found it, if that was one of weak memory.
    pub(super) weak: Option<Check>,
}

/// A scenario file at the size that it gives.
pub(super) fn case(scenario: &Arc<Scenario>, fault: Option<&'static Fault>) -> Case {
    let producers = scenario.sizes.map_or(0, |sizes| sizes.unfused[0]);
    let word_bits = scenario.word_bits.unwrap_or(64);
    Case { word_bits, fault, ..Case::new(scenario, producers) }
}

/// Each byte of `schedule` picks a thread and the length of its turn. After the last, each thread
/// runs for as long as it can.
pub(super) fn execute(model: &Arc<Model>, schedule: &[u8]) -> (usize, Option<Counterexample>) {
    let mut execution = Execution::start(model, MemoryModel::Sc);
    for byte in schedule.iter().chain(std::iter::repeat(&0xf0)) {
        if execution.is_over() {
            break;
        }
        let threads = 0..model.threads.len();
        let enabled: Vec<_> = threads.filter(|thread| execution.is_enabled(*thread)).collect();
        let thread = enabled[usize::from(byte & 0xf) % enabled.len()];
        for _ in 0..TURNS[usize::from(byte >> 4)] {
            if execution.halt.is_none() && execution.is_enabled(thread) {
                execution.step(Move { thread, choice: None });
            }
        }
    }
    let (halt, moves) = (execution.halt.take(), std::mem::take(&mut execution.moves));
    (moves.len(), halt.map(|halt| Counterexample::new(halt, moves, MemoryModel::Sc)))
}

impl Race {
    /// Runs what `input` stands for. Also tells how many atomic steps that took.
    pub fn of_input(input: &[u8], fault: Option<&'static Fault>) -> (usize, Option<Self>) {
        let (text, schedule) = generate::scenario(input);
        let scenario = scenario_file::parse_unrehearsed(NAME, &text);
        let scenario = scenario.unwrap_or_else(|error| panic!("{error}, in the generated\n{text}"));
        Self::run(case(&scenario, fault), schedule)
    }

    pub(super) fn run(case: Case, schedule: &[u8]) -> (usize, Option<Self>) {
        let (steps, counterexample) = execute(&case.model(), schedule);
        (steps, counterexample.map(|counterexample| Self { case, counterexample, weak: None }))
    }

    /// None if the scenario could not be run at all.
    pub fn property(&self) -> Option<&'static str> {
        match &self.counterexample.halt {
            Halt::Violation(violation) => Some(violation.property),
            Halt::Unsearchable(_) => None,
        }
    }

    /// The scenario, as a file.
    pub fn text(&self) -> &str {
        self.case.scenario.text.as_deref().expect("every race comes from a file's text")
    }

    /// How many lines of that file are calls.
    pub fn calls(&self) -> usize {
        lines(self.text()).filter(|words| scenario_file::is_call(words.clone())).count()
    }

    /// The trace with the fewest steps and switches. `Err` says why there is none.
    pub fn trace(&self, seed: Option<u64>, budget: &Arc<Budget>) -> Result<Trace, String> {
        let found = self.counterexample.clone();
        let trace = counterexample::trace(&self.case, &self.case.model(), found, budget)?;
        Ok(match &self.weak {
            Some(check) => Trace { engine: check.method.engine(), ..trace },
            None => Trace { engine: Engine::Fuzz, seed, ..trace },
        })
    }
}

impl fmt::Display for Race {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.counterexample.halt {
            Halt::Violation(found) => writeln!(out, "{} broke: {}", found.property, found.message)?,
            Halt::Unsearchable(reason) => writeln!(out, "{reason}")?,
        }
        out.write_str(self.text())
    }
}
