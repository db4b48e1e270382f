//! What a thread may still do from each node: a backward data-flow analysis of the automaton.
//!
//! Under weak memory, a thread that has not looked at a location would keep all of its history
//! alive. This tells which part of it the thread can make use of.
//!
//! The automaton is learned during the search, so the analysis may know too little. Take the
//! shortest execution that the search misses for that reason. All its steps but the last use known
//! edges, so the search does take them, and learns the last. A search is therefore exact if the
//! analysis of what it has learned says no more than the one that it used.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, RwLock};

use rustc_hash::FxHashMap;

use super::automaton::{Automaton, Edge, NodeId};
use crate::bits::BitSet;
use crate::model::Event;
use crate::op::{Effect, LocationId, Op, Retry, acquires};

/// What may follow one node, its own operation included.
#[derive(Clone, Default)]
pub(super) struct Future {
    /// The locations that it may load before it writes them. Fused updates are not in here.
    loads: BitSet,
    pub writes: BitSet,
    pub acquires: BitSet,
    /// The cells that it may access, and those of them that it may write.
    pub cells: BitSet,
    pub written_cells: BitSet,
    /// Whether it may run an acquire fence.
    pub fences: bool,
    uses_seq_cst: bool,
}

impl Future {
    fn is_within(&self, other: &Self) -> bool {
        self.loads.is_subset(&other.loads)
            && self.writes.is_subset(&other.writes)
            && self.cells.is_subset(&other.cells)
            && self.written_cells.is_subset(&other.written_cells)
            && self.orders_within(other)
    }

    fn orders_within(&self, other: &Self) -> bool {
        self.acquires.is_subset(&other.acquires)
            && self.fences <= other.fences
            && self.uses_seq_cst <= other.uses_seq_cst
    }

    fn add_cell(&mut self, cell: LocationId, writes: bool) {
        self.cells.insert(cell.0);
        if writes {
            self.written_cells.insert(cell.0);
        }
    }

    fn join(&mut self, other: &Self) {
        self.loads.add_all(&other.loads);
        self.writes.add_all(&other.writes);
        self.acquires.add_all(&other.acquires);
        self.cells.add_all(&other.cells);
        self.written_cells.add_all(&other.written_cells);
        self.fences |= other.fences;
        self.uses_seq_cst |= other.uses_seq_cst;
    }
}

/// An edge, as seen from its target.
struct Incoming {
    from: NodeId,
    /// The locations whose old writes are behind the thread once it has taken the edge.
    passes: BitSet,
}

pub(super) struct Futures {
    automaton: Arc<Automaton>,
    edge_count: usize,
    /// [`allows`](Self::allows) has said no.
    has_refused: AtomicBool,
    may_fuse: bool,
    /// Whether an update whose closure only computes is one read-modify-write.
    pub fuses: bool,
    /// Whether two threads may use SeqCst. For one alone it orders nothing beyond acquire and release.
    pub orders_seq_cst: bool,
    pub written_in_loops: BitSet,
    by_node: Vec<Future>,
    incoming: Vec<Vec<Incoming>>,
    /// For a location and a value: the nodes from which a fused update may give up on that value.
    giving_up: RwLock<FxHashMap<(LocationId, u64), Vec<bool>>>,
}

/// Whether the load of an update and the operations after it act as one read-modify-write.
///
/// A load of an old write only costs a retry. The exception is an old write of the same value, which
/// synchronises less, if the load acquires and the exchange does not. Plain stores may come in
/// between: with nothing acquired, those of a failed attempt race only if the last ones do.
pub(super) fn is_one_update(load: &Op, next: &Op) -> bool {
    load.retry == Retry::Start
        && match (&next.effect, next.retry) {
            (Effect::Exchange { .. }, Retry::Commit) => {
                acquires(next.order) || !acquires(load.order)
            }
            (Effect::Store(_), Retry::Nested) => next.is_plain && !acquires(load.order),
            _ => false,
        }
}

