//! Order that comes with a message, and not with the word that counts the messages.
//!
//! A release and an acquire on that word would order a receiver after every send so far, and hide
//! its races with the senders of later messages.

use super::clock::Clock;
use super::execution::Execution;

/// All that happens before some releases.
#[derive(Debug, Default)]
pub struct Handover(Clock);

impl Handover {
    /// Adds the active thread's last event.
    pub fn release(&mut self, execution: &Execution) {
        self.0.join(execution.graph.hb(execution.active));
    }

    /// Makes the active thread's last event, which must follow the releases in porf, acquire them.
    pub fn acquire(&self, execution: &mut Execution) {
        let thread = execution.active;
        let last = execution.graph.views[thread].last.expect("the thread has just read");
        let hb = &mut execution.graph.events[last as usize].hb;
        hb.join(&self.0);
        // A probe reuses ids, so an earlier event of this thread may have had a higher one.
        hb.set(thread, last);
    }
}
