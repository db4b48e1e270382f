//! The comparisons with the spec as jobs.

use std::sync::Arc;
use std::time::Instant;

use corogate_trace::Engine;
use serde::{Deserialize, Serialize};

use super::job::{Job, Settings, Work};
use crate::calls::{self, Scenario};
use crate::engines::Control;
use crate::suite::{Report, Verdict};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::cli) struct CallsCheck {
    scenario: String,
    size: u64,
    seed: u64,
}

pub(super) fn job(scenario: &Scenario, settings: &Settings) -> Result<Job, String> {
    if settings.fault.is_some() {
        return Err("it plants no fault; `corogate fuzz --fault` does".to_owned());
    }
    let (size, seed) = (scenario.sizes[settings.profile as usize], settings.seed);
    let check = CallsCheck { scenario: scenario.name.to_owned(), size, seed };
    let seed = scenario.is_sampled.then_some(seed);
    Ok(Job { blank: check.blank(scenario), work: Work::Calls(check), seed })
}

impl CallsCheck {
    fn blank(&self, scenario: &Scenario) -> Report {
        let method = if scenario.is_sampled {
            format!("seed {}, one thread", self.seed)
        } else {
            format!("{} calls deep, one thread", self.size)
        };
        let blank = Report::blank(&self.scenario, Engine::Calls, method);
        Report { word_bits: scenario.word_bits, ..blank }
    }

    pub fn run(&self, control: &Arc<Control>) -> Result<Report, String> {
        let (started, scenario) = (Instant::now(), calls::find(&self.scenario));
        let scenario = scenario.ok_or("there is no such scenario")?;
        let trace = scenario.check(self.size, self.seed, control)?;
        let (verdict, reason) = match (&trace, control.stopped()) {
            (Some(trace), _) => (Verdict::Violated, Some(trace.message.clone())),
            (None, Some(why)) => (Verdict::Incomplete, Some(format!("cut short by {why}"))),
            (None, None) if scenario.is_sampled => (Verdict::Sampled, None),
            (None, None) => (Verdict::Bounded, None),
        };
        Ok(Report {
            verdict,
            reason,
            property: trace.as_ref().map(|trace| trace.property.clone()),
            states: control.work(),
            seconds: started.elapsed().as_secs_f64(),
            trace,
            ..self.blank(scenario)
        })
    }
}
