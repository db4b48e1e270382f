//! Scenario files: the `.seq` language with threads. `docs/scenario-files.md` defines it.

mod coverage;
mod edit;
mod linearizable;
mod names;
mod outcomes;
mod owner;
mod parse;
mod print;
mod property;
mod rules;
mod setup;
mod syntax;
mod threads;

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use corogate_seq::lang::{InputError, LINE_ENDS, WordBits, decode, first_thread};
use corogate_trace::printable;
pub use coverage::LineCoverage;
pub use linearizable::LINEARIZABLE;
pub(crate) use parse::syntax_tree;
pub use property::is_own_property;
pub(crate) use syntax::{Command, Program};

use crate::scenarios::{Scenario, Sizes};

/// Every trace carries its file, so the limit is far below that of a plain sequence.
const MAX_FILE_BYTES: usize = 256 << 10;
const MAX_DESCRIPTION: usize = 200;

/// Whether a pattern of `corogate check` can mean nothing but a file.
pub fn is_path(pattern: &str) -> bool {
    Path::new(pattern).extension().is_some_and(|ending| ending.eq_ignore_ascii_case("seq"))
        || pattern.contains(std::path::is_separator)
}

/// Whether there is a file at `path` that has a `thread` line.
pub fn is_scenario(path: &Path) -> bool {
    let has_thread =
        |bytes: Vec<u8>| decode(&bytes).is_ok_and(|text| first_thread(&text).is_some());
    path.is_file() && read_start(path).is_ok_and(has_thread)
}

/// Reads each file once. A scenario has the name of its file, or its path where two are alike.
pub fn read_all(paths: &[impl AsRef<Path>]) -> Result<Vec<Arc<Scenario>>, InputError> {
    let paths: Vec<&Path> = paths.iter().map(AsRef::as_ref).collect();
    let is_first = |(index, path): &(usize, &&Path)| !paths[..*index].contains(path);
    let read = |(_, path): (usize, &&Path)| {
        let is_namesake = |other: &&Path| other != path && other.file_name() == path.file_name();
        let name = path.file_name().filter(|_| !paths.iter().any(is_namesake));
        let name = name.unwrap_or(path.as_os_str()).to_string_lossy();
        read_start(path).and_then(|bytes| parse(&name, &bytes)).map_err(|error| error.in_file(path))
    };
    paths.iter().enumerate().filter(is_first).map(read).collect()
}

/// Reads no more than it takes to see that a file is too large.
fn read_start(path: &Path) -> Result<Vec<u8>, InputError> {
    let mut bytes = Vec::new();
    let read = File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes));
    read.map(|_| bytes).map_err(|cause| InputError::new(format!("cannot read the file: {cause}")))
}

/// Parses a file, and plays its setup once to see that it works.
pub fn parse(name: &str, bytes: &[u8]) -> Result<Arc<Scenario>, InputError> {
    let (text, program) = load(bytes)?;
    setup::dry_run(&program)?;
    Ok(scenario(name, text, program, None))
}

/// As [`parse`], for a text that is used once. A setup that fails makes its model unsearchable.
pub(crate) fn parse_without_dry_run(name: &str, text: &str) -> Result<Arc<Scenario>, InputError> {
    load(text.as_bytes()).map(|(text, program)| scenario(name, text, program, None))
}

/// The same scenario with a new record of what its lines do. None for a built-in scenario.
pub fn with_coverage(plain: &Scenario) -> Option<(Arc<Scenario>, Arc<LineCoverage>)> {
    let text = plain.text.clone()?;
    let program = Arc::new(parse::program(&text).expect("the text has parsed before"));
    let coverage = Arc::new(LineCoverage::new(&program));
    Some((scenario(&plain.name, text, program, Some(coverage.clone())), coverage))
}

fn load(bytes: &[u8]) -> Result<(String, Arc<Program>), InputError> {
    if bytes.len() > MAX_FILE_BYTES {
        return Err(InputError::new(format!(
            "a scenario file has at most {} KiB; a plain sequence is for `corogate run`",
            MAX_FILE_BYTES >> 10
        )));
    }
    // A trace shows this text, so its lines must be those that the parser counts.
    let text = decode(bytes)?.replace("\r\n", "\n").replace(LINE_ENDS, "\n");
    let program = Arc::new(parse::program(&text)?);
    Ok((text, program))
}

fn scenario(
    name: &str,
    text: String,
    program: Arc<Program>,
    coverage: Option<Arc<LineCoverage>>,
) -> Arc<Scenario> {
    let copies = program.copies();
    Arc::new(Scenario {
        name: printable(name),
        description: description(&text),
        properties: if program.is_linearizable { vec![LINEARIZABLE] } else { Vec::new() },
        sizes: copies.map(|count| Sizes { unfused: [count; 3], fused: [0; 3], weak: [count; 3] }),
        generation_bits: program.settings.generation_bits,
        word_bits: program.word_bits.map(|bits| if bits == WordBits::W32 { 32 } else { 64 }),
        has_long_executions: false,
        ends: true,
        text: Some(text),
        build: Box::new(move |builder| threads::build(&program, builder, coverage.clone())),
    })
}

/// The comment on the first line.
fn description(text: &str) -> String {
    let first = text.trim_start_matches(['\u{FEFF}', ' ', '\t', '\n']).lines().next();
    let comment = first.and_then(|line| line.strip_prefix('#')).map(str::trim);
    let comment = comment.filter(|comment| !comment.is_empty()).unwrap_or("A scenario file.");
    printable(&comment.replace('\t', " ").chars().take(MAX_DESCRIPTION).collect::<String>())
}
