//! The scenarios.
//!
//! A thread is joined after the runtime is gone, so it races the close too. A scenario with several
//! wakes would be too large for that, and joins its threads in the poll that has seen the last.

mod closing;
mod completions;
mod joins;
mod parker;
mod parts;
mod runtimes;
mod wakes;

use crate::Scenario;

/// Every scenario, in the order of the command's output.
pub fn scenarios() -> impl Iterator<Item = &'static Scenario> {
    [parker::ALL, wakes::ALL, closing::ALL, completions::ALL, joins::ALL, runtimes::ALL]
        .into_iter()
        .flatten()
}

/// The scenario with this name.
pub fn find(name: &str) -> Option<&'static Scenario> {
    scenarios().find(|scenario| scenario.name == name)
}
