//! One check, in a form that can be sent to a worker process.

use std::hash::Hasher;
use std::sync::Arc;

use corogate_engine::budget::Budget;
use corogate_engine::memory::MemoryModel;
use corogate_engine::verdict::Verdict;
use corogate_seq::files::plain_stem;
use corogate_suite::case::Case;
use corogate_suite::check::{Check, Report};
use corogate_suite::orderings::Trial;
use corogate_suite::plan::Plan;
use corogate_suite::{calls, scenario_file, watchdog};
use corogate_trace::Engine;
use fnv::FnvHasher;
use serde::{Deserialize, Serialize};

use super::actors::{ActorCheck, Witness};
use super::calls::CallsCheck;
use super::futures::FuturesCheck;
use crate::cli::catalog::Source;
use crate::cli::pool;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    pub work: Work,
    /// Its report before it has run.
    pub blank: Report,
    pub seed: Option<u64>,
}

impl pool::Job for Job {
    type Output = Done;

    fn run(self, threads: usize, budget: Arc<Budget>) -> Done {
        let done = self.work.clone().run_guarded(self.blank.clone(), threads, budget);
        done.unwrap_or_else(|reason| self.unfinished(reason, 0, 0.0))
    }

    fn unfinished(&self, reason: String, states: u64, seconds: f64) -> Done {
        Report { reason: Some(reason), states, seconds, ..self.blank.clone() }.into()
    }

    /// Many searches scale best with one core each. A few share out all the cores.
    fn threads(&self, all: &[Self], cores: usize) -> usize {
        let peers = all.iter().filter(|other| other.blank.engine == self.blank.engine);
        if self.is_exhaustive() { usize::max(1, cores / peers.count()) } else { 1 }
    }

    /// Only the built-in scenarios, at their own sizes, are known to fit.
    fn is_open_ended(&self) -> bool {
        match &self.work {
            Work::Model { source, plan, .. } => {
                self.is_exhaustive() && (source.text.is_some() || plan.producers.is_some())
            }
            Work::Actors(check) => check.has_chosen_size,
            Work::Weakened(_) | Work::Calls(_) | Work::Futures(_) => false,
        }
    }

    fn label(&self) -> String {
        format!("{} on {}", self.blank.scenario, self.blank.engine)
    }

    fn is_violation(done: &Done) -> bool {
        done.report.verdict == Verdict::Violated
    }

    fn work(done: &Done) -> u64 {
        done.report.states
    }
}

impl Job {
    /// `Err` says why the actor models cannot run it.
    pub fn of_actors(scenario: &corogate_actors::Scenario, plan: &Plan) -> Result<Self, String> {
        let check = ActorCheck::new(scenario, plan)?;
        Ok(Self { blank: check.blank(), work: Work::Actors(check), seed: None })
    }

    /// `Err` says why the comparison cannot run.
    pub fn of_calls(scenario: &calls::Scenario, plan: &Plan) -> Result<Self, String> {
        let check = CallsCheck::new(scenario, plan)?;
        let seed = scenario.is_sampled.then_some(plan.seed);
        Ok(Self { blank: check.blank(scenario), work: Work::Calls(check), seed })
    }

    /// `Err` says why the graph search cannot run it.
    pub fn of_futures(scenario: &corogate_futures::Scenario, plan: &Plan) -> Result<Self, String> {
        let check = FuturesCheck::new(scenario, plan)?;
        Ok(Self { blank: check.blank(), work: Work::Futures(check), seed: None })
    }

    fn is_exhaustive(&self) -> bool {
        matches!(self.blank.engine, Engine::Stateright | Engine::Actors)
    }

    /// The name of its trace file, without the ending.
    pub fn file_stem(&self) -> String {
        let Report { scenario, engine, memory, producers, word_bits, fault, .. } = &self.blank;
        let scenario = distinct_stem(scenario);
        let parts = [
            Some(fault.as_ref().map_or(scenario.clone(), |fault| format!("{fault}.{scenario}"))),
            Some(format!("{engine}-{producers}")),
            (*engine == Engine::Stateright && *memory == MemoryModel::Rc11)
                .then(|| memory.to_string()),
            (*word_bits != 64).then(|| format!("{word_bits}bit")),
            self.seed.map(|seed| format!("seed{seed}")),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(".")
    }
}

/// A name that has to change to be a file's gets its hash too, so that no other becomes the same.
fn distinct_stem(name: &str) -> String {
    let plain = plain_stem(name);
    if plain == name {
        return plain;
    }
    let mut hasher = FnvHasher::default();
    hasher.write(name.as_bytes());
    format!("{plain}-{:08x}", hasher.finish() as u32)
}

/// What a job gives back.
#[derive(Debug, Serialize, Deserialize)]
pub struct Done {
    pub report: Report,
    pub witnesses: Vec<Witness>,
    /// See [`verdict_without_fault`].
    pub without_fault: Option<Verdict>,
}

impl From<Report> for Done {
    fn from(report: Report) -> Self {
        Self { report, witnesses: Vec::new(), without_fault: None }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Work {
    /// The `nth` of the checks that [`Plan::checks`] gives.
    Model {
        source: Source,
        plan: Plan,
        engine: Engine,
        nth: usize,
    },
    Actors(ActorCheck),
    Weakened(Trial),
    Calls(CallsCheck),
    Futures(FuturesCheck),
}

impl Work {
    /// As `run`. A core that never returns gives `blank` as a violation, with no trace.
    fn run_guarded(
        self,
        blank: Report,
        threads: usize,
        budget: Arc<Budget>,
    ) -> Result<Done, String> {
        // The comparisons guard themselves, and a scenario file's setup may be of any length.
        if matches!(self, Self::Calls(_) | Self::Model { source: Source { text: Some(_), .. }, .. })
        {
            return self.run(threads, &budget);
        }
        watchdog::guard(move || self.run(threads, &budget)).unwrap_or_else(|stall| {
            let (property, reason) = (Some(stall.property.to_owned()), Some(stall.message));
            Ok(Report { verdict: Verdict::Violated, property, reason, ..blank }.into())
        })
    }

    /// `Err` says why it could not start.
    fn run(&self, threads: usize, budget: &Arc<Budget>) -> Result<Done, String> {
        match self {
            Self::Model { source, plan, engine, nth } => {
                let checks = plan.checks(&source.build()?, *engine)?;
                let check = checks.get(*nth).ok_or("the plan has no such check")?;
                let report = check.run(threads, budget);
                let without_fault = verdict_without_fault(check, &report, threads, budget);
                Ok(Done { without_fault, ..report.into() })
            }
            Self::Actors(check) => {
                let (report, witnesses) = check.run(threads, budget)?;
                Ok(Done { witnesses, ..report.into() })
            }
            Self::Weakened(trial) => trial.run(budget).map(Done::from),
            Self::Futures(check) => check.run(budget).map(Done::from),
            Self::Calls(check) => check.run(budget).map(Done::from),
        }
    }
}

/// A file that fails its own lines may do so on the sound core too, and then shows no fault.
fn verdict_without_fault(
    check: &Check,
    report: &Report,
    threads: usize,
    budget: &Arc<Budget>,
) -> Option<Verdict> {
    let fails_own_lines = report.verdict == Verdict::Vacuous
        || report.property.as_deref().is_some_and(scenario_file::is_own_property);
    let is_in_doubt =
        fails_own_lines && check.case.fault.is_some() && check.case.scenario.text.is_some();
    let sound = Check { case: Case { fault: None, ..check.case.clone() }, ..check.clone() };
    is_in_doubt.then(|| sound.run(threads, budget).verdict)
}
