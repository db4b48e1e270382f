//! Runs a model's threads on the threads of loom or shuttle.
//!
//! Blocking, deadlock and failure are handled here, so that no panic ever has to cross the host's
//! scheduler.

use std::cell::RefCell;
use std::sync::Arc;

use corogate_engine::budget::Budget;
use corogate_engine::memory::MemoryModel;
use corogate_engine::model::{Halt, Model};
use corogate_engine::op::Op;
use corogate_engine::result::{Counterexample, SearchResult};
use corogate_engine::runtime::{Execution, Move};

/// The most steps in one execution. Only a model that can run for ever gets there.
pub(crate) const MAX_STEPS: usize = 5000;

/// What the host makes of an operation.
pub(crate) enum Decision {
    /// An access takes the last write.
    Latest,
    /// A load should see this value, if the memory model lets it.
    Value(u64),
    Alternative(u32),
}

pub(crate) trait Host {
    /// Lets other threads run, and then decides the operation.
    fn decide(&self, thread: usize, op: &Op) -> Decision;

    /// Is told the latest value at the location of the operation that it has just decided.
    fn performed(&self, _latest: u64) {}

    /// For a thread that goes round a wait loop again.
    fn yield_now(&self);

    fn park(&self);

    fn unpark(&self, thread: usize);
}

struct Shared {
    execution: Execution,
    parked: Vec<bool>,
}

thread_local! {
    /// Both hosts run all their threads on the caller's.
    static SHARED: RefCell<Option<Shared>> = const { RefCell::new(None) };
    static RESULT: RefCell<SearchResult> = RefCell::default();
}

fn shared<T>(with: impl FnOnce(&mut Shared) -> T) -> T {
    SHARED.with_borrow_mut(|shared| with(shared.as_mut().expect("an execution has begun")))
}

pub(crate) fn begin_execution(model: &Arc<Model>, memory: MemoryModel) {
    let (execution, parked) = (Execution::start(model, memory), vec![false; model.threads.len()]);
    SHARED.set(Some(Shared { execution, parked }));
}

/// Ends the last execution, and returns whether the search has a counterexample.
pub(crate) fn end_execution() -> bool {
    RESULT.with_borrow_mut(|result| {
        if let Some(Shared { mut execution, .. }) = SHARED.take() {
            result.size += 1;
            result.coverage.add(execution.coverage());
            let (moves, memory) =
                (std::mem::take(&mut execution.moves), execution.memory().model());
            let endless = (moves.len() >= MAX_STEPS).then(|| {
                Halt::Unsearchable(format!("an execution did not end within {MAX_STEPS} steps"))
            });
            let halt = execution.halt.take().or(endless);
            result.counterexample = halt.map(|halt| Counterexample::new(halt, moves, memory));
        }
        result.counterexample.is_some()
    })
}

pub(crate) fn end_search(budget: &Budget) -> SearchResult {
    end_execution();
    SearchResult { cut_short: budget.stopped().cloned(), ..RESULT.take() }
}

impl Shared {
    fn is_over(&self) -> bool {
        self.execution.is_over() || self.execution.moves.len() >= MAX_STEPS
    }

    /// Returns the latest value of the operation's location.
    fn step(&mut self, thread: usize, op: &Op, decision: Decision) -> u64 {
        if !self.is_over() && self.execution.is_enabled(thread) {
            let choice = match decision {
                Decision::Latest => None,
                Decision::Value(value) => self.execution.memory().oldest_with(thread, op, value),
                Decision::Alternative(alternative) => Some(alternative.into()),
            };
            self.execution.step(Move { thread, choice });
        }
        op.location.map_or(0, |location| self.execution.memory().get(location))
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
pub(crate) fn drive(thread: usize, host: &impl Host) {
    while let Some((op, is_enabled, is_spinning)) = shared(|shared| {
        let op = shared.execution.next_op(thread).filter(|_| !shared.is_over())?.clone();
        let is_enabled = shared.execution.is_enabled(thread);
        shared.parked[thread] = !is_enabled;
        Some((op, is_enabled, shared.execution.is_spinning(thread)))
    }) {
        if !is_enabled {
            host.park();
            continue;
        }
        if is_spinning {
            host.yield_now();
        }
        let decision = host.decide(thread, &op);
        host.performed(shared(|shared| shared.step(thread, &op, decision)));
        while let Some(other) = shared(Shared::take_waking) {
            host.unpark(other);
        }
    }
}
