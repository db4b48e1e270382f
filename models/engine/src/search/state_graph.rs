//! The whole graph of states, for the properties that are about its cycles.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::expand::Cache;
use super::macro_step::Reduction;
use super::state::State;
use crate::budget::{Budget, Stop};

#[derive(Clone, Copy)]
pub(super) struct Transition {
    pub thread: u32,
    pub to: u32,
}

/// States are numbered in breadth-first order, so a lower one is never further from the start. Only
/// a label is kept of each.
pub(super) struct StateGraph<L> {
    pub labels: Vec<L>,
    /// Where each state's transitions start, and where the last one's end.
    offsets: Vec<usize>,
    transitions: Vec<Transition>,
}

impl<L> StateGraph<L> {
    /// A search for safety must have got to its end with the same reduction.
    pub fn explore(
        reduction: Reduction<'_>,
        budget: &Budget,
        label: impl Fn(&State) -> L,
    ) -> Result<Self, Stop> {
        let start = reduction.space.initial();
        let mut numbers = FxHashMap::from_iter([(start.fingerprint(), 0)]);
        let (mut queue, mut cache) = (VecDeque::from([start]), Cache::default());
        let mut graph = Self { labels: Vec::new(), offsets: vec![0], transitions: Vec::new() };
        while let Some(state) = queue.pop_front() {
            budget.spend(1);
            if let Some(stop) = budget.stopped() {
                return Err(stop.clone());
            }
            let add = |thread, next: Option<State>| {
                let next = next.expect("this cache turns no state away");
                let fresh = numbers.len() as u32;
                let to = *numbers.entry(next.fingerprint()).or_insert(fresh);
                if to == fresh {
                    queue.push_back(next);
                }
                graph.transitions.push(Transition { thread: thread as u32, to });
            };
            let expanded = reduction.expand(&state, &mut cache, add);
            expanded.map_err(|_| Stop::from("a race that the search for safety did not meet"))?;
            graph.offsets.push(graph.transitions.len());
            graph.labels.push(label(&state));
        }
        Ok(graph)
    }

    pub fn states(&self) -> std::ops::Range<usize> {
        0..self.labels.len()
    }

    pub fn transitions(&self, state: usize) -> &[Transition] {
        &self.transitions[self.offsets[state]..self.offsets[state + 1]]
    }

    /// The shortest path over `allowed` states whose last transition `is_goal`. Each step is the
    /// index of a transition. Also gives the state in which it ends.
    pub fn path(
        &self,
        from: usize,
        allowed: impl Fn(usize) -> bool,
        is_goal: impl Fn(Transition) -> bool,
    ) -> (Vec<usize>, usize) {
        let mut came_by: FxHashMap<usize, Option<(usize, usize)>> =
            FxHashMap::from_iter([(from, None)]);
        let mut queue = VecDeque::from([from]);
        while let Some(state) = queue.pop_front() {
            for (index, &transition) in self.transitions(state).iter().enumerate() {
                let to = transition.to as usize;
                if !allowed(to) {
                    continue;
                }
                if is_goal(transition) {
                    let back = std::iter::successors(Some((index, state)), |(_, at)| came_by[at]);
                    let mut path: Vec<usize> = back.map(|(index, _)| index).collect();
                    path.reverse();
                    return (path, to);
                }
                came_by.entry(to).or_insert_with(|| {
                    queue.push_back(to);
                    Some((index, state))
                });
            }
        }
        unreachable!("the goal was chosen among the reachable states")
    }

    /// The shortest path from one state to another, over `allowed` states.
    pub fn path_between(
        &self,
        from: usize,
        to: usize,
        allowed: impl Fn(usize) -> bool,
    ) -> Vec<usize> {
        if from == to {
            return Vec::new();
        }
        self.path(from, allowed, |transition| transition.to as usize == to).0
    }

    /// The transitions that `is_kept`, given their source, as a graph for petgraph.
    pub fn filtered(
        &self,
        is_kept: impl Fn(usize, Transition) -> bool,
    ) -> petgraph::graph::DiGraph<(), ()> {
        let mut kept = petgraph::graph::DiGraph::with_capacity(self.labels.len(), 0);
        self.states().for_each(|_| _ = kept.add_node(()));
        for from in self.states() {
            for transition in self.transitions(from).iter().filter(|it| is_kept(from, **it)) {
                kept.add_edge((from as u32).into(), transition.to.into(), ());
            }
        }
        kept
    }
}
