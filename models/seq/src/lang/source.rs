//! From a file to text, and errors that point into it.

use std::borrow::Cow;
use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use corogate_trace::printable;

/// The largest file that is read: 128 MiB.
pub const MAX_FILE_BYTES: usize = 128 << 20;

/// Input that cannot be played. It prints as `FILE:LINE:COLUMN: message`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InputError {
    /// The file, where it is known.
    pub file: Option<String>,
    /// The line and the column in characters, both from 1, unless the whole file is at fault.
    pub position: Option<(u32, u32)>,
    /// The cause.
    pub message: String,
}

impl InputError {
    /// An error of a whole file.
    pub fn new(message: impl Into<String>) -> Self {
        Self { file: None, position: None, message: message.into() }
    }

    /// An error at one place.
    pub fn at(line: u32, column: u32, message: impl Into<String>) -> Self {
        Self { position: Some((line, column)), ..Self::new(message) }
    }

    /// Names the file.
    #[must_use]
    pub fn in_file(self, path: &Path) -> Self {
        Self { file: Some(printable(&path.to_string_lossy())), ..self }
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.position) {
            (Some(file), Some((line, column))) => write!(f, "{file}:{line}:{column}: ")?,
            (Some(file), None) => write!(f, "{file}: ")?,
            (None, Some((line, column))) => write!(f, "{line}:{column}: ")?,
            (None, None) => {}
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for InputError {}

/// Reads a file of at most [`MAX_FILE_BYTES`].
pub fn read_bytes(path: &Path) -> Result<Vec<u8>, InputError> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|cause| InputError::new(format!("cannot read the file: {cause}")))
        .and_then(|_| check_size(&bytes))
        .map_err(|error| error.in_file(path))?;
    Ok(bytes)
}

fn check_size(bytes: &[u8]) -> Result<(), InputError> {
    if bytes.len() <= MAX_FILE_BYTES {
        return Ok(());
    }
    Err(InputError::new(format!("the file is over the limit of {} MiB", MAX_FILE_BYTES >> 20)))
}

/// Decodes UTF-8, or UTF-16 with a byte order mark. Other bytes are harmless in a comment, so they
/// become U+FFFD here and are an error only in a word.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, InputError> {
    check_size(bytes)?;
    let (text, _, _) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\0') {
        return Err(InputError::new(
            "this is a binary file (it has a NUL byte); save it as UTF-8 text",
        ));
    }
    Ok(text)
}

/// Whether a text is the JSON of a trace, whole or not.
pub fn is_trace(text: &str) -> bool {
    let start: String = text.chars().filter(|c| !c.is_whitespace()).take(200).collect();
    start.starts_with('{') && start.contains(r#""format":"corogate-trace""#)
}
