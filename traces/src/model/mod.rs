//! The data of a counterexample. Indices count from 0; views number steps from 1.

mod step;

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Location, decimal};
pub use step::{Ordering, Origin, Step, StepKind};

/// One execution that breaks a property, with all that is needed to show and to replay it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Trace {
    /// The scenario's name.
    pub scenario: String,
    /// What the scenario does, in one sentence.
    pub description: String,
    /// The engine that found the failure.
    pub engine: Engine,
    /// The size and settings of the scenario.
    pub parameters: Parameters,
    /// The scenario itself, where it came from a file or a fuzzer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scenario_text: Option<String>,
    /// The fault that was planted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
    /// The seed of a random search.
    #[serde(default, skip_serializing_if = "Option::is_none", with = "decimal::optional")]
    pub seed: Option<u64>,
    /// The name of the property that broke.
    pub property: String,
    /// What the check found, in one sentence.
    pub message: String,
    /// The line of the assertion or panic that failed, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed_at: Option<Location>,
    /// For a data race: the two accesses that nothing orders, the earlier step first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data_race: Option<[usize; 2]>,
    /// For a liveness failure: who never makes progress.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub starved: Vec<Starved>,
    /// What a finished search for stronger orderings found; `None` if there was no such search.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cure: Option<Cure>,
    /// Present exactly if the trace was recorded in version 1 of the format.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version_1: Option<Version1>,
    /// The threads or actors, in the order of their columns.
    pub threads: Vec<Thread>,
    /// The shared words.
    pub words: Vec<Word>,
    /// The calls that the steps belong to.
    pub calls: Vec<Call>,
    /// The steps, in the order they ran.
    pub steps: Vec<Step>,
    /// For a liveness failure: the step that follows the last one, for ever.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loop_start: Option<usize>,
    /// Source text by file and line; see [`Trace::embed_sources`].
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub sources: BTreeMap<String, BTreeMap<u32, String>>,
}

/// Who never makes progress in the loop of a liveness failure.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Starved {
    /// Index into [`Trace::threads`].
    Thread(usize),
    /// Something that has no column of its own, such as `task t2`.
    Task(String),
}

/// The result of a search for stronger orderings that ran to its end.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cure {
    /// The check holds with all of these changes, of which there is at least one.
    Strengthen(Vec<Strengthening>),
    /// No stronger ordering makes the check hold.
    NoneFound,
}

/// One ordering in the source that a [`Cure`] changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Strengthening {
    /// The line to edit.
    pub location: Location,
    /// Which ordering of that line, such as `store` or `failed compare_exchange`; may be empty.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub operation: String,
    /// The ordering in this trace.
    pub from: Ordering,
    /// The ordering under which the check holds.
    pub to: Ordering,
}

/// What only a trace of version 1 has.
///
/// Its reads were matched to writes by value and its stores all land last. The `memory` in
/// [`Parameters::other`] is absent for sequential consistency, or else `weak` or `loom`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Version1 {
    /// Why real hardware may be unable to run this execution.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub possibly_spurious: Option<String>,
}

/// What found a failure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Engine {
    /// An exhaustive search of states.
    #[default]
    Stateright,
    /// An exhaustive search of execution graphs, as `corogate-loom` runs.
    Graph,
    /// loom's search of executions under weak memory.
    Loom,
    /// Random schedules.
    Shuttle,
    /// A model of calls and messages.
    Actors,
    /// The comparison with the reference spec, in whole calls on one thread.
    Calls,
    /// The fuzzer.
    Fuzz,
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Stateright => "stateright",
            Self::Graph => "graph",
            Self::Loom => "loom",
            Self::Shuttle => "shuttle",
            Self::Actors => "actors",
            Self::Calls => "calls",
            Self::Fuzz => "fuzz",
        })
    }
}

/// The size and settings of a scenario.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Parameters {
    /// How many producers ran, if the scenario has any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub producers: Option<usize>,
    /// Any other setting that a replay needs. `memory` is the memory model: `rc11` or `sc`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub other: BTreeMap<String, String>,
}

/// A thread or an actor.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Thread {
    /// Such as `producer 1`.
    pub name: String,
    /// Its state after the last step.
    pub ending: Ending,
}

/// The state of a thread after the last step.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    /// It ran to its end.
    Finished,
    /// It could take another step.
    #[default]
    Runnable,
    /// It waits. The text completes "blocked on …", as `the doorbell` does.
    Blocked(String),
}

/// A word of shared memory, a cell or a lock.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Word {
    /// Such as `gate[1]`.
    pub name: String,
    /// Its value before the first step. Views leave it out if no step shows a value there.
    pub initial: Value,
}

/// The content of a word.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Value {
    /// The bits. Files hold them as a decimal string, which JavaScript reads exactly.
    #[serde(with = "decimal")]
    pub number: u64,
    /// What they mean, such as `IdleArmed+Requested gen=1`: flags joined by `+`, then fields.
    /// Views show the number where this is empty.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
}

impl Value {
    /// A number and its meaning.
    pub fn new(number: u64, text: impl Into<String>) -> Self {
        Self { number, text: text.into() }
    }
}

impl From<u64> for Value {
    fn from(number: u64) -> Self {
        Self::new(number, "")
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.text.is_empty() { self.number.fmt(f) } else { f.pad(&self.text) }
    }
}

/// A call made by one thread. Views place it at its steps, so give a call that has no atomic
/// step a [`StepKind::Note`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Call {
    /// Index into [`Trace::threads`].
    pub thread: usize,
    /// Such as `notify w1 e1`.
    pub label: String,
    /// Such as `idle-wake`; empty if it returned nothing, and `None` if it never returned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<String>,
}
