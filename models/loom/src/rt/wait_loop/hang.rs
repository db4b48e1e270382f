//! Dead ends at which every thread seems to wait for ever.
//!
//! If one does, the run-out fails. If that ends after all, the search has cut a loop too soon.

use super::history::Step;
use crate::rt::execution::Execution;
use crate::rt::limit::Limit;
use crate::rt::op::Content;
use crate::rt::threads::{Status, Thread};

impl Execution {
    /// Notes whether every thread seems to wait for ever, as opposed to one having waited too long.
    pub(in crate::rt) fn note_dead_end(&mut self) {
        let last_value = |thread, at| match self.graph.location(at) {
            data if data.plain.last_keeper.is_some_and(|keeper| keeper != thread) => u64::MAX,
            cell if cell.content == Content::Cell => cell.plain.version(),
            _ => self.graph.write(self.graph.last_write(at)).value,
        };
        let is_stuck =
            |thread: &&Thread| matches!(thread.status, Status::Waiting(_) | Status::Spinning);
        let has_rivals = self.threads.iter().filter(is_stuck).count() > 1;
        let mut hung_at = None;
        for (id, thread) in self.threads.iter().enumerate() {
            let last_value = |at| last_value(id, at);
            if thread.is_postponed {
                return;
            }
            let is_spinning = match (thread.status, thread.pending) {
                (Status::Waiting(at), Some(op)) => !op.guard.blocks(last_value(at)),
                (status, _) => status == Status::Spinning,
            };
            if is_spinning {
                // Another thread may get its turn in the middle of a round that writes.
                let gives_way = has_rivals && thread.history.last_round().iter().any(Step::changes);
                if gives_way || !thread.history.is_up_to_date(last_value) {
                    return;
                }
                hung_at = thread.history.last_yield;
            }
        }
        self.loops.hung_at = hung_at;
    }

    /// If such a run-out ends after all, a loop was cut that had more to show.
    pub(in crate::rt) fn note_finish(&mut self) {
        self.loops.limit = self.loops.limit.or(self.loops.hung_at.map(Limit::CountingLoop));
    }
}
