//! Names all that a thread may have learned from the others.
//!
//! The values that it has read do not tell that. Data comes to it behind pointers, under locks, and
//! through spawn and join, and depends on what its writer has read. But a test is deterministic, so
//! all of that follows from the part of the graph that comes before the thread in porf.

use crate::rt::fingerprint::fingerprint;
use crate::rt::graph::{Event, EventId, Graph};
use crate::rt::op::address;

/// Names the past of an event. That is the same in every execution, and for each later event of its
/// thread until that reads something new.
pub fn name_of_past(graph: &Graph, last: EventId) -> u64 {
    let (events, thread) = (&graph.events[..=last as usize], graph.event(last).thread);
    // The ids of events depend on the schedule, and their places in their threads do not.
    let mut lengths = vec![0; graph.views.len()];
    let mut places = Vec::with_capacity(events.len());
    let mut name = 0_u64;
    for (id, event) in (0..).zip(events) {
        lengths[event.thread] += 1;
        let place = event.thread << 24 | lengths[event.thread];
        places.push(place);
        if !graph.event(last).porf.covers(event.thread, id) {
            continue;
        }
        let source = new_source(graph, event).map(|source| places[source as usize]);
        if event.thread != thread || source.is_some() {
            let site = address(event.op.site);
            name = name.wrapping_add(fingerprint([place, site, source.unwrap_or(0)]));
        }
    }
    name
}

/// The event whose write this one has read, unless its thread had seen or made that just before.
fn new_source(graph: &Graph, event: &Event) -> Option<EventId> {
    let before =
        event.previous_here.map(|id| graph.event(id)).and_then(|it| it.wrote.or(it.source));
    graph.write(event.read().filter(|&read| Some(read) != before)?).event
}
