//! How a user's check ended, and how a replay did.

use std::fmt;
use std::process::{ExitCode, Termination};

use corogate_engine::budget::Stop;
use corogate_engine::memory::MemoryModel;
use corogate_engine::model::Bound;
use corogate_engine::op::line;
use corogate_engine::verdict::{Judgement, Method, Verdict};
use corogate_trace::{TextOptions, Trace, printable};

/// What one engine made of a check.
#[derive(Clone, Debug)]
pub(super) struct Search {
    pub method: Method,
    pub judgement: Judgement,
    pub states: u64,
    /// What cut it short, if anything did.
    pub stop: Option<Stop>,
    pub bounds: Vec<Bound>,
}

impl Search {
    pub fn incomplete(method: Method, why: String) -> Self {
        let judgement = Judgement::incomplete(why);
        Self { method, judgement, states: 0, stop: None, bounds: Vec::new() }
    }

    fn is_exhaustive(&self) -> bool {
        matches!(self.method, Method::Exhaustive(_))
    }

    fn remarks(&self) -> Vec<String> {
        let Judgement { verdict, reason, trace, .. } = &self.judgement;
        let mut remarks = Vec::new();
        if let (Some(reason), None) = (reason, trace) {
            remarks.push(format!("{reason}{}", self.advice()));
        }
        if self.is_exhaustive() && matches!(verdict, Verdict::Bounded | Verdict::Vacuous) {
            remarks.extend(self.bounds.iter().map(describe));
        }
        remarks
    }

    fn advice(&self) -> &'static str {
        match (&self.stop, self.method.memory()) {
            (Some(Stop::Time(_) | Stop::Memory(_)), MemoryModel::Rc11) if self.is_exhaustive() => {
                ". The states may never end. If they do, use fewer threads or a higher limit, or \
                 leave weak memory out with `.memory(MemoryModel::Sc)`, the twin of `--memory sc`"
            }
            (Some(Stop::Time(_) | Stop::Memory(_)), _) => {
                ". The states may never end. If they do, use fewer threads or a higher limit"
            }
            _ => "",
        }
    }
}

fn describe(bound: &Bound) -> String {
    const PROMISE: &str = "`corogate::spin_until` or `corogate::retry`";
    match bound {
        Bound::Rounds(source) => format!(
            "To make a loop end ({}), the search assumed that its further rounds bring nothing \
             new. For `holds`, promise that with {PROMISE}",
            line(source)
        ),
        Bound::Spurious(source) => format!(
            "To make a loop end, the search assumed that the call at {} is spurious no more than \
             once or twice. For `holds`, promise that with {PROMISE}",
            line(source)
        ),
        Bound::History(names) => format!(
            "A loop keeps writing {names}, so the search let a load see only the newer of those \
             writes. `.memory(MemoryModel::Sc)` needs no such bound"
        ),
    }
}

/// How a [`Check`](crate::Check) ended. `Display` gives the verdict and the readable trace.
///
/// A `main` that returns a report prints it, and exits with its [code](Self::exit_code).
#[derive(Clone, Debug)]
#[must_use = "the check may have failed; `Check::assert` panics if it did"]
pub struct Report {
    name: String,
    /// One for each engine that ran. Only the last can have failed.
    searches: Vec<Search>,
}

impl Report {
    pub(super) fn new(name: &str) -> Self {
        Self { name: name.to_owned(), searches: Vec::new() }
    }

    pub(super) fn add(&mut self, search: Search) {
        self.searches.push(search);
    }

    pub(super) fn has_failed(&self) -> bool {
        self.failed().is_some()
    }

    fn failed(&self) -> Option<&Search> {
        self.searches.last().filter(|last| last.judgement.verdict.exit_code() != 0)
    }

    fn deciding(&self) -> &Search {
        self.failed().unwrap_or(&self.searches[0])
    }

    /// The verdict of the engine that failed, or else of the first. It is incomplete if only loom
    /// and shuttle ran, and neither came to an outcome that must be reached.
    pub fn verdict(&self) -> Verdict {
        if self.undecided().is_empty() {
            self.deciding().judgement.verdict
        } else {
            Verdict::Incomplete
        }
    }

    /// As for `corogate check`: 0 if nothing was found, 1 if violated or vacuous, 3 if incomplete.
    pub fn exit_code(&self) -> u8 {
        self.verdict().exit_code()
    }

    /// The counterexample, if the verdict is [`Verdict::Violated`]. It names the property.
    pub fn trace(&self) -> Option<&Trace> {
        self.deciding().judgement.trace.as_ref()
    }

    /// How many distinct states that engine visited. For loom and shuttle, how many executions.
    pub fn states(&self) -> u64 {
        self.deciding().states
    }

    /// The outcomes that no engine has reached, and none has shown to be out of reach.
    fn undecided(&self) -> Vec<&str> {
        if self.has_failed() {
            return Vec::new();
        }
        let by_all =
            |name: &&String| self.searches.iter().all(|it| it.judgement.unreached.contains(name));
        self.searches[0].judgement.unreached.iter().filter(by_all).map(String::as_str).collect()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}", printable(&self.name), self.verdict())?;
        for search in &self.searches {
            let (engine, verdict) = (search.method.engine(), search.judgement.verdict);
            let (states, method) = (search.states, search.method.describe());
            let unit = if search.is_exhaustive() { "state" } else { "execution" };
            let plural = if states == 1 { "" } else { "s" };
            write!(out, "\n  {engine}: {verdict} after {states} {unit}{plural} ({method})")?;
            for remark in search.remarks() {
                write!(out, "\n    {}", printable(&remark))?;
            }
        }
        if !self.undecided().is_empty() {
            write!(out, "\n  not seen: {}", printable(&self.undecided().join("; ")))?;
            write!(
                out,
                "\n    Only `Engine::stateright()` can tell whether any execution gets there"
            )?;
        }
        let Some(trace) = self.trace() else { return Ok(()) };
        match trace.to_text(&TextOptions::default()) {
            Ok(text) => write!(out, "\n\n{}", text.trim_end()),
            Err(invalid) => {
                write!(out, "\n\n{}: {}\n(no trace: {invalid})", trace.property, trace.message)
            }
        }
    }
}

impl Termination for Report {
    fn report(self) -> ExitCode {
        println!("{self}");
        self.exit_code().into()
    }
}

/// How a [replay](crate::Check::replay) ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use = "the trace may still fail"]
#[non_exhaustive]
pub enum Replay {
    /// The schedule breaks a property.
    #[non_exhaustive]
    StillFails {
        /// Its name.
        property: String,
        /// What was found.
        reason: String,
    },
    /// This one schedule passes. [`Check::run`](crate::Check::run) tries the others.
    NoLongerFails,
    /// The code has changed so that it cannot take the trace's steps.
    #[non_exhaustive]
    DoesNotFit {
        /// The first step that it cannot take, counted from 1.
        step: usize,
        /// What it does instead.
        reason: String,
    },
}

impl Replay {
    /// As for `corogate trace replay`: 0 if it no longer fails, 1 if it does, 3 if it does not fit.
    pub fn exit_code(&self) -> u8 {
        match self {
            Self::NoLongerFails => 0,
            Self::StillFails { .. } => 1,
            Self::DoesNotFit { .. } => 3,
        }
    }
}
