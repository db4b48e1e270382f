//! The transition relation: what one step of one thread makes of a state.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use super::automaton::{Automaton, Kind, NodeId};
use super::futures::{Futures, is_one_update};
use super::state::{Delta, State, fingerprint};
use super::symmetry::{Symmetry, ThreadKeys};
use super::{Granularity, Options};
use crate::bits::scramble;
use crate::memory::{Choice, Demand, Memory, MemoryModel};
use crate::model::{Blocked, Bound, Coverage, Halt, Model, StepEffects};
use crate::op::{Effect, LocationId, Op, Retry, line};
use crate::runtime::{MAX_SILENT_STEPS, Move, local_divergence};

/// For a location that a user's loop keeps writing, the writes that are kept beyond one for each
/// thread. Reachability under release and acquire is undecidable, so there must be some bound.
const SPARE_HISTORY: usize = 4;

pub(super) struct Space {
    pub automaton: Arc<Automaton>,
    pub keys: ThreadKeys,
    options: Options,
    initial_memory: Memory,
    /// Present if the memory has views.
    futures: Option<Futures>,
    coverage: AtomicU64,
}

impl Space {
    /// It rests on what the automaton knows now; see [`is_outdated`](Self::is_outdated).
    pub fn new(automaton: &Arc<Automaton>, options: Options) -> Self {
        let model = &automaton.model;
        let has_views = model.initial_memory(options.memory, false).has_views();
        let may_fuse = options.granularity == Granularity::Fused;
        let futures = has_views.then(|| Futures::of(automaton, may_fuse));
        let orders_seq_cst = futures.as_ref().is_some_and(|futures| futures.orders_seq_cst);
        let symmetry = match options.symmetry {
            // An update that is not fused may fail on an old value, and so not publish its slot.
            Symmetry::Slots if futures.as_ref().is_some_and(|it| !it.fuses) => Symmetry::Threads,
            symmetry => symmetry,
        };
        Self {
            automaton: automaton.clone(),
            keys: ThreadKeys::new(model, symmetry),
            options,
            initial_memory: model.initial_memory(options.memory, orders_seq_cst),
            futures,
            coverage: 0.into(),
        }
    }

    pub fn model(&self) -> &Model {
        &self.automaton.model
    }

    /// Whether its states may have forgotten a write that matters, so that a search of them proves
    /// nothing. A violation that such a search finds is real all the same.
    pub fn is_outdated(&self) -> bool {
        self.futures.as_ref().is_some_and(Futures::is_outdated)
    }

    /// Whether a step was halted only because the space is outdated.
    pub fn has_refused(&self) -> bool {
        self.futures.as_ref().is_some_and(Futures::has_refused)
    }

    /// What all steps so far have reached.
    pub fn coverage(&self) -> Coverage {
        Coverage(self.coverage.load(Relaxed))
    }

    #[inline]
    pub fn cover(&self, coverage: Coverage) {
        // Workers would fight over the cache line if each step wrote it.
        if !self.coverage().includes(coverage) {
            self.coverage.fetch_or(coverage.0, Relaxed);
        }
    }

    pub fn initial(&self) -> State {
        let mut state = State {
            memory: self.initial_memory.clone(),
            nodes: SmallVec::from_slice(&self.automaton.roots),
            threads_hash: 0,
            published: 0,
            halt: None,
        };
        let mut effects = StepEffects::default();
        let halt = self.start_threads(&mut state, &mut effects).err();
        self.cover(effects.coverage);
        self.finish(state, halt)
    }

    fn start_threads(&self, state: &mut State, effects: &mut StepEffects) -> Result<(), Halt> {
        if let Some(failure) = &self.model().setup_failure {
            return Err(failure.clone());
        }
        for thread in 0..state.nodes.len() {
            self.run_to_next_op(state, effects, thread, (state.nodes[thread], 0))?;
        }
        Ok(self.model().check_state(&mut state.memory, effects)?)
    }

    #[inline]
    pub fn next_op(&self, state: &State, thread: usize) -> Option<&Op> {
        self.automaton.op(state.nodes[thread])
    }

    #[inline]
    pub fn is_enabled(&self, state: &State, thread: usize) -> bool {
        self.next_op(state, thread).is_some_and(|op| state.memory.is_enabled(op))
    }

    /// The ways in which a thread's next step can go, without those that another stands for.
    #[inline]
    pub fn choices(&self, state: &State, thread: usize) -> SmallVec<[Choice; 4]> {
        let mut choices = SmallVec::new();
        let Some(op) = self.next_op(state, thread) else { return choices };
        if op.location.is_none() || self.options.memory == MemoryModel::Sc {
            state.memory.choices(thread, op, |choice| choices.push(choice));
            return choices;
        }
        let may_fuse = op.retry == Retry::Start && self.futures.as_ref().is_some_and(|it| it.fuses);
        state.memory.candidates(thread, op, |candidate| {
            let commits = || {
                let edge =
                    self.automaton.follow(state.nodes[thread], candidate.value, &state.memory);
                let next = edge.ok().and_then(|edge| self.automaton.op(edge.to));
                next.is_some_and(|next| is_one_update(op, next))
            };
            let is_useless = match candidate.is_updated || candidate.is_dominated {
                true if may_fuse && commits() => candidate.is_updated,
                _ => candidate.is_dominated,
            };
            if !is_useless {
                choices.push(candidate.choice);
            }
        });
        choices
    }

