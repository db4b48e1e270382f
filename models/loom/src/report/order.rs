//! The order in which a trace shows the events.
//!
//! The search runs each thread for as long as it can, so many of its reads see an old write where
//! another schedule would have shown a plain interleaving. A trace should call a read stale only if
//! it is stale in every order.

use crate::rt::graph::{EventId, Graph, ThreadId};

/// The first events of the graph, each after all that it depends on. The last event of `culprit`
/// comes as late as it can.
pub fn readable(graph: &Graph, events: EventId, culprit: Option<ThreadId>) -> Vec<EventId> {
    let mut left: Vec<Vec<EventId>> = vec![Vec::new(); graph.views.len()];
    for id in (0..events).rev() {
        left[graph.event(id).thread].push(id);
    }
    let last = culprit.and_then(|thread| left[thread].first().copied());
    let mut order = Order { graph, is_placed: vec![false; events as usize] };
    let (mut placed, mut thread) = (Vec::new(), 0);
    loop {
        let in_turn = (thread..left.len()).chain(0..thread);
        let next = in_turn.filter_map(|thread| left[thread].last().copied());
        let ready = next.filter(|&id| order.is_ready(id));
        let best = ready.min_by_key(|&id| (order.overtakes(id), Some(id) == last));
        let Some(id) = best else { return placed };
        thread = graph.event(id).thread;
        left[thread].pop();
        order.is_placed[id as usize] = true;
        placed.push(id);
    }
}

struct Order<'a> {
    graph: &'a Graph,
    is_placed: Vec<bool>,
}

impl Order<'_> {
    /// An event that the trace leaves out holds nothing up.
    fn has(&self, event: Option<EventId>) -> bool {
        event.is_none_or(|id| self.is_placed.get(id as usize).copied().unwrap_or(true))
    }

    fn is_ready(&self, id: EventId) -> bool {
        let event = self.graph.event(id);
        let source = event.read().and_then(|write| self.graph.write(write).event);
        let mut others = (0..self.graph.views.len()).filter(|&other| other != event.thread);
        self.has(source) && others.all(|other| self.has(event.hb.latest(other)))
    }

    /// Whether it is a write that would come before an earlier one, or before a read of that.
    fn overtakes(&self, id: EventId) -> bool {
        let event = self.graph.event(id);
        let Some((location, wrote)) = event.location.zip(event.wrote) else { return false };
        let earlier = self.graph.location(location).order[self.graph.write(wrote).position - 1];
        let mut readers = (0..).zip(&self.graph.events[..self.is_placed.len()]);
        !self.has(self.graph.write(earlier).event)
            || readers.any(|(other, reader)| {
                other != id && reader.read() == Some(earlier) && !self.has(Some(other))
            })
    }
}