/// Whether every atomic access that is known so far is SeqCst.
pub(super) fn is_all_seq_cst(automaton: &Automaton) -> bool {
    let ops = (0..automaton.node_count()).filter_map(|node| automaton.op(NodeId(node as u32)));
    let accesses = ops.filter(|op| op.location.is_some() && !op.is_plain);
    accesses.flat_map(Op::orderings).all(|order| order == SeqCst)
}

impl Futures {
    pub fn of(automaton: &Arc<Automaton>, may_fuse: bool) -> Self {
        let merges = automaton.merges();
        let mut futures = Self {
            automaton: automaton.clone(),
            edge_count: automaton.edge_count(),
            has_refused: false.into(),
            may_fuse,
            fuses: may_fuse,
            orders_seq_cst: false,
            written_in_loops: merges.written_in_loops.clone(),
            by_node: Vec::new(),
            incoming: incoming_edges(automaton),
            giving_up: RwLock::default(),
        };
        drop(merges);
        futures.solve();
        let users = automaton.roots.iter().filter(|root| futures.at(**root).uses_seq_cst);
        futures.orders_seq_cst = users.count() > 1;
        // SeqCst can allow the load of an old write, and then forbid the exchange.
        if futures.orders_seq_cst && may_fuse {
            futures.fuses = false;
            futures.solve();
        }
        futures
    }

    fn nodes(&self) -> impl DoubleEndedIterator<Item = NodeId> + use<> {
        (0..self.incoming.len() as u32).map(NodeId)
    }

    fn solve(&mut self) {
        self.by_node = self.nodes().map(|node| self.own_part(node)).collect();
        let mut pending: Vec<NodeId> = self.nodes().collect();
        while let Some(node) = pending.pop() {
            for Incoming { from, passes } in &self.incoming[node.index()] {
                let mut future = self.by_node[node.index()].clone();
                future.loads.remove_all(passes);
                if !future.is_within(&self.by_node[from.index()]) {
                    self.by_node[from.index()].join(&future);
                    pending.push(*from);
                }
            }
        }
    }

    fn own_part(&self, node: NodeId) -> Future {
        let mut future = Future::default();
        for event in self.automaton.node(node).edges().flat_map(|edge| &edge.events) {
            if let Event::Touch(touch) = event {
                future.add_cell(touch.cell, touch.writes);
            }
        }
        let Some(op) = self.automaton.op(node) else { return future };
        if let Some(location) = op.location {
            if let Some(cell) = self.automaton.model.locations[location.index()].allocation {
                future.add_cell(cell, false);
            }
            if op.is_plain {
                future.add_cell(location, !op.reads());
                return future;
            }
        }
        let may_acquire = op.orderings().any(acquires);
        future.uses_seq_cst = op.orderings().any(|order| order == SeqCst);
        future.fences = op.effect == Effect::Fence && may_acquire;
        let Some(LocationId(location)) = op.location else { return future };
        let is_load = matches!(op.effect, Effect::Load | Effect::KernelLoad);
        let may_only_read = is_load || matches!(op.effect, Effect::Exchange { .. });
        if may_only_read && !self.is_fused(node, op) {
            future.loads.insert(location);
        }
        if !is_load {
            future.writes.insert(location);
        }
        if op.reads() && may_acquire {
            future.acquires.insert(location);
        }
        future
    }

    fn is_fused(&self, node: NodeId, op: &Op) -> bool {
        let previous = self.automaton.node(node).parent.and_then(|(id, _)| self.automaton.op(id));
        let follows_on = |previous: &Op| match previous.retry {
            Retry::Nested => previous.is_plain && self.automaton.node(node).is_fusable,
            _ => is_one_update(previous, op),
        };
        self.fuses && (op.retry == Retry::Start || previous.is_some_and(follows_on))
    }

    /// A node that was learned since the analysis counts as the known node that it came from.
    #[inline]
    fn known(&self, mut node: NodeId) -> usize {
        while node.index() >= self.by_node.len() {
            node = self.automaton.node(node).parent.expect("the first nodes are known").0;
        }
        node.index()
    }

    #[inline]
    pub fn at(&self, node: NodeId) -> &Future {
        &self.by_node[self.known(node)]
    }

