//! Splitting a plan over machines.

use std::collections::HashMap;
use std::hash::Hasher;

use corogate_suite::plan::Plan;
use fnv::FnvHasher;

use super::job::Job;
use crate::cli::output::results::{Identity, Shard};

pub fn parse(text: &str) -> Result<Shard, String> {
    let shard = text.split_once('/').and_then(|(index, count)| {
        Some(Shard { index: index.parse().ok()?, count: count.parse().ok()? })
    });
    let expected = format!("expected I/N with 1 <= I <= N <= {}, such as 2/8", Shard::MAX_COUNT);
    shard.filter(|shard| shard.is_valid()).ok_or(expected)
}

/// The indices of a shard's jobs, in order. Jobs of a kind cost about the same, so each kind is
/// dealt out in turn: every shard gets its share of the large searches and of the seeds.
pub fn indices(jobs: &[Job], shard: Shard) -> Vec<usize> {
    let mut seen = HashMap::new();
    let kinds = jobs.iter().enumerate().map(|(index, job)| {
        let nth = seen.entry((&job.blank.scenario, job.blank.engine)).or_insert(0);
        *nth += 1;
        (job.blank.engine as u8, *nth, index)
    });
    let mut sorted: Vec<_> = kinds.collect();
    sorted.sort_unstable();
    let own = sorted.into_iter().skip(shard.index - 1).step_by(shard.count);
    let mut indices: Vec<_> = own.map(|(.., index)| index).collect();
    indices.sort_unstable();
    indices
}

/// The same on every machine that runs the same checks on the same core.
pub fn identity(jobs: &[Job], plan: &Plan) -> Identity {
    let checks: Vec<_> = jobs.iter().map(|job| (&job.work, &job.blank)).collect();
    let checks = serde_json::to_string(&checks).expect("every key is a string");
    let core = corogate_core::SOURCES.iter().map(|(_, text)| *text);
    // FNV-1a, because the standard hasher may differ between builds. Git may add carriage returns.
    let mut hasher = FnvHasher::default();
    for text in core.chain([env!("CARGO_PKG_VERSION"), &checks]) {
        hasher.write(text.replace('\r', "").as_bytes());
    }
    Identity {
        id: format!("{:016x}", hasher.finish()),
        checks: jobs.len(),
        profile: format!("{:?}", plan.profile).to_lowercase(),
        seed: plan.seed,
        fault: plan.fault.clone(),
    }
}
