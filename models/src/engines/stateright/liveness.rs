//! Searches the state graph for a fair cycle on which an obligation is never met.
//!
//! A cycle is weakly fair if each thread takes a step on it, or is disabled somewhere on it. A
//! strongly connected component holds such a cycle exactly if that is true of the whole component.
//! Fairness is about particular threads and single operations, so no symmetry or fusing applies.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::graph::Graph;
use super::space::{Space, State};
use super::{Granularity, Symmetry};
use crate::engines::{Control, Finding};
use crate::model::{Model, Move, WordId};

/// States in breadth-first order, so that a lower index is never further from the start.
struct Explored {
    space: Space,
    states: Vec<State>,
    edges: Vec<Vec<(Move, usize)>>,
}

/// The shortest prefix that leads to such a cycle, and a short cycle. `Err` if it was stopped.
pub(crate) fn fair_cycle(model: &Arc<Model>, control: &Control) -> Result<Option<Finding>, String> {
    let graph = explore(model, control)?;
    Ok(model.obligations.iter().find_map(|obligation| {
        let component = graph.components(obligation.owed);
        let entry = graph.first_fair_state(obligation.owed, &component)?;
        let mut moves = graph.walk(0, |_| true, |_, state| state == entry).0;
        let loop_start = Some(moves.len());
        moves.extend(graph.fair_loop(entry, &component));
        Some(Finding { halt: obligation.violation.clone().into(), moves, loop_start })
    }))
}

fn explore(model: &Arc<Model>, control: &Control) -> Result<Explored, String> {
    let space = Space::new(Graph::new(model, Granularity::Folded), Symmetry::None);
    let (mut states, mut edges) = (vec![space.initial(model.initial.clone())], Vec::new());
    let mut index = FxHashMap::from_iter([(states[0].fingerprint(), 0)]);
    while let Some(state) = states.get(edges.len()).cloned() {
        if let Some(why) = control.stopped() {
            return Err(why.to_owned());
        }
        let mut out = Vec::new();
        space.moves(&state, |step| {
            let next = space.step(&state, step, drop);
            let to = *index.entry(next.fingerprint()).or_insert(states.len());
            if to == states.len() {
                states.push(next);
            }
            out.push((step, to));
        });
        edges.push(out);
    }
    Ok(Explored { space, states, edges })
}

impl Explored {
    fn threads(&self) -> std::ops::Range<usize> {
        0..self.space.graph.model.threads.len()
    }

    /// Each state's strongly connected component, over the edges that leave `owed` as it is.
    fn components(&self, owed: WordId) -> Vec<usize> {
        let debt = |state: usize| self.states[state].memory.get(owed);
        let mut kept = petgraph::graph::DiGraph::<(), (), usize>::default();
        let nodes: Vec<_> = self.states.iter().map(|_| kept.add_node(())).collect();
        for (from, edges) in self.edges.iter().enumerate() {
            for &(_, to) in edges.iter().filter(|(_, to)| debt(*to) == debt(from)) {
                kept.add_edge(nodes[from], nodes[to], ());
            }
        }
        let mut component = vec![0; nodes.len()];
        // Kosaraju's algorithm, because petgraph's Tarjan recurses as deep as the graph is.
        for (number, members) in petgraph::algo::kosaraju_scc(&kept).into_iter().enumerate() {
            members.into_iter().for_each(|member| component[member.index()] = number);
        }
        component
    }

    fn first_fair_state(&self, owed: WordId, component: &[usize]) -> Option<usize> {
        // For each component that has a cycle, the threads to which it is fair.
        let mut fair_to: FxHashMap<usize, Vec<bool>> = FxHashMap::default();
        for (from, edges) in self.edges.iter().enumerate() {
            for (step, _) in edges.iter().filter(|(_, to)| component[*to] == component[from]) {
                let threads = fair_to
                    .entry(component[from])
                    .or_insert_with(|| vec![false; self.threads().end]);
                for thread in self.threads() {
                    threads[thread] |= self.is_fair_to(thread, Some(*step), from);
                }
            }
        }
        (0..self.states.len()).find(|&state| {
            self.states[state].memory.get(owed) != 0
                && fair_to.get(&component[state]).is_some_and(|threads| !threads.contains(&false))
        })
    }

    fn is_fair_to(&self, thread: usize, step: Option<Move>, state: usize) -> bool {
        step.is_some_and(|step| step.thread == thread)
            || !self.space.is_enabled(&self.states[state], thread)
    }

    /// A cycle through `entry` that is fair to every thread.
    fn fair_loop(&self, entry: usize, component: &[usize]) -> Vec<Move> {
        let inside = |state: usize| component[state] == component[entry];
        let (mut moves, mut at) = (Vec::<Move>::new(), entry);
        for thread in self.threads() {
            if !self.is_fair_to(thread, None, entry)
                && moves.iter().all(|step| step.thread != thread)
            {
                let (leg, end) =
                    self.walk(at, inside, |step, state| self.is_fair_to(thread, step, state));
                moves.extend(leg);
                at = end;
            }
        }
        moves.extend(self.walk(at, inside, |_, state| state == entry).0);
        moves
    }

    /// The shortest walk over `allowed` states to a step and state that are `is_goal`.
    fn walk(
        &self,
        from: usize,
        allowed: impl Fn(usize) -> bool,
        is_goal: impl Fn(Option<Move>, usize) -> bool,
    ) -> (Vec<Move>, usize) {
        if is_goal(None, from) {
            return (Vec::new(), from);
        }
        let mut came_by: FxHashMap<usize, Option<(Move, usize)>> =
            FxHashMap::from_iter([(from, None)]);
        let mut queue = VecDeque::from([from]);
        while let Some(state) = queue.pop_front() {
            for &(step, to) in self.edges[state].iter().filter(|(_, to)| allowed(*to)) {
                if is_goal(Some(step), to) {
                    let back = std::iter::successors(Some((step, state)), |(_, at)| came_by[at]);
                    let mut moves: Vec<Move> = back.map(|(step, _)| step).collect();
                    moves.reverse();
                    return (moves, to);
                }
                came_by.entry(to).or_insert_with(|| {
                    queue.push_back(to);
                    Some((step, state))
                });
            }
        }
        unreachable!("the goal was chosen among the reachable states")
    }
}