    /// Whether a thread at `node` may make use of an old write of `value`.
    #[inline]
    pub fn may_read(&self, node: NodeId, location: LocationId, value: u64) -> bool {
        let node = self.known(node);
        if self.by_node[node].loads.contains(location.0) {
            return true;
        }
        if !self.fuses {
            return false;
        }
        if let Some(nodes) = self.giving_up.read().expect(UNPOISONED).get(&(location, value)) {
            return nodes[node];
        }
        let nodes = self.nodes_giving_up(location, value);
        self.giving_up.write().expect(UNPOISONED).entry((location, value)).or_insert(nodes)[node]
    }

    #[cold]
    fn nodes_giving_up(&self, location: LocationId, value: u64) -> Vec<bool> {
        let gives_up = |node: &NodeId| {
            self.automaton.op(*node).is_some_and(|load| {
                load.retry == Retry::Start
                    && load.location == Some(location)
                    && !self.automaton.peek(*node, value).is_some_and(|it| is_one_update(load, &it))
            })
        };
        let mut pending: Vec<NodeId> = self.nodes().filter(gives_up).collect();
        let mut reaches = vec![false; self.by_node.len()];
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut reaches[node.index()], true) {
                let edges = self.incoming[node.index()].iter();
                let keeping = edges.filter(|edge| !edge.passes.contains(location.0));
                pending.extend(keeping.map(|edge| edge.from));
            }
        }
        reaches
    }

    /// Whether a thread may take this edge. Views that it would now need may have been dropped, and
    /// going on without them would invent executions.
    #[inline]
    pub fn allows(&self, from: NodeId, edge: &Edge) -> bool {
        if edge.number < self.edge_count {
            return true;
        }
        let (assumed, own) = (self.at(edge.to), self.own_part(edge.to));
        let is_foreseen = own.orders_within(assumed) && assumed.orders_within(self.at(from));
        self.has_refused.fetch_or(!is_foreseen, Relaxed);
        is_foreseen
    }

    pub fn has_refused(&self) -> bool {
        self.has_refused.load(Relaxed)
    }

    /// Whether what has been learned since shows that a thread may do more than this has said.
    pub fn is_outdated(&self) -> bool {
        if self.has_refused() {
            return true;
        }
        if self.automaton.edge_count() == self.edge_count {
            return false;
        }
        let newer = Self::of(&self.automaton, self.may_fuse);
        if newer.orders_seq_cst != self.orders_seq_cst
            || newer.written_in_loops != self.written_in_loops
            || newer.nodes().any(|node| !newer.at(node).is_within(self.at(node)))
        {
            return true;
        }
        let asked: Vec<_> = self.giving_up.read().expect(UNPOISONED).keys().copied().collect();
        asked.into_iter().any(|(location, value)| {
            let reads = |futures: &Self, node| futures.may_read(node, location, value);
            newer.nodes().any(|node| reads(&newer, node) && !reads(self, node))
        })
    }
}

const UNPOISONED: &str = "nothing panics under this lock";

fn incoming_edges(automaton: &Automaton) -> Vec<Vec<Incoming>> {
    let mut incoming: Vec<Vec<Incoming>> = Vec::new();
    incoming.resize_with(automaton.node_count(), Vec::new);
    for from in (0..incoming.len() as u32).map(NodeId) {
        let (node, op) = (automaton.node(from), automaton.op(from));
        for edge in node.edges() {
            let passes = op.map(|op| passed_by(op, edge.result)).unwrap_or_default();
            incoming[edge.to.index()].push(Incoming { from, passes });
        }
        // A failed commit goes on as the loop's load would.
        if let Some(start) =
            node.loop_start.filter(|_| op.is_some_and(|op| op.retry == Retry::Commit))
        {
            incoming[start.index()].push(Incoming { from, passes: BitSet::default() });
        }
    }
    incoming
}

/// The locations at which a thread is up to date after `op`, unless a write landed in a gap.
fn passed_by(op: &Op, result: u64) -> BitSet {
    match &op.effect {
        Effect::Block(block) => block.unchanged.iter().map(|watch| watch.location.0).collect(),
        _ => op.written(result).and(op.location).map(|location| location.0).into_iter().collect(),
    }
}
