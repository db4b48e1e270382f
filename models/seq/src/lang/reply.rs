//! Results: the ones that calls give, and the ones that a file expects.

use std::fmt;

use super::call::{Name, Value};

macro_rules! words {
    ($($variant:ident $text:literal)*) => {
        /// A word of a result.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Word {
            $(#[doc = concat!("`", $text, "`")] $variant,)*
        }

        impl Word {
            pub(crate) const ALL: &[(&str, Self)] = &[$(($text, Self::$variant)),*];
        }
    };
}

words! {
    Ok "ok" Refused "refused" True "true" False "false"
    Published "published" IdleWake "idle-wake" Coalesced "coalesced"
    Closed "closed" Stale "stale" Invalid "invalid" Cleared "cleared" Unchanged "unchanged"
    Posted "posted" Duplicate "duplicate" Started "started" CompletionPending "completion-pending"
    AlreadyClosing "already-closing" AlreadyQuiesced "already-quiesced"
    CancelWon "cancel-won" CompletionWon "completion-won"
    Completed "completed" Cancelled "cancelled" None "none"
    Sleep "sleep" Awake "awake" Idle "idle" Yield "yield" Park "park"
    CheckResume "check-resume" Resume "resume" CheckDestroy "check-destroy" Destroy "destroy"
    PanicDestroy "panic-destroy" CancelDestroy "cancel-destroy"
    Complete "complete" PanicComplete "panic-complete" CancelComplete "cancel-complete"
    TerminalClose "terminal-close" Now "now" Later "later"
}

/// What a call gave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reply {
    /// One word, such as `ok`.
    Word(Word),
    /// A new executor or wait, or a task's waker.
    Name(Name),
    /// A new task and its root frame.
    Spawned(Name, Name),
    /// `posted`, and then what the request heard.
    Notified(Word),
    /// A word about a frame or a task, such as `resume f1`.
    About(Word, Name),
    /// `completed`, with the winning post's value.
    Completed(u64),
    /// `panic-complete`, with the task and the panic's value.
    Panicked(Name, u64),
}

/// One word, name or number of a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Token {
    Word(Word),
    Name(Name),
    Value(u64),
}

impl Reply {
    /// The call was out of turn, and changed nothing.
    pub const REFUSED: Self = Self::Word(Word::Refused);

    pub(crate) fn cleared(was_set: bool) -> Self {
        Self::Word(if was_set { Word::Cleared } else { Word::Unchanged })
    }

    pub(crate) fn tokens(self) -> impl Iterator<Item = Token> {
        use Token::{Name, Value, Word as W};
        let (first, second, third) = match self {
            Self::Word(word) => (W(word), None, None),
            Self::Name(name) => (Name(name), None, None),
            Self::Spawned(task, frame) => (Name(task), Some(Name(frame)), None),
            Self::Notified(word) => (W(Word::Posted), Some(W(word)), None),
            Self::About(word, name) => (W(word), Some(Name(name)), None),
            Self::Completed(value) => (W(Word::Completed), Some(Value(value)), None),
            Self::Panicked(task, value) => {
                (W(Word::PanicComplete), Some(Name(task)), Some(Value(value)))
            }
        };
        [Some(first), second, third].into_iter().flatten()
    }

    /// The word that tells this result from the call's others. A new name has none.
    pub fn word(self) -> Option<Word> {
        match self {
            Self::Word(word) | Self::Notified(word) | Self::About(word, _) => Some(word),
            Self::Completed(_) => Some(Word::Completed),
            Self::Panicked(..) => Some(Word::PanicComplete),
            Self::Name(_) | Self::Spawned(..) => None,
        }
    }
}

impl From<Word> for Reply {
    fn from(word: Word) -> Self {
        Self::Word(word)
    }
}

impl From<bool> for Reply {
    fn from(answer: bool) -> Self {
        Self::Word(if answer { Word::True } else { Word::False })
    }
}

/// What is written after `->`. Each word may have alternatives, and later words may be left out.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Expected {
    /// Each token with its place in the result; alternatives share a place.
    pub(crate) choices: Vec<(u8, Token)>,
}

impl Expected {
    /// Whether the result begins as written.
    pub fn accepts(&self, reply: Reply) -> bool {
        let mut tokens = reply.tokens();
        (0..self.places())
            .all(|place| tokens.next().is_some_and(|token| self.choices.contains(&(place, token))))
    }

    /// How many words are written, with alternatives counted as one.
    pub(crate) fn places(&self) -> u8 {
        self.choices.last().map_or(0, |(place, _)| place + 1)
    }

    /// The names that are written.
    pub fn names(&self) -> impl Iterator<Item = Name> {
        self.choices.iter().filter_map(|(_, token)| match token {
            Token::Name(name) => Some(*name),
            Token::Word(_) | Token::Value(_) => None,
        })
    }

    /// The same names, to change them.
    pub fn names_mut(&mut self) -> impl Iterator<Item = &mut Name> {
        self.choices.iter_mut().filter_map(|(_, token)| match token {
            Token::Name(name) => Some(name),
            Token::Word(_) | Token::Value(_) => None,
        })
    }
}

impl From<Reply> for Expected {
    fn from(reply: Reply) -> Self {
        let tokens = reply.tokens().filter(|token| *token != Token::Value(0));
        Self { choices: (0..).zip(tokens).collect() }
    }
}

impl fmt::Display for Word {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::ALL[*self as usize].0)
    }
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Word(word) => word.fmt(f),
            Self::Name(name) => name.fmt(f),
            Self::Spawned(task, frame) => write!(f, "{task} {frame}"),
            Self::Notified(word) => write!(f, "posted {word}"),
            Self::About(word, name) => write!(f, "{word} {name}"),
            Self::Completed(value) => write!(f, "completed{}", Value(value)),
            Self::Panicked(task, value) => write!(f, "panic-complete {task}{}", Value(value)),
        }
    }
}

impl fmt::Display for Expected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut previous = None;
        for (place, token) in &self.choices {
            if let Some(previous) = previous.replace(place) {
                f.write_str(if previous == place { "|" } else { " " })?;
            }
            token.fmt(f)?;
        }
        Ok(())
    }
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Word(word) => word.fmt(f),
            Self::Name(name) => name.fmt(f),
            Self::Value(value) => value.fmt(f),
        }
    }
}
