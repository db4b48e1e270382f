//! One line of the table, as `--json` gives it.

use std::path::PathBuf;

use corogate_engine::verdict::Verdict;
use corogate_suite::check::Report;
use corogate_suite::orderings::{Trial, reason_for};
use corogate_suite::weakening::{Operation, Part, Weakening};
use corogate_trace::{Location, Ordering};
use serde::Serialize;

use crate::cli::output::results::NOT_STARTED;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Necessity {
    NothingToWeaken,
    /// There is a counterexample.
    Needed,
    /// Every check that makes the operation got to its end.
    NotShownToBeNeeded,
    /// No check makes the operation, so nothing was searched.
    NotReached,
    Incomplete,
}

#[derive(Debug, Serialize)]
pub(super) struct Row {
    #[serde(flatten)]
    pub location: Location,
    pub site: String,
    pub operation: String,
    pub on_failure: bool,
    pub ordering: Ordering,
    pub weakened_to: Option<Ordering>,
    /// Its name in a trace.
    pub weakening: Option<String>,
    pub result: Necessity,
    /// The one that breaks.
    pub property: Option<String>,
    /// What broke, or why the search is incomplete.
    pub message: Option<String>,
    /// Why the ordering stays without a counterexample.
    pub reason: Option<&'static str>,
    /// The scenarios that were searched. A counterexample is from the last.
    pub scenarios: Vec<String>,
    /// The states that were searched.
    pub executions: u64,
    /// The path of the saved trace.
    pub trace: Option<String>,
}

impl Row {
    /// One for each weakening, and one for each ordering that has none.
    pub fn all_of(operation: &Operation) -> Vec<Self> {
        let rows = operation.orderings().flat_map(|(part, order)| {
            let row = move |weakening: Option<&Weakening>| Self {
                location: operation.location.clone(),
                site: operation.site.clone(),
                operation: operation.method.clone(),
                on_failure: part == Part::Failure,
                ordering: order.into(),
                weakened_to: weakening.map(|it| it.to.into()),
                weakening: weakening.map(ToString::to_string),
                result: weakening.map_or(Necessity::NothingToWeaken, |_| Necessity::NotReached),
                property: None,
                message: None,
                reason: weakening.and_then(reason_for),
                scenarios: Vec::new(),
                executions: 0,
                trace: None,
            };
            match &operation.weakenings((part, order))[..] {
                [] => vec![row(None)],
                weakenings => weakenings.iter().map(Some).map(row).collect(),
            }
        });
        rows.collect()
    }

    pub fn cut_short(&mut self, limit: &str) {
        if self.weakening.is_some() {
            self.result = Necessity::Incomplete;
            self.message = Some(format!("{}: cut short by {limit}", NOT_STARTED));
        }
    }

    pub fn record(&mut self, trial: &Trial, report: Report, trace: Option<PathBuf>) {
        self.result = match report.verdict {
            Verdict::Violated => Necessity::Needed,
            Verdict::Holds => Necessity::NotShownToBeNeeded,
            _ => Necessity::Incomplete,
        };
        let passed = trial.scenarios.iter().take_while(|name| **name != report.scenario);
        self.scenarios = passed.cloned().collect();
        self.scenarios.extend((self.result != Necessity::Incomplete).then_some(report.scenario));
        (self.property, self.message) = (report.property, report.reason);
        self.executions = report.states;
        self.trace = trace.map(|path| path.to_string_lossy().into_owned());
    }

    /// Why this row fails the command, if it does.
    pub fn complaint(&self) -> Option<String> {
        let wrong = match (self.result, self.reason) {
            (Necessity::Needed, Some(_)) => {
                "has a counterexample, so its stated reason is out of date"
            }
            (Necessity::NotShownToBeNeeded | Necessity::NotReached, None) => {
                "has neither a counterexample nor a stated reason"
            }
            _ => return None,
        };
        Some(format!("{}: {} {wrong}", self.location, self.weakening.as_ref()?))
    }
}

#[cfg(test)]
mod tests {
    use super::super::verdict;
    use super::*;
    use crate::cli::exit::Exit;

    fn row(result: Necessity, reason: Option<&'static str>) -> Row {
        let operations = corogate_suite::weakening::operations().unwrap();
        let mut rows = operations.iter().flat_map(Row::all_of);
        Row { result, reason, ..rows.find(|row| row.weakening.is_some()).unwrap() }
    }

    #[test]
    fn an_ordering_needs_a_counterexample_or_a_reason_but_not_both() {
        for (result, reason, exit) in [
            (Necessity::Needed, None, Exit::NothingFound),
            (Necessity::Needed, Some("stale"), Exit::Found),
            (Necessity::NotShownToBeNeeded, Some("stated"), Exit::NothingFound),
            (Necessity::NotShownToBeNeeded, None, Exit::Found),
            (Necessity::NotReached, None, Exit::Found),
            (Necessity::Incomplete, Some("stated"), Exit::CutShort),
            (Necessity::Incomplete, None, Exit::CutShort),
        ] {
            assert_eq!(verdict(&[row(result, reason)]), exit, "{result:?}, {reason:?}");
        }
        let both = [row(Necessity::Incomplete, None), row(Necessity::NotReached, None)];
        assert_eq!(verdict(&both), Exit::Found);
    }
}
