//! The `LOOM_*` variables.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use super::Builder;

pub fn builder() -> Result<Builder, String> {
    let default = Builder::exhaustive();
    Ok(Builder {
        max_branches: number("LOOM_MAX_BRANCHES")?.unwrap_or(default.max_branches),
        max_permutations: number("LOOM_MAX_PERMUTATIONS")?,
        max_duration: number("LOOM_MAX_DURATION")?.map(|secs| Duration::from_secs(secs as u64)),
        preemption_bound: number("LOOM_MAX_PREEMPTIONS")?,
        min_rounds: number("LOOM_MIN_ROUNDS")?.unwrap_or(default.min_rounds),
        checkpoint_file: path("LOOM_CHECKPOINT_FILE"),
        log: text("LOOM_LOG").is_some(),
        ..default
    })
}

/// `LOOM_TRACE_DIR`, or else a folder in the target directory that the test was built in.
pub fn trace_folder() -> PathBuf {
    path("LOOM_TRACE_DIR").unwrap_or_else(|| {
        let program = env::current_exe().unwrap_or_default();
        let target = program.ancestors().find(|folder| folder.join("CACHEDIR.TAG").exists());
        target.map_or_else(env::temp_dir, PathBuf::from).join("corogate-loom")
    })
}

/// A variable that is empty counts as unset.
pub fn text(name: &str) -> Option<String> {
    let value = env::var_os(name)?.to_string_lossy().trim().to_owned();
    (!value.is_empty()).then_some(value)
}

fn path(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn number(name: &str) -> Result<Option<usize>, String> {
    let parse = |value: String| {
        value.parse().map_err(|_| format!("`{name}` is {value:?}, but must be a whole number"))
    };
    text(name).map(parse).transpose()
}
