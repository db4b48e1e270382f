//! One check, in a form that can be sent to a worker process.

use std::sync::Arc;

use corogate_trace::Engine;
use serde::{Deserialize, Serialize};

use super::actors::ActorCheck;
use super::calls::CallsCheck;
use crate::cli::catalog::Source;
use crate::engines::Control;
use crate::faults::Fault;
use crate::orderings::Trial;
use crate::suite::{Plan, Profile, Report, Verdict};
use crate::watchdog;

#[derive(Clone, Debug)]
pub(in crate::cli) struct Job {
    pub work: Work,
    /// Its report before it has run.
    pub blank: Report,
    pub seed: Option<u64>,
}

impl Job {
    /// Whether more threads make it faster.
    pub fn is_parallel(&self) -> bool {
        matches!(self.blank.engine, Engine::Stateright | Engine::Actors)
    }

    pub fn incomplete(&self, reason: String) -> Done {
        Report { reason: Some(reason), ..self.blank.clone() }.into()
    }

    /// The name of its trace file, without the ending.
    pub fn file_stem(&self) -> String {
        let Report { scenario, engine, producers, word_bits, fault, .. } = &self.blank;
        let parts = [
            Some(fault.as_ref().map_or(scenario.clone(), |fault| format!("{fault}.{scenario}"))),
            Some(format!("{engine}-{producers}")),
            (*word_bits != 64).then(|| format!("{word_bits}bit")),
            self.seed.map(|seed| format!("seed{seed}")),
        ];
        let stem = parts.into_iter().flatten().collect::<Vec<_>>().join(".");
        stem.replace(|c: char| !c.is_alphanumeric() && !"-_.".contains(c), "_")
    }
}

/// What a job gives back.
#[derive(Debug, Serialize, Deserialize)]
pub(in crate::cli) struct Done {
    pub report: Report,
    /// Outcomes, each with a `.seq` text that reaches it and that the core has played.
    pub witnesses: Vec<(String, String)>,
}

impl From<Report> for Done {
    fn from(report: Report) -> Self {
        Self { report, witnesses: Vec::new() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
pub(in crate::cli) enum Depth {
    Quick,
    Ci,
    Deep,
}

/// A [`Plan`] as plain data.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::cli) struct Settings {
    pub profile: Depth,
    pub producers: Option<usize>,
    pub seed: u64,
    pub fault: Option<String>,
}

impl Settings {
    pub fn plan(&self) -> Plan {
        let profile = match self.profile {
            Depth::Quick => Profile::Quick,
            Depth::Ci => Profile::Ci,
            Depth::Deep => Profile::Deep,
        };
        let fault = self.fault.as_deref().and_then(Fault::find);
        Plan { profile, producers: self.producers, seed: self.seed, fault }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::cli) enum Work {
    /// The `nth` of the checks that [`Plan::checks`] gives.
    Model {
        source: Source,
        settings: Settings,
        engine: Engine,
        nth: usize,
    },
    Actors(ActorCheck),
    Weakened(Trial),
    Calls(CallsCheck),
}

impl Work {
    /// As `run`. A core that never returns gives `blank` as a violation, with no trace.
    pub fn run_guarded(
        self,
        blank: Report,
        threads: usize,
        control: Arc<Control>,
    ) -> Result<Done, String> {
        // The comparisons guard themselves, and a scenario file's setup may be of any length.
        if matches!(self, Self::Calls(_) | Self::Model { source: Source { text: Some(_), .. }, .. })
        {
            return self.run(threads, &control);
        }
        watchdog::guard(move || self.run(threads, &control)).unwrap_or_else(|stall| {
            let (property, reason) = (Some(stall.property.to_owned()), Some(stall.message));
            Ok(Report { verdict: Verdict::Violated, property, reason, ..blank }.into())
        })
    }

    /// `Err` says why it could not start.
    fn run(&self, threads: usize, control: &Arc<Control>) -> Result<Done, String> {
        match self {
            Self::Model { source, settings, engine, nth } => {
                let checks = settings.plan().checks(&source.build()?, *engine)?;
                Ok(checks
                    .get(*nth)
                    .ok_or("the plan has no such check")?
                    .run(threads, control)
                    .into())
            }
            Self::Actors(check) => check.run(threads, control),
            Self::Weakened(trial) => trial.run(control).map(Done::from),
            Self::Calls(check) => check.run(control).map(Done::from),
        }
    }
}
