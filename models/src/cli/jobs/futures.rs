//! The scenarios of the futures layer and the parker as jobs.

use std::time::Instant;

use corogate_engine::budget::Budget;
use corogate_engine::memory::MemoryModel;
use corogate_futures::{Checked, Scenario};
use corogate_suite::check::Report;
use corogate_suite::plan::Plan;
use corogate_trace::Engine;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FuturesCheck {
    scenario: String,
    size: usize,
}

impl FuturesCheck {
    pub fn new(scenario: &Scenario, plan: &Plan) -> Result<Self, String> {
        if plan.fault.is_some() {
            return Err("it plants no fault".to_owned());
        }
        Ok(Self { scenario: scenario.name.to_owned(), size: plan.profile.of(scenario.sizes) })
    }

    pub fn blank(&self) -> Report {
        let method = format!("size {}, weak memory", self.size);
        Report { memory: MemoryModel::Rc11, ..Report::blank(&self.scenario, Engine::Graph, method) }
    }

    pub fn run(&self, budget: &Budget) -> Result<Report, String> {
        let started = Instant::now();
        let scenario = corogate_futures::find(&self.scenario).ok_or("there is no such scenario")?;
        let Checked { verdict, reason, executions, unreached, trace } =
            scenario.check(self.size, budget);
        Ok(Report {
            verdict,
            reason,
            property: trace.as_ref().map(|trace| trace.property.clone()),
            states: executions,
            seconds: started.elapsed().as_secs_f64(),
            unreached,
            trace,
            ..self.blank()
        })
    }
}
