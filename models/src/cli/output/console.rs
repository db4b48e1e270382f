//! The two output streams. A reader that goes away changes neither the work nor the exit code.

use std::io::{self, ErrorKind, Write};
use std::sync::OnceLock;

use anstream::{AutoStream, ColorChoice};
pub use corogate_seq::files::shell_word;
use corogate_trace::TextOptions;
use serde::Serialize;

use crate::cli::exit::Error;

/// Logs have no width of their own, so all layout is made for this one.
pub const WIDTH: usize = 80;

static FIRST_FAILURE: OnceLock<io::Error> = OnceLock::new();

/// Hands whole lines to [`print`] or [`eprint`], for code that wants a [`Write`].
pub struct Lines {
    print: fn(&str),
    unfinished: Vec<u8>,
}

impl Lines {
    pub fn to(print: fn(&str)) -> Self {
        Self { print, unfinished: Vec::new() }
    }
}

impl Write for Lines {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let whole = bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |last| last + 1);
        if whole > 0 {
            self.unfinished.extend(&bytes[..whole]);
            self.flush()?;
        }
        self.unfinished.extend(&bytes[whole..]);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        (self.print)(&String::from_utf8_lossy(&self.unfinished));
        self.unfinished.clear();
        Ok(())
    }
}

/// Fails if output was lost that somebody wanted, as on a full disk.
pub fn finish() -> Result<(), Error> {
    if let Err(error) = io::stdout().flush() {
        FIRST_FAILURE.get_or_init(|| error);
    }
    match FIRST_FAILURE.get().filter(|error| error.kind() != ErrorKind::BrokenPipe) {
        Some(error) => Err(Error(format!("cannot write to standard output: {error}"))),
        None => Ok(()),
    }
}

/// Writes to standard output. No part of `text` can act as a command of a CI runner.
pub fn print(text: &str) {
    print_verbatim(&inert(text));
}

/// For text that holds nothing of a user's, or has escaped it. A failure is kept for [`finish`].
pub fn print_verbatim(text: &str) {
    if FIRST_FAILURE.get().is_none()
        && let Err(error) = io::stdout().write_all(text.as_bytes())
    {
        FIRST_FAILURE.get_or_init(|| error);
    }
}

pub fn print_json(value: &impl Serialize) {
    print(&(serde_json::to_string_pretty(value).expect("every key is a string") + "\n"));
}

/// As [`print`], to standard error.
pub fn eprint(text: &str) {
    eprint_verbatim(&inert(text));
}

/// A failure of standard error cannot be reported anywhere.
pub fn eprint_verbatim(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

/// GitHub's runner obeys a line that starts with `::`, and `##[` anywhere in one. Azure's obeys
/// `##vso[`. One character of each is spelled out, in a form that leaves JSON's meaning alone.
pub fn inert(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        if line.trim_start().starts_with("::") {
            safe += &line.replacen(':', r"\u003a", 1);
        } else {
            safe += line;
        }
    }
    safe.replace("##[", r"##\u005b").replace("##vso[", r"##vso\u005b")
}

pub fn error(message: &str) {
    eprint(&hanging("error: ", message));
}

pub fn warn(message: &str) {
    eprint(&hanging("warning: ", message));
}

/// `head`, then `text` wrapped in the columns to the right of it.
pub fn hanging(head: &str, text: &str) -> String {
    let indent = " ".repeat(textwrap::core::display_width(head));
    let options = textwrap::Options::new(WIDTH)
        .initial_indent(head)
        .subsequent_indent(&indent)
        // Names and paths stay whole, so that they can be copied.
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .break_words(false);
    textwrap::fill(&printable(text), options) + "\n"
}

/// As [`corogate_trace::printable`], but newlines stay.
pub fn printable(text: &str) -> String {
    text.split('\n').map(corogate_trace::printable).collect::<Vec<_>>().join("\n")
}

/// Such as `1,234,567`.
pub fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// Such as `1 check` and `2 checks`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn has_color() -> bool {
    AutoStream::choice(&io::stdout()) != ColorChoice::Never
}

/// How a trace is laid out on standard output.
pub fn text_options() -> TextOptions {
    let size = terminal_size::terminal_size_of(io::stdout());
    let width = size.map_or(WIDTH, |(width, _)| usize::from(width.0).min(120));
    TextOptions { all_steps: false, color: has_color(), width, steps_flag: true }
}
