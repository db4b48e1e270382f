//! The search of one scenario, and the replay of its trace.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use corogate_engine::budget::Budget;
use corogate_engine::counterexample::Replayed;
use corogate_engine::model::Violation;
use corogate_engine::verdict::Verdict;
use corogate_loom::model::{self, Builder, host};
use corogate_trace::{Step, Trace};

use crate::{execution, property, sources, sys};

/// The parameter of a trace that holds the scenario's size.
const SIZE: &str = "size";

/// Many times the steps of the longest sound execution.
const MAX_STEPS: usize = 10_000;

/// A small program on the futures layer or the parker.
pub struct Scenario {
    /// Its name on the command line.
    pub name: &'static str,
    /// What it does, in one sentence.
    pub description: &'static str,
    /// Those that it puts at risk.
    pub properties: &'static [&'static str],
    /// Its size in the profiles quick, ci and deep.
    pub sizes: [usize; 3],
    /// Some execution must reach each of these.
    pub(crate) outcomes: &'static [&'static str],
    pub(crate) run: fn(size: usize),
}

/// What a search found.
#[derive(Debug)]
pub struct Checked {
    /// It holds only if the search ended and reached every outcome.
    pub verdict: Verdict,
    /// One sentence on a verdict that is not a pass.
    pub reason: Option<String>,
    /// The execution graphs that it visited.
    pub executions: u64,
    /// The outcomes that a search which ended never saw.
    pub unreached: Vec<String>,
    /// The execution that breaks a property.
    pub trace: Option<Trace>,
}

impl Scenario {
    /// Searches every execution under RC11, on one thread, until the budget stops it.
    pub fn check(&self, size: usize, budget: &Budget) -> Checked {
        let reached = Arc::new(Mutex::new(BTreeSet::new()));
        let (run, seen) = (self.run, reached.clone());
        let body = move || {
            let outcomes = execution::run(|| run(size));
            seen.lock().expect("nothing panics under this lock").extend(outcomes);
        };
        let mut spent = 0;
        let should_stop = |executions: u64| {
            budget.spend(executions.saturating_sub(spent));
            spent = executions;
            budget.stopped().is_some()
        };
        let outcome = host::search(&builder(), sources::PROGRAM, should_stop, body);

        let ended = |verdict, reason| Checked {
            verdict,
            reason,
            executions: outcome.executions,
            unreached: Vec::new(),
            trace: None,
        };
        match outcome.verdict {
            model::Verdict::Holds => {
                let reached = reached.lock().expect("nothing panics under this lock");
                let unreached = self.outcomes.iter().filter(|it| !reached.contains(*it));
                let unreached: Vec<String> = unreached.map(ToString::to_string).collect();
                if unreached.is_empty() {
                    return ended(Verdict::Holds, None);
                }
                let reason = format!("it never reached: {}", unreached.join("; "));
                Checked { unreached, ..ended(Verdict::Vacuous, Some(reason)) }
            }
            model::Verdict::Bounded => ended(Verdict::Bounded, None),
            model::Verdict::Incomplete(why) => {
                let reason = budget.stopped().map_or(why, |stop| format!("cut short by {stop}"));
                ended(Verdict::Incomplete, Some(reason))
            }
            model::Verdict::Violated(trace) => {
                let trace = self.label(*trace, size);
                let reason = trace.message.clone();
                Checked { trace: Some(trace), ..ended(Verdict::Violated, Some(reason)) }
            }
        }
    }

    /// Runs the execution of a trace again. `Err` says what is wrong with the trace.
    pub fn replay(&self, trace: &Trace) -> Result<Replayed, &'static str> {
        let size = trace.parameters.other.get(SIZE).and_then(|size| size.parse().ok());
        let size = size.filter(|size| (1..=self.sizes[2]).contains(size));
        let (run, size) = (self.run, size.ok_or("it has no size that its scenario runs at")?);
        let body = move || _ = execution::run(|| run(size));
        let replayed = host::replay(&builder(), sources::PROGRAM, trace, body);
        Ok(match replayed.ok_or("it has no script of its choices")? {
            host::Replayed::Passes => Replayed::Passes,
            host::Replayed::Fails(again) => {
                let known = property::ALL.into_iter().find(|name| *name == again.property);
                let property = known.unwrap_or("a property");
                Replayed::StillFails(Violation { property, message: again.message })
            }
            host::Replayed::Diverges(again) => Replayed::DoesNotFit {
                step: first_difference(&trace.steps, &again.steps),
                reason: "the code does not offer the recorded choice".to_owned(),
            },
        })
    }

    fn label(&self, mut trace: Trace, size: usize) -> Trace {
        trace.scenario = self.name.to_owned();
        trace.description = self.description.to_owned();
        trace.parameters.other.insert(SIZE.to_owned(), size.to_string());
        sys::decode_words(&mut trace);
        trace
    }
}

fn builder() -> Builder {
    let mut builder = Builder::exhaustive();
    builder.max_branches = MAX_STEPS;
    builder.min_rounds = execution::RUN_BUDGET;
    builder
}

/// The number of the first recorded step that its thread did not take again, or else of the last.
fn first_difference(recorded: &[Step], replayed: &[Step]) -> usize {
    let mut left: Vec<&Step> = replayed.iter().collect();
    let differs = recorded.iter().position(|step| {
        let next = left.iter().position(|again| again.thread == step.thread);
        next.map(|index| left.remove(index)).is_none_or(|again| again.kind != step.kind)
    });
    differs.map_or(recorded.len(), |index| index + 1)
}
