//! Version 1 of the format, and its migration.
//!
//! The checksum depends on these fields and their order. The types inside them have only gained
//! optional fields and new kinds since.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Call, Engine, Parameters, Step, Thread, Trace, Version1, Word, decimal};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Stored {
    scenario: String,
    description: String,
    engine: Engine,
    parameters: Parameters,
    #[serde(skip_serializing_if = "Option::is_none")]
    scenario_text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fault: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none", with = "decimal::optional")]
    seed: Option<u64>,
    property: String,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    possibly_spurious: Option<String>,
    threads: Vec<Thread>,
    words: Vec<Word>,
    calls: Vec<Call>,
    steps: Vec<Step>,
    #[serde(skip_serializing_if = "Option::is_none")]
    loop_start: Option<usize>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    sources: BTreeMap<String, BTreeMap<u32, String>>,
}

impl From<Stored> for Trace {
    fn from(stored: Stored) -> Self {
        Self {
            scenario: stored.scenario,
            description: stored.description,
            engine: stored.engine,
            parameters: stored.parameters,
            scenario_text: stored.scenario_text,
            fault: stored.fault,
            seed: stored.seed,
            property: stored.property,
            message: stored.message,
            threads: stored.threads,
            words: stored.words,
            calls: stored.calls,
            steps: stored.steps,
            loop_start: stored.loop_start,
            sources: stored.sources,
            version_1: Some(Version1 { possibly_spurious: stored.possibly_spurious }),
            ..Self::default()
        }
    }
}
