//! Restates an execution for the axioms, which judge it without any of the search's code.

use corogate_engine::rc11::{self, Mode};

use crate::rt::Role;
use crate::rt::graph::{EventId, Graph, WriteId};

/// The first events of the graph.
pub fn graph(graph: &Graph, events: EventId) -> rc11::Graph {
    let mut restated = rc11::Graph::new();
    let mut ids: Vec<rc11::EventId> = Vec::new();
    for event in &graph.events[..events as usize] {
        let id_of = |write: WriteId| graph.write(write).event.map(|event| ids[event as usize]);
        let order = event.op.order;
        let is_plain = matches!(event.op.role, Role::PlainRead | Role::PlainWrite);
        let mode = if is_plain { Mode::Plain } else { order.into() };
        let stated = match event.location.zip(event.source) {
            None if event.op.role == Role::Fence => rc11::Event::Fence(order),
            None => rc11::Event::Marker,
            Some((location, source)) => {
                let (location, from) = (location as usize, id_of(source));
                match (event.read(), event.wrote) {
                    (Some(_), Some(_)) => rc11::Event::Update { location, order, from },
                    (Some(_), None) => rc11::Event::Read { location, mode, from },
                    (None, _) => rc11::Event::Write { location, mode, after: from },
                }
            }
        };
        let id = match event.op.role {
            Role::Exchange => restated.push_exchange(event.thread, stated),
            _ => restated.push(event.thread, stated),
        };
        if let Some(earlier) = event.after {
            restated.synchronize(ids[earlier as usize], id);
        }
        ids.push(id);
    }
    restated
}
