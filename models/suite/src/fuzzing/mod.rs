//! Fuzzing beyond plain sequences on the sound core: generated races, and planted faults.

mod campaign;
mod file;
mod generate;
mod planted;
mod race;
mod shrink;

pub use campaign::{Progress, search};
pub use file::{FileSearch, search_file};
pub use planted::core_with;
pub use race::Race;
pub use shrink::shrink;

use crate::faults::Fault;
use crate::scenario_file;

/// Which kind of fuzzing shows a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Sequences,
    Races,
    /// Neither, because the fault takes this.
    Neither(&'static str),
}

impl Reach {
    pub fn of(fault: &Fault) -> Self {
        match fault.name {
            _ if fault.needs_weak_memory => Self::Neither("weak memory"),
            "unbounded-settle" => Self::Neither("an execution that never ends"),
            "arm-overwrites-request"
            | "generation-unchecked"
            | "generation-wraps"
            | "seal-not-exact"
            | "quiesce-ignores-pin"
            | "cancel-overwrites-post"
            | "stale-destroy-accepted"
            | "woken-task-starves"
            | "refusal-mutates"
            | "stale-caller-breaks-bind" => Self::Sequences,
            _ => Self::Races,
        }
    }
}

/// The body of the `interleave` target: runs the scenario and the schedule that `input` stands for.
///
/// # Panics
/// If a property breaks. The message has the scenario.
pub fn interleave(input: &[u8]) {
    if let Some(race) = Race::of_input(input, None).1 {
        panic!("{race}\n`corogate shrink` makes a trace of this input");
    }
}

/// The body of the `scenario` target: parses `input` as a scenario file, and runs it once.
///
/// # Panics
/// If an error is not one short line of plain text, or the sound core breaks a property of the
/// protocol. What the file itself expects may well fail.
pub fn scenario(input: &[u8]) {
    match scenario_file::parse("input.seq", input) {
        Ok(scenario) => {
            if let Some(race) = Race::run(race::case(&scenario, None), input).1 {
                assert!(race.property().is_some_and(scenario_file::is_own_property), "{race}");
            }
        }
        Err(error) => {
            let message = error.to_string();
            assert!(message.len() < 1000 && !message.contains(char::is_control), "{message:?}");
        }
    }
}
