//! A whole file: settings, then calls.

use std::fmt;
use std::path::Path;

use super::call::HandleRef::MadeUp;
use super::call::{Call, How, PlainOp, ProducerCall};
use super::line::Line;
use super::source::{InputError, decode, is_trace, read_bytes};
use super::words::{Words, lines};

/// The most calls that one file may have.
pub const MAX_CALLS: usize = 5_000_000;

/// The most slots that a handle can name.
const MAX_CAPACITY: u64 = (1 << 20) - 1;
const MAX_GENERATION_BITS: u64 = 44;

/// The width of the core's atomic words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WordBits {
    /// `word-bits 32`
    W32,
    /// `word-bits 64`
    W64,
}

/// The lines that may come before a file's first call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Settings {
    /// `capacity executors N`
    pub executors: u32,
    /// `capacity waits N`
    pub waits: u32,
    /// `capacity tasks N`
    pub tasks: u32,
    /// `capacity awaits N`
    pub awaits: u32,
    /// `word-bits N`
    pub word_bits: WordBits,
    /// `generation-bits N`; a word that has room for fewer uses what it has.
    pub generation_bits: u32,
}

impl Default for Settings {
    fn default() -> Self {
        let corogate_spec::Config { executors, waits, tasks, awaits, generation_bits, .. } =
            Default::default();
        Self { executors, waits, tasks, awaits, word_bits: WordBits::W64, generation_bits }
    }
}

impl Settings {
    /// The words that start a setting.
    pub const WORDS: [&str; 3] = ["capacity", "word-bits", "generation-bits"];

    /// If the line is a setting, applies it and returns true. Any other line is left untouched.
    pub fn parse_line(&mut self, words: &mut Words<'_>) -> Result<bool, InputError> {
        if words.eat("capacity") {
            let tables = [("executors", 0), ("waits", 1), ("tasks", 2), ("awaits", 3)];
            let table = words.keyword("executors, waits, tasks or awaits", &tables)?;
            let (field, least) = match table {
                0 => (&mut self.executors, 1),
                1 => (&mut self.waits, 0),
                2 => (&mut self.tasks, 0),
                _ => (&mut self.awaits, 0),
            };
            *field = words.number(least..=MAX_CAPACITY)? as u32;
        } else if words.eat("word-bits") {
            self.word_bits =
                words.keyword("32 or 64", &[("32", WordBits::W32), ("64", WordBits::W64)])?;
        } else if words.eat("generation-bits") {
            self.generation_bits = words.number(1..=MAX_GENERATION_BITS)? as u32;
        } else {
            return Ok(false);
        }
        words.end().map(|()| true)
    }

    /// Names the capacity of the table in which `call` takes a slot, for when none is free.
    pub fn capacity_hint(&self, call: Call) -> Option<String> {
        let (table, capacity) = match call {
            Call::Plain(PlainOp::Register) => ("executors", self.executors),
            Call::Plain(PlainOp::WaitOpen) => ("waits", self.waits),
            Call::Spawn(_) => ("tasks", self.tasks),
            Call::Resumed(_, How::Await(_)) => ("awaits", self.awaits),
            _ => return None,
        };
        Some(format!("the capacity is {capacity}, which `capacity {table} N` changes"))
    }

    /// Each way to put one changed setting back to its default.
    pub fn each_reset(self) -> impl Iterator<Item = Self> {
        let default = Self::default();
        let resets = [
            Self { executors: default.executors, ..self },
            Self { waits: default.waits, ..self },
            Self { tasks: default.tasks, ..self },
            Self { awaits: default.awaits, ..self },
            Self { word_bits: default.word_bits, ..self },
            Self { generation_bits: default.generation_bits, ..self },
        ];
        resets.into_iter().filter(move |reset| *reset != self)
    }

    /// See [`Script::fitted_settings`].
    pub fn fitted_to<'a>(&self, calls: impl IntoIterator<Item = &'a Call>) -> Self {
        use ProducerCall::{NotifyWake, PostWake};
        let (mut spawns, mut awaits, mut named_slot) = (0, 0, 0);
        for call in calls {
            match *call {
                Call::Spawn(_) => spawns += 1,
                Call::Resumed(_, How::Await(_)) => awaits += 1,
                // Whether a made-up slot exists decides between stale and invalid.
                Call::Producer(PostWake(MadeUp(slot, _)) | NotifyWake(MadeUp(slot, _), _)) => {
                    let slot = slot & MAX_CAPACITY as u32;
                    named_slot = named_slot.max(if slot <= self.tasks { slot } else { 0 });
                }
                _ => {}
            }
        }
        let fit = |size: u32, default, need| if size == default { size.min(need) } else { size };
        let tasks = fit(self.tasks, Self::default().tasks, named_slot.max(spawns));
        Self { tasks, awaits: fit(self.awaits, Self::default().awaits, awaits), ..*self }
    }
}

/// Prints one line for each setting that is not at its default.
impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = |settings: &Self| {
            [
                ("capacity executors", settings.executors),
                ("capacity waits", settings.waits),
                ("capacity tasks", settings.tasks),
                ("capacity awaits", settings.awaits),
                ("word-bits", if settings.word_bits == WordBits::W32 { 32 } else { 64 }),
                ("generation-bits", settings.generation_bits),
            ]
        };
        let mut changed =
            rows(self).into_iter().zip(rows(&Self::default())).filter(|(a, b)| a != b);
        changed.try_for_each(|((words, value), _)| writeln!(f, "{words} {value}"))
    }
}

/// A parsed `.seq` file. It prints as a file that means the same.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Script {
    /// The sizes to play it with.
    pub settings: Settings,
    /// Its calls.
    pub lines: Vec<Line>,
}

impl Script {
    /// Reads and parses a file.
    pub fn read(path: &Path) -> Result<Self, InputError> {
        Self::parse(&read_bytes(path)?).map_err(|error| error.in_file(path))
    }

    /// Parses a file's content.
    pub fn parse(bytes: &[u8]) -> Result<Self, InputError> {
        let text = decode(bytes)?;
        if is_trace(&text) {
            return Err(InputError::new("this is a trace; `corogate trace replay` runs it again"));
        }
        Self::parse_text(&text).map_err(|error| match first_thread(&text) {
            Some(words) => words.error("this file has threads; `corogate check` is what runs it"),
            None => error,
        })
    }

    fn parse_text(text: &str) -> Result<Self, InputError> {
        let mut script = Self::default();
        for mut words in lines(text) {
            let start = words.clone();
            if script.settings.parse_line(&mut words)? {
                if !script.lines.is_empty() {
                    return Err(start.error("a setting must come before the first call"));
                }
            } else if script.lines.len() == MAX_CALLS {
                return Err(start.error(format!("the file is over the limit of {MAX_CALLS} calls")));
            } else {
                script.lines.push(Line::parse(&mut words, &Settings::WORDS)?);
            }
        }
        if script.lines.is_empty() {
            return Err(InputError::new("the file is empty: it has no call"));
        }
        Ok(script)
    }

    /// The settings, with the large default tables cut down to what the calls can use. That gives
    /// the same results and saves allocating a million slots.
    pub fn fitted_settings(&self) -> Settings {
        self.settings.fitted_to(self.lines.iter().map(|line| &line.call))
    }
}

/// The first `thread` line, which makes a text a scenario and not a plain sequence.
pub fn first_thread(text: &str) -> Option<Words<'_>> {
    lines(text).find(|words| words.clone().eat("thread"))
}

impl fmt::Display for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.settings.fmt(f)?;
        self.lines.iter().try_for_each(|line| writeln!(f, "{line}"))
    }
}
