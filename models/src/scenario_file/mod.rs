//! Scenario files: the `.seq` language with threads. `docs/scenario-files.md` defines it.

mod linearizable;
mod names;
mod outcomes;
mod parse;
mod setup;
mod syntax;
mod threads;

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use corogate_seq::lang::{InputError, WordBits, decode};

use crate::harness::scripted::EVERY_THREAD_ENDS;
use crate::scenarios::{Scenario, Sizes};
pub(crate) use parse::is_call;
use syntax::Program;

/// Every trace carries its file, so the limit is far below that of a plain sequence.
const MAX_FILE_BYTES: usize = 256 << 10;
const MAX_DESCRIPTION: usize = 200;

const EXPECTED_RESULT: &str = "expected-result";
const FORBIDDEN_OUTCOME: &str = "forbidden-outcome";

/// Whether a property is about what a file asks for, and not about the protocol.
pub(crate) fn is_own_property(property: &str) -> bool {
    [EXPECTED_RESULT, FORBIDDEN_OUTCOME, EVERY_THREAD_ENDS].contains(&property)
}

/// Whether a pattern of `corogate check` means a file, given the names of the built-in scenarios.
pub(crate) fn is_path(pattern: &str, built_in: &[&str]) -> bool {
    let path = Path::new(pattern);
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("seq"))
        || pattern.contains(std::path::is_separator)
        || (path.is_file() && !built_in.contains(&pattern))
}

/// Reads each file once. A scenario has the name of its file, or its path where two are alike.
pub(crate) fn read_all(paths: &[impl AsRef<Path>]) -> Result<Vec<Arc<Scenario>>, InputError> {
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
pub(crate) fn parse(name: &str, bytes: &[u8]) -> Result<Arc<Scenario>, InputError> {
    let (scenario, program) = load(name, bytes)?;
    setup::rehearse(&program)?;
    Ok(scenario)
}

/// As [`parse`], for a text that is used once. A setup that fails makes its model unsearchable.
pub(crate) fn parse_unrehearsed(name: &str, text: &str) -> Result<Arc<Scenario>, InputError> {
    load(name, text.as_bytes()).map(|(scenario, _)| scenario)
}

fn load(name: &str, bytes: &[u8]) -> Result<(Arc<Scenario>, Arc<Program>), InputError> {
    if bytes.len() > MAX_FILE_BYTES {
        return Err(InputError::new(format!(
            "a scenario file has at most {} KiB; a plain sequence is for `corogate run`",
            MAX_FILE_BYTES >> 10
        )));
    }
    let text = decode(bytes)?;
    let program = Arc::new(parse::program(&text)?);
    let copies = program.copies();
    let built = program.clone();
    let scenario = Scenario {
        name: printable(name),
        description: description(&text),
        properties: Vec::new(),
        sizes: copies.map(|count| Sizes { unfused: [count; 3], fused: [0; 3], loom: [count; 3] }),
        generation_bits: program.settings.generation_bits,
        word_bits: program.word_bits.map(|bits| if bits == WordBits::W32 { 32 } else { 64 }),
        spared_preemptions: 0,
        text: Some(text.into_owned()),
        build: Box::new(move |stage| threads::build(&built, stage)),
    };
    Ok((Arc::new(scenario), program))
}

/// The comment on the first line.
fn description(text: &str) -> String {
    let first = text.trim_start_matches(['\u{FEFF}', ' ', '\t', '\r', '\n']).split(['\r', '\n']);
    let comment = first.take(1).find_map(|line| line.strip_prefix('#')).map(str::trim);
    let comment = comment.filter(|comment| !comment.is_empty()).unwrap_or("A scenario file.");
    printable(&comment.chars().take(MAX_DESCRIPTION).collect::<String>())
}

fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}
