//! The source text behind a trace's lines.

use std::path::Path;

/// The core's files come from the program itself, so that an installed binary has them and they
/// are the lines that ran. A user's own files are read from where their test runs.
pub(super) fn text_of(file: &str) -> Option<String> {
    if let Some(inside) = core_file(file) {
        let known = corogate_core::SOURCES.iter().find(|(name, _)| *name == inside);
        return known.map(|(_, text)| (*text).to_owned());
    }
    let (package, inside) = split(file);
    if package == "models" || package.starts_with("corogate-") {
        return (inside == "harness/doorbell.rs")
            .then(|| include_str!("../harness/doorbell.rs").to_owned());
    }
    let here = std::env::current_dir().ok()?;
    here.ancestors().find_map(|folder| std::fs::read_to_string(folder.join(Path::new(file))).ok())
}

/// The path below `src`, if the file is the core's.
pub(crate) fn core_file(file: &str) -> Option<&str> {
    let (package, inside) = split(file);
    (package == "core" || package.starts_with("corogate-core")).then_some(inside)
}

/// The package's folder, and the path below its `src`.
fn split(file: &str) -> (&str, &str) {
    let (package, inside) = file.rsplit_once("src/").unwrap_or_default();
    (package.trim_end_matches('/').rsplit('/').next().unwrap_or_default(), inside)
}
