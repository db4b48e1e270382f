//! Single executions of a model, on sequentially consistent memory.

use std::sync::Arc;

use corogate_engine::memory::MemoryModel;
use corogate_engine::model::Model;
use corogate_engine::result::Counterexample;
use corogate_engine::runtime::{Execution, Move};
use corogate_seq::fuzz::{Campaign, Trial};

/// How many steps a thread takes in one turn. Short turns find the narrow windows, and long ones
/// keep a thread paused while another goes through a whole close.
const TURNS: [usize; 16] = [1, 1, 1, 1, 1, 2, 2, 2, 3, 3, 4, 5, 7, 12, 24, 200];
/// The byte that gives the first enabled thread the longest turn.
const LONGEST_TURN: u8 = 0xf0;
const SAMPLES: u64 = 40;

/// Each byte of `schedule` picks a thread and the length of its turn. After the last, each thread
/// runs for as long as it can.
pub(super) fn execute(model: &Arc<Model>, schedule: &[u8]) -> Trial<Counterexample> {
    let mut execution = Execution::start(model, MemoryModel::Sc);
    for byte in schedule.iter().chain(std::iter::repeat(&LONGEST_TURN)) {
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
    Trial { steps: execution.moves.len() as u64, failure: counterexample(&mut execution) }
}

/// The failures of a few random schedules, which are the same each time.
pub(super) fn samples(model: &Arc<Model>) -> impl Iterator<Item = Counterexample> {
    (0..SAMPLES).filter_map(|run| execute(model, &Campaign::default().input(run).1).failure)
}

/// Keeps to an earlier order of threads as far as it fits.
pub(super) fn follow(model: &Arc<Model>, moves: &[Move]) -> Option<Counterexample> {
    let mut execution = Execution::start(model, MemoryModel::Sc);
    let mut turns = moves.iter().map(|step| step.thread).chain((0..model.threads.len()).cycle());
    while !execution.is_over() {
        let thread = turns.find(|thread| execution.is_enabled(*thread))?;
        execution.step(Move { thread, choice: None });
    }
    counterexample(&mut execution)
}

fn counterexample(execution: &mut Execution) -> Option<Counterexample> {
    let halt = execution.halt.take()?;
    Some(Counterexample::new(halt, std::mem::take(&mut execution.moves), MemoryModel::Sc))
}
