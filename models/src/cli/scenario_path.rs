//! Where a scenario file lies, so that a finding can point back at it.

use std::env;
use std::path::{self, Path, PathBuf};

use corogate_suite::scenario_file;
use corogate_trace::{Engine, Location, Trace};

/// The key of a trace's parameter. Without it, the path is the scenario's name.
const PARAMETER: &str = "file";

/// `path` from the current folder, so that a finding does not name the machine's own folders.
pub(super) fn relative(path: &Path) -> String {
    let from_here = || pathdiff::diff_paths(path::absolute(path).ok()?, env::current_dir().ok()?);
    from_here().as_deref().unwrap_or(path).to_string_lossy().into_owned()
}

pub(super) fn record(trace: &mut Trace, path: &str) {
    if trace.scenario != path {
        trace.parameters.other.insert(PARAMETER.to_owned(), path.to_owned());
    }
}

/// The path of the file that a trace was made from, from the folder in which it was checked.
pub(super) fn recorded(trace: &Trace) -> Option<&Path> {
    let path = trace.parameters.other.get(PARAMETER).unwrap_or(&trace.scenario);
    trace.scenario_text.is_some().then_some(Path::new(path))
}

/// The file that a trace was made from, if it is there and differs from the trace's copy.
pub(super) fn changed_since(trace: &Trace) -> Option<PathBuf> {
    // A fuzzer writes or shrinks its own scenario.
    let saved = trace.scenario_text.as_ref().filter(|_| trace.engine != Engine::Fuzz)?;
    let path = recorded(trace)?.to_owned();
    if !path.is_file() {
        return None;
    }
    let is_same = match scenario_file::read_all(&[&path]) {
        Ok(scenarios) => scenarios[0].text.as_ref() == Some(saved),
        Err(_) => false,
    };
    (!is_same).then_some(path)
}

/// The line that a check's `reason` names, or else that of its trace's last call, or else the first.
pub(super) fn line_at_fault(path: &str, reason: &str, trace: Option<&Trace>) -> Location {
    let last_call = || {
        let trace = trace?;
        let mut calls = trace.steps.iter().rev().filter_map(|step| trace.calls.get(step.call?));
        calls.find_map(|call| line_named_in(&call.label))
    };
    Location { file: path.to_owned(), line: line_named_in(reason).or_else(last_call).unwrap_or(1) }
}

/// Every message and call of a scenario file names its place as `line N`.
fn line_named_in(text: &str) -> Option<u32> {
    text.split("line ").skip(1).find_map(|rest| {
        let digits = rest.split(|c: char| !c.is_ascii_digit()).next()?;
        digits.parse().ok()
    })
}
