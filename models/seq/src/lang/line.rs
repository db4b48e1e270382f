//! One line: a call, and perhaps its expected result.

use std::fmt;

use super::call::{Call, HandleRef, How, Kind, Name, ProducerCall};
use super::reply::{Expected, Token, Word};
use super::source::InputError;
use super::vocabulary::{VERBS, Verb};
use super::words::{self, Words};

/// No result has more words than `panic-complete t1 7`.
const MAX_RESULT_WORDS: u8 = 3;
const MAX_CHOICES: usize = 64;

/// A call, what it is expected to give, and where it stands in its file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Line {
    /// The line's number, from 1.
    pub number: u32,
    /// The call.
    pub call: Call,
    /// What is written after `->`.
    pub expected: Option<Expected>,
    /// The columns of the call's names, for the error when one turns out to be unknown.
    name_columns: [u32; 2],
}

impl Line {
    /// A line that no file has.
    pub fn new(number: u32, call: Call, expected: Option<Expected>) -> Self {
        Self { number, call, expected, name_columns: [1; 2] }
    }

    /// Parses the rest of a line as a call. `other_words` are those that the caller would also
    /// have taken at its start, so that a typo in one of them gets the right suggestion.
    pub fn parse(words: &mut Words<'_>, other_words: &[&str]) -> Result<Self, InputError> {
        let Some(verb) = words.lookup(&VERBS) else {
            let valid = VERBS.iter().map(|row| row.0).chain(other_words.iter().copied());
            return Err(words.unexpected("a call", valid));
        };
        let mut arguments = Arguments { words, name_columns: [1; 2], names: 0 };
        let call = arguments.call(verb)?;
        let name_columns = arguments.name_columns;
        let expected = match words.peek() {
            None => None,
            Some(_) if words.eat_arrow() => Some(Expected::parse(words)?),
            Some(_) => {
                let takes_at =
                    matches!(call, Call::Spawn(None) | Call::Resumed(_, How::Await(None)));
                let valid = ["->"].into_iter().chain(takes_at.then_some("at"));
                return Err(words.unexpected("`->` or the end of the line", valid));
            }
        };
        Ok(Self { number: words.line(), call, expected, name_columns })
    }

    /// An error at the place where the call has this name.
    pub fn error_at(&self, name: Name, message: impl Into<String>) -> InputError {
        let mut call = self.call;
        let place = call.names_mut().position(|written| *written == name).unwrap_or(0);
        InputError::at(self.number, self.name_columns[place], message)
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.expected {
            Some(expected) => write!(f, "{:24} -> {expected}", self.call.to_string()),
            None => self.call.fmt(f),
        }
    }
}

struct Arguments<'w, 'a> {
    words: &'w mut Words<'a>,
    name_columns: [u32; 2],
    names: usize,
}

impl Arguments<'_, '_> {
    fn call(&mut self, verb: Verb) -> Result<Call, InputError> {
        use Kind::{Executor, Task, Wait, Waker};
        use ProducerCall as P;
        Ok(match verb {
            Verb::Plain(op) => Call::Plain(op),
            Verb::Gate(op) => Call::Gate(op, self.handle(Executor)?),
            Verb::Wait(op) => Call::Wait(op, self.handle(Wait)?),
            Verb::Request => Call::Producer(P::Request(self.handle(Executor)?)),
            Verb::Stop => Call::Producer(P::Stop(self.handle(Executor)?)),
            Verb::Pin => Call::Producer(P::Pin(self.handle(Executor)?)),
            Verb::Unpin => Call::Producer(P::Unpin(self.handle(Executor)?)),
            Verb::Observe => Call::Producer(P::Observe(self.handle(Executor)?)),
            Verb::Post => Call::Producer(P::Post(self.handle(Wait)?, self.value()?)),
            Verb::Notify => {
                Call::Producer(P::Notify(self.handle(Wait)?, self.handle(Executor)?, self.value()?))
            }
            Verb::PostWake => Call::Producer(P::PostWake(self.handle(Waker)?)),
            Verb::NotifyWake => {
                Call::Producer(P::NotifyWake(self.handle(Waker)?, self.handle(Executor)?))
            }
            Verb::Spawn => Call::Spawn(self.at()?),
            Verb::Waker => Call::Waker(self.name(Task)?),
            Verb::WakeTask => Call::WakeTask(self.name(Task)?),
            Verb::Cancel => Call::Cancel(self.name(Task)?),
            Verb::Timer => Call::Timer(self.name(Task)?),
            Verb::Checked => {
                let flags = [("done", true), ("not-done", false)];
                let action = self.mark().action()?;
                Call::Checked(action, self.words.keyword("done or not-done", &flags)?)
            }
            Verb::Resumed => Call::Resumed(self.mark().action()?, self.how()?),
            Verb::Destroyed => Call::Destroyed(self.mark().action()?),
        })
    }

