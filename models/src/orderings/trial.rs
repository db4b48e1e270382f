//! Searches for what one weakening breaks.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Weakening;
use super::survey::quick_check;
use crate::counterexample::{self, Replayed};
use crate::engines::Control;
use crate::scenarios::{self, Scenario};
use crate::suite::{Case, Check, Report, Verdict};

/// Plain data, for a worker process.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Trial {
    /// The name of a [`Weakening`].
    pub weakening: String,
    /// In the order in which they are tried.
    pub scenarios: Vec<String>,
}

impl Trial {
    /// The report of the first check that does not pass, or else of the last. Its executions are
    /// those of all that ran. `Err` says why there is no verdict.
    pub fn run(&self, control: &Arc<Control>) -> Result<Report, String> {
        let weakening = Weakening::find(&self.weakening)?;
        let mut last: Option<Report> = None;
        for name in &self.scenarios {
            let sound = scenarios::find(name).and_then(|scenario| quick_check(&scenario));
            let Check { case, method, .. } = sound.ok_or(format!("loom has no check of {name}"))?;
            let scenario = case.scenario.clone();
            let weakened = Case { weakening: Some(weakening.clone()), ..case };
            let mut report = Check::new(weakened, method).run(1, control);
            report.states += last.map_or(0, |earlier| earlier.states);
            blame_the_weakening(&report, &scenario)?;
            if report.verdict != Verdict::Bounded {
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
    match counterexample::replay(trace, &counterexample::case_of(trace, scenario, false)?) {
        Replayed::StillFails(found) => Err(format!(
            "{} breaks {} with nothing weakened; run `corogate check`",
            report.scenario, found.property
        )),
        Replayed::Passes | Replayed::DoesNotFit { .. } => Ok(()),
    }
}
