//! What `check --json` prints and `report` reads.

use std::fmt;

use corogate_engine::memory::MemoryModel;
use corogate_engine::verdict::Verdict;
use corogate_suite::check::Report;
use corogate_trace::{Engine, Location, TextOptions, Trace};
use serde::{Deserialize, Serialize};

use crate::cli::exit::Exit;
use crate::cli::scenario_path;

/// Begins the reason of a job that a stop kept from running.
pub const NOT_STARTED: &str = "not started";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Results {
    pub checks: Vec<Entry>,
    pub plan: Identity,
    pub shard: Option<Shard>,
    /// The limit or signal that ended the run.
    pub stopped_by: Option<String>,
    /// What was left out, and why.
    pub notes: Vec<String>,
    pub seconds: f64,
}

/// The whole of what was asked for, of which a shard runs a part.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    /// A hash of the checks, the version and the core's source.
    pub id: String,
    pub checks: usize,
    pub profile: String,
    pub seed: u64,
    pub fault: Option<String>,
}

/// Part `index` of `count`, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

impl Shard {
    pub const WHOLE: Self = Self { index: 1, count: 1 };
    pub const MAX_COUNT: usize = 1024;

    pub fn is_valid(self) -> bool {
        (1..=self.count).contains(&self.index) && self.count <= Self::MAX_COUNT
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.index, self.count)
    }
}

/// One check. It holds all that a report shows, so merging shards needs no trace files.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub scenario: String,
    /// The path of its scenario file, if it has one.
    pub file: Option<String>,
    pub engine: Engine,
    pub producers: usize,
    pub verdict: Verdict,
    pub property: Option<String>,
    pub states: u64,
    pub seconds: f64,
    /// The path of the saved trace.
    pub trace: Option<String>,
    /// Its place in the whole plan, from 0.
    pub index: usize,
    pub word_bits: u32,
    /// See [`Results::from_json`] for results that lack it.
    #[serde(default = "sequential")]
    pub memory: MemoryModel,
    pub seed: Option<u64>,
    pub fault: Option<String>,
    pub method: String,
    pub reason: Option<String>,
    pub unreached: Vec<String>,
    pub counterexample: Option<Counterexample>,
    /// For a file that has failed its own lines under a fault: its verdict on the sound core.
    pub without_fault: Option<Verdict>,
    /// For a scenario file that has not passed: its path, and the line likeliest to be at fault.
    pub scenario_location: Option<Location>,
}

fn sequential() -> MemoryModel {
    MemoryModel::Sc
}

/// What a run says of its planted fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultResult {
    Caught,
    Missed,
    /// A check failed, but it does so on the sound core too.
    FailsAnyway,
    /// A search that could tell was cut short.
    Undecided,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Counterexample {
    pub steps: usize,
    /// The source line that is likeliest to be at fault.
    pub location: Option<Location>,
    /// What `trace show` prints.
    pub text: String,
}

impl Counterexample {
    fn of(trace: &Trace) -> Self {
        let text = trace.to_text(&TextOptions { steps_flag: true, ..TextOptions::default() });
        Self {
            steps: trace.steps.len(),
            location: trace.telling_location().cloned(),
            text: text.unwrap_or_else(|cause| format!("The trace cannot be shown: {cause}\n")),
        }
    }
}

impl Entry {
    /// `path` is that of the scenario's file, if it has one.
    pub fn new(index: usize, seed: Option<u64>, report: &Report, path: Option<&str>) -> Self {
        let scenario_location = path.zip(report.reason.as_ref()).map(|(path, reason)| {
            scenario_path::line_at_fault(path, reason, report.trace.as_ref())
        });
        let Report { scenario, property, fault, method, reason, unreached, .. } = report.clone();
        Self {
            scenario,
            file: path.map(str::to_owned),
            engine: report.engine,
            producers: report.producers,
            verdict: report.verdict,
            property,
            states: report.states,
            seconds: rounded(report.seconds),
            trace: None,
            index,
            word_bits: report.word_bits,
            memory: report.memory,
            seed,
            fault,
            method,
            reason,
            unreached,
            counterexample: report.trace.as_ref().map(Counterexample::of),
            without_fault: None,
            scenario_location,
        }
    }

    fn has_failed(&self) -> bool {
        matches!(self.verdict, Verdict::Violated | Verdict::Vacuous)
    }

    fn fails_anyway(&self) -> bool {
        self.without_fault.is_some_and(|sound| sound == self.verdict || sound == Verdict::Violated)
    }

    pub fn was_started(&self) -> bool {
        !self.reason.as_ref().is_some_and(|reason| reason.starts_with(NOT_STARTED))
    }

    /// Tells it from the other checks of its scenario.
    pub fn label(&self) -> String {
        let producers = super::console::counted(self.producers, "producer");
        let seed = self.seed.map(|seed| format!(", seed {seed}")).unwrap_or_default();
        let memory = if self.is_exhaustive_and_weak() { ", weak memory" } else { "" };
        format!("{}, {producers}, {}-bit{seed}{memory}", self.engine, self.word_bits)
    }

    /// The path of its scenario file, if it has one and has not passed.
    pub fn failed_file(&self) -> Option<&str> {
        self.scenario_location.as_ref().map(|location| location.file.as_str())
    }

