//! Visits every reachable state once, with stateright's depth-first search.

use std::cell::{Cell, RefCell};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashSet;
use stateright::{Checker, Property};

use super::expand::Cache;
use super::macro_step::{Reduction, SwitchPoints};
use super::space::Space;
use super::state::State;
use crate::budget::Budget;
use crate::model::Halt;
use crate::result::{Counterexample, SearchResult};
use crate::runtime::not_deterministic;

const SAFE: &str = "no check fails";
/// States are counted in batches of this many.
const BATCH: u64 = 256;
/// A search asks whether its space is outdated after this many states, and at each fourfold.
const FIRST_REVIEW: u64 = 4096;

/// Why a search must start again.
#[derive(Clone)]
pub(super) enum Restart {
    /// These places race.
    Races(FxHashSet<u64>),
    /// See [`Space::is_outdated`].
    Outdated,
}

pub(super) fn search(
    space: &Arc<Space>,
    switch_points: &SwitchPoints,
    workers: usize,
    budget: &Arc<Budget>,
) -> Result<SearchResult, Restart> {
    static SEARCHES: AtomicU64 = AtomicU64::new(0);
    let search = Search {
        space: space.clone(),
        switch_points: switch_points.clone(),
        restart: OnceLock::new(),
        number: SEARCHES.fetch_add(1, Relaxed),
        expanded: 0.into(),
        budget: budget.clone(),
        has_dropped_states: false.into(),
        is_over: false.into(),
    };
    let checker = stateright::Model::checker(search).threads(workers).spawn_dfs().join();

    let search = checker.model();
    if space.has_refused() {
        return Err(Restart::Outdated);
    }
    search.is_over.store(true, Relaxed);
    let counterexample = checker.discovery(SAFE).map(|path| {
        let (end, moves) = search.reduction().follow(path.into_actions().iter().map(|it| it.index));
        // Only code that is not deterministic can fail once and then pass.
        let halt = end.halt.map_or_else(|| not_deterministic(None), |halt| *halt);
        Counterexample::new(halt, moves, end.memory.model())
    });
    let is_partial = search.has_dropped_states.load(Relaxed) || search.restart.get().is_some();
    let cut_short = budget.stopped().filter(|_| is_partial).cloned();
    if counterexample.is_none() && cut_short.is_none() {
        if let Some(restart) = search.restart.get() {
            return Err(restart.clone());
        }
        if space.is_outdated() {
            return Err(Restart::Outdated);
        }
    }
    let size = checker.unique_state_count() as u64;
    Ok(SearchResult { counterexample, size, coverage: space.coverage(), cut_short })
}

struct Search {
    space: Arc<Space>,
    switch_points: SwitchPoints,
    /// Once it is set, this attempt is of no use.
    restart: OnceLock<Restart>,
    /// Tells this search's caches from those of an earlier one on the same thread.
    number: u64,
    expanded: AtomicU64,
    budget: Arc<Budget>,
    has_dropped_states: AtomicBool,
    /// From then on, stateright only asks for the successors along the path that it found.
    is_over: AtomicBool,
}

#[derive(Clone, Debug, PartialEq)]
struct Successor {
    index: usize,
    /// None if the search has been there. The action stays, because stateright's paths count them.
    state: Option<Box<State>>,
}

thread_local! {
    static CACHE: RefCell<Option<(u64, Cache)>> = const { RefCell::new(None) };
    static UNCOUNTED: Cell<u64> = const { Cell::new(0) };
}

impl Search {
    fn reduction(&self) -> Reduction<'_> {
        Reduction { space: &self.space, switch_points: &self.switch_points }
    }

    #[inline]
    fn expand(&self, state: &State, cache: &mut Cache, successors: &mut Vec<Successor>) {
        let add = |_, state: Option<State>| {
            successors.push(Successor { index: successors.len(), state: state.map(Box::new) });
        };
        if let Err(places) = self.reduction().expand(state, cache, add) {
            successors.clear();
            let _ = self.restart.set(Restart::Races(places));
        }
    }

    #[cold]
    fn count_batch(&self) {
        self.budget.spend(BATCH);
        let expanded = self.expanded.fetch_add(BATCH, Relaxed) + BATCH;
        let is_fourfold = expanded.is_power_of_two() && expanded.trailing_zeros().is_multiple_of(2);
        if expanded >= FIRST_REVIEW && is_fourfold && self.space.is_outdated() {
            let _ = self.restart.set(Restart::Outdated);
        }
    }
}

impl stateright::Model for Search {
    /// Boxed, because stateright moves each state several times.
    type State = Box<State>;
    type Action = Successor;

    fn init_states(&self) -> Vec<Self::State> {
        vec![Box::new(self.space.initial())]
    }

    fn actions(&self, state: &Self::State, successors: &mut Vec<Successor>) {
        if self.is_over.load(Relaxed) {
            return self.expand(state, &mut Cache::default(), successors);
        }
        UNCOUNTED.set((UNCOUNTED.get() + 1) % BATCH);
        if UNCOUNTED.get() == 0 {
            self.count_batch();
        }
        if self.restart.get().is_some() {
            return;
        }
        CACHE.with_borrow_mut(|cache| {
            cache.take_if(|(number, _)| *number != self.number);
            let (_, cache) = cache.get_or_insert_with(|| (self.number, Cache::filtering()));
            self.expand(state, cache, successors);
        });
    }

    fn next_state(&self, _: &Self::State, successor: Successor) -> Option<Self::State> {
        successor.state
    }

    /// The only way to stop stateright from outside: once no state is admitted, it runs dry.
    fn within_boundary(&self, _: &Self::State) -> bool {
        let is_stopped = self.budget.stopped().is_some();
        if is_stopped {
            self.has_dropped_states.store(true, Relaxed);
        }
        !is_stopped
    }

    fn properties(&self) -> Vec<Property<Self>> {
        let is_safe = |search: &Self, state: &Self::State| match state.halt.as_deref() {
            None => true,
            Some(Halt::Unsearchable(_)) => false,
            Some(Halt::Violation(broken)) => {
                search.space.model().only_property.is_some_and(|only| only != broken.property)
            }
        };
        vec![Property::always(SAFE, is_safe)]
    }
}
