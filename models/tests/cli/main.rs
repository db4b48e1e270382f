//! Drives the `corogate` binary as a user or a script would.

mod check;
mod ci;
mod explore;
mod faults;
mod files;
mod memory;
mod no_verdict;
mod orderings;
#[cfg(target_os = "linux")]
mod processes;
mod races;
mod scenario_errors;
mod scenario_files;
mod sequences;
mod shards;
mod shell;
mod stored;
mod traces;
mod usage;
