//! Checking one scenario.

use std::fmt;
use std::num::NonZero;
use std::sync::Arc;

use corogate_engine::budget::Budget;
use corogate_seq::play::{CoreSide, MakeCore};
use corogate_trace::Trace;

use crate::model::{Action, System, breach};
use crate::monitor::{Breach, Outcome};
use crate::scenarios::Scenario;
use crate::search::{breadth_first, completed, shortest, survey};
use crate::{Error, record, witness};

/// The property that breaks when the real core plays a witness differently from the model.
pub const CORE_MATCHES_SPEC: &str = "core-matches-spec";

/// The most threads that a check uses, however many are asked for.
const MAX_THREADS: usize = 256;

/// How to check. Start from [`Options::default`].
#[derive(Clone)]
pub struct Options<'a> {
    /// From 1 to [`MAX_PRODUCERS`](crate::MAX_PRODUCERS); by default the scenario's `quick` size.
    pub producers: Option<usize>,
    /// By default one for each core, and at most 256.
    pub threads: Option<NonZero<usize>>,
    /// The name of one of [`faults`](crate::faults).
    pub fault: Option<&'a str>,
    /// Counts each state that is checked. Another thread can stop the check with it.
    pub budget: Arc<Budget>,
    /// The core that witnesses are played on; by default the one that ships.
    pub core: MakeCore<'a>,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self {
            producers: None,
            threads: None,
            fault: None,
            budget: Arc::default(),
            core: &CoreSide::shipped,
        }
    }
}

impl fmt::Debug for Options<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options")
            .field("producers", &self.producers)
            .field("threads", &self.threads)
            .field("fault", &self.fault)
            .finish_non_exhaustive()
    }
}

/// How a check ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Every state was checked, every outcome was reached, and the core agreed on each witness.
    Holds,
    /// A property broke. Unless the check was stopped, the trace has the fewest producers and then
    /// the fewest deliveries, and is the same on every run.
    Violated(Box<Trace>),
    /// No property broke, but an outcome was never reached.
    Vacuous,
    /// It was stopped before it could tell.
    Stopped,
}

/// A run that reaches an outcome and then goes on to its end.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Witness {
    /// The outcome's name.
    pub outcome: &'static str,
    /// A `.seq` file with every result written in. The core has played it.
    pub text: String,
}

/// What a check found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// How it ended.
    pub verdict: Verdict,
    /// How many producers ran.
    pub producers: usize,
    /// Distinct states, counting as one those that differ only in the order of like producers.
    /// It is the same on every run that holds or is vacuous.
    pub states: u64,
    /// The scenario's outcomes that were reached.
    pub reached: Vec<&'static str>,
    /// Those that were not, or not before the search ended.
    pub missed: Vec<&'static str>,
    /// One for each outcome that was reached, if the verdict is holds or vacuous.
    pub witnesses: Vec<Witness>,
}

/// Checks every state of a scenario, and plays a witness of each outcome on the real core.
///
/// # Errors
/// If the scenario or the fault is unknown, or the number of producers is out of range.
pub fn check(scenario: &str, options: &Options<'_>) -> Result<Report, Error> {
    let scenario = Scenario::named(scenario)?;
    let producers = options.producers.unwrap_or(scenario.producers.quick);
    let system = System::new(scenario, producers, options.fault)?;
    let threads = options.threads.or_else(|| std::thread::available_parallelism().ok());
    let threads = threads.map_or(1, NonZero::get).min(MAX_THREADS);
    let stop = || options.budget.stopped().is_some();

    let survey = survey(&system, threads, &options.budget);
    let (reached, missed): (Vec<_>, Vec<_>) =
        scenario.required(producers).partition(|it| survey.outcomes.contains(*it as u32));
    let mut witnesses = Vec::new();
    let verdict = match survey.failure {
        Some(path) => Verdict::Violated(Box::new(counterexample(system, path, &stop))),
        None if survey.cut_short => Verdict::Stopped,
        None => match play_witnesses(&system, &reached, options.core, &stop, &mut witnesses) {
            Err(trace) => Verdict::Violated(trace),
            Ok(()) if witnesses.len() < reached.len() => Verdict::Stopped,
            Ok(()) if missed.is_empty() => Verdict::Holds,
            Ok(()) => Verdict::Vacuous,
        },
    };
    let names = |outcomes: Vec<Outcome>| outcomes.into_iter().map(Outcome::name).collect();
    let (states, reached, missed) = (survey.states, names(reached), names(missed));
    Ok(Report { verdict, producers, states, reached, missed, witnesses })
}

/// The smallest failure, or the one that is known if the search for that is stopped.
fn counterexample(system: System, known: Vec<Action>, stop: &dyn Fn() -> bool) -> Trace {
    let smallest = (1..=system.producers()).map(|size| system.resized(size)).find_map(|smaller| {
        let path = shortest(&smaller, stop, |_, _, next| breach(next).is_some())?;
        Some((smaller, path))
    });
    let (system, path) = smallest.unwrap_or((system, known));
    let Breach(property, message) = breach(&system.run(&path)).expect("the path fails");
    record::trace(&system, &path, property.name(), message)
}

/// Each outcome's witness has the fewest producers that reach it.
fn play_witnesses(
    system: &System,
    outcomes: &[Outcome],
    core: MakeCore<'_>,
    stop: &dyn Fn() -> bool,
    witnesses: &mut Vec<Witness>,
) -> Result<(), Box<Trace>> {
    let mut wanted = outcomes.to_vec();
    for size in 1..=system.producers() {
        let system = system.resized(size);
        let mut paths = Vec::new();
        breadth_first(&system, stop, |_, _, next, path| {
            let reached = wanted.extract_if(.., |it| next.history.outcomes.contains(*it as u32));
            paths.extend(reached.map(|outcome| (outcome, path())));
            wanted.is_empty()
        });
        for (outcome, path) in paths {
            let path = completed(&system, path);
            let script = witness::script(&system, &path);
            if witness::difference(&script, core).is_some() {
                return Err(Box::new(first_difference(&system, &path, core)));
            }
            let (scenario, outcome) = (system.scenario.name, outcome.name());
            let text = format!("# Scenario {scenario} reaches {outcome}.\n{script}");
            witnesses.push(Witness { outcome, text });
        }
    }
    Ok(())
}

/// The trace of a witness, up to the step at which the core differs.
fn first_difference(system: &System, path: &[Action], core: MakeCore<'_>) -> Trace {
    let found = (0..=path.len())
        .map(|end| &path[..end])
        .find_map(|path| Some((path, witness::difference(&witness::script(system, path), core)?)));
    let (path, message) =
        found.unwrap_or((path, "the core differs from the model on some runs only".to_owned()));
    record::trace(system, path, CORE_MATCHES_SPEC, message)
}
