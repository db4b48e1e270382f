//! How a check ended.

use corogate_trace::{Engine, Trace};
use serde::{Deserialize, Serialize};

use super::{Check, Method};
use crate::engines::stateright::{Granularity, Symmetry};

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
    /// An exhaustive search never reached an outcome that it had to.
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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Report {
    pub scenario: String,
    pub engine: Engine,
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
    /// Of a check that has not run, with 64-bit words and neither producers nor a fault.
    pub fn blank(scenario: &str, engine: Engine, method: String) -> Self {
        Self {
            scenario: scenario.to_owned(),
            engine,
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
            producers: case.producers,
            word_bits: case.word_bits,
            fault: case.fault.map(|fault| fault.name.to_owned()),
            reason: Some(reason.to_owned()),
            ..Self::blank(&case.scenario.name, method.engine(), method.describe())
        }
    }
}

impl Method {
    pub(super) fn describe(self) -> String {
        match self {
            Self::Exhaust { granularity, symmetry } => {
                let steps = if granularity == Granularity::Fused {
                    "fused steps, reduced"
                } else {
                    "atomic steps"
                };
                let slots = if symmetry == Symmetry::Slots { ", slot symmetry" } else { "" };
                format!("{steps}{slots}, sequential consistency")
            }
            Self::Loom { preemptions: None } => "weak memory".to_owned(),
            Self::Loom { preemptions: Some(1) } => "1 preemption, weak memory".to_owned(),
            Self::Loom { preemptions: Some(bound) } => format!("{bound} preemptions, weak memory"),
            Self::Sample { seed, .. } => format!("seed {seed}, sequential consistency"),
        }
    }
}
