//! Searches for a state from which no end can be reached.

use petgraph::visit::{Dfs, Reversed};
use rustc_hash::FxHashMap;

use super::macro_step::Reduction;
use super::space::Space;
use super::state::State;
use super::state_graph::StateGraph;
use crate::budget::{Budget, Stop};
use crate::model::{NO_LIVELOCK, Violation};
use crate::op::{Effect, line};
use crate::result::Counterexample;
use crate::runtime::Move;

/// The shortest path to such a state, and then a fair loop.
pub(super) fn search(
    reduction: Reduction<'_>,
    budget: &Budget,
) -> Result<Option<Counterexample>, Stop> {
    let graph = StateGraph::explore(reduction, budget, |_| ())?;
    let forward = graph.filtered(|_, _| true);
    let backward = Reversed(&forward);
    let mut can_end = Dfs::empty(backward);
    let ends = graph.states().filter(|state| graph.transitions(*state).is_empty());
    can_end.stack.extend(ends.map(petgraph::graph::NodeIndex::new));
    while can_end.next(backward).is_some() {}

    let Some(doomed) = graph.states().find(|state| !can_end.discovered.contains(*state)) else {
        return Ok(None);
    };
    let (state, moves) = reduction.follow(graph.path_between(0, doomed, |_| true));
    Ok(Some(take_turns(reduction.space, state, moves)))
}

/// Lets the threads take turns on the latest values until a state comes round again.
fn take_turns(space: &Space, mut state: State, mut moves: Vec<Move>) -> Counterexample {
    let threads = &space.model().threads;
    let mut rounds = FxHashMap::default();
    let loop_start = loop {
        if let Some(start) =
            rounds.insert((state.nodes.clone(), state.memory.digest()), moves.len())
        {
            break start;
        }
        for thread in 0..threads.len() {
            if space.is_enabled(&state, thread) {
                state = space.step(&state, Move { thread, choice: None }, &mut moves);
            }
        }
    };
    let (mut starved, mut phrases) = (Vec::new(), Vec::new());
    for (index, thread) in threads.iter().enumerate() {
        let Some(op) = space.next_op(&state, index) else { continue };
        let is_blocked = matches!(op.effect, Effect::Block(_)) && !state.memory.is_enabled(op);
        let verb = if is_blocked { "waits" } else { "loops" };
        phrases.push(format!("{} {verb} for ever at {}", thread.name, line(op.source)));
        starved.push(thread.name.clone());
    }
    let message = format!("no end can be reached: {}", phrases.join(", and "));
    let halt = Violation { property: NO_LIVELOCK, message }.into();
    Counterexample {
        halt,
        moves,
        memory: state.memory.model(),
        loop_start: Some(loop_start),
        starved,
    }
}
