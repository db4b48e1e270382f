//! One bare search, with no trace and no worker process.

use std::sync::Arc;
use std::time::Duration;

use corogate_engine::budget::Budget;
use corogate_engine::counterexample::Subject;
use corogate_engine::memory::MemoryModel::{Rc11, Sc};
use corogate_engine::search::{Granularity, Options, Symmetry, search};
use corogate_suite::case::Case;
use corogate_suite::faults::Fault;
use corogate_suite::scenarios;
use serde::{Deserialize, Serialize};
use shuttle::scheduler::DfsScheduler;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Searcher {
    /// The explorer with all its reductions, at single atomic operations.
    Atomic,
    /// The same, with each update loop as one step.
    Fused,
    /// The explorer with all its reductions, under weak memory.
    Weak,
    /// With no bound, as a plain loom test runs.
    Loom,
    ShuttleDfs,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub scenario: String,
    pub producers: usize,
    pub searcher: Searcher,
    pub fault: Option<String>,
    pub workers: usize,
    pub seconds: u64,
}

impl Request {
    /// The states or executions, whether a property broke, and whether the search got to its end.
    pub fn search(&self) -> (u64, bool, bool) {
        let scenario = scenarios::find(&self.scenario).expect("a built-in scenario");
        let fault = self.fault.as_deref().map(|name| Fault::find(name).expect("a known fault"));
        let model = Case { fault, ..Case::new(&scenario, self.producers) }.model();
        let budget = Arc::new(Budget::default().with_max_time(Duration::from_secs(self.seconds)));
        let exhaust = |options| search(&model, options, self.workers, &budget);
        let fused = Options { symmetry: Symmetry::Slots, ..Options::reduced(Sc) };
        let result = match self.searcher {
            Searcher::Atomic => exhaust(Options { granularity: Granularity::Atomic, ..fused }),
            Searcher::Fused => exhaust(fused),
            Searcher::Weak => exhaust(Options { memory: Rc11, ..fused }),
            Searcher::Loom => corogate_peers::loom::search(&model, None, &budget),
            Searcher::ShuttleDfs => {
                corogate_peers::shuttle::search(&model, DfsScheduler::new(None, true), &budget)
            }
        };
        (result.size, result.counterexample.is_some(), result.cut_short.is_none())
    }
}
