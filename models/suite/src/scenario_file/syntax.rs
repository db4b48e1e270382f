//! A scenario file, parsed.

use std::fmt;

use corogate_harness::scripted::Refusal;
use corogate_seq::lang::{
    Call, Expected, How, InputError, Kind, Name, PlainOp, ProducerCall, Reply, Settings, Word,
    WordBits,
};

/// The name of the one thread that may make the owner's calls.
pub(super) const OWNER: &str = "owner";

#[derive(Clone, Debug, Default)]
pub(crate) struct Program {
    /// As written, until each table is cut down to what the calls can use.
    pub settings: Settings,
    /// If the file names one.
    pub word_bits: Option<WordBits>,
    pub may_stay_asleep: bool,
    pub is_linearizable: bool,
    pub setup: Vec<Statement>,
    pub threads: Vec<Thread>,
    /// The owner's calls after every thread has ended.
    pub finally: Vec<Statement>,
    pub rules: Vec<Rule>,
}

impl Program {
    /// Every line with a call, each thread's once.
    pub fn statements(&self) -> impl Iterator<Item = &Statement> + Clone {
        let threads = self.threads.iter().flat_map(|thread| &thread.body);
        self.setup.iter().chain(threads).chain(&self.finally)
    }

    /// The N of the one `times N`.
    pub fn copies(&self) -> Option<usize> {
        self.threads.iter().find_map(|thread| thread.copies)
    }

    /// How many threads run beside the owner, with that N set to `copies`.
    pub fn producers(&self, copies: usize) -> usize {
        let producers = self.threads.iter().filter(|thread| thread.name != OWNER);
        producers.map(|thread| thread.copies.map_or(1, |_| copies)).sum()
    }

    pub fn has_owner(&self) -> bool {
        !self.finally.is_empty() || self.threads.iter().any(|thread| thread.name == OWNER)
    }

    /// The reason for a refusal, with the capacity if a table was full.
    pub fn explain(&self, command: Command, refusal: Refusal) -> String {
        let hint = match command {
            Command::Call(call) if refusal.is_about_capacity() => self.settings.capacity_hint(call),
            _ => None,
        };
        hint.map_or(refusal.to_string(), |hint| format!("no slot is free: {hint}"))
    }

    /// How many lines make this call.
    pub fn count(&self, call: Call) -> usize {
        self.statements().filter(|statement| statement.command == Command::Call(call)).count()
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Thread {
    pub place: Place,
    /// In lower case.
    pub name: String,
    /// The N of `times N`.
    pub copies: Option<usize>,
    pub body: Vec<Statement>,
}

/// Where a line's first word stands.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Place {
    pub line: u32,
    pub column: u32,
}

impl Place {
    pub fn error(self, message: impl Into<String>) -> InputError {
        InputError::at(self.line, self.column, message)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Statement {
    pub place: Place,
    pub command: Command,
    /// What follows the `to` of a `spawn`.
    pub plan: Vec<How>,
    pub expected: Option<Expected>,
    /// The names that the call and the plan use.
    pub names: Vec<(Name, Place)>,
}

impl Statement {
    /// The names in its call, its plan and its result.
    pub fn names_mut(&mut self) -> impl Iterator<Item = &mut Name> {
        let plan = self.plan.iter_mut().filter_map(How::name_mut);
        let result = self.expected.iter_mut().flat_map(Expected::names_mut);
        self.command.names_mut().into_iter().chain(plan).chain(result)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Command {
    Call(Call),
    Block,
    Join(Option<Name>),
    Run,
    RunReady,
    FreeTables,
}

impl Command {
    /// Those that a plain sequence lacks.
    pub const WORDS: [(&str, Self); 5] = [
        ("block", Self::Block),
        ("join", Self::Join(None)),
        ("run", Self::Run),
        ("run-ready", Self::RunReady),
        ("free-tables", Self::FreeTables),
    ];

    /// The kinds of the names that it creates, unless it is refused.
    pub fn created(self) -> &'static [Kind] {
        match self {
            Self::Call(Call::Plain(PlainOp::Register)) => &[Kind::Executor],
            Self::Call(Call::Plain(PlainOp::WaitOpen)) => &[Kind::Wait],
            Self::Call(Call::Waker(_)) => &[Kind::Waker],
            Self::Call(Call::Spawn(_)) => &[Kind::Task, Kind::Frame],
            Self::Call(Call::Resumed(_, How::Await(_))) => &[Kind::Frame],
            _ => &[],
        }
    }

    /// With 0 for the value of a post or a panic.
    pub fn without_value(self) -> Self {
        use ProducerCall::{Notify, Post};
        let Self::Call(call) = self else { return self };
        Self::Call(match call {
            Call::Producer(Post(wait, _)) => Call::Producer(Post(wait, 0)),
            Call::Producer(Notify(wait, gate, _)) => Call::Producer(Notify(wait, gate, 0)),
            Call::Resumed(action, How::Panic(_)) => Call::Resumed(action, How::Panic(0)),
            other => other,
        })
    }

    fn names_mut(&mut self) -> Vec<&mut Name> {
        match self {
            Self::Call(call) => call.names_mut().collect(),
            Self::Join(Some(gate)) => vec![gate],
            _ => Vec::new(),
        }
    }

    /// See [`Call::results`].
    pub fn results(self) -> Vec<Reply> {
        match self {
            Self::Call(call) => call.results(),
            _ => vec![Word::Ok.into()],
        }
    }
}

impl fmt::Display for Command {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Call(call) => call.fmt(out),
            Self::Join(Some(gate)) => write!(out, "join {gate}"),
            _ => {
                let row = Self::WORDS.iter().find(|(_, command)| command == self);
                out.write_str(row.expect("every other command is listed").0)
            }
        }
    }
}

/// A `reach` or `never` line: results that different calls of one execution give.
#[derive(Clone, Debug)]
pub(crate) struct Rule {
    pub line: u32,
    pub is_forbidden: bool,
    pub clauses: Vec<Clause>,
}

#[derive(Clone, Debug)]
pub(crate) struct Clause {
    pub place: Place,
    /// Any thread, if none is named.
    pub thread: Option<String>,
    pub command: Command,
    /// Without a written value, a post or a panic stands for one with any value.
    pub has_value: bool,
    pub expected: Expected,
    /// The names that the call uses.
    pub names: Vec<(Name, Place)>,
}

impl Rule {
    /// The names in its calls and its results.
    pub fn names_mut(&mut self) -> impl Iterator<Item = &mut Name> {
        let clauses = self.clauses.iter_mut();
        clauses.flat_map(|it| it.command.names_mut().into_iter().chain(it.expected.names_mut()))
    }

    /// What follows the `reach` or the `never`.
    pub fn written_clauses(&self) -> String {
        let clauses: Vec<_> = self.clauses.iter().map(Clause::to_string).collect();
        clauses.join(" and ")
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} (line {})", self.written_clauses(), self.line)
    }
}

impl Clause {
    /// A call prints no value of 0, but here that differs from having none.
    pub fn written_call(&self) -> String {
        let is_zero = self.has_value && self.command == self.command.without_value();
        format!("{}{}", self.command, if is_zero { " 0" } else { "" })
    }
}

impl fmt::Display for Clause {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(thread) = &self.thread {
            write!(out, "{thread}: ")?;
        }
        write!(out, "{} -> {}", self.written_call(), self.expected)
    }
}
