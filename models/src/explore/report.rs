//! How a user's check ended, and how a replay did.

use std::collections::BTreeSet;
use std::fmt;
use std::process::{ExitCode, Termination};

use corogate_trace::{Engine, TextOptions, Trace};

use crate::suite::{self, Verdict};

/// How a [`Check`](crate::Check) ended. `Display` gives the verdict and the readable trace.
///
/// A `main` that returns a report prints it, and exits with its [code](Self::exit_code).
#[derive(Clone, Debug)]
#[must_use = "the check may have failed; `Check::assert` panics if it did"]
pub struct Report {
    name: String,
    /// One for each engine that ran. Only the last can have failed.
    searches: Vec<suite::Report>,
    /// The loops that were cut by an assumption.
    assumed: BTreeSet<String>,
}

impl Report {
    pub(super) fn new(name: &str) -> Self {
        Self { name: name.to_owned(), searches: Vec::new(), assumed: BTreeSet::new() }
    }

    pub(super) fn add(&mut self, search: suite::Report, assumed: BTreeSet<String>) {
        self.searches.push(search);
        self.assumed.extend(assumed);
    }

    fn deciding(&self) -> &suite::Report {
        let failed = self.searches.last().filter(|last| last.verdict.exit_code() != 0);
        failed.unwrap_or(&self.searches[0])
    }

    /// The verdict of the engine that failed, or else of the first.
    pub fn verdict(&self) -> Verdict {
        self.deciding().verdict
    }

    /// As for `corogate check`: 0 if nothing was found, 1 if violated or vacuous, 3 if incomplete.
    pub fn exit_code(&self) -> u8 {
        self.verdict().exit_code()
    }

    /// The counterexample, if the verdict is [`Verdict::Violated`]. It names the property.
    pub fn trace(&self) -> Option<&Trace> {
        self.deciding().trace.as_ref()
    }

    /// How many distinct states that engine visited. For loom and shuttle, how many executions.
    pub fn states(&self) -> u64 {
        self.deciding().states
    }

    fn remarks(&self, search: &suite::Report) -> Vec<String> {
        let mut remarks = Vec::new();
        if let Some(reason) = search.reason.as_ref().filter(|_| search.trace.is_none()) {
            let advice = match reason.contains("memory limit") || reason.contains("time limit") {
                true => {
                    ". The states may never end. If they do, use fewer threads or a higher limit"
                }
                false => "",
            };
            remarks.push(format!("{reason}{advice}"));
        }
        if search.verdict == Verdict::Bounded && search.engine == Engine::Stateright {
            let places: Vec<&str> = self.assumed.iter().map(String::as_str).collect();
            let at =
                if places.is_empty() { String::new() } else { format!(" ({})", places.join(", ")) };
            remarks.push(format!(
                "To make a loop end{at}, the search assumed that its further rounds bring nothing \
                 new. For `holds`, promise that with `corogate::spin_until` or `corogate::retry`"
            ));
        }
        let is_first = std::ptr::eq(search, &self.searches[0]);
        let is_unseen = |name: &&str| {
            self.searches.iter().all(|other| other.unreached.iter().any(|missed| missed == name))
        };
        let unseen: Vec<_> =
            search.unreached.iter().map(String::as_str).filter(is_unseen).collect();
        if is_first && self.exit_code() == 0 && !unseen.is_empty() {
            remarks.push(format!("not seen: {}", unseen.join("; ")));
        }
        remarks
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}", printable(&self.name), self.verdict())?;
        for search in &self.searches {
            let suite::Report { engine, verdict, states, method, .. } = search;
            let unit = if *engine == Engine::Stateright { "state" } else { "execution" };
            let plural = if *states == 1 { "" } else { "s" };
            write!(out, "\n  {engine}: {verdict} after {states} {unit}{plural} ({method})")?;
            self.remarks(search)
                .iter()
                .try_for_each(|remark| write!(out, "\n    {}", printable(remark)))?;
        }
        match self.trace().map(|trace| (trace, trace.to_text(&TextOptions::default()))) {
            None => Ok(()),
            Some((_, Ok(text))) => write!(out, "\n\n{}", text.trim_end()),
            Some((trace, Err(invalid))) => {
                write!(out, "\n\n{}: {}\n(no trace: {invalid})", trace.property, trace.message)
            }
        }
    }
}

/// A user's text, with nothing that a terminal would act on.
fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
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
