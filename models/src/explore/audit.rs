//! Tests what a search takes on trust: that each thread is deterministic, and that its `retry`
//! loops forget. Whole executions are sampled, and each thread is rehearsed as it ends.

use std::iter;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::local::{Body, Local, Notes, line};
use super::loops::{broken_promise, refuse};
use super::rehearsal::{Ending, rehearse};
use crate::engines::{Control, Finding};
use crate::model::{Execution, Model, Move, scramble};

const EXECUTIONS: u64 = 64;
const MAX_STEPS: usize = 2000;
/// The most failed attempts of one thread that are varied, and how often each is then repeated.
const MAX_ATTEMPTS: usize = 4;
const REPEATS: [usize; 3] = [0, 2, 100];

/// The first sampled execution that ends badly, if one does.
pub(super) fn sample(model: &Arc<Model>, notes: &Notes, control: &Control) -> Option<Finding> {
    notes.auditing.store(true, Relaxed);
    let mut seeds = (0..EXECUTIONS).take_while(|_| control.stopped().is_none());
    let finding = seeds.find_map(|seed| execute(model, seed));
    notes.auditing.store(false, Relaxed);
    finding
}

fn execute(model: &Arc<Model>, seed: u64) -> Option<Finding> {
    let mut execution = Execution::start(model, model.initial.clone(), false);
    while !execution.is_over() && execution.moves.len() < MAX_STEPS {
        let mut moves = Vec::new();
        for thread in 0..model.threads.len() {
            if let Some(op) = execution.next_op(thread) {
                execution.memory().picks(thread, op, |pick| moves.push(Move { thread, pick }));
            }
        }
        let random = scramble(seed << 32 | execution.moves.len() as u64);
        execution.step(moves[(random % moves.len() as u64) as usize]);
    }
    let halt = execution.halt.take()?;
    Some(Finding { halt, moves: std::mem::take(&mut execution.moves), loop_start: None })
}

impl Local {
    /// For a thread that has just returned. It does nothing outside an audit.
    pub(super) fn audit(&self, body: &Body) {
        let Some((steps, failed)) = self.diary.as_ref().map(|diary| diary.take()) else { return };
        let ending = rehearse(body, self.endless, steps.clone().into_iter());
        if ending != Ending::Returned {
            let at = if let Ending::Strayed(taken) = ending { steps.get(taken) } else { None };
            let near = at.or(steps.last()).map(|(op, _)| format!(" near {}", line(op.location)));
            refuse(format!(
                "the code is not deterministic: given the same results from its atomics, a thread \
                 did something else{}. It may use a clock, a random number, or state outside the \
                 model",
                near.unwrap_or_default()
            ));
        }
        for attempt in failed.into_iter().take(MAX_ATTEMPTS) {
            for repeats in REPEATS {
                let middle = iter::repeat_n(&steps[attempt.clone()], repeats).flatten();
                let cues = steps[..attempt.start].iter().chain(middle).chain(&steps[attempt.end..]);
                let cues: Vec<_> = cues.cloned().collect();
                if rehearse(body, self.endless, cues.into_iter()) != Ending::Returned {
                    refuse(broken_promise(steps[attempt.start].0.location));
                }
            }
        }
    }
}