    pub fn is_exhaustive_and_weak(&self) -> bool {
        matches!(self.engine, Engine::Stateright | Engine::Graph)
            && self.memory == MemoryModel::Rc11
    }
}

/// The outcomes that every bounded or sampled search of one scenario has missed, where no
/// exhaustive one has settled them.
fn missed_by_all(entries: &[Entry]) -> Vec<&str> {
    // An actor model has outcomes of its own.
    let entries: Vec<_> = entries.iter().filter(|it| it.engine != Engine::Actors).collect();
    let is_partial = |it: &&Entry| matches!(it.verdict, Verdict::Bounded | Verdict::Sampled);
    match entries.first() {
        Some(first) if entries.iter().all(is_partial) => {
            let by_all = |name: &&String| entries.iter().all(|it| it.unreached.contains(name));
            first.unreached.iter().filter(by_all).map(String::as_str).collect()
        }
        _ => Vec::new(),
    }
}

/// To a millisecond.
pub fn rounded(seconds: f64) -> f64 {
    (seconds * 1e3).round() / 1e3
}

impl Results {
    /// Stored results may have no `memory`. In those, only loom's checks were under weak memory.
    pub fn from_json(text: &str) -> serde_json::Result<Self> {
        let mut results: Self = serde_json::from_str(text)?;
        for entry in results.checks.iter_mut().filter(|entry| entry.engine == Engine::Loom) {
            entry.memory = MemoryModel::Rc11;
        }
        Ok(results)
    }

    pub fn count(&self, verdict: Verdict) -> usize {
        self.checks.iter().filter(|entry| entry.verdict == verdict).count()
    }

    /// The checks whose failure is the planted fault's doing.
    pub fn caught_by(&self) -> impl Iterator<Item = &Entry> {
        self.checks.iter().filter(|entry| entry.has_failed()).filter(|entry| {
            // One engine may find on the sound core what another has missed there.
            let mut peers = self.checks.iter().filter(|other| other.scenario == entry.scenario);
            match entry.without_fault {
                None => true,
                Some(Verdict::Incomplete) => false,
                Some(_) => !peers.any(|peer| peer.verdict == entry.verdict && peer.fails_anyway()),
            }
        })
    }

    /// None if no fault was planted.
    pub fn fault_result(&self) -> Option<FaultResult> {
        self.plan.fault.as_ref()?;
        let is_open = |entry: &Entry| entry.has_failed() || entry.verdict == Verdict::Incomplete;
        Some(if self.caught_by().next().is_some() {
            FaultResult::Caught
        } else if self.checks.iter().any(Entry::fails_anyway) {
            FaultResult::FailsAnyway
        } else if self.checks.iter().any(is_open) {
            FaultResult::Undecided
        } else {
            FaultResult::Missed
        })
    }

    /// The checks of each scenario.
    pub fn by_scenario(&self) -> impl Iterator<Item = &[Entry]> {
        self.checks.chunk_by(|a, b| a.scenario == b.scenario)
    }

    /// The [`missed_by_all`] of each scenario, under its name.
    pub fn never_reached(&self) -> Vec<String> {
        let mut missed = Vec::new();
        for entries in self.by_scenario() {
            let scenario = &entries[0].scenario;
            missed.extend(missed_by_all(entries).iter().map(|it| format!("{scenario}: {it}")));
        }
        missed
    }

    /// What one scenario's checks have left open, so that the run is no pass.
    ///
    /// Only a file's outcomes count, since those of a built-in scenario are known to be reachable.
    /// Another shard may reach them, and a run with a fault asks only whether that is caught.
    pub fn undecided<'a>(&self, entries: &'a [Entry]) -> Vec<&'a str> {
        let is_whole = self.shard.is_none_or(|shard| shard == Shard::WHOLE);
        let counts = entries[0].file.is_some() && is_whole && self.plan.fault.is_none();
        if counts { missed_by_all(entries) } else { Vec::new() }
    }

    /// A finding stands however much else was cut short. With a fault, exit 1 means caught.
    pub fn exit(&self) -> Exit {
        match self.fault_result() {
            Some(FaultResult::FailsAnyway) => return Exit::BadInput,
            Some(FaultResult::Undecided) => return Exit::CutShort,
            _ => {}
        }
        let has = |exit: Exit| self.checks.iter().any(|it| it.verdict.exit_code() == exit as u8);
        let is_undecided = self.by_scenario().any(|entries| !self.undecided(entries).is_empty());
        if has(Exit::Found) {
            Exit::Found
        } else if has(Exit::CutShort) || is_undecided {
            Exit::CutShort
        } else {
            Exit::NothingFound
        }
    }

    /// For each broken property, the check with the shortest trace. One bug breaks many checks, but
    /// each scenario file may have a bug of its own.
    pub fn clearest_violations(&self) -> Vec<&Entry> {
        let mut found: Vec<_> =
            self.checks.iter().filter(|it| it.counterexample.is_some()).collect();
        // An actor model's steps are whole calls, and have no source lines.
        let steps = |entry: &Entry| entry.counterexample.as_ref().map(|it| it.steps);
        found.sort_by_key(|it| {
            (&it.property, it.failed_file(), it.engine == Engine::Actors, steps(it))
        });
        found.dedup_by_key(|entry| (&entry.property, entry.failed_file()));
        found.sort_by_key(|entry| entry.index);
        found
    }
}
