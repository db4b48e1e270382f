//! Global states and the steps between them: the shared words, and one node for each thread.

use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use smallvec::SmallVec;

use super::Granularity;
use super::graph::{Graph, Kind, NodeId};
use crate::model::{
    Blocked, Effect, Halt, MAX_SILENT_STEPS, Memory, Move, Op, Retry, Sightings, SlotSymmetry,
    Tally, endless_silence, scramble,
};

/// Which states count as one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Symmetry {
    None,
    /// Those that differ only in which thread is at which node. No thread or check can see a
    /// thread's index, so this needs no promise.
    Threads,
    /// Also those that differ only by the model's promised [`SlotSymmetry`].
    Slots,
}

#[derive(Debug)]
pub(crate) struct State {
    pub memory: Memory,
    pub(super) nodes: SmallVec<[NodeId; 20]>,
    /// A hash of `nodes` that is the same for all the arrangements that count as one.
    arrangement: u64,
    /// How many of the threads with symmetric slots have changed the promised word.
    arrived: usize,
    pub halt: Option<Box<Halt>>,
}

/// All that one thread's steps depend on: from equal outlooks they make the same [`Change`].
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Outlook {
    memory: u64,
    seat: u64,
    is_first_in_line: bool,
}

/// What the steps of one thread have made of a state. The other threads have no part in it.
pub(super) struct Change {
    memory: Memory,
    node: NodeId,
    /// Whether the thread has left the line of those with symmetric slots.
    has_arrived: bool,
    halt: Option<Halt>,
}

impl Change {
    pub fn is_halt(&self) -> bool {
        self.halt.is_some()
    }
}

impl Clone for State {
    #[inline]
    fn clone(&self) -> Self {
        // `SmallVec::clone` copies one item at a time.
        let nodes = SmallVec::from_slice(&self.nodes);
        Self { memory: self.memory.clone(), nodes, halt: self.halt.clone(), ..*self }
    }
}

impl Hash for State {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.fingerprint());
    }
}

impl State {
    /// 64 bits that stand for the state.
    #[inline]
    pub fn fingerprint(&self) -> u64 {
        fingerprint(&self.memory, self.arrangement.wrapping_add(self.halt.is_some().into()))
    }
}

#[inline]
fn fingerprint(memory: &Memory, arrangement: u64) -> u64 {
    scramble(memory.fingerprint().wrapping_add(scramble(arrangement)))
}

/// stateright asks for this, and compares by hash itself.
impl PartialEq for State {
    fn eq(&self, other: &Self) -> bool {
        self.fingerprint() == other.fingerprint()
    }
}

pub(crate) struct Space {
    pub graph: Graph,
    symmetry: Symmetry,
    slots: Option<SlotSymmetry>,
    seen: AtomicU64,
}

impl Space {
    pub fn new(graph: Graph, symmetry: Symmetry) -> Self {
        let slots = graph.model.slot_symmetry.clone().filter(|_| symmetry == Symmetry::Slots);
        Self { graph, symmetry, slots, seen: 0.into() }
    }

    /// What all steps so far have seen.
    pub fn seen(&self) -> Sightings {
        Sightings(self.seen.load(Relaxed))
    }

    pub fn initial(&self, memory: Memory) -> State {
        let model = &self.graph.model;
        let nodes = model.threads.iter().map(|thread| self.graph.root(thread.program.as_ref()));
        let state =
            State { memory, nodes: nodes.collect(), arrangement: 0, arrived: 0, halt: None };
        self.conclude(state, |state, tally| {
            model.stillborn.clone().map_or(Ok(()), Err)?;
            for thread in 0..state.nodes.len() {
                self.travel(state, tally, thread, (state.nodes[thread], 0))?;
            }
            Ok(model.check_state(&mut state.memory, tally)?)
        })
    }

    #[inline]
    pub fn is_enabled(&self, state: &State, thread: usize) -> bool {
        self.graph.op(state.nodes[thread]).is_some_and(|op| state.memory.is_enabled(op))
    }

    /// Offers each move out of `state`, except those that symmetry makes redundant.
    #[inline]
    pub fn moves(&self, state: &State, mut offer: impl FnMut(Move)) {
        if state.halt.is_some() {
            return;
        }
        for (thread, &node) in state.nodes.iter().enumerate() {
            let Some(op) = self.graph.op(node) else { continue };
            if !self.is_twin(state, thread) && !self.is_out_of_turn(state, thread) {
                state.memory.picks(thread, op, |pick| offer(Move { thread, pick }));
            }
        }
    }

