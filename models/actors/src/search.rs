//! Two searches: stateright's, which decides, and a breadth-first one for short, repeatable paths.

use std::collections::{HashSet, VecDeque};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use corogate_engine::budget::Budget;
use stateright::{Checker, HasDiscoveries, Model, Property};

use crate::model::{Action, State, System, breach};
use crate::set::Set;
use crate::symmetry::representative;

/// What the search of all states found.
pub(crate) struct Survey {
    pub states: u64,
    pub outcomes: Set,
    /// Some path to a broken property.
    pub failure: Option<Vec<Action>>,
    pub cut_short: bool,
}

struct Surveyed {
    system: System,
    budget: Arc<Budget>,
    outcomes: AtomicU32,
    cut_short: AtomicBool,
}

const SAFE: &str = "every property";

impl Model for Surveyed {
    type State = State;
    type Action = Action;

    fn init_states(&self) -> Vec<State> {
        vec![self.system.start()]
    }

    fn actions(&self, state: &State, actions: &mut Vec<Action>) {
        actions.extend(self.system.actions(state));
    }

    /// Moves the outcomes out of the state, where they would keep equal states apart.
    fn next_state(&self, state: &State, action: Action) -> Option<State> {
        let mut next = self.system.step(state, &action);
        let Set(outcomes) = std::mem::take(&mut next.history.outcomes);
        if outcomes & !self.outcomes.load(Relaxed) != 0 {
            self.outcomes.fetch_or(outcomes, Relaxed);
        }
        Some(next)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![Property::always(SAFE, |model: &Self, state| {
            model.budget.spend(1);
            breach(state).is_none()
        })]
    }

    /// stateright cannot be told to stop, but it soon runs out of states if it gets no new ones.
    fn within_boundary(&self, _: &State) -> bool {
        let stop = self.budget.stopped().is_some();
        if stop {
            self.cut_short.store(true, Relaxed);
        }
        !stop
    }
}

pub(crate) fn survey(system: &System, threads: usize, budget: &Arc<Budget>) -> Survey {
    let model = Surveyed {
        system: system.clone(),
        budget: Arc::clone(budget),
        outcomes: AtomicU32::new(0),
        cut_short: AtomicBool::new(false),
    };
    let mut builder = model.checker().threads(threads).finish_when(HasDiscoveries::AnyFailures);
    if system.plan.is_symmetric() {
        builder = builder.symmetry_fn(representative);
    }
    let checker = builder.spawn_dfs().join();
    Survey {
        states: checker.unique_state_count() as u64,
        outcomes: Set(checker.model().outcomes.load(Relaxed)),
        cut_short: checker.model().cut_short.load(Relaxed),
        failure: checker.discovery(SAFE).map(|path| path.into_actions()),
    }
}

fn fingerprint(state: &State) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(state)
}

/// Shows `see` every step, nearest to the start first and always in the same order, until it
/// returns true or `stop` does. It gets a function that gives the path up to and with that step.
///
/// stateright's own breadth-first search keeps the last path to a discovery, not the first.
pub(crate) fn breadth_first(
    system: &System,
    stop: &dyn Fn() -> bool,
    mut see: impl FnMut(&State, &Action, &State, &dyn Fn() -> Vec<Action>) -> bool,
) {
    // The step that first led to each state, after the index of the step before it.
    let mut steps: Vec<(Option<usize>, Action)> = Vec::new();
    let mut seen = HashSet::new();
    let mut queue = VecDeque::from([(None, system.start())]);
    while let Some((parent, state)) = queue.pop_front().filter(|_| !stop()) {
        for action in system.actions(&state) {
            let mut next = system.step(&state, &action);
            let path = || {
                let earlier = std::iter::successors(parent, |index: &usize| steps[*index].0);
                let mut path: Vec<_> = earlier.map(|index| steps[index].1.clone()).collect();
                path.reverse();
                path.push(action.clone());
                path
            };
            if see(&state, &action, &next, &path) {
                return;
            }
            next.history.outcomes = Set::default();
            if seen.insert(fingerprint(&next)) {
                queue.push_back((Some(steps.len()), next));
                steps.push((parent, action));
            }
        }
    }
}

/// A shortest path whose last step passes the test.
pub(crate) fn shortest(
    system: &System,
    stop: &dyn Fn() -> bool,
    test: impl Fn(&State, &Action, &State) -> bool,
) -> Option<Vec<Action>> {
    let mut found = None;
    breadth_first(system, stop, |state, action, next, path| {
        found = test(state, action, next).then(path);
        found.is_some()
    });
    found
}

/// Goes on from a path until nothing can happen. The actors take turns, so no retry goes on for
/// ever while another actor could end it.
pub(crate) fn completed(system: &System, mut path: Vec<Action>) -> Vec<Action> {
    let mut state = system.run(&path);
    let mut seen = HashSet::new();
    while seen.insert(fingerprint(&state)) {
        for action in system.actions(&state) {
            if system.actions(&state).contains(&action) {
                state = system.step(&state, &action);
                path.push(action);
            }
        }
    }
    path
}
