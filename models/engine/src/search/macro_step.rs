//! Partial-order reduction: a thread runs on, with no switch, up to its next step that can race.
//!
//! Such a run is a *macro step*. In each state the search takes every thread's macro steps, and
//! checks that no step but the last of one conflicts with any step of another thread's. Then any
//! execution from that state can be reordered to start with a whole macro step: the first one that
//! it completes. So the reduction needs no promise, and no rule against cycles. This is the
//! Cartesian reduction of Gueta, Flanagan, Yahav and Sagiv (2007), with the ends of macro steps
//! chosen by place in the source.
//!
//! A search starts by supposing that nothing races. When the check fails, it has found a place that
//! does, and starts again.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::automaton::NodeId;
use super::space::Space;
use super::state::{Delta, State};
use crate::model::{Footprint, StepEffects};
use crate::op::Effect;
use crate::runtime::Move;

/// Ends the macro step of a thread that loops without ever racing.
const MAX_STEPS: usize = 64;

/// The places whose steps end a macro step.
#[derive(Clone, Debug)]
pub(super) enum SwitchPoints {
    Everywhere,
    At(FxHashSet<u64>),
}

/// The locations that one thread's macro steps from one state depend on.
#[derive(Clone, Copy, Default)]
pub(super) struct Footprints {
    /// Of the steps before the last.
    early: Footprint,
    all: Footprint,
}

impl Footprints {
    #[inline]
    pub fn conflict_with(self, other: Self) -> bool {
        self.early.conflicts_with(other.all) || self.all.conflicts_with(other.early)
    }

    #[inline]
    pub fn add(&mut self, other: Self) {
        self.early |= other.early;
        self.all |= other.all;
    }
}

/// All macro steps of one thread from one state.
#[derive(Default)]
pub(super) struct MacroSteps {
    pub footprints: Footprints,
    pub deltas: SmallVec<[Delta; 1]>,
}

/// What is only wanted on rare occasions.
#[derive(Default)]
pub(super) struct Details {
    /// For each delta, a move for each of its operations.
    pub moves: Vec<Vec<Move>>,
    /// The place and the footprint of each step that is not a last one.
    early_steps: Vec<(u64, Footprint)>,
}

/// A macro step that is under way.
#[derive(Clone)]
struct Branch {
    state: State,
    next: Move,
    steps: usize,
    moves: Vec<Move>,
}

#[derive(Clone, Copy)]
pub(super) struct Reduction<'a> {
    pub space: &'a Space,
    pub switch_points: &'a SwitchPoints,
}