    /// Whether the thread's next step publishes its symmetric slot.
    #[inline]
    pub fn publishes(&self, state: &State, thread: usize) -> bool {
        let Some(slots) = &self.keys.slots else { return false };
        let changes_it = |op: &Op| {
            let is_fused =
                op.retry == Retry::Start && self.options.granularity == Granularity::Fused;
            op.location == Some(slots.location)
                && (is_fused || op.changed(state.memory.get(slots.location)))
        };
        self.keys.turns_ahead(thread, state.published).is_some()
            && self.next_op(state, thread).is_some_and(changes_it)
    }

    /// Whether the thread would publish its slot before one that comes first.
    #[inline]
    pub fn is_out_of_turn(&self, state: &State, thread: usize) -> bool {
        self.keys.turns_ahead(thread, state.published).is_some_and(|ahead| ahead > 0)
            && self.publishes(state, thread)
    }

    /// Takes one step, and adds a move for each of its operations to `moves`.
    pub fn step(&self, state: &State, step: Move, moves: &mut Vec<Move>) -> State {
        let (mut next, mut effects) = (state.clone(), StepEffects::default());
        let halt = self.advance(&mut next, &mut effects, step, |taken| moves.push(taken)).err();
        self.cover(effects.coverage);
        self.finish(next, halt)
    }

    /// Takes one step in place. The state must be [finished](Self::finish) before it is compared.
    #[inline]
    pub fn advance(
        &self,
        state: &mut State,
        effects: &mut StepEffects,
        step: Move,
        mut taken: impl FnMut(Move),
    ) -> Result<(), Halt> {
        let mut is_fusing = false;
        loop {
            let from = state.nodes[step.thread];
            taken(step);
            self.perform(state, effects, step)?;
            self.model().check_state(&mut state.memory, effects)?;
            // A fused commit reads the write that its load has read, so the choice stays.
            is_fusing = self.is_fused(from, state.nodes[step.thread], is_fusing)?;
            if !is_fusing {
                return Ok(());
            }
        }
    }

    /// Whether a step that has got from one node to the next goes on.
    #[inline]
    fn is_fused(&self, from: NodeId, to: NodeId, is_fusing: bool) -> Result<bool, Halt> {
        if self.options.granularity != Granularity::Fused {
            return Ok(false);
        }
        let is_fusable = self.automaton.node(to).is_fusable;
        let (Some(futures), Some(last)) = (&self.futures, self.automaton.op(from)) else {
            return Ok(is_fusable);
        };
        let next = self.automaton.op(to).filter(|_| is_fusable);
        if is_fusing && last.retry == Retry::Nested {
            // Atomic stores of failed attempts would stay readable, and giving up may be stale.
            return match next {
                Some(next) if next.is_plain || next.retry == Retry::Commit => Ok(true),
                _ => Err(Halt::Unsearchable(format!(
                    "the update at {} writes plain data, and must then go straight to its exchange",
                    line(last.source)
                ))),
            };
        }
        Ok(futures.fuses && next.is_some_and(|next| is_one_update(last, next)))
    }

    #[inline]
    fn perform(
        &self,
        state: &mut State,
        effects: &mut StepEffects,
        step: Move,
    ) -> Result<(), Halt> {
        let Move { thread, choice } = step;
        let at = state.nodes[thread];
        let node = self.automaton.node(at);
        let Kind::Op(op) = &node.kind else { unreachable!("only an enabled thread steps") };
        state.published += usize::from(self.publishes(state, thread));
        let performed = self.model().perform(&mut state.memory, effects, (thread, op), choice);
        performed.checked?;
        let must_retry = op.retry == Retry::Commit
            && matches!(op.effect, Effect::Exchange { current, .. } if current != performed.result);
        let from = node.loop_start.filter(|_| must_retry).unwrap_or(at);
        self.run_to_next_op(state, effects, thread, (from, performed.result))
    }

    /// Follows edges until the thread rests at an operation, or has finished.
    #[inline]
    fn run_to_next_op(
        &self,
        state: &mut State,
        effects: &mut StepEffects,
        thread: usize,
        (mut from, mut result): (NodeId, u64),
    ) -> Result<(), Halt> {
        for _ in 0..MAX_SILENT_STEPS {
            let edge = self.automaton.follow(from, result, &state.memory)?;
            if self.futures.as_ref().is_some_and(|futures| !futures.allows(from, edge)) {
                return Err(Halt::Unsearchable("the search must start again".into()));
            }
            for event in &edge.events {
                self.model().absorb(&mut state.memory, effects, (thread, event))?;
            }
            if !matches!(self.automaton.node(edge.to).kind, Kind::Boundary(_)) {
                state.nodes[thread] = edge.to;
                return Ok(());
            }
            (from, result) = (edge.to, 0);
        }
        Err(local_divergence())
    }

