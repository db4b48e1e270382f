//! Searches for a fair cycle on which an obligation is never met.
//!
//! A cycle is weakly fair if each thread takes a step on it, or is disabled somewhere on it. A
//! strongly connected component holds such a cycle exactly if that is true of the whole component.
//! Fairness is about particular threads and single operations, so no reduction applies. The search
//! is sequentially consistent: under weak memory each spin on an old value would be such a cycle.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Options;
use super::automaton::Automaton;
use super::macro_step::{Reduction, SwitchPoints};
use super::space::Space;
use super::state::State;
use super::state_graph::{StateGraph, Transition};
use crate::bits::BitSet;
use crate::budget::{Budget, Stop};
use crate::memory::MemoryModel;
use crate::model::Model;
use crate::result::Counterexample;
use crate::runtime::Mode;

struct Label {
    /// For each obligation.
    debts: SmallVec<[u64; 1]>,
    disabled: BitSet,
}

/// The shortest prefix that leads to such a cycle, and a short cycle.
pub(super) fn search(model: &Arc<Model>, budget: &Budget) -> Result<Option<Counterexample>, Stop> {
    let automaton = Arc::new(Automaton::new(model, Mode::Plain));
    let space = Space::new(&automaton, Options::unreduced(MemoryModel::Sc));
    let reduction = Reduction { space: &space, switch_points: &SwitchPoints::Everywhere };
    let threads = model.threads.len() as u32;
    let label = |state: &State| Label {
        debts: model.obligations.iter().map(|it| state.memory.get(it.owed)).collect(),
        disabled: (0..threads).filter(|it| !space.is_enabled(state, *it as usize)).collect(),
    };
    let graph = StateGraph::explore(reduction, budget, label)?;

    Ok(model.obligations.iter().enumerate().find_map(|(index, obligation)| {
        let cycles = Cycles::new(&graph, threads, index);
        let entry = cycles.first_fair_state()?;
        let mut path = graph.path_between(0, entry, |_| true);
        let loop_start = Some(path.len());
        path.extend(cycles.fair_loop(entry));
        Some(Counterexample {
            halt: obligation.violation.clone().into(),
            moves: reduction.follow(path).1,
            memory: MemoryModel::Sc,
            loop_start,
            starved: vec![obligation.creditor.clone()],
        })
    }))
}

/// The cycles on which one obligation's debt stays as it is.
struct Cycles<'a> {
    graph: &'a StateGraph<Label>,
    threads: u32,
    obligation: usize,
    /// Each state's strongly connected component.
    component: Vec<usize>,
}

impl<'a> Cycles<'a> {
    fn new(graph: &'a StateGraph<Label>, threads: u32, obligation: usize) -> Self {
        let debt = |state: usize| graph.labels[state].debts[obligation];
        let kept =
            graph.filtered(|from, step| debt(from) != 0 && debt(from) == debt(step.to as usize));
        let mut component = vec![0; graph.labels.len()];
        // Kosaraju's algorithm, because petgraph's Tarjan recurses as deep as the graph is.
        for (number, members) in petgraph::algo::kosaraju_scc(&kept).into_iter().enumerate() {
            members.into_iter().for_each(|member| component[member.index()] = number);
        }
        Self { graph, threads, obligation, component }
    }

    fn first_fair_state(&self) -> Option<usize> {
        // For each component that has a cycle, the threads to which it is fair.
        let mut fair_to: FxHashMap<usize, BitSet> = FxHashMap::default();
        for from in self.graph.states() {
            for step in self.graph.transitions(from) {
                if self.component[step.to as usize] == self.component[from] {
                    let threads = fair_to.entry(self.component[from]).or_default();
                    threads.insert(step.thread);
                    threads.add_all(&self.graph.labels[from].disabled);
                }
            }
        }
        self.graph.states().find(|&state| {
            let threads = fair_to.get(&self.component[state]);
            self.graph.labels[state].debts[self.obligation] != 0
                && threads.is_some_and(|threads| threads.first_absent() == self.threads)
        })
    }

    /// A cycle through `entry` that is fair to every thread.
    fn fair_loop(&self, entry: usize) -> Vec<usize> {
        let inside = |state: usize| self.component[state] == self.component[entry];
        let (mut path, mut at) = (Vec::new(), entry);
        let mut served = self.graph.labels[entry].disabled.clone();
        while served.first_absent() < self.threads {
            let thread = served.first_absent();
            let serves = |step: Transition| {
                step.thread == thread
                    || self.graph.labels[step.to as usize].disabled.contains(thread)
            };
            for index in self.graph.path(at, inside, serves).0 {
                let step = self.graph.transitions(at)[index];
                at = step.to as usize;
                served.insert(step.thread);
                served.add_all(&self.graph.labels[at].disabled);
                path.push(index);
            }
        }
        path.extend(self.graph.path_between(at, entry, inside));
        path
    }
}
