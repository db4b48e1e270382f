//! Trace files: an envelope with a version and a checksum around the trace.

mod atomic;
mod layout;
mod version_1;

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{Cause, Error, Part, Trace};
pub use atomic::{replaced_file, write_atomically};

/// The version of the format that this crate writes, and the newest that it reads.
pub const FORMAT_VERSION: u64 = 2;
/// The size of the largest trace file: 32 MiB.
pub const MAX_FILE_BYTES: usize = 32 << 20;

const FORMAT_NAME: &str = "corogate-trace";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Envelope<T> {
    format: String,
    version: u64,
    checksum: String,
    trace: T,
}

/// The part of the envelope that every version shares.
#[derive(Deserialize)]
struct Header {
    format: Option<String>,
    version: Option<u64>,
}

/// A cause and its line.
type Failure = (Option<usize>, Cause);

impl Trace {
    /// Reads and checks a trace file of any version up to [`FORMAT_VERSION`].
    ///
    /// # Errors
    /// If it is unreadable, oversized, truncated, edited, newer than this crate, or no trace.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(|error| Error::new(path, None, Cause::Unreadable(error)))?;
        Self::from_json(&bytes, path)
    }

    /// Parses and checks the content of a trace file, which errors call `name`.
    ///
    /// # Errors
    /// As for [`Trace::read`].
    pub fn from_json(json: impl AsRef<[u8]>, name: impl AsRef<Path>) -> Result<Self, Error> {
        parse(json.as_ref()).map_err(|(line, cause)| Error::new(name.as_ref(), line, cause))
    }

    /// The content of this trace's file, one step to a line. Equal traces give equal bytes.
    pub fn to_json(&self) -> String {
        layout::to_string(&Envelope {
            format: FORMAT_NAME.to_owned(),
            version: FORMAT_VERSION,
            checksum: checksum(self),
            trace: self,
        })
    }

    /// Saves this trace, whole or not at all.
    ///
    /// # Errors
    /// If the file cannot be written, or if [`Trace::read`] would refuse it.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let fail = |cause| Error::new(path.as_ref(), None, cause);
        self.validate().map_err(|invalid| fail(Cause::Invalid(invalid)))?;
        let json = self.to_json();
        if json.len() > MAX_FILE_BYTES {
            return Err(fail(Cause::TooLarge));
        }
        write_atomically(&path, json).map_err(|error| fail(Cause::Unwritable(error)))
    }
}

fn parse(bytes: &[u8]) -> Result<Trace, Failure> {
    if bytes.len() > MAX_FILE_BYTES {
        return Err((None, Cause::TooLarge));
    }
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    match read_version(json)? {
        1 => parse_as::<version_1::Stored>(json),
        _ => parse_as::<Trace>(json),
    }
}

/// The checksum covers the trace as it was stored, before any migration.
fn parse_as<T: Serialize + DeserializeOwned + Into<Trace>>(json: &[u8]) -> Result<Trace, Failure> {
    let envelope: Envelope<T> = serde_json::from_slice(json).map_err(from_serde)?;
    let is_intact = envelope.checksum == checksum(&envelope.trace);
    let trace: Trace = envelope.trace.into();
    if let Err(invalid) = trace.validate() {
        return Err((line_of_part(json, invalid.part), Cause::Invalid(invalid)));
    }
    if !is_intact {
        return Err((line_of_field(json, "checksum"), Cause::Edited));
    }
    Ok(trace)
}

/// Comes first, because a newer version may have fields that this one would call malformed.
fn read_version(json: &[u8]) -> Result<u64, Failure> {
    if !json.trim_ascii_start().starts_with(b"{") {
        return Err((Some(1), Cause::NotATrace));
    }
    let header: Header = serde_json::from_slice(json).map_err(from_serde)?;
    if header.format.as_deref() != Some(FORMAT_NAME) {
        return Err((line_of_field(json, "format").or(Some(1)), Cause::NotATrace));
    }
    let cause = match header.version {
        Some(version @ 1..=FORMAT_VERSION) => return Ok(version),
        Some(version) if version > FORMAT_VERSION => Cause::NewerVersion(version),
        _ => Cause::Malformed(format!("expected a \"version\" from 1 to {FORMAT_VERSION}")),
    };
    Err((line_of_field(json, "version").or(Some(1)), cause))
}

fn from_serde(error: serde_json::Error) -> Failure {
    let line = Some(error.line());
    if error.is_eof() {
        return (line, Cause::Truncated);
    }
    let text = error.to_string();
    let reason = text.rsplit_once(" at line ").map_or(text.as_str(), |(reason, _)| reason);
    (line, Cause::Malformed(format!("{reason} at column {}", error.column())))
}

/// FNV-1a over the compact JSON, so that line endings and indentation do not count as edits.
fn checksum(trace: &impl Serialize) -> String {
    let hash = layout::compact(trace).bytes().fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    });
    format!("fnv1a64:{hash:016x}")
}

fn field<'a>(object: &'a [u8], name: &str) -> Option<&'a [u8]> {
    let fields: HashMap<String, &RawValue> = serde_json::from_slice(object).ok()?;
    fields.get(name).map(|value| value.get().as_bytes())
}

fn line_of_field(json: &[u8], name: &str) -> Option<usize> {
    line_of(json, field(json, name)?)
}

fn line_of_part(json: &[u8], part: Part) -> Option<usize> {
    let trace = field(json, "trace")?;
    let (list, index) = match part {
        Part::Field(name) => return line_of(json, field(trace, name)?),
        Part::Call(index) => ("calls", index),
        Part::Step(index) => ("steps", index),
    };
    let items: Vec<&RawValue> = serde_json::from_slice(field(trace, list)?).ok()?;
    line_of(json, items.get(index)?.get().as_bytes())
}

/// The line on which `piece`, a slice of `json`, starts.
fn line_of(json: &[u8], piece: &[u8]) -> Option<usize> {
    let offset = piece.as_ptr().addr().checked_sub(json.as_ptr().addr())?;
    Some(json.get(..offset)?.split(|&byte| byte == b'\n').count())
}
