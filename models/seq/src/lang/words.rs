//! A cursor over the words of one line.

use std::ops::RangeInclusive;

use super::call::{ActionRef, HandleRef, Kind, Name};
use super::source::InputError;

/// A longer word is cut in messages, and before looking for the nearest valid one.
const MAX_SHOWN: usize = 40;

/// The line breaks of Unicode. An editor may show any of them as one, so each ends a comment.
pub const LINE_ENDS: [char; 7] = ['\n', '\r', '\u{b}', '\u{c}', '\u{85}', '\u{2028}', '\u{2029}'];

/// The lines of a text that hold more than a comment. CRLF counts as one line end.
pub fn lines(text: &str) -> impl Iterator<Item = Words<'_>> {
    let lines = text.lines().flat_map(|line| line.split(LINE_ENDS));
    (1..)
        .zip(lines)
        .map(|(number, line)| Words::new(number, line))
        .filter(|words| words.peek().is_some())
}

/// The words of one line. `->`, `→` and `|` are words even with no space around them, and letter case
/// is ignored.
#[derive(Clone, Debug)]
pub struct Words<'a> {
    number: u32,
    rest: &'a str,
    /// The column at which `rest` starts.
    column: u32,
}

/// A byte order mark also turns up inside files that were joined.
fn is_space(c: char) -> bool {
    c.is_whitespace() || c == '\u{FEFF}'
}

impl<'a> Words<'a> {
    /// The words of the line with this number, without its comment.
    pub fn new(number: u32, line: &'a str) -> Self {
        let line = line.trim_start_matches('\u{FEFF}');
        let rest = line.split_once('#').map_or(line, |(code, _)| code);
        let mut words = Self { number, rest, column: 1 };
        words.advance(0);
        words
    }

    /// The line's number.
    pub fn line(&self) -> u32 {
        self.number
    }

    /// The column of the next word.
    pub fn column(&self) -> u32 {
        self.column
    }

    fn advance(&mut self, bytes: usize) {
        let rest = self.rest[bytes..].trim_start_matches(is_space);
        self.column += self.rest[..self.rest.len() - rest.len()].chars().count() as u32;
        self.rest = rest;
    }

