//! Fuzzing beyond plain sequences on the sound core: generated races, and planted faults.

mod failure;
mod file;
mod generate;
mod planted;
mod schedule;
mod shrink;

use std::sync::Arc;

use corogate_engine::budget::Budget;
use corogate_seq::fuzz::{Campaign, Outcome, Progress, assert_one_short_line};
pub use failure::Failure;
pub use file::{FileSearch, search_file};
pub use planted::core_with;
pub use shrink::shrink;

use crate::faults::Fault;
use crate::scenario_file;

/// Runs a campaign of generated scenario files and schedules. Its failure is not yet shrunk.
pub fn search(
    campaign: &Campaign,
    fault: Option<&'static Fault>,
    budget: &Arc<Budget>,
    on_progress: impl FnMut(Progress),
) -> Outcome<Failure> {
    let target = |_, input: &[u8]| {
        let mut trial = Failure::of_input(input, fault);
        // A fault may break several properties. Its trace is to show the one that it is known for.
        if let Some(fault) = fault {
            trial.failure = trial.failure.filter(|it| it.property() == Some(fault.breaks));
        }
        trial
    };
    campaign.run(budget, target, on_progress)
}

/// The body of the `interleave` target: runs the scenario and the schedule that `input` stands for.
///
/// # Panics
/// If a property breaks. The message has the scenario.
pub fn interleave(input: &[u8]) {
    if let Some(failure) = Failure::of_input(input, None).failure {
        panic!("{failure}\n`corogate shrink` makes a trace of this input");
    }
}

/// The body of the `scenario` target: parses `input` as a scenario file, and runs it once.
///
/// # Panics
/// If an error is not one short line of plain text, or the sound core breaks a property of the
/// protocol. What the file itself expects may well fail.
pub fn scenario(input: &[u8]) {
    let scenario = match scenario_file::parse("input.seq", input) {
        Ok(scenario) => scenario,
        Err(error) => return assert_one_short_line(&error),
    };
    if let Some(failure) = Failure::of_schedule(failure::case(&scenario, None), input).failure {
        assert!(failure.property().is_some_and(scenario_file::is_own_property), "{failure}");
    }
}
