//! Finds the counterexample with the fewest steps, and among those the fewest thread switches.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::Graph;
use super::space::{Space, State};
use super::{Granularity, Symmetry};
use crate::engines::{Control, Finding};
use crate::model::{Halt, Model, Move};

/// A way to reach a state. Ways that end on different threads differ in what a switch costs next.
struct Way {
    state: State,
    switches: u32,
    /// Its last step in the trail.
    end: Option<usize>,
}

/// Each step with the one before it.
type Trail = Vec<(Option<usize>, Move)>;

/// Searches breadth first for a violation, of `property` if one is given. The result depends on
/// nothing but the model. Gives up after `max_states`.
pub(crate) fn shortest(
    model: &Arc<Model>,
    weak_memory: bool,
    property: Option<&str>,
    max_states: usize,
    control: &Control,
) -> Option<Finding> {
    // Views belong to threads, so under weak memory threads at one node still differ.
    let symmetry = if weak_memory { Symmetry::None } else { Symmetry::Threads };
    let space = Space::new(Graph::new(model, Granularity::Folded), symmetry);
    let memory = model.initial.clone();
    let start =
        space.initial(if weak_memory { memory.weakened(model.threads.len()) } else { memory });
    let is_wanted = |halt: &Halt| matches!(halt, Halt::Violation(found) if property.is_none_or(|name| name == found.property));

    let (mut visited, mut trail) = (FxHashSet::default(), Trail::new());
    visited.insert(start.fingerprint());
    let mut layer = vec![Way { state: start, switches: 0, end: None }];
    while !layer.is_empty() && visited.len() <= max_states {
        let failing = layer.iter().filter(|way| way.state.halt.as_deref().is_some_and(is_wanted));
        if let Some(way) = failing.min_by_key(|way| way.switches) {
            let steps = std::iter::successors(way.end, |&step| trail[step].0);
            let mut moves: Vec<Move> = steps.map(|step| trail[step].1).collect();
            moves.reverse();
            return Some(Finding { halt: *way.state.halt.clone()?, moves, loop_start: None });
        }
        layer = next_layer(&space, &layer, &mut visited, &mut trail, control)?;
    }
    None
}

fn next_layer(
    space: &Space,
    layer: &[Way],
    visited: &mut FxHashSet<u64>,
    trail: &mut Trail,
    control: &Control,
) -> Option<Vec<Way>> {
    let (mut next, mut index) = (Vec::<Way>::new(), FxHashMap::default());
    for way in layer {
        if control.stopped().is_some() {
            return None;
        }
        let running = way.end.map(|step| trail[step].1.thread);
        space.moves_preferring(&way.state, running, |step| {
            let state = space.step(&way.state, step, drop);
            // Halted states can differ in nothing but their property, so none stands for another.
            let key = state.halt.is_none().then(|| state.fingerprint());
            if key.is_some_and(|key| visited.contains(&key)) {
                return;
            }
            let switches =
                way.switches + u32::from(running.is_some_and(|last| last != step.thread));
            let known = key.map(|key| *index.entry((key, step.thread)).or_insert(next.len()));
            let at = known.unwrap_or(next.len());
            if next.get(at).is_none_or(|other| switches < other.switches) {
                trail.push((way.end, step));
                next.push(Way { state, switches, end: Some(trail.len() - 1) });
                if at < next.len() - 1 {
                    next.swap_remove(at);
                }
            }
        });
    }
    visited.extend(index.into_keys().map(|(key, _)| key));
    Some(next)
}