    /// The next word.
    pub fn peek(&self) -> Option<&'a str> {
        let sign =
            |at: usize| ["->", "→", "|"].into_iter().find(|sign| self.rest[at..].starts_with(sign));
        if self.rest.is_empty() {
            return None;
        }
        let end = self.rest.char_indices().find(|&(at, c)| is_space(c) || sign(at).is_some());
        sign(0).or(Some(&self.rest[..end.map_or(self.rest.len(), |(at, _)| at)]))
    }

    /// Takes the next word if `read` makes something of it.
    pub fn take<T>(&mut self, read: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let word = self.peek()?;
        let value = read(word)?;
        self.advance(word.len());
        Some(value)
    }

    /// Takes the next word if it is this one.
    pub fn eat(&mut self, keyword: &str) -> bool {
        self.take(|word| word.eq_ignore_ascii_case(keyword).then_some(())).is_some()
    }

    /// Takes the arrow before a result. Traces print it as `→`, and people copy from them.
    pub fn eat_arrow(&mut self) -> bool {
        self.eat("->") || self.eat("→")
    }

    /// If `keyword` is on the line, takes it and gives the words that came before it.
    pub fn before(&mut self, keyword: &str) -> Option<Self> {
        let mut after = self.clone();
        while !after.peek()?.eq_ignore_ascii_case(keyword) {
            after.take(Some);
        }
        let head = Self { rest: &self.rest[..self.rest.len() - after.rest.len()], ..*self };
        after.eat(keyword);
        *self = after;
        Some(head)
    }

    /// Takes the next word if it is in the table.
    pub fn lookup<T: Copy>(&mut self, table: &[(&str, T)]) -> Option<T> {
        self.take(|word| table.iter().find(|row| word.eq_ignore_ascii_case(row.0)).map(|row| row.1))
    }

    /// Takes a word of the table; `what` describes it in the error.
    pub fn keyword<T: Copy>(&mut self, what: &str, table: &[(&str, T)]) -> Result<T, InputError> {
        self.lookup(table).ok_or_else(|| self.unexpected(what, table.iter().map(|row| row.0)))
    }

    /// Takes a decimal or `0x` number in the range.
    pub fn number(&mut self, range: RangeInclusive<u64>) -> Result<u64, InputError> {
        self.take(|word| number(word).filter(|value| range.contains(value))).ok_or_else(|| {
            self.unexpected(&format!("a number from {} to {}", range.start(), range.end()), [])
        })
    }

    /// Takes a name of the given kind.
    pub fn name(&mut self, kind: Kind) -> Result<Name, InputError> {
        self.take(|word| name(word).filter(|name| name.kind == kind))
            .ok_or_else(|| self.not_a(kind, ""))
    }

    pub(super) fn handle(&mut self, kind: Kind) -> Result<HandleRef, InputError> {
        let handle = self.take(|word| match word.split_once(':') {
            Some((slot, generation)) => Some(HandleRef::MadeUp(small(slot)?, small(generation)?)),
            None => name(word).filter(|name| name.kind == kind).map(HandleRef::Named),
        });
        handle.ok_or_else(|| self.not_a(kind, " or SLOT:GENERATION (two 32-bit numbers)"))
    }

    pub(super) fn action(&mut self) -> Result<ActionRef, InputError> {
        let action = self.take(|word| {
            let (frame, nth) = match word.split_once('@') {
                Some((frame, nth)) => (frame, Some(small(nth).filter(|nth| *nth > 0)?)),
                None => (word, None),
            };
            Some(ActionRef { frame: name(frame).filter(|name| name.kind == Kind::Frame)?, nth })
        });
        action.ok_or_else(|| self.not_a(Kind::Frame, " or f1@2"))
    }

    fn not_a(&self, kind: Kind, or_else: &str) -> InputError {
        let (noun, letter) = (kind.noun(), kind.letter());
        let digits = self.peek().map(|word| word.trim_start_matches(char::is_alphabetic));
        let nearest = digits.and_then(small).map(|number| kind.name(number.max(1)).to_string());
        self.unexpected(
            &format!("the {noun}'s name, such as {letter}1{or_else}"),
            nearest.as_deref(),
        )
    }

    /// Succeeds if no word is left.
    pub fn end(&self) -> Result<(), InputError> {
        self.peek().map_or(Ok(()), |_| Err(self.unexpected("the end of the line", [])))
    }

    /// An error at the next word.
    pub fn error(&self, message: impl Into<String>) -> InputError {
        InputError::at(self.number, self.column, message)
    }

    /// An error that says `what` should come next, and suggests the nearest of the `valid` words.
    pub fn unexpected<'v>(
        &self,
        what: &str,
        valid: impl IntoIterator<Item = &'v str>,
    ) -> InputError {
        let Some(word) = self.peek() else {
            return self.error(format!("expected {what}, but the line ends"));
        };
        if word.contains('\u{FFFD}') {
            return self.error("this is not UTF-8 text; the file may be binary");
        }
        if word.contains('\u{1b}') {
            return self.error("this is a terminal's escape code; save the text without colours");
        }
        let start: String = word.chars().take(MAX_SHOWN).collect();
        let cut = if start.len() < word.len() { "..." } else { "" };
        let nearest = nearest(&start.to_lowercase(), valid);
        let hint = nearest.map(|word| format!("; did you mean `{word}`?")).unwrap_or_default();
        self.error(format!("expected {what}, found `{}{cut}`{hint}", spelled_out(&start)))
    }
}

/// The valid word that `typed` is a slip or a short form of, if there is one.
fn nearest<'v>(typed: &str, valid: impl IntoIterator<Item = &'v str>) -> Option<&'v str> {
    let close = valid.into_iter().filter_map(|word| {
        let distance = strsim::osa_distance(typed, word);
        if typed.len() > 2 && word.starts_with(typed) {
            return Some((distance.min(2), word));
        }
        // One slip for every three letters, as rustc allows.
        let slips = typed.chars().count().max(word.len()).max(3) / 3;
        (distance <= slips).then_some((distance, word))
    });
    close.min_by_key(|(distance, _)| *distance).map(|(_, word)| word)
}

/// Shows invisible characters too, since one of them may be what is wrong with the word.
fn spelled_out(word: &str) -> String {
    let mut shown = String::new();
    for c in word.chars() {
        match c {
            '\'' | '"' | '\\' => shown.push(c),
            _ => shown.extend(c.escape_debug()),
        }
    }
    shown
}

pub(super) fn number(word: &str) -> Option<u64> {
    let hex = word.strip_prefix("0x").or_else(|| word.strip_prefix("0X"));
    let (digits, radix) = hex.map_or((word, 10), |digits| (digits, 16));
    u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))
}

fn small(word: &str) -> Option<u32> {
    number(word)?.try_into().ok()
}

pub(super) fn name(word: &str) -> Option<Name> {
    let (letter, digits) = word.split_at_checked(1)?;
    let letter = letter.chars().next()?.to_ascii_lowercase();
    let kind = Kind::ALL.into_iter().find(|kind| kind.letter() == letter)?;
    let number = digits.parse().ok().filter(|number| *number > 0 && !digits.starts_with('+'))?;
    Some(kind.name(number))
}
