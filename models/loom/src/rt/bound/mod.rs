//! The bound on preemptions.
//!
//! An execution is within the bound if some schedule with that many preemptions has each read after
//! its write. A switch is no preemption where a thread ends, blocks or yields. The search's own
//! schedule switches only at a postponed read, and may need more preemptions than the best one. So
//! a read is postponed unless *no* schedule of the graph so far is within the bound.

mod retry;
mod schedule;
mod stops;

pub use retry::{LastMiss, Retries};
use schedule::Scheduler;
use stops::Stops;

use super::graph::{EventId, Graph};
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
    /// Whether the start of the graph has a schedule with so many preemptions. Each of the
    /// `retries` in it takes one.
    pub fn allows(
        &mut self,
        graph: &Graph,
        prefix: &Prefix<'_>,
        retries: &[EventId],
        preemptions: usize,
    ) -> bool {
        let spent = retries.iter().filter(|&&retry| retry < prefix.events).count();
        let own_schedule = prefix.nodes.iter().filter(|node| node.postponing == Postponing::Chosen);
        let allows = preemptions.checked_sub(spent).is_some_and(|left| {
            own_schedule.count() <= left || {
                self.stops.find(graph, prefix, retries);
                self.scheduler.has_schedule(graph, &self.stops, left)
            }
        });
        self.has_refused |= !allows;
        allows
    }
}
