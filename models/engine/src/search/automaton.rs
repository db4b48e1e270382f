//! What each thread does next, learned from its real code and remembered.
//!
//! A node is a thread's declared state at the start of a step of its script, plus the results it
//! has seen since. An edge leads from a node, by the result of its operation, to the next node. The
//! code runs to learn an edge, and not again for each global state that uses it.

use std::hash::BuildHasher;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::probe::{self, LearnedEdge, Target};
use crate::bits::BitSet;
use crate::memory::Memory;
use crate::model::{Event, Halt, Model, Program};
use crate::op::{Effect, Op, Retry};
use crate::runtime::{
    Arrival, Mode, Next, Replayed, Taken, not_deterministic, outside_panic, replay_step,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct NodeId(pub u32);

impl NodeId {
    /// Every finished thread is at this node.
    pub const DONE: Self = Self(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

pub(super) enum Kind {
    Done,
    /// Between two steps of a script. It has one edge, and no thread rests here.
    Boundary(Arc<dyn Program>),
    Op(Op),
}

pub(super) struct Node {
    pub kind: Kind,
    /// The node and result that first led here. A thread's first node has none.
    pub parent: Option<(NodeId, u64)>,
    /// For an operation inside an update loop, the load that started the loop.
    pub loop_start: Option<NodeId>,
    /// Only stores lie between that load and here, so a fused step does not stop at this node.
    pub is_fusable: bool,
    /// The same for every node whose operation comes from one place in the source.
    pub place: u64,
    edges: OnceLock<Box<Edge>>,
}

impl Node {
    pub fn edges(&self) -> impl Iterator<Item = &Edge> {
        std::iter::successors(self.edges.get(), |edge| edge.next.get()).map(|edge| &**edge)
    }
}

pub(super) struct Edge {
    pub result: u64,
    pub events: Box<[Event]>,
    pub to: NodeId,
    /// How many edges were learned before it.
    pub number: usize,
    next: OnceLock<Box<Edge>>,
}

/// How many of the first probes of our own code are run twice, to catch code that is not
/// deterministic. Every later probe still checks the operations that it replays.
const AUDITED_PROBES: usize = 256;

/// The nodes that several histories lead to, and the cycles that this makes.
#[derive(Default)]
pub(super) struct Merges {
    boundaries: FxHashMap<Arc<dyn Program>, NodeId>,
    /// By the node at which an update began, and its verdict.
    verdicts: FxHashMap<(NodeId, u64), NodeId>,
    /// Whether a thread may go round a cycle without waiting for another.
    pub may_livelock: bool,
    /// The locations that a loop of one step may write without end.
    pub written_in_loops: BitSet,
}

/// Reads take no lock.
pub(super) struct Automaton {
    nodes: boxcar::Vec<Node>,
    /// Each thread's first node.
    pub roots: Vec<NodeId>,
    mode: Mode,
    /// Its lock is held by whoever adds nodes or edges.
    merges: Mutex<Merges>,
    edge_count: AtomicUsize,
    audits_left: AtomicUsize,
    /// Last, so that it outlives the copies of its threads.
    pub model: Arc<Model>,
}

impl Automaton {
    /// `mode` says whether histories with the same verdict are merged.
    pub fn new(model: &Arc<Model>, mode: Mode) -> Self {
        let audits = if model.settings.has_user_code { usize::MAX } else { AUDITED_PROBES };
        let mut automaton = Self {
            nodes: boxcar::Vec::new(),
            roots: Vec::new(),
            mode,
            merges: Mutex::default(),
            edge_count: 0.into(),
            audits_left: audits.into(),
            model: model.clone(),
        };
        automaton.add(Kind::Done, None);
        for thread in &model.threads {
            let root =
                automaton.boundary(&mut automaton.merges(), thread.program.duplicate(), None);
            automaton.roots.push(root);
        }
        automaton
    }

    /// While it is held, the automaton does not grow.
    pub fn merges(&self) -> MutexGuard<'_, Merges> {
        self.merges.lock().expect("nothing panics under this lock")
    }

    pub fn node_count(&self) -> usize {
        self.nodes.count()
    }

    pub fn edge_count(&self) -> usize {
        self.edge_count.load(Relaxed)
    }

    #[inline]
    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id.index()]
    }

    /// The next operation of a thread that rests at `id`. None if it has finished.
    #[inline]
    pub fn op(&self, id: NodeId) -> Option<&Op> {
        match &self.node(id).kind {
            Kind::Op(op) => Some(op),
            _ => None,
        }
    }

    /// The edge from `from` by `result`. `memory` only guides how much more is learned on the way.
    #[inline]
    pub fn follow(&self, from: NodeId, result: u64, memory: &Memory) -> Result<&Edge, Halt> {
        match self.known(from, result) {
            Some(edge) => Ok(edge),
            None => self.learn(from, result, memory),
        }
    }

    /// The operation that follows `result` in the same step. It learns nothing, so the result may be
    /// one that no execution has.
    pub fn peek(&self, from: NodeId, result: u64) -> Option<Op> {
        if let Some(edge) = self.known(from, result) {
            return self.op(edge.to).cloned();
        }
        let (program, history) = self.history(&self.path_to(from, result));
        match replay_step(&self.model.settings, program, &history) {
            Replayed::WentOn(op) => Some(op),
            Replayed::Returned | Replayed::Strayed(_) => None,
        }
    }

    #[inline]
    fn known(&self, from: NodeId, result: u64) -> Option<&Edge> {
        self.node(from).edges().find(|edge| edge.result == result)
    }

    /// The edges from the start of the step, up to the one that leaves `from` by `result`.
    fn path_to(&self, from: NodeId, result: u64) -> Vec<(NodeId, u64)> {
        let earlier = |&(id, _): &(NodeId, u64)| self.op(id).and(self.node(id).parent);
        let mut path: Vec<_> = std::iter::successors(Some((from, result)), earlier).collect();
        path.reverse();
        path
    }

    fn history(&self, path: &[(NodeId, u64)]) -> (&dyn Program, Vec<Taken>) {
        let Kind::Boundary(program) = &self.node(path[0].0).kind else {
            unreachable!("a path starts at a boundary")
        };
        let ops = path.iter().filter_map(|&(id, result)| Some((self.op(id)?.clone(), result)));
        (program.as_ref(), ops.collect())
    }

    #[cold]
    fn learn(&self, from: NodeId, result: u64, memory: &Memory) -> Result<&Edge, Halt> {
        let path = self.path_to(from, result);
        let (program, history) = self.history(&path);
        let run =
            || outside_panic(|| probe::run(&self.model, program, &history, memory, self.mode));
        let learned = run()?;
        if self.audits_left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok() {
            probe::compare(&learned, &run()?)?;
        }
        self.extend(path, learned)?;
        Ok(self.known(from, result).expect("a probe learns at least one edge"))
    }

    /// Adds what a probe found beyond the end of `path`.
    fn extend(&self, mut path: Vec<(NodeId, u64)>, learned: Vec<LearnedEdge>) -> Result<(), Halt> {
        let mut merges = self.merges();
        for LearnedEdge { events, target, next_result } in learned {
            let (from, result) = path[path.len() - 1];
            // Another worker may have got here first.
            if let Some(edge) = self.known(from, result) {
                path.push((edge.to, next_result));
                continue;
            }
            let to = match target {
                Target::Op(next) => self.node_for(&mut merges, &path, next)?,
                Target::Boundary(program) => {
                    merges.may_livelock = true;
                    self.boundary(&mut merges, program, Some((from, result)))
                }
                Target::Done => NodeId::DONE,
            };
            let node = self.node(from);
            let last = node.edges().last().map_or(&node.edges, |edge| &edge.next);
            let number = self.edge_count.fetch_add(1, Relaxed);
            let edge = Edge { result, events: events.into(), to, number, next: OnceLock::new() };
            last.get_or_init(|| Box::new(edge));
            path.push((to, next_result));
        }
        Ok(())
    }

    /// The node of the operation that follows `path`.
    fn node_for(
        &self,
        merges: &mut Merges,
        path: &[(NodeId, u64)],
        Next { op, arrival }: Next,
    ) -> Result<NodeId, Halt> {
        let add = || self.add(Kind::Op(op.clone()), path.last().copied());
        // The path starts with a boundary, so the step's operation `index` is at `index + 1`.
        let node = match arrival {
            Arrival::Onward => return Ok(add()),
            Arrival::Verdict { start, verdict } => {
                Some(*merges.verdicts.entry((path[start + 1].0, verdict)).or_insert_with(add))
            }
            Arrival::Again { index } => {
                let round = path.get(index + 1..).unwrap_or_default();
                self.note_cycle(merges, round);
                round.first().map(|(head, _)| *head)
            }
        };
        node.filter(|node| self.op(*node) == Some(&op)).ok_or_else(|| not_deterministic(Some(&op)))
    }

    fn note_cycle(&self, merges: &mut Merges, round: &[(NodeId, u64)]) {
        let ops = round.iter().filter_map(|&(id, result)| Some((self.op(id)?, result)));
        let has_block = ops.clone().any(|(op, _)| matches!(op.effect, Effect::Block(_)));
        if has_block && !ops.clone().any(|(op, result)| op.changed(result)) {
            return;
        }
        merges.may_livelock = true;
        for (op, result) in ops {
            if let (Some(location), Some(_)) = (op.location, op.written(result)) {
                merges.written_in_loops.insert(location.0);
            }
        }
    }

    fn boundary(
        &self,
        merges: &mut Merges,
        program: Box<dyn Program>,
        parent: Option<(NodeId, u64)>,
    ) -> NodeId {
        let program: Arc<dyn Program> = program.into();
        let entry = merges.boundaries.entry(program.clone());
        *entry.or_insert_with(|| self.add(Kind::Boundary(program), parent))
    }

    fn add(&self, kind: Kind, parent: Option<(NodeId, u64)>) -> NodeId {
        let (mut loop_start, mut is_fusable) = (None, false);
        if let (Kind::Op(op), Some((parent, _))) = (&kind, parent)
            && matches!(op.retry, Retry::Nested | Retry::Commit)
        {
            let follows_start = self.op(parent).is_some_and(|op| op.retry == Retry::Start);
            loop_start = if follows_start { Some(parent) } else { self.node(parent).loop_start };
            // A load inside the loop could go stale before the commit, and fusing would hide that.
            // So would a commit that a fault has made unconditional.
            let only_writes = match op.effect {
                Effect::Exchange { .. } => op.retry == Retry::Commit,
                Effect::Store(_) => op.retry == Retry::Nested,
                _ => false,
            };
            is_fusable = only_writes && (follows_start || self.node(parent).is_fusable);
        }
        let place = match &kind {
            Kind::Op(op) => FxBuildHasher.hash_one((op.site, op.source)),
            _ => 0,
        };
        let node = Node { kind, parent, loop_start, is_fusable, place, edges: OnceLock::new() };
        NodeId(u32::try_from(self.nodes.push(node)).expect("memory runs out before 2^32 nodes"))
    }
}
