//! Audits a user's code on a few random executions, before any search relies on it.

use std::sync::Arc;

use crate::bits::combine;
use crate::budget::Budget;
use crate::memory::MemoryModel;
use crate::model::Model;
use crate::result::Counterexample;
use crate::runtime::{Execution, Mode, outside_panic};

const EXECUTIONS: u64 = 64;
/// Over all executions, so that a program which never ends costs no more.
const MAX_STEPS: usize = 8000;

/// The first sampled execution that ends badly, if one does. Our own code needs no audit.
pub fn audit(model: &Arc<Model>, budget: &Budget) -> Option<Counterexample> {
    if !model.settings.has_user_code {
        return None;
    }
    let mut steps_left = MAX_STEPS;
    let mut seeds = (0..EXECUTIONS).take_while(|_| budget.stopped().is_none());
    seeds.find_map(|seed| outside_panic(|| execute(model, seed, &mut steps_left)))
}

fn execute(model: &Arc<Model>, seed: u64, steps_left: &mut usize) -> Option<Counterexample> {
    let mut execution = Execution::start_in(model, MemoryModel::Sc, Mode::Auditing);
    while !execution.is_over() && *steps_left > 0 {
        let moves = execution.enabled_moves();
        let random = combine(seed, execution.moves.len() as u64);
        execution.step(moves[(random % moves.len() as u64) as usize]);
        *steps_left -= 1;
    }
    let moves = std::mem::take(&mut execution.moves);
    Some(Counterexample::new(execution.halt.take()?, moves, MemoryModel::Sc))
}