impl Reduction<'_> {
    pub fn macro_steps(
        self,
        state: &State,
        thread: usize,
        mut details: Option<&mut Details>,
    ) -> MacroSteps {
        let mut found = MacroSteps::default();
        // Whether it is blocked depends on these, also while it has no step to take.
        if let Some(Effect::Block(block)) = self.space.next_op(state, thread).map(|op| &op.effect) {
            let effects = StepEffects::default();
            block.unchanged.iter().for_each(|watch| effects.touch(watch.location, false));
            found.footprints.all |= effects.footprint.get();
        }
        let start = |choice| {
            let next = Move { thread, choice };
            Branch { state: state.clone(), next, steps: 0, moves: Vec::new() }
        };
        let choices = self.space.choices(state, thread);
        let mut branches: SmallVec<[Branch; 1]> = choices.into_iter().rev().map(start).collect();
        while let Some(branch) = branches.pop() {
            let footprints = &mut found.footprints;
            let delta = self.run(branch, &mut branches, footprints, details.as_deref_mut());
            found.deltas.extend(delta);
        }
        found
    }

    /// Runs one branch to its end, and adds those that fork from it. `None` if it does not keep to
    /// the order that slot symmetry asks for.
    #[inline]
    fn run(
        self,
        mut branch: Branch,
        forks: &mut SmallVec<[Branch; 1]>,
        footprints: &mut Footprints,
        mut details: Option<&mut Details>,
    ) -> Option<Delta> {
        let (space, thread) = (self.space, branch.next.thread);
        let mut effects = StepEffects::default();
        loop {
            let Branch { state, next, steps, moves } = &mut branch;
            let place = space.automaton.node(state.nodes[thread]).place;
            let has_published = space.publishes(state, thread);
            let is_in_turn = !space.is_out_of_turn(state, thread);
            let record = |taken| moves.extend(details.is_some().then_some(taken));
            let halt = space.advance(state, &mut effects, *next, record).err();
            let footprint = effects.footprint.take();
            footprints.all |= footprint;
            *steps += 1;

            let is_last = halt.is_some() || has_published || *steps == MAX_STEPS;
            if is_last || self.is_switch_point(place) || !self.goes_on(state, thread) {
                space.cover(effects.coverage);
                if let (Some(details), true) = (details, is_in_turn) {
                    details.moves.push(branch.moves);
                }
                let (node, memory) = (branch.state.nodes[thread], branch.state.memory);
                return is_in_turn.then_some(Delta { memory, node, has_published, halt });
            }
            footprints.early |= footprint;
            if let Some(details) = details.as_deref_mut() {
                details.early_steps.push((place, footprint));
            }
            let choices = space.choices(state, thread);
            next.choice = choices[0];
            for &choice in &choices[1..] {
                forks.push(Branch { next: Move { thread, choice }, ..branch.clone() });
            }
        }
    }

    #[inline]
    fn is_switch_point(self, place: u64) -> bool {
        match self.switch_points {
            SwitchPoints::Everywhere => true,
            SwitchPoints::At(places) => places.contains(&place),
        }
    }

    /// Whether the thread's next step is an access or a fence.
    #[inline]
    fn goes_on(self, state: &State, thread: usize) -> bool {
        let next = self.space.next_op(state, thread);
        next.is_some_and(|op| op.location.is_some() || op.effect == Effect::Fence)
    }

    /// The threads whose macro steps are taken from a state.
    #[inline]
    pub fn due_threads(self, state: &State) -> impl Iterator<Item = usize> {
        (0..state.nodes.len()).filter(move |&thread| {
            state.halt.is_none()
                && state.nodes[thread] != NodeId::DONE
                && !self.space.keys.is_redundant(state, thread)
        })
    }

    /// The successors of a state that a search has expanded before, in the same order. Each comes
    /// with its thread and its moves.
    pub fn successors(self, state: &State) -> Vec<(State, Vec<Move>)> {
        let mut successors = Vec::new();
        for thread in self.due_threads(state) {
            let mut details = Details::default();
            let deltas = self.macro_steps(state, thread, Some(&mut details)).deltas;
            let states = deltas.into_iter().map(|delta| self.space.apply(state, thread, delta));
            successors.extend(states.zip(details.moves));
        }
        successors
    }

    /// Follows a path, on which each step is the index of a successor.
    pub fn follow(self, path: impl IntoIterator<Item = usize>) -> (State, Vec<Move>) {
        let (mut state, mut moves) = (self.space.initial(), Vec::new());
        for index in path {
            let Some((next, taken)) = self.successors(&state).into_iter().nth(index) else { break };
            state = next;
            moves.extend(taken);
        }
        (state, moves)
    }

    /// For a state in which macro steps conflict: the places at which they must end.
    #[cold]
    pub fn refine(self, state: &State) -> FxHashSet<u64> {
        let of_thread = |thread| {
            let mut details = Details::default();
            (self.macro_steps(state, thread, Some(&mut details)).footprints.all, details)
        };
        let threads: Vec<(Footprint, Details)> = (0..state.nodes.len()).map(of_thread).collect();
        let mut places = FxHashSet::default();
        for (thread, (_, details)) in threads.iter().enumerate() {
            let mut others = Footprint::default();
            for (other, (footprint, _)) in threads.iter().enumerate() {
                if other != thread {
                    others |= *footprint;
                }
            }
            // Only the first: the steps after it may race with nothing once the macro step ends there.
            let racing = details.early_steps.iter().find(|(_, step)| step.conflicts_with(others));
            places.extend(racing.map(|(place, _)| *place));
        }
        places
    }
}