    /// Whether an earlier thread at the same node stands for this one.
    #[inline]
    pub(super) fn is_twin(&self, state: &State, thread: usize) -> bool {
        let is_free = |thread| self.place_in_line(state, thread).is_none();
        self.symmetry != Symmetry::None
            && is_free(thread)
            && (0..thread).any(|other| state.nodes[other] == state.nodes[thread] && is_free(other))
    }

    /// Whether the thread's next step is its first to change the promised word, or a fused update
    /// of that word.
    #[inline]
    pub(super) fn is_arriving(&self, state: &State, thread: usize) -> bool {
        let Some(slots) = &self.slots else { return false };
        let arrives = |op: &Op| {
            let is_fused = op.retry == Retry::Start && self.graph.granularity == Granularity::Fused;
            op.word == Some(slots.word) && (is_fused || op.changed(state.memory.get(slots.word)))
        };
        self.place_in_line(state, thread).is_some()
            && self.graph.op(state.nodes[thread]).is_some_and(arrives)
    }

    /// Whether the thread would arrive before one that is ahead of it in the line.
    #[inline]
    pub(super) fn is_out_of_turn(&self, state: &State, thread: usize) -> bool {
        self.place_in_line(state, thread).is_some_and(|place| place > 0)
            && self.is_arriving(state, thread)
    }

    /// As `moves`, but never leaves out `thread` for a twin, which would cost a trace a switch.
    pub fn moves_preferring(
        &self,
        state: &State,
        thread: Option<usize>,
        mut offer: impl FnMut(Move),
    ) {
        let preferred = thread.map(|thread| (thread, state.nodes[thread]));
        self.moves(state, |step| match preferred {
            Some((thread, node))
                if self.symmetry != Symmetry::None && state.nodes[step.thread] == node =>
            {
                offer(Move { thread, ..step });
            }
            _ => offer(step),
        });
    }

    /// Takes one step, and reports each atomic operation in it to `taken`.
    #[inline]
    pub fn step(&self, state: &State, step: Move, taken: impl FnMut(Move)) -> State {
        self.conclude(state.clone(), |state, tally| self.advance(state, tally, step, taken))
    }

    /// As `step`, on a state that is yet to be concluded.
    #[inline]
    pub(super) fn advance(
        &self,
        state: &mut State,
        tally: &mut Tally,
        mut step: Move,
        mut taken: impl FnMut(Move),
    ) -> Result<(), Halt> {
        let fuses = self.graph.granularity == Granularity::Fused;
        loop {
            taken(step);
            self.operate(state, tally, step)?;
            self.graph.model.check_state(&mut state.memory, tally)?;
            if !(fuses && self.graph.node(state.nodes[step.thread]).is_fusable) {
                return Ok(());
            }
            step.pick = None;
        }
    }

    /// Runs steps of one thread on a copy of `state`.
    #[inline]
    pub(super) fn change(
        &self,
        state: &State,
        thread: usize,
        steps: impl FnOnce(&mut State, &mut Tally) -> Result<(), Halt>,
    ) -> Change {
        let (mut end, mut tally) = (state.clone(), Tally::default());
        let halt = steps(&mut end, &mut tally).err();
        self.note(tally.seen);
        let has_arrived = end.arrived != state.arrived;
        Change { node: end.nodes[thread], memory: end.memory, has_arrived, halt }
    }

    #[inline]
    pub(super) fn outlook(&self, state: &State, thread: usize) -> Outlook {
        let seat = self.seat(thread, state.nodes[thread], state.arrived);
        let is_first_in_line = self.place_in_line(state, thread) == Some(0);
        Outlook { memory: state.memory.fingerprint(), seat, is_first_in_line }
    }

    /// Stands for what [`changed`](Self::changed) would give, and costs far less.
    #[inline]
    pub(super) fn preview(&self, state: &State, thread: usize, change: &Change) -> u64 {
        let arrived = state.arrived + usize::from(change.has_arrived);
        let old = scramble(self.seat(thread, state.nodes[thread], state.arrived));
        let new = scramble(self.seat(thread, change.node, arrived));
        fingerprint(&change.memory, state.arrangement.wrapping_sub(old).wrapping_add(new))
    }

