//! Which (call, result) pairs a fuzz run has reached.

use std::fmt;

use super::generate::Generator;
use crate::lang::vocabulary::{GATE_VERBS, VERBS, Verb};
use crate::lang::{Call, How, Reply, Word};

/// `checked` and `resumed` count once for each way of answering.
const ANSWERS: [&str; 8] = [
    "checked done",
    "checked not-done",
    "resumed yield",
    "resumed await",
    "resumed park",
    "resumed suspend",
    "resumed return",
    "resumed panic",
];
const ROWS: usize = VERBS.len() + ANSWERS.len();

/// Stands for any result that is just names.
const NAME: &str = "NAME";

/// Every result that a call can give between whole calls. A won notify counts under its request's word.
fn results(call: &str) -> &'static str {
    match call {
        "checked" | "resumed" => "",
        "register" | "wait-open" | "spawn" | "waker" => "NAME,refused",
        "request" | "stop" => "published,idle-wake,coalesced,closed,stale,invalid",
        "observe" | "can-release" | "is-stopping" => "true,false",
        "acknowledge" | "leave-idle" => "cleared,unchanged,refused",
        "post" | "post-wake" => "posted,duplicate,closed,stale,invalid",
        "notify" | "notify-wake" => {
            "duplicate,closed,stale,invalid,posted published,posted idle-wake,posted coalesced,\
             posted closed,posted stale,posted invalid"
        }
        "wait-close" => "started,completion-pending,already-closing,already-quiesced,refused",
        "wait-quiesce" => "cancel-won,completion-won,refused",
        "wait-take" | "wait-abandon" => "completed,cancelled,refused",
        "wait-outcome" => "completed,cancelled,none",
        "take-abandoned" => "none",
        "timeout" => "none,later,now",
        "keep-alive" | "end-keep-alive" | "stop-run" | "elapse" => "ok",
        "prepare-sleep" => "sleep,awake,refused",
        "next" => "check-resume,cancel-destroy,idle,refused",
        "next-cancel" => "cancel-destroy,idle,refused",
        "checked done" => "destroy,refused",
        "checked not-done" => "resume,cancel-destroy,refused",
        "resumed yield" => "yield,cancel-destroy,refused",
        "resumed await" => "check-resume,cancel-destroy,refused",
        "resumed park" | "resumed suspend" => "park,cancel-destroy,refused",
        "resumed return" | "resumed panic" => "check-destroy,refused",
        "destroyed" => {
            "check-resume,panic-destroy,cancel-destroy,complete,panic-complete,cancel-complete,\
             terminal-close,refused"
        }
        "confirm-terminal" => "complete,panic-complete,cancel-complete,refused",
        _ => "ok,refused",
    }
}

fn row(call: &Call) -> usize {
    let answer = match call {
        Call::Checked(_, done) => usize::from(!done),
        Call::Resumed(_, How::Yield) => 2,
        Call::Resumed(_, How::Await(_)) => 3,
        Call::Resumed(_, How::Park(_)) => 4,
        Call::Resumed(_, How::Suspend) => 5,
        Call::Resumed(_, How::Return) => 6,
        Call::Resumed(_, How::Panic(_)) => 7,
        _ => return Verb::of(call).index(),
    };
    VERBS.len() + answer
}

fn column(reply: Reply) -> usize {
    match reply {
        Reply::Notified(word) => 1 + Word::ALL.len() + word as usize,
        _ => reply.word().map_or(0, |word| 1 + word as usize),
    }
}

fn column_texts() -> Vec<String> {
    let words =
        |prefix: &'static str| Word::ALL.iter().map(move |(text, _)| format!("{prefix}{text}"));
    [NAME.to_owned()].into_iter().chain(words("")).chain(words("posted ")).collect()
}

/// The set of (call, result) pairs that were reached. It prints a count and the pairs that were not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Coverage {
    /// One bit for each result of each call.
    reached: [u128; ROWS],
    /// How many rows the generators can reach.
    rows: usize,
}

impl Coverage {
    /// Nothing reached yet, of the pairs that these generators aim at.
    pub fn new(generators: &[Generator]) -> Self {
        let rows = if generators.contains(&Generator::Executor) { ROWS } else { GATE_VERBS };
        Self { reached: [0; ROWS], rows }
    }

    /// Counts one call.
    pub fn record(&mut self, call: &Call, reply: Reply) {
        self.reached[row(call)] |= 1 << column(reply);
    }

    /// Adds what another run reached.
    pub fn merge(&mut self, other: &Self) {
        self.reached.iter_mut().zip(other.reached).for_each(|(mine, theirs)| *mine |= theirs);
    }

    /// Each pair as `call -> result`, kept if `keep(possible, reached)`.
    fn pairs(&self, keep: impl Fn(bool, bool) -> bool) -> Vec<String> {
        let calls = VERBS.iter().map(|row| row.0).chain(ANSWERS).take(self.rows);
        let columns = column_texts();
        let mut pairs = Vec::new();
        for (call, bits) in calls.zip(self.reached) {
            for (bit, result) in columns.iter().enumerate() {
                let possible = results(call).split(',').any(|known| known == result);
                if keep(possible, bits >> bit & 1 == 1) {
                    pairs.push(format!("{call} -> {result}"));
                }
            }
        }
        pairs
    }

    /// The pairs that were reached, as `call -> result`.
    pub fn reached(&self) -> Vec<String> {
        self.pairs(|_, reached| reached)
    }

    /// The pairs that are possible, reached or not.
    pub fn possible(&self) -> Vec<String> {
        self.pairs(|possible, _| possible)
    }

    /// The pairs that are possible and were not reached.
    pub fn unreached(&self) -> Vec<String> {
        self.pairs(|possible, reached| possible && !reached)
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (possible, unreached) = (self.possible().len(), self.unreached());
        write!(f, "reached {} of {possible} (call, result) pairs", possible - unreached.len())?;
        unreached.iter().try_for_each(|pair| write!(f, "\n  not reached: {pair}"))
    }
}
