//! The state search: every execution of a model, with each state visited once.

mod automaton;
mod expand;
mod fairness;
mod futures;
mod livelock;
mod macro_step;
mod probe;
mod safety;
mod shortest;
#[cfg(test)]
mod soundness;
mod space;
mod state;
mod state_graph;
mod symmetry;

use std::sync::Arc;

pub use shortest::shortest;
pub use symmetry::Symmetry;

use self::automaton::Automaton;
use self::macro_step::{Reduction, SwitchPoints};
use self::safety::Restart;
use self::space::Space;
use crate::budget::{Budget, Stop};
use crate::memory::MemoryModel;
use crate::model::{Model, Role};
use crate::result::{Counterexample, SearchResult};
use crate::runtime::Mode;

/// What one step of the search is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Granularity {
    /// One atomic operation.
    Atomic,
    /// As atomic, but a whole update loop is one step. That keeps safety and hides starvation.
    Fused,
}

/// What a search assumes of the memory, and which reductions it uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// What a load may see.
    pub memory: MemoryModel,
    /// What one step is.
    pub granularity: Granularity,
    /// Which states count as one.
    pub symmetry: Symmetry,
    /// Switch threads only at steps that can race, and keep only the verdict of an update whose
    /// caller is told no more. Neither needs a promise.
    pub partial_order: bool,
}

impl Options {
    /// With no reduction but the folding of loops.
    pub const fn unreduced(memory: MemoryModel) -> Self {
        let (granularity, symmetry) = (Granularity::Atomic, Symmetry::None);
        Self { memory, granularity, symmetry, partial_order: false }
    }

    /// With every reduction that needs no promise of slot symmetry.
    pub const fn reduced(memory: MemoryModel) -> Self {
        let (granularity, symmetry) = (Granularity::Fused, Symmetry::Threads);
        Self { memory, granularity, symmetry, partial_order: true }
    }
}

/// Checks every reachable state on up to `workers` threads, and then the model's liveness.
///
/// A search under weak memory starts with a sequentially consistent one. That finds most bugs
/// sooner, teaches the automaton most of the code, and runs the checks that need that model.
pub fn search(
    model: &Arc<Model>,
    options: Options,
    workers: usize,
    budget: &Arc<Budget>,
) -> SearchResult {
    let mode = if options.partial_order { Mode::MergingVerdicts } else { Mode::Plain };
    let automaton = Arc::new(Automaton::new(model, mode));
    let switch_points = match options.partial_order {
        true => SwitchPoints::At(Default::default()),
        false => SwitchPoints::Everywhere,
    };
    let mut passes = Passes { automaton, switch_points, workers, budget };
    let mut sequential = passes.run(Options { memory: MemoryModel::Sc, ..options });
    if sequential.is_clean() && !model.obligations.is_empty() {
        sequential.add_liveness(fairness::search(model, budget));
    }
    if options.memory == MemoryModel::Sc || !sequential.is_clean() || passes.is_sequential() {
        return sequential;
    }
    let mut weak = passes.run(options);
    weak.coverage.add(sequential.coverage);
    weak
}

/// As [`search`], for a fair cycle alone.
pub(crate) fn fair_cycle(model: &Arc<Model>, budget: &Budget) -> Option<Counterexample> {
    fairness::search(model, budget).ok().flatten()
}

/// What the passes over one model's states share.
struct Passes<'a> {
    automaton: Arc<Automaton>,
    switch_points: SwitchPoints,
    workers: usize,
    budget: &'a Arc<Budget>,
}

impl Passes<'_> {
    fn run(&mut self, options: Options) -> SearchResult {
        loop {
            let space = Arc::new(Space::new(&self.automaton, options));
            match safety::search(&space, &self.switch_points, self.workers, self.budget) {
                Ok(result) => return self.check_ends(&space, result),
                Err(Restart::Outdated) => {}
                Err(Restart::Races(more)) => {
                    if let SwitchPoints::At(places) = &mut self.switch_points {
                        places.extend(more);
                    }
                }
            }
        }
    }

    fn check_ends(&self, space: &Space, mut result: SearchResult) -> SearchResult {
        let must_end = space.model().settings.has_user_code;
        if result.is_clean() && must_end && self.automaton.merges().may_livelock {
            let reduction = Reduction { space, switch_points: &self.switch_points };
            result.add_liveness(livelock::search(reduction, self.budget));
        }
        result
    }

    /// Whether weak memory adds no execution to those that have been searched: RC11 makes a program
    /// sequentially consistent if it has no data race and all its atomics are SeqCst.
    fn is_sequential(&self) -> bool {
        let locations = &self.automaton.model.locations;
        let has_unchecked_cell =
            locations.iter().any(|info| matches!(info.role, Role::Protected(_)));
        !has_unchecked_cell && futures::is_all_seq_cst(&self.automaton)
    }
}

impl SearchResult {
    fn add_liveness(&mut self, searched: Result<Option<Counterexample>, Stop>) {
        match searched {
            Ok(counterexample) => self.counterexample = counterexample,
            Err(stop) => self.cut_short = Some(stop),
        }
    }
}
