//! Tests what a search takes on trust: that a thread is deterministic, and that its wait loops
//! forget their failed attempts.

use std::iter;
use std::ops::Range;

use super::context::{Context, Mode, Taken};
use super::coroutine::{Replayed, not_deterministic, replay_step};
use super::wait_loop::broken_promise;

/// The most failed attempts of one step that are varied, and how often each is then repeated.
const MAX_ATTEMPTS: usize = 4;
const REPEATS: [usize; 3] = [0, 2, 100];

/// All that a step has done, with nothing folded.
#[derive(Default)]
pub(super) struct FullLog {
    pub ops: Vec<Taken>,
    pub failed_attempts: Vec<Range<usize>>,
}

impl Context {
    /// For a step that has just returned. It does nothing outside an audit.
    pub fn audit(&self) {
        let Some(start) = self.start.as_deref().filter(|_| self.is(Mode::Auditing)) else { return };
        let FullLog { ops, failed_attempts } = &*self.full_log.borrow();
        match replay_step(&self.settings, start, ops) {
            Replayed::Returned => {}
            Replayed::WentOn(op) => self.halt(not_deterministic(Some(&op))),
            Replayed::Strayed(made) => {
                self.halt(not_deterministic(ops.get(made).or(ops.last()).map(|(op, _)| op)));
            }
        }
        for attempt in failed_attempts.iter().take(MAX_ATTEMPTS) {
            for repeats in REPEATS {
                let repeated = iter::repeat_n(&ops[attempt.clone()], repeats).flatten();
                let script = ops[..attempt.start].iter().chain(repeated).chain(&ops[attempt.end..]);
                if replay_step(&self.settings, start, script) != Replayed::Returned {
                    self.halt(broken_promise(ops[attempt.start].0.source));
                }
            }
        }
    }
}
