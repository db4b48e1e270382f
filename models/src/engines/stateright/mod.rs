//! The exhaustive search: every interleaving of atomic steps, with each state visited once.

mod graph;
mod leaps;
mod liveness;
mod probe;
mod recent;
mod shortest;
mod space;

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use stateright::{Checker, Property};

pub(crate) use liveness::fair_cycle;
pub(crate) use shortest::shortest;
pub(crate) use space::Symmetry;

use self::graph::Graph;
use self::leaps::{Leap, Leaper, Racy};
use self::recent::Recent;
use self::space::{Space, State};
use super::{Control, Finding, Searched};
use crate::model::Model;

/// What one step of the search is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Granularity {
    /// One atomic operation, and a thread never forgets a result. The yardstick for the others.
    Raw,
    /// One atomic operation. A retry, and a script's step, forget how they were reached.
    Folded,
    /// As folded, but a whole `update` loop is one step. That keeps safety and hides starvation.
    Fused,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Options {
    pub granularity: Granularity,
    pub symmetry: Symmetry,
    /// Switch threads only at steps that can race (see [`leaps`]), and keep only the verdict of an
    /// `update_and_judge`. Neither needs a promise.
    pub reduce: bool,
    /// How many threads search.
    pub workers: usize,
    /// Run all code twice, not just the first of it, to see that it is deterministic.
    pub audit: bool,
}

/// Checks safety in every reachable state, and then the model's obligations on every fair cycle.
pub(crate) fn search(model: &Arc<Model>, options: Options, control: &Arc<Control>) -> Searched {
    let graph = Graph::new(model, options.granularity);
    let graph = if options.reduce { graph.forgetful() } else { graph };
    let space = Space::new(if options.audit { graph.audited() } else { graph }, options.symmetry);
    let (space, mut racy) = (Arc::new(space), options.reduce.then(Racy::default));
    let mut searched = loop {
        match attempt(&space, racy.clone(), options.workers, control) {
            Ok(searched) => break searched,
            Err(places) => racy.get_or_insert_default().extend(places),
        }
    };
    if searched.finding.is_none() && searched.cut_short.is_none() && !model.obligations.is_empty() {
        match liveness::fair_cycle(model, control) {
            Ok(finding) => searched.finding = finding,
            Err(why) => searched.cut_short = Some(why),
        }
    }
    searched
}

/// `Err` has places that race, and are not among `racy`.
fn attempt(
    space: &Arc<Space>,
    racy: Option<Racy>,
    workers: usize,
    control: &Arc<Control>,
) -> Result<Searched, Racy> {
    static SEARCHES: AtomicU64 = AtomicU64::new(0);
    let search = Search {
        space: space.clone(),
        racy,
        races: OnceLock::new(),
        number: SEARCHES.fetch_add(1, Relaxed),
        control: control.clone(),
        dropped_states: false.into(),
        is_over: false.into(),
    };
    let checker = stateright::Model::checker(search).threads(workers).spawn_dfs().join();

    let Search { races, dropped_states, is_over, .. } = checker.model();
    is_over.store(true, Relaxed);
    let finding = checker.discovery(SAFE).map(|path| expand(space, &path.into_actions()));
    let cut_short =
        control.stopped().filter(|_| dropped_states.load(Relaxed) || races.get().is_some());
    match races.get() {
        Some(places) if finding.is_none() && cut_short.is_none() => Err(places.clone()),
        _ => Ok(Searched {
            size: checker.unique_state_count() as u64,
            seen: space.seen(),
            cut_short: cut_short.map(str::to_owned),
            finding,
            lowered_bound: None,
        }),
    }
}

/// Spells a path out as one move for each atomic operation.
fn expand(space: &Space, path: &[Leap]) -> Finding {
    let mut moves = Vec::new();
    let start = space.initial(space.graph.model.initial.clone());
    let steps = path.iter().flat_map(Leap::moves);
    let end = steps.fold(start, |state, step| space.step(&state, step, |op| moves.push(op)));
    // Only code that is not deterministic can fail once and then pass.
    let halt = end.halt.map_or_else(|| probe::not_deterministic(None), |halt| *halt);
    Finding { halt, moves, loop_start: None }
}

const SAFE: &str = "no check fails";

struct Search {
    space: Arc<Space>,
    /// None if every step is a leap of its own.
    racy: Option<Racy>,
    /// Once it is set, this attempt is of no use.
    races: OnceLock<Racy>,
    number: u64,
    control: Arc<Control>,
    dropped_states: AtomicBool,
    /// From then on, stateright only asks for the leaps along the path that it found.
    is_over: AtomicBool,
}

impl Search {
    #[inline]
    fn leaps(&self, state: &State, recent: &mut Recent, leaps: &mut Vec<Leap>) {
        let space = &*self.space;
        match &self.racy {
            Some(racy) if state.halt.is_none() => {
                if let Err(places) = (Leaper { space, racy }).leaps(state, recent, leaps) {
                    let _ = self.races.set(places);
                }
            }
            _ => space.moves(state, |first| {
                let end = space.step(state, first, drop);
                let to = recent.states.add(end.fingerprint()).then(|| Box::new(end));
                leaps.push(Leap { first, steps: 1, to });
            }),
        }
    }
}

impl stateright::Model for Search {
    /// Boxed, because stateright moves each state several times.
    type State = Box<State>;
    type Action = Leap;

    fn init_states(&self) -> Vec<Self::State> {
        vec![Box::new(self.space.initial(self.space.graph.model.initial.clone()))]
    }

    fn actions(&self, state: &Self::State, leaps: &mut Vec<Leap>) {
        const BATCH: u64 = 256;
        thread_local!(static UNCOUNTED: Cell<u64> = const { Cell::new(0) });
        UNCOUNTED.set((UNCOUNTED.get() + 1) % BATCH);
        if UNCOUNTED.get() == 0 {
            self.control.count(BATCH);
        }
        if self.is_over.load(Relaxed) {
            return self.leaps(state, &mut Recent::forgetful(), leaps);
        }
        Recent::of(self.number, |recent| self.leaps(state, recent, leaps));
    }

    fn next_state(&self, _: &Self::State, leap: Leap) -> Option<Self::State> {
        leap.to
    }

    /// The only way to stop stateright from outside: once no state is admitted, it runs dry.
    fn within_boundary(&self, _: &Self::State) -> bool {
        let is_stopped = self.control.stopped().is_some();
        if is_stopped {
            self.dropped_states.store(true, Relaxed);
        }
        !is_stopped && self.races.get().is_none()
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![Property::always(SAFE, |_, state: &Self::State| state.halt.is_none())]
    }
}
