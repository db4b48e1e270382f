//! The actor models as jobs.

use std::num::NonZero;
use std::sync::Arc;
use std::time::Instant;

use corogate_actors::{self as actors, MAX_PRODUCERS, Options};
use corogate_engine::budget::Budget;
use corogate_engine::verdict::Verdict;
use corogate_suite::check::Report;
use corogate_suite::plan::{Plan, Profile};
use corogate_trace::Engine;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ActorCheck {
    scenario: String,
    producers: usize,
    fault: Option<String>,
    /// `--producers` gave the size.
    pub has_chosen_size: bool,
}

/// A `.seq` text that reaches an outcome, and that the core has played.
#[derive(Debug, Serialize, Deserialize)]
pub struct Witness {
    pub outcome: String,
    pub text: String,
}

pub(super) fn fault(name: &str) -> Option<&'static actors::Fault> {
    Some(corogate_suite::faults::Fault::find(name)?.in_actors?.fault())
}

impl ActorCheck {
    /// `Err` says why the actor models cannot run it.
    pub fn new(scenario: &actors::Scenario, plan: &Plan) -> Result<Self, String> {
        let plant =
            |name| fault(name).ok_or(format!("the fault {name} cannot be planted in an actor"));
        let planted = plan.fault.as_deref().map(plant).transpose()?;
        let usual = match plan.profile {
            Profile::Quick => scenario.producers.quick,
            Profile::Ci => scenario.producers.ci,
            Profile::Deep => scenario.producers.deep,
        };
        let producers = plan.producers.or(planted.map(|fault| fault.producers)).unwrap_or(usual);
        if producers > MAX_PRODUCERS {
            return Err(format!("an actor model takes at most {MAX_PRODUCERS} producers"));
        }
        let (scenario, fault) = (scenario.name.to_owned(), plan.fault.clone());
        Ok(Self { scenario, producers, fault, has_chosen_size: plan.producers.is_some() })
    }

    pub fn blank(&self) -> Report {
        let method = "whole calls, sequential consistency".to_owned();
        let blank = Report::blank(&self.scenario, Engine::Actors, method);
        Report { producers: self.producers, fault: self.fault.clone(), ..blank }
    }

    pub fn run(
        &self,
        threads: usize,
        budget: &Arc<Budget>,
    ) -> Result<(Report, Vec<Witness>), String> {
        let started = Instant::now();
        let options = Options {
            producers: Some(self.producers),
            threads: NonZero::new(threads),
            fault: self.fault.as_deref(),
            budget: budget.clone(),
            ..Options::default()
        };
        let found = actors::check(&self.scenario, &options).map_err(|cause| cause.to_string())?;
        let mut report = Report {
            states: found.states,
            seconds: started.elapsed().as_secs_f64(),
            unreached: found.missed.iter().map(|&name| name.to_owned()).collect(),
            ..self.blank()
        };
        (report.verdict, report.reason) = match found.verdict {
            actors::Verdict::Holds => (Verdict::Holds, None),
            actors::Verdict::Vacuous => (
                Verdict::Vacuous,
                Some(format!("no execution reaches: {}", found.missed.join("; "))),
            ),
            actors::Verdict::Stopped => {
                (Verdict::Incomplete, budget.stopped().map(|why| format!("cut short by {why}")))
            }
            actors::Verdict::Violated(trace) => {
                let reason = trace.message.clone();
                (report.property, report.trace) = (Some(trace.property.clone()), Some(*trace));
                (Verdict::Violated, Some(reason))
            }
        };
        let witnesses = found.witnesses.into_iter();
        let witnesses =
            witnesses.map(|it| Witness { outcome: it.outcome.to_owned(), text: it.text });
        Ok((report, witnesses.collect()))
    }
}
