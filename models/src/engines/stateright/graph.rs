//! What each thread does next, learned from its real code and remembered.
//!
//! A node is a thread's declared state at the start of a step of its script, plus the results it
//! has seen since. An edge leads from a node, by the result of its operation, to the next node. The
//! code runs to learn an edge, and not again for each global state that uses it.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Granularity;
use super::probe::{self, Arrival, Folding, Stride};
use crate::model::{Effect, Event, Halt, Memory, Model, Op, Program, Retry};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct NodeId(pub u32);

/// Every finished thread is this node.
pub(super) const DONE: NodeId = NodeId(0);

pub(super) enum Kind {
    Done,
    /// Between two steps of a script. It has one edge, and no thread rests here.
    Boundary(Arc<dyn Program>),
    Op(Op),
}

pub(super) struct Node {
    pub kind: Kind,
    /// The node and result that first led here. A boundary has none: it needs no history.
    parent: Option<(NodeId, u64)>,
    /// For an operation inside an `update` loop, the load that started the loop.
    pub loop_start: Option<NodeId>,
    /// Only stores lie between that load and here, so a fused step does not stop at this node.
    pub is_fusable: bool,
    /// The same for every node whose operation comes from one place in the source.
    pub place: u64,
    edges: OnceLock<Box<Edge>>,
}

pub(super) struct Edge {
    result: u64,
    pub events: Box<[Event]>,
    pub to: NodeId,
    next: OnceLock<Box<Edge>>,
}

/// How many of a search's first probes are run twice, to catch code that is not deterministic.
/// Every later probe still checks the operations that it replays.
const AUDITED_PROBES: usize = 256;

/// The nodes that several histories lead to.
#[derive(Default)]
struct Junctions {
    boundaries: FxHashMap<Arc<dyn Program>, NodeId>,
    /// By the node at which an update began, and its verdict.
    told: FxHashMap<(NodeId, u64), NodeId>,
}

/// Reads take no lock.
pub(crate) struct Graph {
    pub model: Arc<Model>,
    pub granularity: Granularity,
    nodes: boxcar::Vec<Node>,
    folding: Folding,
    /// Its lock is held by whoever adds nodes or edges.
    junctions: Mutex<Junctions>,
    audits_left: AtomicUsize,
}

impl Graph {
    pub fn new(model: &Arc<Model>, granularity: Granularity) -> Self {
        let graph = Self {
            model: model.clone(),
            granularity,
            nodes: boxcar::Vec::new(),
            folding: if granularity == Granularity::Raw {
                Folding::Nothing
            } else {
                Folding::Retries
            },
            junctions: Mutex::default(),
            audits_left: AUDITED_PROBES.into(),
        };
        graph.add(Kind::Done, None);
        graph
    }

    /// Merges the histories that an `update_and_judge` gave the same verdict.
    pub fn forgetful(self) -> Self {
        Self { folding: Folding::Verdicts, ..self }
    }

    /// Runs every probe twice.
    pub fn audited(self) -> Self {
        Self { audits_left: usize::MAX.into(), ..self }
    }

