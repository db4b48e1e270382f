//! The data of a counterexample. Indices count from 0; views number steps from 1.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic;

use serde::{Deserialize, Serialize};

use crate::Location;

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
    /// Why real hardware may be unable to run this execution.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub possibly_spurious: Option<String>,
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

/// What found a failure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Engine {
    /// An exhaustive search of states.
    #[default]
    Stateright,
    /// A search of executions under weak memory.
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
    /// Any other setting that a replay needs.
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

/// A word of shared memory.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Word {
    /// Such as `gate[1]`.
    pub name: String,
    /// Its value before the first step.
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

/// One indivisible action of one thread.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    /// Index into [`Trace::threads`].
    pub thread: usize,
    /// Index into [`Trace::calls`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<usize>,
    /// What sort of action it is.
    pub kind: StepKind,
    /// The operation's own name, such as `fetch_or`; may be empty.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub operation: String,
    /// A name for the place in the code that survives moved lines, such as `gate.request`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub site: String,
    /// Index into [`Trace::words`]. Every read and write has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub word: Option<usize>,
    /// The value read, which every read has, or the value that a store replaced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<Value>,
    /// The value written, which every write has, or the alternative that a choice took.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<Value>,
    /// The memory ordering that took effect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ordering: Option<Ordering>,
    /// The source line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    /// Words for the reader: see each [`StepKind`]. On a read or a write, a remark.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// The other thread of a send, a delivery or a wake.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub peer: Option<usize>,
    /// The write that a read saw, or the send behind a delivery; see [`Trace::link_reads`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saw: Option<Origin>,
    /// For a stale read: the index of the newer write that it did not see.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missed: Option<usize>,
    /// Whether the planted fault changed this step.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub faulted: bool,
}

/// What sort of action a step is.
///
/// A block, a wake or a note may also name a word. It then reads the word if it has a `before`,
/// and writes it if it has an `after`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StepKind {
    /// Reads a word.
    Load,
    /// Writes a word.
    Store,
    /// Reads and writes a word at once, as a successful compare-exchange does.
    ReadModifyWrite,
    /// Reads a word and finds another value than it expected.
    FailedCompareExchange,
    /// A memory fence.
    Fence,
    /// Waits on a platform primitive. The text completes "blocks on …".
    Block,
    /// Signals a platform primitive, or returns from one. The text is a phrase such as
    /// `rings the doorbell`.
    Wake,
    /// Takes one of several alternatives. The text says which.
    Choice,
    /// Sends the message that the text names.
    Send,
    /// Receives the message that the text names.
    Deliver,
    /// Anything else. The text is a phrase such as `destroys frame f1`.
    #[default]
    Note,
}

/// Where a value that was read came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    /// The word's initial value.
    Initial,
    /// The step with this index.
    Step(usize),
}

/// A memory ordering; convert from [`std::sync::atomic::Ordering`] with `into`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Ordering {
    /// Orders nothing.
    Relaxed,
    /// Later accesses stay after it.
    Acquire,
    /// Earlier accesses stay before it.
    Release,
    /// Both acquire and release.
    AcqRel,
    /// Also part of one total order.
    SeqCst,
}

impl From<atomic::Ordering> for Ordering {
    fn from(ordering: atomic::Ordering) -> Self {
        match ordering {
            atomic::Ordering::Relaxed => Self::Relaxed,
            atomic::Ordering::Acquire => Self::Acquire,
            atomic::Ordering::Release => Self::Release,
            atomic::Ordering::AcqRel => Self::AcqRel,
            _ => Self::SeqCst,
        }
    }
}

impl fmt::Display for Ordering {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl Step {
    /// The word that this step read, and the value it got.
    pub(crate) fn read(&self) -> Option<(usize, &Value)> {
        self.word.zip(self.before.as_ref()).filter(|_| self.kind != StepKind::Store)
    }

    /// The word that this step wrote, and the value it left.
    pub(crate) fn written(&self) -> Option<(usize, &Value)> {
        let only_reads = matches!(self.kind, StepKind::Load | StepKind::FailedCompareExchange);
        self.word.zip(self.after.as_ref()).filter(|_| !only_reads)
    }
}

/// A `u64` as a decimal string, because JavaScript rounds numbers above 2^53.
mod decimal {
    use serde::de::{Error, Unexpected};
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(number: &u64, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(number)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<u64, D::Error> {
        let text = String::deserialize(input)?;
        let expected = &"an unsigned 64-bit decimal number";
        text.parse().map_err(|_| Error::invalid_value(Unexpected::Str(&text), expected))
    }

    pub mod optional {
        use serde::{Deserialize, Deserializer, Serialize, Serializer};

        #[derive(Serialize, Deserialize)]
        struct Decimal(#[serde(with = "super")] u64);

        pub fn serialize<S: Serializer>(number: &Option<u64>, out: S) -> Result<S::Ok, S::Error> {
            number.map(Decimal).serialize(out)
        }

        pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Option<u64>, D::Error> {
            Ok(Option::<Decimal>::deserialize(input)?.map(|decimal| decimal.0))
        }
    }
}
