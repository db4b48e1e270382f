//! Holds a recorded execution against the axioms of RC11.

use std::collections::HashMap;

use crate::memory::{Accessed, MemoryModel};
use crate::model::{Model, Touch};
use crate::op::{Effect, LocationId, Op};
use crate::rc11::{Axiom, Event, EventId, Graph, Mode};
use crate::runtime::Entry;

/// The execution graph of a record, with the entry behind each event.
struct RecordGraph {
    graph: Graph,
    entries: HashMap<EventId, usize>,
    /// The atomic writes, in the order they ran.
    writes: Vec<EventId>,
    memory: MemoryModel,
}

/// The axiom that forbids an execution, if one does.
pub(super) fn broken_axiom<'a>(
    record: impl Iterator<Item = (usize, usize, &'a Entry)>,
    memory: MemoryModel,
) -> Option<Axiom> {
    let mut graph = RecordGraph::new(memory);
    for (index, thread, entry) in record {
        if let Entry::Step { op, accessed, .. } = entry {
            graph.add_op(index, thread, op, *accessed);
        }
    }
    graph.graph.broken_axiom()
}

/// The indices of the two entries of a data race.
pub(super) fn race<'a>(
    model: &Model,
    record: impl Iterator<Item = (usize, usize, &'a Entry)>,
    memory: MemoryModel,
) -> Option<[usize; 2]> {
    let mut graph = RecordGraph::new(memory);
    for (index, thread, entry) in record {
        match entry {
            Entry::Step { op, accessed, .. } => {
                if let Some(cell) =
                    op.location.and_then(|it| model.locations[it.index()].allocation)
                {
                    graph.add_plain(index, thread, cell, false);
                }
                graph.add_op(index, thread, op, *accessed);
            }
            &Entry::Touch(Touch { cell, writes, .. }) => {
                graph.add_plain(index, thread, cell, writes)
            }
            _ => {}
        }
    }
    let (earlier, later) = graph.graph.race()?;
    Some([graph.entries[&earlier], graph.entries[&later]])
}

impl RecordGraph {
    fn new(memory: MemoryModel) -> Self {
        Self { graph: Graph::new(), entries: HashMap::new(), writes: Vec::new(), memory }
    }

    fn last_write(&self, location: LocationId) -> Option<EventId> {
        self.graph.writes(location.index()).last().copied()
    }

    fn add_plain(&mut self, entry: usize, thread: usize, cell: LocationId, writes: bool) {
        let (location, mode, last) = (cell.index(), Mode::Plain, self.last_write(cell));
        let event = match writes {
            true => Event::Write { location, mode, after: last },
            false => Event::Read { location, mode, from: last },
        };
        self.entries.insert(self.graph.push(thread, event), entry);
    }

    fn add_op(&mut self, entry: usize, thread: usize, op: &Op, accessed: Option<Accessed>) {
        let (Some(id), Some(accessed)) = (op.location, accessed) else {
            if op.effect == Effect::Fence {
                self.graph.push(thread, Event::Fence(op.order));
            }
            return;
        };
        let writes = accessed.written.is_some();
        if op.is_plain {
            return self.add_plain(entry, thread, id, writes);
        }
        let from = match self.memory {
            MemoryModel::Sc => self.last_write(id),
            MemoryModel::Rc11 => accessed.after.checked_sub(1).map(|it| self.writes[it as usize]),
        };
        let (location, order) = (id.index(), op.effective_order(accessed.found));
        let event = match (op.reads(), writes) {
            (true, true) => Event::Update { location, order, from },
            (true, false) => Event::Read { location, mode: order.into(), from },
            (false, _) => Event::Write { location, mode: order.into(), after: from },
        };
        let event = match op.effect {
            Effect::Exchange { .. } => self.graph.push_exchange(thread, event),
            _ => self.graph.push(thread, event),
        };
        if writes {
            self.writes.push(event);
        }
    }
}
