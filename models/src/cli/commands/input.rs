//! Reads the JSON files that the command takes, in UTF-8 or in UTF-16 with a byte order mark.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use corogate_seq::lang::{Script, decode, first_thread};
use corogate_trace::Trace;

use crate::cli::exit::Error;
use crate::cli::output::console::shell_word;

/// The text of a file, which may have up to `max_bytes` as UTF-8.
pub(super) fn text(path: &Path, max_bytes: usize) -> Result<String, Error> {
    // UTF-16 takes up to twice the room, and a byte order mark.
    let most = 2 * max_bytes + 2;
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(most as u64 + 1).read_to_end(&mut bytes))
        .map_err(|cause| Error::in_file(path, format!("cannot read it: {cause}")))?;
    let too_large =
        || Error::in_file(path, format!("it is over the limit of {} MiB", max_bytes >> 20));
    if bytes.len() > most {
        return Err(too_large());
    }
    match decode(&bytes) {
        Ok(text) if text.len() <= max_bytes => Ok(text.into_owned()),
        Err(cause) if bytes.len() <= max_bytes => Err(Error::in_file(path, cause)),
        _ => Err(too_large()),
    }
}

/// Reads a trace. For a `.seq` file, the error names the command that takes it.
pub(super) fn trace(path: &Path) -> Result<Trace, Error> {
    let text = text(path, corogate_trace::MAX_FILE_BYTES)?;
    Trace::from_json(&text, path).map_err(|error| {
        let (kind, command) = if first_thread(&text).is_some() {
            ("a scenario file", "check")
        } else if Script::parse(text.as_bytes()).is_ok() {
            ("a call sequence", "run")
        } else {
            return error.into();
        };
        let command = format!("corogate {command} {}", shell_word(path));
        Error::in_file(path, format!("this is {kind}, not a trace; run it with:\n{command}"))
    })
}
