//! One scenario under one schedule.

use std::fmt;
use std::sync::Arc;

use corogate_seq::lang::lines;
use corogate_trace::{Engine, Trace};

use super::generate;
use crate::counterexample;
use crate::engines::{Control, Finding};
use crate::faults::Fault;
use crate::model::{Execution, Halt, Model, Move};
use crate::scenario_file;
use crate::scenarios::Scenario;
use crate::suite::{Case, Check, Method};

/// The name of every generated scenario.
const NAME: &str = "interleave";

/// How many steps a thread takes in one turn. Short turns find the narrow windows, and long ones
/// keep a thread paused while another goes through a whole close.
const TURNS: [usize; 16] = [1, 1, 1, 1, 1, 2, 2, 2, 3, 3, 4, 5, 7, 12, 24, 200];

/// An execution that ended badly.
pub(crate) struct Race {
    pub(super) case: Case,
    pub(super) finding: Finding,
    /// The check that found it, if that was one of weak memory.
    pub(super) weak: Option<Check>,
}

/// A scenario file at the size that it gives.
pub(super) fn case(scenario: &Arc<Scenario>, fault: Option<&'static Fault>) -> Case {
    let producers = scenario.sizes.map_or(0, |sizes| sizes.unfused[0]);
    let word_bits = scenario.word_bits.unwrap_or(64);
    Case { endless: false, word_bits, fault, ..Case::new(scenario, producers) }
}

/// Each byte of `schedule` picks a thread and the length of its turn. After the last, each thread
/// runs for as long as it can.
pub(super) fn execute(model: &Arc<Model>, schedule: &[u8]) -> (usize, Option<Finding>) {
    let mut execution = Execution::start(model, model.initial.clone(), false);
    for byte in schedule.iter().chain(std::iter::repeat(&0xf0)) {
        if execution.is_over() {
            break;
        }
        let threads = 0..model.threads.len();
        let enabled: Vec<_> = threads.filter(|thread| execution.is_enabled(*thread)).collect();
        let thread = enabled[usize::from(byte & 0xf) % enabled.len()];
        for _ in 0..TURNS[usize::from(byte >> 4)] {
            if execution.halt.is_none() && execution.is_enabled(thread) {
                execution.step(Move { thread, pick: None });
            }
        }
    }
    let (halt, moves) = (execution.halt.take(), std::mem::take(&mut execution.moves));
    (moves.len(), halt.map(|halt| Finding { halt, moves, loop_start: None }))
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
        let (steps, finding) = execute(&case.model(), schedule);
        (steps, finding.map(|finding| Self { case, finding, weak: None }))
    }

    /// None if the scenario could not be run at all.
    pub fn property(&self) -> Option<&'static str> {
        match &self.finding.halt {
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
    pub fn trace(&self, seed: Option<u64>, control: &Control) -> Result<Trace, String> {
        if let Some(check) = &self.weak {
            return counterexample::shortest_trace(check, self.finding.clone(), control);
        }
        let check = Check::new(self.case.clone(), Method::Sample { seed: 0, runs: 1 });
        let trace = counterexample::shortest_trace(&check, self.finding.clone(), control)?;
        Ok(Trace { engine: Engine::Fuzz, seed, ..trace })
    }
}

impl fmt::Display for Race {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.finding.halt {
            Halt::Violation(found) => writeln!(out, "{} broke: {}", found.property, found.message)?,
            Halt::Unsearchable(reason) => writeln!(out, "{reason}")?,
        }
        out.write_str(self.text())
    }
}
