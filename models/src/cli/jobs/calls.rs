//! The comparisons with the spec as jobs.

use std::sync::Arc;
use std::time::Instant;

use corogate_engine::budget::Budget;
use corogate_engine::verdict::Verdict;
use corogate_suite::calls;
use corogate_suite::calls::Scenario;
use corogate_suite::check::Report;
use corogate_suite::plan::Plan;
use corogate_trace::Engine;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CallsCheck {
    scenario: String,
    size: u64,
    seed: u64,
}

impl CallsCheck {
    pub fn new(scenario: &Scenario, plan: &Plan) -> Result<Self, String> {
        if plan.fault.is_some() {
            return Err("it plants no fault; `corogate fuzz --fault` does".to_owned());
        }
        let (size, seed) = (scenario.sizes[plan.profile as usize], plan.seed);
        Ok(Self { scenario: scenario.name.to_owned(), size, seed })
    }

    pub fn blank(&self, scenario: &Scenario) -> Report {
        let method = if scenario.is_sampled {
            format!("seed {}, one thread", self.seed)
        } else {
            format!("{} calls deep, one thread", self.size)
        };
        let blank = Report::blank(&self.scenario, Engine::Calls, method);
        Report { word_bits: scenario.word_bits, ..blank }
    }

    pub fn run(&self, budget: &Arc<Budget>) -> Result<Report, String> {
        let (started, scenario) = (Instant::now(), calls::find(&self.scenario));
        let scenario = scenario.ok_or("there is no such scenario")?;
        let trace = scenario.check(self.size, self.seed, budget)?;
        let (verdict, reason) = match (&trace, budget.stopped()) {
            (Some(trace), _) => (Verdict::Violated, Some(trace.message.clone())),
            (None, Some(why)) => (Verdict::Incomplete, Some(format!("cut short by {why}"))),
            (None, None) if scenario.is_sampled => (Verdict::Sampled, None),
            (None, None) => (Verdict::Bounded, None),
        };
        Ok(Report {
            verdict,
            reason,
            property: trace.as_ref().map(|trace| trace.property.clone()),
            states: budget.work(),
            seconds: started.elapsed().as_secs_f64(),
            trace,
            ..self.blank(scenario)
        })
    }
}