    fn how(&mut self) -> Result<How, InputError> {
        let ways = [
            ("yield", How::Yield),
            ("await", How::Await(None)),
            ("park", How::Park(HandleRef::MadeUp(0, 0))),
            ("suspend", How::Suspend),
            ("return", How::Return),
            ("panic", How::Panic(0)),
        ];
        Ok(match self.words.keyword("yield, await, park, suspend, return or panic", &ways)? {
            How::Await(_) => How::Await(self.at()?),
            How::Park(_) => How::Park(self.handle(Kind::Wait)?),
            How::Panic(_) => How::Panic(self.value()?),
            how => how,
        })
    }

    fn at(&mut self) -> Result<Option<Name>, InputError> {
        self.words.eat("at").then(|| self.name(Kind::Frame)).transpose()
    }

    fn value(&mut self) -> Result<u64, InputError> {
        let is_number =
            |word: &str| word.trim_start_matches(['-', '+']).starts_with(char::is_numeric);
        if self.words.peek().is_some_and(is_number) {
            self.words.number(0..=u64::MAX)
        } else {
            Ok(0)
        }
    }

    fn name(&mut self, kind: Kind) -> Result<Name, InputError> {
        self.mark().name(kind)
    }

    fn handle(&mut self, kind: Kind) -> Result<HandleRef, InputError> {
        let handle = self.mark().handle(kind)?;
        self.names -= usize::from(matches!(handle, HandleRef::MadeUp(..)));
        Ok(handle)
    }
}

impl<'a> Arguments<'_, 'a> {
    /// Notes that a name comes next.
    fn mark(&mut self) -> &mut Words<'a> {
        self.name_columns[self.names] = self.words.column();
        self.names += 1;
        self.words
    }
}

impl How {
    /// Parses what follows the frame in a `resumed` call.
    pub fn parse(words: &mut Words<'_>) -> Result<Self, InputError> {
        Arguments { words, name_columns: [1; 2], names: 0 }.how()
    }
}

impl Expected {
    /// Parses the rest of a line as a result.
    pub fn parse(words: &mut Words<'_>) -> Result<Self, InputError> {
        let mut choices = Vec::new();
        let mut place = 0;
        loop {
            if choices.len() == MAX_CHOICES {
                return Err(words.error(format!("a result has at most {MAX_CHOICES} alternatives")));
            }
            choices.push((place, token(words)?));
            if words.eat("|") {
                continue;
            }
            place += 1;
            if words.peek().is_none() || place == MAX_RESULT_WORDS {
                return words.end().map(|()| Self { choices });
            }
        }
    }
}

fn token(words: &mut Words<'_>) -> Result<Token, InputError> {
    (words.take(words::name).map(Token::Name))
        .or_else(|| words.lookup(Word::ALL).map(Token::Word))
        .or_else(|| words.take(words::number).map(Token::Value))
        .ok_or_else(|| words.unexpected("a result", Word::ALL.iter().map(|row| row.0)))
}
