//! Why a trace could not be read, written or shown.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use crate::escape::prose;
use crate::{FORMAT_VERSION, MAX_FILE_BYTES};

/// A trace file that could not be read or written. Displays as `file:line: cause`.
#[derive(Debug)]
#[non_exhaustive]
pub struct Error {
    /// The file, as the caller named it.
    pub file: PathBuf,
    /// The line at fault, from 1, where there is one.
    pub line: Option<usize>,
    /// What is wrong.
    pub cause: Cause,
}

/// What is wrong with a trace file.
#[derive(Debug)]
#[non_exhaustive]
pub enum Cause {
    /// The system refused to read it.
    Unreadable(io::Error),
    /// The system refused to write it.
    Unwritable(io::Error),
    /// It is over [`MAX_FILE_BYTES`].
    TooLarge,
    /// It is empty, or some other kind of file.
    NotATrace,
    /// It ends too early.
    Truncated,
    /// It has this format version, which is above [`FORMAT_VERSION`].
    NewerVersion(u64),
    /// Its JSON is broken, or has a field that is wrong, missing or unknown.
    Malformed(String),
    /// Its content contradicts itself.
    Invalid(Invalid),
    /// Its content does not match its checksum.
    Edited,
}

/// A trace that contradicts itself or is over a limit.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Invalid {
    /// Where.
    pub part: Part,
    /// What is wrong there.
    pub reason: String,
}

/// The part of a trace that is at fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Part {
    /// The top-level field of this name.
    Field(&'static str),
    /// The call with this index.
    Call(usize),
    /// The step with this index.
    Step(usize),
}

impl Error {
    pub(crate) fn new(file: &Path, line: Option<usize>, cause: Cause) -> Self {
        Self { file: file.to_owned(), line, cause }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&prose(&self.file.to_string_lossy()))?;
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        write!(f, ": {}", self.cause)
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreadable(error) => write!(f, "cannot read the trace: {error}"),
            Self::Unwritable(error) => write!(f, "cannot write the trace: {error}"),
            Self::TooLarge => {
                write!(f, "the trace is over the limit of {} MiB", MAX_FILE_BYTES >> 20)
            }
            Self::NotATrace => f.write_str(
                r#"not a corogate trace: expected a JSON object with "format": "corogate-trace""#,
            ),
            Self::Truncated => f.write_str("the trace is truncated: the file ends too early"),
            Self::NewerVersion(version) => write!(
                f,
                "the trace has format version {version}, which is newer than version \
                 {FORMAT_VERSION} that this program reads; upgrade corogate"
            ),
            Self::Malformed(reason) => write!(f, "malformed trace: {}", prose(reason)),
            Self::Invalid(invalid) => invalid.fmt(f),
            Self::Edited => f.write_str(
                "the trace was edited or damaged: its content does not match its checksum; \
                 run the check again for a fresh one",
            ),
        }
    }
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("invalid trace: ")?;
        match self.part {
            Part::Field(name) => write!(f, "`{name}`")?,
            Part::Call(index) => write!(f, "calls[{index}]")?,
            Part::Step(index) => write!(f, "steps[{index}]")?,
        }
        write!(f, " {}", prose(&self.reason))
    }
}

impl std::error::Error for Error {}
impl std::error::Error for Invalid {}
