//! Runs a model's threads on the threads of loom or shuttle.
//!
//! The host only picks who goes next and, for loom, what a load sees. Blocking, deadlock and
//! failure are handled here, so that no panic ever has to cross the host's scheduler.

use std::cell::RefCell;
use std::sync::Arc;

use super::{Finding, Searched};
use crate::model::{Effect, Execution, Halt, Memory, Model, Move, Op};

/// The most steps in one execution. Only a model that can run for ever gets there.
pub(super) const MAX_STEPS: usize = 5000;

/// How often each thread's wait may end while nothing changes.
const MAX_IDLE_WAKES: usize = 8;

/// What the host makes of an operation.
pub(super) enum Turn {
    Go(Option<u64>),
    /// A read-modify-write found this value, which must be the word's latest.
    Found(u64),
}

pub(super) trait Host {
    /// Lets other threads run, and then decides the operation.
    fn take_turn(&self, thread: usize, op: &Op) -> Turn;
    fn park(&self);
    fn unpark(&self, thread: usize);
}

struct Shared {
    execution: Execution,
    parked: Vec<bool>,
    /// The execution is of no use; its threads just leave.
    dropped: bool,
    /// How many waits have ended since a word last changed.
    idle_wakes: usize,
}

thread_local! {
    /// Both hosts run all their threads on the caller's.
    static SHARED: RefCell<Option<Shared>> = const { RefCell::new(None) };
    static SEARCHED: RefCell<Searched> = RefCell::default();
}

fn shared<T>(with: impl FnOnce(&mut Shared) -> T) -> T {
    SHARED.with_borrow_mut(|shared| with(shared.as_mut().expect("an execution has begun")))
}

/// Ends the last execution, and returns whether the search has a finding.
pub(super) fn conclude() -> bool {
    SEARCHED.with_borrow_mut(|searched| {
        if let Some(Shared { mut execution, .. }) = SHARED.take() {
            searched.size += 1;
            searched.seen.add(execution.tally.seen);
            let moves = std::mem::take(&mut execution.moves);
            let endless = (moves.len() >= MAX_STEPS).then(|| {
                Halt::Unsearchable(format!("an execution did not end within {MAX_STEPS} steps"))
            });
            let halt = execution.halt.take().or(endless);
            searched.finding = halt.map(|halt| Finding { halt, moves, loop_start: None });
        }
        searched.finding.is_some()
    })
}

/// Ends the search.
pub(super) fn finish() -> Searched {
    conclude();
    SEARCHED.take()
}

pub(super) fn begin(model: &Arc<Model>, memory: Memory) {
    let execution = Execution::start(model, memory, false);
    SHARED.set(Some(Shared {
        execution,
        parked: vec![false; model.threads.len()],
        dropped: false,
        idle_wakes: 0,
    }));
}

impl Shared {
    fn is_over(&self) -> bool {
        self.dropped || self.execution.is_over() || self.execution.moves.len() >= MAX_STEPS
    }

    fn step(&mut self, thread: usize, op: &Op, turn: Turn) {
        let pick = match turn {
            Turn::Go(pick) => pick,
            Turn::Found(value) => {
                // loom can let a store slip behind a read-modify-write that it ran after.
                self.dropped |=
                    op.word.map(|word| self.execution.memory().get(word)) != Some(value);
                None
            }
        };
        if !self.is_over() && self.execution.is_enabled(thread) {
            let result = self.execution.step(Move { thread, pick });
            let wakes = usize::from(matches!(op.effect, Effect::Block(_)));
            self.idle_wakes = if op.changed(result) { 0 } else { self.idle_wakes + wakes };
            // loom can show a waiting thread an old value for ever, which hardware does not.
            self.dropped |= self.idle_wakes > MAX_IDLE_WAKES * self.parked.len();
        }
    }

    fn take_waking(&mut self) -> Option<usize> {
        let wakes =
            |thread| self.parked[thread] && (self.execution.is_enabled(thread) || self.is_over());
        let thread = (0..self.parked.len()).find(|thread| wakes(*thread))?;
        self.parked[thread] = false;
        Some(thread)
    }
}

/// The body of the host's thread for one model thread.
pub(super) fn drive(thread: usize, host: &impl Host) {
    while let Some((op, is_enabled)) = shared(|shared| {
        let op = shared.execution.next_op(thread).filter(|_| !shared.is_over())?.clone();
        let is_enabled = shared.execution.is_enabled(thread);
        shared.parked[thread] = !is_enabled;
        Some((op, is_enabled))
    }) {
        if !is_enabled {
            host.park();
            continue;
        }
        let turn = host.take_turn(thread, &op);
        shared(|shared| shared.step(thread, &op, turn));
        while let Some(other) = shared(Shared::take_waking) {
            host.unpark(other);
        }
    }
}