    #[inline]
    pub(super) fn changed(&self, state: &State, thread: usize, change: &Change) -> State {
        let mut next = State {
            memory: change.memory.clone(),
            nodes: SmallVec::from_slice(&state.nodes),
            arrived: state.arrived + usize::from(change.has_arrived),
            halt: None,
            ..*state
        };
        next.nodes[thread] = change.node;
        self.conclude(next, |_, _| change.halt.clone().map_or(Ok(()), Err))
    }

    /// A thread's node, and its index where that matters.
    #[inline]
    fn seat(&self, thread: usize, node: NodeId, arrived: usize) -> u64 {
        let is_distinct =
            self.symmetry == Symmetry::None || self.place_behind(arrived, thread).is_some();
        let identity = if is_distinct { thread as u64 + 2 } else { 1 };
        identity << 32 | u64::from(node.0)
    }

    #[inline]
    fn note(&self, seen: Sightings) {
        // Workers would fight over the cache line if each step wrote it.
        if !self.seen().includes(seen) {
            self.seen.fetch_or(seen.0, Relaxed);
        }
    }

    /// How many threads with symmetric slots must change the promised word before this one does.
    #[inline]
    fn place_in_line(&self, state: &State, thread: usize) -> Option<usize> {
        self.place_behind(state.arrived, thread)
    }

    #[inline]
    fn place_behind(&self, arrived: usize, thread: usize) -> Option<usize> {
        let threads = &self.slots.as_ref()?.threads;
        threads.contains(&thread).then(|| (thread - threads.start).checked_sub(arrived))?
    }

    #[inline]
    fn operate(&self, state: &mut State, tally: &mut Tally, step: Move) -> Result<(), Halt> {
        let Move { thread, pick } = step;
        let at = state.nodes[thread];
        let node = self.graph.node(at);
        let Kind::Op(op) = &node.kind else { unreachable!("only an enabled thread steps") };
        state.arrived += usize::from(self.is_arriving(state, thread));
        let (result, checked) =
            self.graph.model.apply(&mut state.memory, tally, (thread, op), pick);
        checked?;
        let must_retry = op.retry == Retry::Commit
            && matches!(op.effect, Effect::Exchange { current, .. } if current != result);
        let folds = must_retry && self.graph.granularity != Granularity::Raw;
        let from = node.loop_start.filter(|_| folds).unwrap_or(at);
        self.travel(state, tally, thread, (from, result))
    }

    /// Follows edges until the thread rests at an operation, or has finished.
    #[inline]
    fn travel(
        &self,
        state: &mut State,
        tally: &mut Tally,
        thread: usize,
        (mut from, mut result): (NodeId, u64),
    ) -> Result<(), Halt> {
        for _ in 0..MAX_SILENT_STEPS {
            let edge = self.graph.follow(from, result, &state.memory)?;
            for event in &edge.events {
                self.graph.model.absorb(&mut state.memory, tally, event)?;
            }
            if !matches!(self.graph.node(edge.to).kind, Kind::Boundary(_)) {
                state.nodes[thread] = edge.to;
                return Ok(());
            }
            (from, result) = (edge.to, 0);
        }
        Err(endless_silence())
    }

    /// Applies `change`, then checks the state if it is an end, and gives it its hash.
    #[inline]
    fn conclude(
        &self,
        mut state: State,
        change: impl FnOnce(&mut State, &mut Tally) -> Result<(), Halt>,
    ) -> State {
        let mut tally = Tally::default();
        let changed = change(&mut state, &mut tally);
        let checked = changed.and_then(|()| self.check_end(&mut state, &mut tally));
        state.halt = checked.err().map(Box::new);
        self.note(tally.seen);
        let seats = state.nodes.iter().enumerate();
        let terms = seats.map(|(thread, node)| scramble(self.seat(thread, *node, state.arrived)));
        state.arrangement = terms.fold(0, u64::wrapping_add);
        state
    }

    #[inline]
    fn check_end(&self, state: &mut State, tally: &mut Tally) -> Result<(), Halt> {
        if !(0..state.nodes.len()).any(|thread| self.is_enabled(state, thread)) {
            let ops = state.nodes.iter().map(|node| self.graph.op(*node)).enumerate();
            let blocked: Vec<Blocked<'_>> = ops.filter_map(|(at, op)| Some((at, op?))).collect();
            self.graph.model.check_end(&mut state.memory, tally, &blocked)?;
        }
        Ok(())
    }
}
