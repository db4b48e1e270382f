//! One check: a case on one engine, and how it ended.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::time::Instant;

use corogate_engine::budget::Budget;
use corogate_engine::counterexample::Subject;
use corogate_engine::memory::MemoryModel;
use corogate_engine::model::Model;
use corogate_engine::result::SearchResult;
use corogate_engine::sample;
use corogate_engine::verdict::{Judgement, Method, Verdict};
use corogate_trace::{Engine, Trace};
use serde::{Deserialize, Serialize};

use crate::case::Case;
use crate::scenario_file::{self, LineCoverage};

pub const OUT_OF_MEMORY: &str = "the search ran out of memory";

/// Whether a panic or a last line says that the system refused memory, for the heap or for a stack.
pub fn is_about_memory(message: &str) -> bool {
    ["ran out of memory", "Cannot allocate memory"].iter().any(|words| message.contains(words))
}

#[derive(Clone)]
pub struct Check {
    pub case: Case,
    pub method: Method,
    /// What the search has seen of the lines of a scenario file.
    pub lines: Option<Arc<LineCoverage>>,
}

impl Check {
    pub fn new(case: Case, method: Method) -> Self {
        Self { case, method, lines: None }
    }

    /// The same check, for one search that also finds the lines of a file that check nothing.
    pub fn with_coverage(&self) -> Self {
        let mut check = self.clone();
        if let Some((scenario, lines)) = scenario_file::with_coverage(&self.case.scenario) {
            check.case.scenario = scenario;
            check.lines = Some(lines);
        }
        check
    }

    /// Searches on up to `workers` threads. An engine that panics makes the check incomplete.
    pub fn run(&self, workers: usize, budget: &Arc<Budget>) -> Report {
        let started = Instant::now();
        let run = || {
            let check = self.with_coverage();
            let model = check.case.model();
            check.judge(&model, check.search(&model, workers, budget), budget)
        };
        let report = panic::catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|panic| {
            let message = panic.downcast_ref::<String>().map_or("", String::as_str);
            let is_full = is_about_memory(message);
            Report::incomplete(self, if is_full { OUT_OF_MEMORY } else { "the engine crashed" })
        });
        Report { seconds: started.elapsed().as_secs_f64(), ..report }
    }

    pub fn search(&self, model: &Arc<Model>, workers: usize, budget: &Arc<Budget>) -> SearchResult {
        match sample::audit(model, budget) {
            Some(found) => {
                SearchResult { counterexample: Some(found), size: 1, ..Default::default() }
            }
            None => corogate_peers::search(model, self.method, workers, budget),
        }
    }

    pub fn judge(&self, model: &Arc<Model>, result: SearchResult, budget: &Arc<Budget>) -> Report {
        let (states, is_clean) = (result.size, result.is_clean());
        let is_weak =
            matches!(self.method, Method::Exhaustive(it) if it.memory == MemoryModel::Rc11);
        let is_too_large = is_weak && result.counterexample.is_none() && !is_clean;
        let mut judgement = Judgement::of(&self.case, model, self.method, result, budget);
        if let Some(lines) = self.lines.as_ref().filter(|_| is_clean) {
            judgement.add_unreached(self.method, lines.gaps());
        }
        if let Some(reason) = judgement.reason.as_mut().filter(|_| is_too_large) {
            reason.push_str("; `--memory sc` leaves weak memory out, and needs far less");
        }
        let Judgement { verdict, reason, unreached, trace } = judgement;
        let property = trace.as_ref().map(|trace| trace.property.clone());
        Report {
            verdict,
            reason,
            unreached,
            trace,
            property,
            states,
            ..Report::incomplete(self, "")
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub scenario: String,
    pub engine: Engine,
    pub memory: MemoryModel,
    pub producers: usize,
    pub word_bits: u32,
    pub fault: Option<String>,
    /// The step granularity, reductions, bound or seed, and the memory model.
    pub method: String,
    pub verdict: Verdict,
    /// The one that broke.
    pub property: Option<String>,
    /// One sentence on a verdict that is not a pass.
    pub reason: Option<String>,
    /// Distinct states under stateright, and executions under the others.
    pub states: u64,
    pub seconds: f64,
    /// Outcomes that this search never saw. Only an exhaustive one must see all.
    pub unreached: Vec<String>,
    pub trace: Option<Trace>,
}

impl Report {
    /// Of a sequentially consistent check that has not run, with 64-bit words and neither producers
    /// nor a fault.
    pub fn blank(scenario: &str, engine: Engine, method: String) -> Self {
        Self {
            scenario: scenario.to_owned(),
            engine,
            memory: MemoryModel::Sc,
            producers: 0,
            word_bits: 64,
            fault: None,
            method,
            verdict: Verdict::Incomplete,
            property: None,
            reason: None,
            states: 0,
            seconds: 0.0,
            unreached: Vec::new(),
            trace: None,
        }
    }

    pub fn incomplete(check: &Check, reason: &str) -> Self {
        let Check { case, method, .. } = check;
        Self {
            memory: method.memory(),
            producers: case.producers,
            word_bits: case.word_bits,
            fault: case.fault.map(|fault| fault.name.to_owned()),
            reason: Some(reason.to_owned()),
            ..Self::blank(&case.scenario.name, method.engine(), method.describe())
        }
    }
}
