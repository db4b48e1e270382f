//! The source text behind a trace's lines.
//!
//! It comes from the program itself, so that an installed binary has it and it is what ran.

use crate::{faults, scenarios};

/// `file` is a path that the compiler has given one of our own files.
pub fn text_of(file: &str) -> Option<&'static str> {
    let file = file.replace('\\', "/");
    let (package, inside) = split(&file);
    let files = match package.trim_start_matches("corogate-").split('-').next()? {
        "core" => corogate_core::SOURCES.to_vec(),
        "harness" => corogate_harness::SOURCES.to_vec(),
        "suite" => [scenarios::SOURCES, faults::SOURCES].concat(),
        _ => return None,
    };
    files.into_iter().find(|(name, _)| *name == inside).map(|(_, text)| text)
}

/// The path below `src`, if one of our own files is the core's.
pub fn core_file(file: &str) -> Option<&str> {
    let (package, inside) = split(file);
    (package == "core" || package.starts_with("corogate-core")).then_some(inside)
}

/// The package's folder, and the path below its `src`.
fn split(file: &str) -> (&str, &str) {
    let (package, inside) = file.rsplit_once("src/").unwrap_or_default();
    (package.trim_end_matches('/').rsplit('/').next().unwrap_or_default(), inside)
}
