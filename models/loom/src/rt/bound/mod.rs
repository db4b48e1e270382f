//! The bound on preemptions.
//!
//! An execution is within the bound if some schedule with that many preemptions has each read after
//! its write. A switch is no preemption where a thread ends, blocks or yields. The search's own
//! schedule switches only at a postponed read, and may need more preemptions than the best one. So
//! a read is postponed unless *no* schedule of the graph so far is within the bound.
//!
//! The bound may leave out the one execution that would have shown a write for a read to wait for.
//! So where it has left anything out, any later write of another thread is reason enough to postpone
//! a read, even one that has so far depended on it.

mod retry;
mod schedule;
mod stops;
mod subsumed;

use retry::Retry;
pub use retry::{LastMiss, Retries};
use schedule::Scheduler;
use stops::Stops;

use super::execution::Execution;
use super::graph::{EventId, Graph, LocationId};
use super::op::Role;
use super::path::{Node, Postponing};

/// The buffers of the check.
#[derive(Default)]
pub struct Bound {
    /// Whether it has ever said no.
    pub has_refused: bool,
    stops: Stops,
    scheduler: Scheduler,
}

/// The start of an execution.
pub struct Prefix<'a> {
    pub nodes: &'a [Node],
    pub events: EventId,
    /// The threads that could then write nothing, as `Execution::idle_threads` gives them.
    pub idle: u64,
}

impl Bound {
    /// Called when an execution starts that repeats only so many events of the last.
    pub fn rewind(&mut self, events: EventId) {
        self.stops.truncate(events);
    }

    /// Whether the start of the graph has a schedule with so many preemptions. Each of the
    /// `retries` takes one.
    pub fn allows(
        &mut self,
        graph: &Graph,
        prefix: &Prefix<'_>,
        retries: &[Retry],
        preemptions: usize,
    ) -> bool {
        let own_schedule = prefix.nodes.iter().filter(|node| node.postponing == Postponing::Chosen);
        let allows = preemptions.checked_sub(retries.len()).is_some_and(|left| {
            own_schedule.count() <= left || {
                self.stops.find(graph, prefix);
                self.scheduler.has_schedule(graph, &self.stops, retries, left)
            }
        });
        self.has_refused |= !allows;
        allows
    }
}

impl Execution {
    /// Notes the reads that a new write follows, but for those that its thread's last one did too.
    pub(super) fn suspect_reads(&mut self, write: EventId, location: LocationId) {
        let earlier = |&id: &EventId| self.graph.event(id).previous_here;
        let mut own = std::iter::successors(earlier(&write), earlier);
        let last_write = own.find(|&id| self.graph.event(id).wrote.is_some());
        for other in 0..self.threads.len() {
            let mut access = self.graph.location(location).accesses.latest(other);
            while let Some(id) = access.filter(|&id| Some(id) > last_write && id != write) {
                self.suspect(id);
                access = self.graph.event(id).previous_here;
            }
        }
    }

    /// Notes that the active thread writes after this event, or would have written before it.
    pub(super) fn suspect(&mut self, event: EventId) {
        let event = self.graph.event(event);
        let is_joined = self.graph.views[event.thread].last.is_some_and(|last| {
            self.graph.event(last).op.role == Role::End && self.graph.depends_on(self.active, last)
        });
        if let Some(node) = event.node.filter(|_| event.thread != self.active && !is_joined) {
            self.path.suspect(node);
        }
    }
}
