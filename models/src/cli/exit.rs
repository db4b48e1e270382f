//! How a command ends.

use std::fmt;
use std::path::Path;

use corogate_seq::command::Status;

/// The exit codes, which scripts rely on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Exit {
    NothingFound = 0,
    Found = 1,
    BadInput = 2,
    CutShort = 3,
}

impl From<Status> for Exit {
    fn from(status: Status) -> Self {
        match status {
            Status::Passed => Self::NothingFound,
            Status::Failed => Self::Found,
            Status::BadInput => Self::BadInput,
            Status::CutShort => Self::CutShort,
        }
    }
}

/// Bad usage or input, as a message for the user.
#[derive(Debug)]
pub(super) struct Error(pub String);

pub(super) type Outcome = Result<Exit, Error>;

impl Error {
    pub fn in_file(path: &Path, cause: impl fmt::Display) -> Self {
        Self(format!("{}: {cause}", path.display()))
    }
}

impl<E: std::error::Error> From<E> for Error {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}
