//! Looks for a failure of a scenario file, with the searches of `corogate check`.

use std::sync::Arc;

use corogate_engine::budget::Budget;
use corogate_engine::counterexample::Subject;
use corogate_engine::memory::MemoryModel;
use corogate_engine::model::Halt;
use corogate_engine::verdict::Verdict;
use corogate_trace::Engine;

use super::failure::{self, Failure};
use super::schedule::samples;
use crate::faults::Fault;
use crate::plan::Plan;
use crate::scenarios::Scenario;

/// The cheap ones first.
const ENGINES: [Engine; 2] = [Engine::Shuttle, Engine::Stateright];

pub enum FileSearch {
    Fails(Box<Failure>),
    Vacuous(String),
    Incomplete(String),
    Passes,
}

pub fn search_file(
    scenario: &Arc<Scenario>,
    fault: Option<&'static Fault>,
    workers: usize,
    budget: &Arc<Budget>,
) -> FileSearch {
    let case = failure::case(scenario, fault);
    if let Some(counterexample) = samples(&case.model()).next() {
        return FileSearch::Fails(Box::new(Failure { case, counterexample, weak: None }));
    }
    let plan = Plan { fault: fault.map(|fault| fault.name.to_owned()), ..Plan::QUICK };
    for plain in ENGINES.into_iter().flat_map(|engine| plan.checks(scenario, engine)).flatten() {
        let check = plain.with_coverage();
        let model = check.case.model();
        let searched = check.search(&model, workers, budget);
        if let Some(counterexample) = searched.counterexample.clone()
            && matches!(counterexample.halt, Halt::Violation(_))
        {
            let case = plain.case.clone();
            let weak = (counterexample.memory == MemoryModel::Rc11).then_some(plain);
            return FileSearch::Fails(Box::new(Failure { case, counterexample, weak }));
        }
        let report = check.judge(&model, searched, budget);
        match (report.verdict, report.reason) {
            (Verdict::Vacuous, Some(reason)) => return FileSearch::Vacuous(reason),
            (_, Some(reason)) => return FileSearch::Incomplete(reason),
            (_, None) => {}
        }
    }
    FileSearch::Passes
}