    /// The successor that a thread's steps lead to.
    #[inline]
    pub fn apply(&self, state: &State, thread: usize, delta: Delta) -> State {
        let mut next = State {
            memory: delta.memory,
            nodes: SmallVec::from_slice(&state.nodes),
            threads_hash: 0,
            published: state.published + usize::from(delta.has_published),
            halt: None,
        };
        next.nodes[thread] = delta.node;
        self.finish(next, delta.halt)
    }

    /// The fingerprint of that successor, computed without building it. Only for a memory with no
    /// views, and a delta that does not halt.
    #[inline]
    pub fn next_fingerprint(&self, state: &State, thread: usize, delta: &Delta) -> u64 {
        let published = state.published + usize::from(delta.has_published);
        let old = scramble(self.keys.key(thread, state.nodes[thread], state.published));
        let new = scramble(self.keys.key(thread, delta.node, published));
        fingerprint(&delta.memory, state.threads_hash.wrapping_sub(old).wrapping_add(new))
    }

    /// Checks the state if it is an end, and gives it its canonical form and its hash.
    #[inline]
    fn finish(&self, mut state: State, halt: Option<Halt>) -> State {
        state.halt = halt.or_else(|| self.check_end(&mut state).err()).map(Box::new);
        if let Some(futures) = &self.futures {
            let demand = ThreadsDemand { space: self, futures, nodes: &state.nodes };
            if !state.memory.compact(&demand) && !self.coverage().includes(Coverage::BOUNDED) {
                self.note_cut_history(futures);
            }
        }
        let key = |thread: usize| self.keys.key(thread, state.nodes[thread], state.published);
        let of_nodes = || (0..state.nodes.len()).map(key).map(scramble).fold(0, u64::wrapping_add);
        state.threads_hash = state.memory.hash_views(key).unwrap_or_else(of_nodes);
        state
    }

    #[cold]
    fn note_cut_history(&self, futures: &Futures) {
        self.cover(Coverage::BOUNDED);
        let locations = (0..).zip(&self.model().locations);
        let written = locations.filter(|(index, _)| futures.written_in_loops.contains(*index));
        let names: Vec<String> = written.map(|(_, info)| info.name()).collect();
        self.model().settings.loops().bounds.insert(Bound::History(names.join(", ")));
    }

    #[inline]
    fn check_end(&self, state: &mut State) -> Result<(), Halt> {
        if (0..state.nodes.len()).any(|thread| self.is_enabled(state, thread)) {
            return Ok(());
        }
        let ops = state.nodes.iter().map(|node| self.automaton.op(*node)).enumerate();
        let blocked: Vec<Blocked<'_>> =
            ops.filter_map(|(thread, op)| Some((thread, op?))).collect();
        let mut effects = StepEffects::default();
        let checked = self.model().check_end(&mut state.memory, &mut effects, &blocked);
        self.cover(effects.coverage);
        Ok(checked?)
    }
}

/// What threads at these nodes may still do.
struct ThreadsDemand<'a> {
    space: &'a Space,
    futures: &'a Futures,
    nodes: &'a [NodeId],
}

impl Demand for ThreadsDemand<'_> {
    fn is_finished(&self, thread: usize) -> bool {
        self.nodes[thread] == NodeId::DONE
    }

    fn may_read(&self, thread: usize, location: LocationId, value: u64) -> bool {
        !self.is_finished(thread) && self.futures.may_read(self.nodes[thread], location, value)
    }

    fn may_write(&self, thread: usize, location: LocationId) -> bool {
        self.futures.at(self.nodes[thread]).writes.contains(location.0)
    }

    fn may_acquire(&self, thread: usize, location: LocationId) -> bool {
        let future = self.futures.at(self.nodes[thread]);
        future.fences || future.acquires.contains(location.0)
    }

    fn may_fence(&self, thread: usize) -> bool {
        self.futures.at(self.nodes[thread]).fences
    }

    fn may_conflict(&self, thread: usize, cell: LocationId, is_write: bool) -> bool {
        let future = self.futures.at(self.nodes[thread]);
        if is_write { &future.cells } else { &future.written_cells }.contains(cell.0)
    }

    fn max_writes(&self, location: LocationId) -> Option<usize> {
        let is_bounded = self.space.model().settings.has_user_code
            && self.futures.written_in_loops.contains(location.0);
        is_bounded.then_some(self.nodes.len() + SPARE_HISTORY)
    }
}
