//! Looks for a failure of a scenario file, with the searches of `corogate check`.

use std::sync::Arc;

use corogate_trace::Engine;

use super::race::{self, Race};
use super::shrink::samples;
use crate::engines::Control;
use crate::faults::Fault;
use crate::model::Halt;
use crate::scenarios::Scenario;
use crate::suite::{Plan, Profile, Verdict};

/// The cheap ones first.
const ENGINES: [Engine; 3] = [Engine::Shuttle, Engine::Loom, Engine::Stateright];

pub(crate) enum FileSearch {
    Fails(Box<Race>),
    Vacuous(String),
    Incomplete(String),
    Passes {
        /// Why weak memory was not searched, if it was not.
        skipped: Option<String>,
    },
}

pub(crate) fn search_file(
    scenario: &Arc<Scenario>,
    fault: Option<&'static Fault>,
    workers: usize,
    control: &Arc<Control>,
) -> FileSearch {
    let case = race::case(scenario, fault);
    if let Some(finding) = samples(&case.model()).next() {
        return FileSearch::Fails(Box::new(Race { case, finding, weak: None }));
    }
    let plan = Plan { profile: Profile::Quick, producers: None, seed: 1, fault };
    let (mut checks, mut skipped) = (Vec::new(), None);
    for engine in ENGINES {
        match plan.checks(scenario, engine) {
            Ok(planned) => checks.extend(planned),
            Err(cause) => skipped = Some(cause),
        }
    }
    for plain in checks {
        let check = plain.with_coverage();
        let model = check.case.model();
        let searched = check.search(&model, workers, control);
        if let Some(finding) = searched.finding.clone()
            && matches!(finding.halt, Halt::Violation(_))
        {
            let case = plain.case.clone();
            let weak = (plain.method.engine() == Engine::Loom).then_some(plain);
            return FileSearch::Fails(Box::new(Race { case, finding, weak }));
        }
        let report = check.judge(&model, searched, control);
        match (report.verdict, report.reason) {
            (Verdict::Vacuous, Some(reason)) => return FileSearch::Vacuous(reason),
            (_, Some(reason)) => return FileSearch::Incomplete(reason),
            (_, None) => {}
        }
    }
    match skipped {
        Some(cause) if fault.is_some_and(|fault| fault.needs_weak_memory) => {
            FileSearch::Incomplete(cause)
        }
        skipped => FileSearch::Passes { skipped },
    }
}
