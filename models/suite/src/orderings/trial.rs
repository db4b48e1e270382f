//! Searches for what one weakening breaks.

use std::sync::Arc;

use corogate_engine::budget::Budget;
use corogate_engine::counterexample::Replayed;
use corogate_engine::verdict::Verdict;
use serde::{Deserialize, Serialize};

use super::survey::small_check;
use crate::case::{self, Case, ReplayOn};
use crate::check::{Check, Report};
use crate::scenarios;
use crate::scenarios::Scenario;
use crate::weakening::Weakening;

/// Plain data, for a worker process.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trial {
    /// The name of a [`Weakening`].
    pub weakening: String,
    /// In the order in which they are tried.
    pub scenarios: Vec<String>,
}

impl Trial {
    /// The report of the first check that does not pass, or else of the last. Its states are
    /// those of all that ran. `Err` says why there is no verdict.
    pub fn run(&self, budget: &Arc<Budget>) -> Result<Report, String> {
        let weakening = Weakening::find(&self.weakening)?;
        let mut last: Option<Report> = None;
        for name in &self.scenarios {
            let sound = scenarios::find(name).and_then(|scenario| small_check(&scenario));
            let Check { case, method, .. } = sound.ok_or(format!("there is no scenario {name}"))?;
            let scenario = case.scenario.clone();
            let weakened = Case { weakening: Some(weakening.clone()), ..case };
            let mut report = Check::new(weakened, method).run(1, budget);
            report.states += last.map_or(0, |earlier| earlier.states);
            blame_the_weakening(&report, &scenario)?;
            if report.verdict != Verdict::Holds {
                return Ok(report);
            }
            last = Some(report);
        }
        last.ok_or("no scenario makes this operation".to_owned())
    }
}

/// A trace that fails on the core as it stands says nothing about the ordering.
fn blame_the_weakening(report: &Report, scenario: &Arc<Scenario>) -> Result<(), String> {
    let Some(trace) = &report.trace else { return Ok(()) };
    match case::replay(trace, scenario, ReplayOn::SoundCore)? {
        Replayed::StillFails(found) => Err(format!(
            "{} breaks {} with nothing weakened; run `corogate check`",
            report.scenario, found.property
        )),
        Replayed::Passes | Replayed::DoesNotFit { .. } => Ok(()),
    }
}
