//! What a search of a model gives back, whichever engine ran it.

use crate::budget::Stop;
use crate::memory::MemoryModel;
use crate::model::{Coverage, Halt};
use crate::runtime::Move;

/// A schedule that ends badly.
#[derive(Clone, Debug)]
pub struct Counterexample {
    /// How it ends.
    pub halt: Halt,
    /// One move for each operation.
    pub moves: Vec<Move>,
    /// The model under which it was found.
    pub memory: MemoryModel,
    /// For a liveness failure: the move that follows the last one, for ever.
    pub loop_start: Option<usize>,
    /// For a liveness failure: who never makes progress.
    pub starved: Vec<String>,
}

impl Counterexample {
    /// One that has an end.
    pub fn new(halt: Halt, moves: Vec<Move>, memory: MemoryModel) -> Self {
        Self { halt, moves, memory, loop_start: None, starved: Vec::new() }
    }
}

/// What a search did.
#[derive(Clone, Debug, Default)]
pub struct SearchResult {
    /// The first that it found.
    pub counterexample: Option<Counterexample>,
    /// Distinct states, or executions.
    pub size: u64,
    /// What it reached.
    pub coverage: Coverage,
    /// What cut it short, if anything did.
    pub cut_short: Option<Stop>,
}

impl SearchResult {
    /// Whether it got to its end and found nothing.
    pub fn is_clean(&self) -> bool {
        self.counterexample.is_none() && self.cut_short.is_none()
    }
}
