//! Output files. One is replaced only by another of its kind, and only if it can be written.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read};
use std::path::Path;

use corogate_seq::lang::{Line, Settings, decode, is_trace, lines};
use corogate_trace::{replaced_file, write_atomically};
use same_file::Handle;

use super::console;
use crate::cli::exit::Error;

/// How much of a file tells its kind.
const START_BYTES: u64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Trace,
    Sequence,
    Junit,
    Html,
    Itf,
    Mermaid,
}

impl Kind {
    fn noun(self) -> &'static str {
        match self {
            Self::Trace => "a trace",
            Self::Sequence => "a call sequence",
            Self::Junit => "a JUnit report",
            Self::Html => "an HTML page",
            Self::Itf => "an ITF trace",
            Self::Mermaid => "a Mermaid sequence diagram",
        }
    }

    /// Whether a file of this kind starts with `text`.
    fn starts(self, text: &str) -> bool {
        let text = text.trim_start();
        match self {
            Self::Trace => is_trace(text),
            Self::Sequence => lines(text).next().is_some_and(|mut words| {
                Settings::default().parse_line(&mut words) == Ok(true)
                    || Line::parse(&mut words, &[]).is_ok()
            }),
            Self::Junit => text.starts_with('<') && text.contains("<testsuite"),
            Self::Html => {
                ["<!doctype html", "<html"].iter().any(|tag| text.to_lowercase().starts_with(tag))
            }
            Self::Itf => text.starts_with('{') && text.contains("\"#meta\"") && !is_trace(text),
            Self::Mermaid => text.starts_with("sequenceDiagram"),
        }
    }
}

/// Whether `path` is `-`, which stands for standard output.
pub fn is_dash(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// The function that prints to `path`, if that is one of this process's two streams.
fn own_stream(path: &Path) -> Option<fn(&str)> {
    if is_dash(path) {
        return Some(console::print);
    }
    // Opening a pipe to compare it could block.
    if !path.is_file() {
        let is_stream = |name| path == Path::new(name);
        return match (is_stream("/dev/stdout"), is_stream("/dev/stderr")) {
            (true, _) => Some(console::print),
            (_, true) => Some(console::eprint),
            _ => None,
        };
    }
    let file = Handle::from_path(path).ok()?;
    if Handle::stdout().is_ok_and(|stream| stream == file) {
        Some(console::print)
    } else if Handle::stderr().is_ok_and(|stream| stream == file) {
        Some(console::eprint)
    } else {
        None
    }
}

/// Whether writing to `path` would take the place of a file that is there.
pub fn would_replace(path: &Path) -> bool {
    path.is_file() && own_stream(path).is_none() && replaced_file(path).is_some()
}

/// Fails if writing a file of this kind to `path` would lose something else.
pub fn check_replaceable(path: &Path, kind: Kind) -> Result<(), Error> {
    if path.is_dir() && !is_dash(path) {
        return Err(unwritable(path, &io::ErrorKind::IsADirectory.into()));
    }
    if !would_replace(path) {
        return Ok(());
    }
    let mut start = Vec::new();
    if fs::metadata(path).is_ok_and(|metadata| metadata.permissions().readonly()) {
        return Err(Error::in_file(path, "it is read-only, so it is not replaced"));
    }
    let file = OpenOptions::new().read(true).write(true).open(path);
    file.and_then(|file: File| file.take(START_BYTES).read_to_end(&mut start))
        .map_err(|cause| unwritable(path, &cause))?;
    if start.is_empty() || decode(&start).is_ok_and(|text| kind.starts(&text)) {
        return Ok(());
    }
    let cause = format!("it is not {}, so it is not replaced; choose another name", kind.noun());
    Err(Error::in_file(path, cause))
}

/// Makes the folder of a file that will be written later, and tries both.
pub fn prepare(path: &Path, kind: Kind) -> Result<(), Error> {
    check_replaceable(path, kind)?;
    let Some(target) = replaced_file(path).filter(|_| own_stream(path).is_none()) else {
        return Ok(());
    };
    let parent = target.parent().filter(|parent| !parent.as_os_str().is_empty());
    make_writable(parent.unwrap_or(Path::new("."))).map_err(|cause| unwritable(path, &cause))
}

/// Refuses an output file that is one of the inputs.
pub fn spare(inputs: &[impl AsRef<Path>], output: &Path) -> Result<(), Error> {
    let Ok(target) = output.canonicalize() else { return Ok(()) };
    let is_target = |input: &Path| input.canonicalize().is_ok_and(|input| input == target);
    if target.is_file() && inputs.iter().any(|input| is_target(input.as_ref())) {
        return Err(Error::in_file(output, "it is an input, and would be overwritten"));
    }
    Ok(())
}

/// Writes a file whole or not at all. A stream is appended to.
pub fn write(path: &Path, kind: Kind, content: &str) -> Result<(), Error> {
    if let Some(print) = own_stream(path) {
        print(content);
        return Ok(());
    }
    check_replaceable(path, kind)?;
    write_atomically(path, content).map_err(|cause| unwritable(path, &cause))
}

pub fn unwritable(path: &Path, cause: &io::Error) -> Error {
    Error::in_file(path, format!("cannot write this file: {cause}"))
}

/// Makes a folder if it is missing, and tries it.
pub fn make_writable(folder: &Path) -> io::Result<()> {
    if !folder.exists() {
        fs::create_dir_all(folder)?;
    }
    probe(folder)
}

/// Makes a file in a folder, and removes it.
pub fn probe(folder: &Path) -> io::Result<()> {
    let path = folder.join(format!(".corogate-{}.probe", std::process::id()));
    File::create(&path)?;
    fs::remove_file(path)
}
