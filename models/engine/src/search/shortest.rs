//! Finds the counterexample with the fewest steps, and among those the simplest to read.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::automaton::Automaton;
use super::space::Space;
use super::state::State;
use super::{Options, Symmetry};
use crate::budget::Budget;
use crate::memory::MemoryModel;
use crate::model::{Halt, Model};
use crate::result::Counterexample;
use crate::runtime::{Mode, Move};

/// What makes a trace harder to read, the worse first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Cost {
    /// Accesses that do not take the last write.
    stale: u32,
    switches: u32,
}

/// A way to reach a state. Ways that end on different threads differ in what a switch costs next.
struct Way {
    state: State,
    cost: Cost,
    /// Its last step in the trail.
    end: Option<usize>,
}

/// Searches breadth first for a violation, of `property` if one is given. One that needs no weak
/// memory is preferred. Unless the budget runs out, the result depends on nothing but the model.
pub fn shortest(
    model: &Arc<Model>,
    memory: MemoryModel,
    property: Option<&str>,
    budget: &Budget,
) -> Option<Counterexample> {
    let automaton = Arc::new(Automaton::new(model, Mode::Plain));
    let search = |memory| {
        let options = Options { symmetry: Symmetry::Threads, ..Options::unreduced(memory) };
        loop {
            let space = Space::new(&automaton, options);
            let mut search =
                Search { space: &space, visited: FxHashSet::default(), trail: Vec::new() };
            let found = search.run(property, budget);
            if found.is_some() || budget.stopped().is_some() || !space.is_outdated() {
                return found;
            }
        }
    };
    let sequential = search(MemoryModel::Sc);
    if sequential.is_none() && memory == MemoryModel::Rc11 { search(memory) } else { sequential }
}

struct Search<'a> {
    space: &'a Space,
    visited: FxHashSet<u64>,
    /// Each step with the one before it.
    trail: Vec<(Option<usize>, Move)>,
}

impl Search<'_> {
    fn run(&mut self, property: Option<&str>, budget: &Budget) -> Option<Counterexample> {
        let is_wanted = |way: &&Way| match way.state.halt.as_deref() {
            Some(Halt::Violation(found)) => property.is_none_or(|name| name == found.property),
            _ => false,
        };
        let start = self.space.initial();
        self.visited.insert(start.fingerprint());
        let mut layer = vec![Way { state: start, cost: Cost::default(), end: None }];
        while !layer.is_empty() {
            if let Some(way) = layer.iter().filter(is_wanted).min_by_key(|way| way.cost) {
                let steps = std::iter::successors(way.end, |&step| self.trail[step].0);
                let mut moves: Vec<Move> = steps.map(|step| self.trail[step].1).collect();
                moves.reverse();
                let halt = *way.state.halt.clone()?;
                return Some(Counterexample::new(halt, moves, way.state.memory.model()));
            }
            layer = self.next_layer(&layer, budget)?;
        }
        None
    }

    fn next_layer(&mut self, layer: &[Way], budget: &Budget) -> Option<Vec<Way>> {
        let (mut next, mut positions) = (Vec::<Way>::new(), FxHashMap::default());
        for way in layer.iter().filter(|way| way.state.halt.is_none()) {
            budget.spend(1);
            if budget.stopped().is_some() {
                return None;
            }
            for (step, cost) in self.moves(way) {
                let state = self.space.step(&way.state, step, &mut Vec::new());
                // Halted states can differ in nothing but their property, so none stands for another.
                let position = match (&state.halt, state.fingerprint()) {
                    (Some(_), _) => next.len(),
                    (None, key) if self.visited.contains(&key) => continue,
                    (None, key) => *positions.entry((key, step.thread)).or_insert(next.len()),
                };
                if next.get(position).is_some_and(|other| other.cost <= cost) {
                    continue;
                }
                self.trail.push((way.end, step));
                let found = Way { state, cost, end: Some(self.trail.len() - 1) };
                match next.get_mut(position) {
                    Some(other) => *other = found,
                    None => next.push(found),
                }
            }
        }
        self.visited.extend(positions.into_keys().map(|(key, _)| key));
        Some(next)
    }

    /// Each move that goes on from `way`, with the cost that it comes to.
    fn moves(&self, way: &Way) -> Vec<(Move, Cost)> {
        let (state, keys) = (&way.state, &self.space.keys);
        let running = way.end.map(|step| self.trail[step].1.thread);
        let mut moves = Vec::new();
        for first in (0..state.nodes.len()).filter(|thread| !keys.is_redundant(state, *thread)) {
            // Of threads that stand for each other, the running one costs no switch.
            let thread =
                running.filter(|it| keys.are_symmetric(state, first, *it)).unwrap_or(first);
            let Some(op) = self.space.next_op(state, thread) else { continue };
            state.memory.choices(thread, op, |choice| {
                let stale = way.cost.stale + u32::from(op.location.is_some() && choice.is_some());
                let switches =
                    way.cost.switches + u32::from(running.is_some_and(|it| it != thread));
                moves.push((Move { thread, choice }, Cost { stale, switches }));
            });
        }
        moves
    }
}
