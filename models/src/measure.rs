//! The benchmark's way in: one bare search, with no trace and no worker process.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::engines::stateright::{Granularity, Options, Symmetry};
use crate::engines::{self, Control};
use crate::faults::Fault;
use crate::scenarios;
use crate::suite::Case;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Searcher {
    /// The explorer with all its reductions, at single atomic operations.
    Atomic,
    /// The same, with each update loop as one step.
    Fused,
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
        let control = Arc::new(Control::default());
        let (stopper, limit) = (control.clone(), Duration::from_secs(self.seconds));
        std::thread::spawn(move || {
            std::thread::sleep(limit);
            stopper.stop("the time limit");
        });
        let exhaust = |granularity| {
            let (symmetry, workers) = (Symmetry::Slots, self.workers);
            let options = Options { granularity, symmetry, reduce: true, workers, audit: false };
            engines::stateright::search(&model, options, &control)
        };
        let searched = match self.searcher {
            Searcher::Atomic => exhaust(Granularity::Folded),
            Searcher::Fused => exhaust(Granularity::Fused),
            Searcher::Loom => engines::loom::search(&model, None, true, &control),
            Searcher::ShuttleDfs => engines::shuttle::enumerate(&model, &control),
        };
        (searched.size, searched.finding.is_some(), searched.cut_short.is_none())
    }
}