    #[inline]
    pub(super) fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id.0 as usize]
    }

    /// The next operation of a thread that rests at `id`. None if it has finished.
    #[inline]
    pub(super) fn op(&self, id: NodeId) -> Option<&Op> {
        match &self.node(id).kind {
            Kind::Op(op) => Some(op),
            _ => None,
        }
    }

    pub(super) fn root(&self, program: &dyn Program) -> NodeId {
        self.boundary(
            &mut self.junctions.lock().expect("no panic under this lock"),
            program.duplicate(),
        )
    }

    /// The edge from `from` by `result`. `memory` only guides how much more is learned on the way.
    #[inline]
    pub(super) fn follow(&self, from: NodeId, result: u64, memory: &Memory) -> Result<&Edge, Halt> {
        match self.known(from, result) {
            Some(edge) => Ok(edge),
            None => self.learn(from, result, memory),
        }
    }

    #[inline]
    fn known(&self, from: NodeId, result: u64) -> Option<&Edge> {
        let mut edge = self.node(from).edges.get()?;
        while edge.result != result {
            edge = edge.next.get()?;
        }
        Some(edge)
    }

    #[cold]
    fn learn(&self, from: NodeId, result: u64, memory: &Memory) -> Result<&Edge, Halt> {
        let mut path = vec![(from, result)];
        while let Some(earlier) = self.node(path[path.len() - 1].0).parent {
            path.push(earlier);
        }
        path.reverse();
        let Kind::Boundary(program) = &self.node(path[0].0).kind else {
            unreachable!("only a boundary has no parent")
        };
        let history: Vec<_> =
            path.iter().filter_map(|&(id, result)| Some((self.op(id)?.clone(), result))).collect();
        let run = || probe::run(&self.model, program.as_ref(), &history, memory, self.folding);

        let strides = run()?;
        if self.audits_left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok() {
            probe::compare(&strides, &run()?)?;
        }
        self.commit(path, strides)?;
        Ok(self.known(from, result).expect("a probe gives at least one stride"))
    }

    /// Adds what a probe found beyond the end of `path`.
    fn commit(&self, mut path: Vec<(NodeId, u64)>, strides: Vec<Stride>) -> Result<(), Halt> {
        let mut junctions = self.junctions.lock().expect("no panic under this lock");
        for Stride { events, arrival, then } in strides {
            let (from, result) = path[path.len() - 1];
            // Another worker may have got here first.
            if let Some(edge) = self.known(from, result) {
                path.push((edge.to, then));
                continue;
            }
            let to = match arrival {
                Arrival::Op(op) => self.add(Kind::Op(op), Some((from, result))),
                Arrival::Told(mark, verdict, op) => {
                    let add = || self.add(Kind::Op(op.clone()), Some((from, result)));
                    let to = *junctions.told.entry((path[mark + 1].0, verdict)).or_insert_with(add);
                    (self.op(to) == Some(&op))
                        .then_some(to)
                        .ok_or_else(|| probe::not_deterministic(Some(&op)))?
                }
                Arrival::Again(mark, op) => {
                    let head = path.get(mark + 1).map(|(head, _)| *head);
                    head.filter(|head| self.op(*head) == Some(&op))
                        .ok_or_else(|| probe::not_deterministic(Some(&op)))?
                }
                Arrival::Boundary(program) => self.boundary(&mut junctions, program),
                Arrival::Done => DONE,
            };
            let mut slot = &self.node(from).edges;
            while let Some(edge) = slot.get() {
                slot = &edge.next;
            }
            slot.get_or_init(|| {
                Box::new(Edge { result, events: events.into(), to, next: OnceLock::new() })
            });
            path.push((to, then));
        }
        Ok(())
    }

    fn boundary(&self, known: &mut Junctions, program: Box<dyn Program>) -> NodeId {
        let program: Arc<dyn Program> = program.into();
        if self.granularity == Granularity::Raw {
            return self.add(Kind::Boundary(program), None);
        }
        *known
            .boundaries
            .entry(program.clone())
            .or_insert_with(|| self.add(Kind::Boundary(program), None))
    }

    fn add(&self, kind: Kind, parent: Option<(NodeId, u64)>) -> NodeId {
        let (mut loop_start, mut is_fusable) = (None, false);
        if let (Kind::Op(op), Some((parent, _))) = (&kind, parent)
            && matches!(op.retry, Retry::Nested | Retry::Commit)
        {
            let (earlier, retry) = (self.node(parent), self.op(parent).map(|op| op.retry));
            let starts = retry == Some(Retry::Start);
            loop_start = if starts { Some(parent) } else { earlier.loop_start };
            // A load inside the loop could go stale before the commit, and fusing would hide that.
            // So would a commit that a fault has made unconditional.
            let only_writes = match op.effect {
                Effect::Exchange { .. } => op.retry == Retry::Commit,
                Effect::Store(_) => op.retry == Retry::Nested,
                _ => false,
            };
            is_fusable = only_writes && (starts || earlier.is_fusable);
        }
        let place = match &kind {
            Kind::Op(op) => FxBuildHasher.hash_one((op.site, op.location)),
            _ => 0,
        };
        let node = Node { kind, parent, loop_start, is_fusable, place, edges: OnceLock::new() };
        NodeId(u32::try_from(self.nodes.push(node)).expect("memory runs out before 2^32 nodes"))
    }
}
