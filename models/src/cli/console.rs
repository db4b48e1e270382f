//! The two output streams. A reader that goes away changes neither the work nor the exit code.

use std::env;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::path::Path;
use std::sync::OnceLock;

use corogate_trace::TextOptions;
use serde::Serialize;

use super::exit::Error;

/// Logs have no width of their own, so all layout is made for this one.
pub(super) const WIDTH: usize = 80;

static FIRST_FAILURE: OnceLock<io::Error> = OnceLock::new();

/// Standard output. A failed write is kept for [`finish`].
pub(super) struct Out;

impl Write for Out {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if FIRST_FAILURE.get().is_none()
            && let Err(error) = io::stdout().write_all(bytes)
        {
            FIRST_FAILURE.get_or_init(|| error);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        if let Err(error) = io::stdout().flush() {
            FIRST_FAILURE.get_or_init(|| error);
        }
        Ok(())
    }
}

/// Fails if output was lost that somebody wanted, as on a full disk.
pub(super) fn finish() -> Result<(), Error> {
    let _ = Out.flush();
    match FIRST_FAILURE.get().filter(|error| error.kind() != ErrorKind::BrokenPipe) {
        Some(error) => Err(Error(format!("cannot write to standard output: {error}"))),
        None => Ok(()),
    }
}

pub(super) fn print(text: &str) {
    let _ = Out.write_all(text.as_bytes());
}

pub(super) fn print_json(value: &impl Serialize) {
    print(&(serde_json::to_string_pretty(value).expect("every key is a string") + "\n"));
}

/// Writes to standard error, whose failure cannot be reported anywhere.
pub(super) fn eprint(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

pub(super) fn error(message: &str) {
    eprint(&hanging("error: ", message));
}

pub(super) fn warn(message: &str) {
    eprint(&hanging("warning: ", message));
}

/// `head`, then `text` wrapped in the columns to the right of it.
pub(super) fn hanging(head: &str, text: &str) -> String {
    let indent = " ".repeat(textwrap::core::display_width(head));
    let options = textwrap::Options::new(WIDTH)
        .initial_indent(head)
        .subsequent_indent(&indent)
        // Names and paths stay whole, so that they can be copied.
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .break_words(false);
    textwrap::fill(&printable(text), options) + "\n"
}

/// Spells out the characters that would act on a terminal, or that XML forbids. Newlines stay.
pub(super) fn printable(text: &str) -> String {
    let is_active = |c: char| {
        matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
            || c.is_control() && c != '\n'
    };
    text.chars()
        .map(|c| if is_active(c) { c.escape_default().collect() } else { c.to_string() })
        .collect()
}

/// A path as one word of a POSIX shell.
pub(super) fn shell_word(path: impl AsRef<Path>) -> String {
    let text = printable(&path.as_ref().to_string_lossy()).replace('\n', r"\n");
    let text = if text.starts_with('-') { format!("./{text}") } else { text };
    let is_plain = text.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c));
    if is_plain { text } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

/// Such as `1,234,567`.
pub(super) fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// Such as `1 check` and `2 checks`.
pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Whether `stream` is a terminal that understands escape sequences.
pub(super) fn is_interactive(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && env::var_os("TERM").is_none_or(|name| name != "dumb")
}

pub(super) fn has_color() -> bool {
    is_interactive(&io::stdout()) && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// How a trace is laid out on standard output.
pub(super) fn text_options() -> TextOptions {
    let size = terminal_size::terminal_size_of(io::stdout());
    let width = size.map_or(WIDTH, |(width, _)| usize::from(width.0).min(120));
    TextOptions { all_steps: false, color: has_color(), width, steps_flag: true }
}
