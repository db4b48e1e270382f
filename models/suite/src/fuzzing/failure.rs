//! A scenario file with an execution that fails.

use std::fmt;
use std::sync::Arc;

use corogate_engine::budget::Budget;
use corogate_engine::counterexample::{self, Subject};
use corogate_engine::model::Halt;
use corogate_engine::result::Counterexample;
use corogate_seq::fuzz::Trial;
use corogate_trace::{Engine, Trace};

use super::{generate, schedule};
use crate::case::Case;
use crate::check::Check;
use crate::faults::Fault;
use crate::scenario_file::{self, Program};
use crate::scenarios::Scenario;

/// The name of every generated scenario.
const NAME: &str = "interleave";

/// An execution that ended badly.
pub struct Failure {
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

impl Failure {
    /// Runs the scenario and the schedule that `input` stands for.
    pub fn of_input(input: &[u8], fault: Option<&'static Fault>) -> Trial<Self> {
        let (text, schedule) = generate::scenario(input);
        let scenario = scenario_file::parse_without_dry_run(NAME, &text);
        let scenario = scenario.unwrap_or_else(|error| panic!("{error}, in the generated\n{text}"));
        Self::of_schedule(case(&scenario, fault), schedule)
    }

    pub(super) fn of_schedule(case: Case, schedule: &[u8]) -> Trial<Self> {
        let Trial { steps, failure } = schedule::execute(&case.model(), schedule);
        let failure = failure.map(|counterexample| Self { case, counterexample, weak: None });
        Trial { steps, failure }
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
        self.case.scenario.text.as_deref().expect("every failure comes from a file's text")
    }

    /// How many lines of that file are calls.
    pub fn calls(&self) -> usize {
        self.program().statements().count()
    }

    pub(super) fn program(&self) -> Program {
        scenario_file::syntax_tree(self.text()).expect("the text has parsed before")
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

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.counterexample.halt {
            Halt::Violation(found) => writeln!(out, "{} broke: {}", found.property, found.message)?,
            Halt::Unsearchable(reason) => writeln!(out, "{reason}")?,
        }
        out.write_str(self.text())
    }
}
