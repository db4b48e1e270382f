//! One check: a scenario at one size on one engine, and its verdict.

mod case;
mod plan;
mod report;

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::time::Instant;

use corogate_trace::Engine;

pub(crate) use case::Case;
pub(crate) use plan::{Plan, Profile};
pub(crate) use report::Report;
pub use report::Verdict;

use crate::counterexample;
use crate::engines::stateright::{Granularity, Options, Symmetry};
use crate::engines::{self, Control, Searched};
use crate::model::{Halt, Model, Sightings};
use crate::scenario_file::{self, Coverage};

pub(crate) const OUT_OF_MEMORY: &str = "the search ran out of memory";

/// Whether a panic or an abort says that the system refused memory, for the heap or for a stack.
pub(crate) fn is_about_memory(message: &str) -> bool {
    ["memory allocation of", "Cannot allocate memory"].iter().any(|words| message.contains(words))
}

/// How a case is searched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Method {
    /// Every interleaving, by stateright.
    Exhaust { granularity: Granularity, symmetry: Symmetry },
    /// Weak memory, by loom, with at most this many forced switches in one execution.
    Loom { preemptions: Option<usize> },
    /// Random schedules, by shuttle.
    Sample { seed: u64, runs: usize },
}

impl Method {
    pub fn engine(self) -> Engine {
        match self {
            Self::Exhaust { .. } => Engine::Stateright,
            Self::Loom { .. } => Engine::Loom,
            Self::Sample { .. } => Engine::Shuttle,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Check {
    pub case: Case,
    pub method: Method,
    /// loom lowers its bound until its search takes no more executions than this.
    pub max_executions: Option<u64>,
    /// What the search has seen of the lines of a scenario file.
    pub coverage: Option<Arc<Coverage>>,
}

impl Check {
    pub fn new(case: Case, method: Method) -> Self {
        let case = Case { endless: method.engine() == Engine::Stateright, ..case };
        Self { case, method, max_executions: None, coverage: None }
    }

    /// The same check, for one search that also finds the lines of a file that check nothing.
    pub fn with_coverage(&self) -> Self {
        let mut check = self.clone();
        if let Some((scenario, coverage)) = scenario_file::with_coverage(&self.case.scenario) {
            check.case.scenario = scenario;
            check.coverage = Some(coverage);
        }
        check
    }

    /// Searches on up to `workers` threads. An engine that panics makes the check incomplete.
    pub fn run(&self, workers: usize, control: &Arc<Control>) -> Report {
        let started = Instant::now();
        let run = || {
            let check = self.with_coverage();
            let model = check.case.model();
            check.judge(&model, check.search(&model, workers, control), control)
        };
        let report = panic::catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|panic| {
            let message = panic.downcast_ref::<String>().map_or("", String::as_str);
            let is_full = is_about_memory(message);
            Report::incomplete(self, if is_full { OUT_OF_MEMORY } else { "the engine crashed" })
        });
        Report { seconds: started.elapsed().as_secs_f64(), ..report }
    }

    pub fn search(&self, model: &Arc<Model>, workers: usize, control: &Arc<Control>) -> Searched {
        match self.method {
            Method::Exhaust { granularity, symmetry } => {
                // The search at atomic steps stays plain, as a check on the one that is reduced.
                let reduce = granularity == Granularity::Fused;
                let options = Options { granularity, symmetry, reduce, workers, audit: false };
                engines::stateright::search(model, options, control)
            }
            Method::Loom { preemptions } => match preemptions.zip(self.max_executions) {
                Some((bound, most)) => engines::loom::search_within(model, bound, most, control),
                None => engines::loom::search(model, preemptions, false, control),
            },
            Method::Sample { seed, runs } => engines::shuttle::sample(model, seed, runs, control),
        }
    }

    pub fn judge(&self, model: &Model, searched: Searched, control: &Control) -> Report {
        let mut unreached = self.coverage.as_ref().map_or(Vec::new(), |lines| lines.gaps());
        unreached.extend(model.unreached(searched.seen));
        let lowered = |bound| Method::Loom { preemptions: Some(bound) };
        let method = searched.lowered_bound.map_or(self.method, lowered).describe();
        let report = Report { states: searched.size, method, ..Report::incomplete(self, "") };
        let incomplete = |reason| Report { reason: Some(reason), ..report.clone() };
        if let Some(finding) = searched.finding {
            if let Halt::Unsearchable(reason) = finding.halt {
                return incomplete(reason);
            }
            return match counterexample::shortest_trace(self, finding, control) {
                Ok(trace) => Report {
                    verdict: Verdict::Violated,
                    property: Some(trace.property.clone()),
                    reason: Some(trace.message.clone()),
                    trace: Some(trace),
                    ..report
                },
                Err(reason) => incomplete(reason),
            };
        }
        if let Some(limit) = searched.cut_short {
            return incomplete(format!("cut short by {limit}"));
        }
        let is_exhaustive = !searched.seen.includes(Sightings::PRUNED);
        let verdict = match self.method {
            Method::Exhaust { .. } if is_exhaustive && unreached.is_empty() => Verdict::Holds,
            Method::Exhaust { .. } if is_exhaustive => Verdict::Vacuous,
            Method::Exhaust { .. } | Method::Loom { .. } => Verdict::Bounded,
            Method::Sample { .. } => Verdict::Sampled,
        };
        let reason = (verdict == Verdict::Vacuous)
            .then(|| format!("no execution reaches: {}", unreached.join("; ")));
        Report { verdict, reason, unreached, ..report }
    }
}
