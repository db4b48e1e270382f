//! How a model is searched, and what the search proves.

use std::sync::Arc;

use corogate_trace::{Engine, Trace};
use serde::{Deserialize, Serialize};

use crate::budget::Budget;
use crate::counterexample::{self, Subject};
use crate::memory::MemoryModel;
use crate::model::{Coverage, Halt, Model};
use crate::result::SearchResult;
use crate::search::{Granularity, Options, Symmetry};

/// How a check ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Verdict {
    /// An exhaustive search found nothing, and reached every outcome that it had to.
    Holds,
    /// A search with a bound got to its end and found nothing.
    Bounded,
    /// Random schedules found nothing.
    Sampled,
    /// A property broke.
    Violated,
    /// A search of all states never reached an outcome that it had to.
    Vacuous,
    /// The search was cut short, or the code cannot be searched.
    Incomplete,
}

impl Verdict {
    /// 0 if nothing was found, 1 if violated or vacuous, and 3 if incomplete.
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Holds | Self::Bounded | Self::Sampled => 0,
            Self::Violated | Self::Vacuous => 1,
            Self::Incomplete => 3,
        }
    }
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.pad(match self {
            Self::Holds => "holds",
            Self::Bounded => "bounded",
            Self::Sampled => "sampled",
            Self::Violated => "violated",
            Self::Vacuous => "vacuous",
            Self::Incomplete => "incomplete",
        })
    }
}

/// How a model is searched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Every execution, by the state search.
    Exhaustive(Options),
    /// Some executions under weak memory, by loom.
    Loom {
        /// The most forced switches in one execution.
        preemptions: Option<usize>,
    },
    /// Random schedules, by shuttle.
    Sample {
        /// The same seed gives the same schedules.
        seed: u64,
        /// How many.
        runs: usize,
    },
}

impl Method {
    /// The engine that runs it.
    pub fn engine(self) -> Engine {
        match self {
            Self::Exhaustive(_) => Engine::Stateright,
            Self::Loom { .. } => Engine::Loom,
            Self::Sample { .. } => Engine::Shuttle,
        }
    }

    /// The model under which it searches.
    pub fn memory(self) -> MemoryModel {
        match self {
            Self::Exhaustive(options) => options.memory,
            Self::Loom { .. } => MemoryModel::Rc11,
            Self::Sample { .. } => MemoryModel::Sc,
        }
    }

    /// Its reductions, bound or seed, and its memory model.
    pub fn describe(self) -> String {
        let mut parts = Vec::new();
        match self {
            Self::Exhaustive(options) => {
                let is_fused = options.granularity == Granularity::Fused;
                parts.push(if is_fused { "fused steps" } else { "atomic steps" }.to_owned());
                if options.partial_order {
                    parts.push("reduced".to_owned());
                }
                if options.symmetry == Symmetry::Slots {
                    parts.push("slot symmetry".to_owned());
                }
            }
            Self::Loom { preemptions: None } => {}
            Self::Loom { preemptions: Some(1) } => parts.push("1 preemption".to_owned()),
            Self::Loom { preemptions: Some(bound) } => parts.push(format!("{bound} preemptions")),
            Self::Sample { seed, .. } => parts.push(format!("seed {seed}")),
        }
        parts.push(match self.memory() {
            MemoryModel::Rc11 => "weak memory".to_owned(),
            MemoryModel::Sc => "sequential consistency".to_owned(),
        });
        parts.join(", ")
    }
}

/// A verdict with its grounds.
#[derive(Clone, Debug)]
pub struct Judgement {
    /// What the search proves.
    pub verdict: Verdict,
    /// One sentence on a verdict that is not a pass.
    pub reason: Option<String>,
    /// The outcomes that a search which got to its end never saw.
    pub unreached: Vec<String>,
    /// The shortest counterexample that was found in time.
    pub trace: Option<Trace>,
}

impl Judgement {
    /// For a search that proves nothing.
    pub fn incomplete(reason: impl Into<String>) -> Self {
        let reason = Some(reason.into());
        Self { verdict: Verdict::Incomplete, reason, unreached: Vec::new(), trace: None }
    }

    /// Judges a search of `model`, which is that of `subject`.
    pub fn of(
        subject: &impl Subject,
        model: &Arc<Model>,
        method: Method,
        result: SearchResult,
        budget: &Arc<Budget>,
    ) -> Self {
        if let Some(found) = result.counterexample {
            if let Halt::Unsearchable(reason) = found.halt {
                return Self::incomplete(reason);
            }
            return match counterexample::trace(subject, model, found, budget) {
                Ok(mut trace) => {
                    trace.engine = method.engine();
                    trace.seed =
                        if let Method::Sample { seed, .. } = method { Some(seed) } else { None };
                    let reason = Some(trace.message.clone());
                    Self {
                        verdict: Verdict::Violated,
                        reason,
                        unreached: Vec::new(),
                        trace: Some(trace),
                    }
                }
                Err(reason) => Self::incomplete(reason),
            };
        }
        if let Some(stop) = result.cut_short {
            return Self::incomplete(format!("cut short by {stop}"));
        }
        let verdict = match method {
            Method::Exhaustive(_) if !result.coverage.includes(Coverage::BOUNDED) => Verdict::Holds,
            Method::Exhaustive(_) | Method::Loom { .. } => Verdict::Bounded,
            Method::Sample { .. } => Verdict::Sampled,
        };
        let mut judgement = Self { verdict, reason: None, unreached: Vec::new(), trace: None };
        judgement.add_unreached(method, model.unreached(result.coverage));
        judgement
    }

    /// For a search that found nothing: it has also missed these outcomes.
    pub fn add_unreached(&mut self, method: Method, outcomes: Vec<String>) {
        self.unreached.splice(..0, outcomes);
        if matches!(method, Method::Exhaustive(_)) && !self.unreached.is_empty() {
            self.verdict = Verdict::Vacuous;
            self.reason = Some(format!("no execution reaches: {}", self.unreached.join("; ")));
        }
    }
}
