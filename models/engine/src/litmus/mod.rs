//! Small programs with known answers, for testing a search.
//!
//! The answers in `programs.jsonl` were recorded with herd7 7.57 (herdtools7, by Alglave, Maranget
//! and others), on its `rc11.cat` changed to C++20's release sequences.

mod enumerate;
mod random;
mod recorded;

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;

pub use enumerate::{Enumeration, enumerate, enumerate_within};
pub use random::{Shape, random};
pub use recorded::{Recorded, recorded};

/// Each step's result, thread by thread, and then the final value of each atomic location.
pub type Outcome = Vec<u64>;

/// All that a program may do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// It has a data race, and so no defined outcome.
    Race,
    /// The outcomes of the executions in which every thread ends.
    Outcomes(BTreeSet<Outcome>),
}

/// Threads of straight-line code. Every location starts at 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    /// How many atomic locations it has. An `atomic` in a step is an index below this.
    pub atomics: usize,
    /// How many plain locations it has. A `cell` in a step is an index below this.
    pub cells: usize,
    /// The steps of each thread.
    pub threads: Vec<Vec<Step>>,
}

/// An operation, which may depend on the thread's last result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    /// What it does.
    pub op: Op,
    /// It runs only if the thread's last result is this. Skipped, its own result is 0.
    pub only_if: Option<u64>,
}

impl Step {
    /// Whether it runs, given the thread's results so far.
    pub fn runs_after(&self, results: &[u64]) -> bool {
        self.only_if.is_none_or(|wanted| results.last() == Some(&wanted))
    }
}

/// What a step does. One that reads has the value that it read as its result, except `Await`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the fields are the arguments of std's methods")]
pub enum Op {
    Load {
        atomic: usize,
        order: Ordering,
    },
    Store {
        atomic: usize,
        value: u64,
        order: Ordering,
    },
    Swap {
        atomic: usize,
        value: u64,
        order: Ordering,
    },
    Add {
        atomic: usize,
        value: u64,
        order: Ordering,
    },
    /// A strong compare-exchange.
    Cas {
        atomic: usize,
        expected: u64,
        new: u64,
        success: Ordering,
        failure: Ordering,
    },
    Fence(Ordering),
    /// Loads in a wait loop until it sees the value.
    Await {
        atomic: usize,
        value: u64,
        order: Ordering,
    },
    Read {
        cell: usize,
    },
    Write {
        cell: usize,
        value: u64,
    },
}

impl Op {
    /// Whether it adds a value to the outcome.
    pub fn has_result(&self) -> bool {
        !matches!(
            self,
            Self::Store { .. } | Self::Fence(_) | Self::Await { .. } | Self::Write { .. }
        )
    }
}
