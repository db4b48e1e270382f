//! The source text behind a trace's lines. It comes from the program, so that it is what ran.

use corogate_loom::model::host::Program;

use crate::sys;

pub const PROGRAM: Program = Program { read, name: sys::word_name };

macro_rules! files {
    ($($name:literal),*) => { &[$(($name, include_str!($name))),*] };
}

/// The files of this crate that take steps.
const OWN: &[(&str, &str)] = files![
    "execution.rs",
    "scenarios/closing.rs",
    "scenarios/completions.rs",
    "scenarios/joins.rs",
    "scenarios/parker.rs",
    "scenarios/parts.rs",
    "scenarios/runtimes.rs",
    "scenarios/wakes.rs",
    "sys/memory.rs",
    "sys/thread.rs",
    "tracked.rs"
];

fn read(file: &str) -> Option<String> {
    let file = file.replace('\\', "/");
    let (package, inside) = file.rsplit_once("src/")?;
    let folder = package.trim_end_matches('/').rsplit('/').next()?;
    let files = match folder.trim_start_matches("corogate-").split('-').next()? {
        "core" => corogate_core::SOURCES,
        "futures" => OWN,
        _ => return None,
    };
    files.iter().find(|(name, _)| *name == inside).map(|(_, text)| text.to_string())
}
