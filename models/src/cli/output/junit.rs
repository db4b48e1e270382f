//! JUnit XML: one suite for each scenario, and one case for each check.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use corogate_engine::verdict::Verdict;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::console::printable;
use super::file::Kind;
use super::results::{Entry, Results};
use super::{file, text};

const NAME: &str = "corogate";

pub(super) fn document(results: &Results) -> String {
    let mut report = Report::new(NAME);
    report.set_time(time_of(&results.checks));
    for entries in results.by_scenario() {
        let mut suite = TestSuite::new(printable(&entries[0].scenario));
        suite.set_time(time_of(entries)).add_test_cases(entries.iter().map(case));
        suite.add_test_cases(results.undecided(entries).into_iter().map(undecided));
        report.add_test_suite(suite);
    }
    xml(&report)
}

fn xml(report: &Report) -> String {
    report.to_string().expect("a string takes any text")
}

/// A results file may hold any number.
fn time_of(entries: &[Entry]) -> Duration {
    Duration::try_from_secs_f64(entries.iter().map(|entry| entry.seconds).sum()).unwrap_or_default()
}

fn case(entry: &Entry) -> TestCase {
    let problem = match entry.verdict {
        Verdict::Holds | Verdict::Bounded | Verdict::Sampled => None,
        Verdict::Violated | Verdict::Vacuous => Some(NonSuccessKind::Failure),
        // CI systems show a skipped case as green.
        _ => Some(NonSuccessKind::Error),
    };
    let mut case = TestCase::new(entry.label(), TestCaseStatus::success());
    case.set_classname(printable(&entry.scenario)).set_time(time_of(std::slice::from_ref(entry)));
    if let Some(kind) = problem {
        let message = printable(&text::finding(entry).unwrap_or_default());
        let details = text::explanation(entry).unwrap_or(message.clone());
        case.status = TestCaseStatus::non_success(kind);
        case.status
            .set_type(entry.verdict.to_string())
            .set_message(message)
            .set_description(details);
    } else {
        let mut summary = format!("{}: {} searched; {}", entry.verdict, entry.states, entry.method);
        for outcome in &entry.unreached {
            summary += &format!("\nnot reached: {outcome}");
        }
        case.set_system_out(printable(&summary));
    }
    case
}

fn undecided(outcome: &str) -> TestCase {
    let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
    let message = "no check reached it, and only an exhaustive search can tell whether one could";
    status.set_type(Verdict::Incomplete.to_string()).set_message(message);
    TestCase::new(printable(outcome), status)
}

/// The report that `--junit` names, if one is there. A CI system must not take it for this run's.
pub struct EarlierReport(Option<PathBuf>);

impl EarlierReport {
    /// Reads the arguments itself, because they may be such that the parser refuses them.
    pub fn named_in(arguments: impl Iterator<Item = OsString>) -> Self {
        let mut arguments = arguments.take_while(|argument| argument != "--");
        while let Some(argument) = arguments.next() {
            if argument == "--junit" {
                return Self(arguments.next().map(PathBuf::from));
            }
            if let Some(path) = argument.to_str().and_then(|text| text.strip_prefix("--junit=")) {
                return Self(Some(path.into()));
            }
        }
        Self(None)
    }

    /// Puts a report of one error in its place. On a full disk, removes it.
    pub fn replace(&self, message: &str) {
        let Some(path) = &self.0 else { return };
        if !file::would_replace(path) || file::check_replaceable(path, Kind::Junit).is_err() {
            return;
        }
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
        status.set_type("no verdict").set_message(printable(message));
        let (mut report, mut suite) = (Report::new(NAME), TestSuite::new(NAME));
        suite.add_test_case(TestCase::new("run", status));
        report.add_test_suite(suite);
        if file::write(path, Kind::Junit, &xml(&report)).is_err() {
            let _ = fs::remove_file(path);
        }
    }

    /// For the end of a run, which may have written failures of its own before its error.
    pub fn replace_unless_failed(&self, message: &str) {
        let Some(path) = self.0.as_ref().filter(|path| file::would_replace(path)) else { return };
        if fs::read_to_string(path).is_ok_and(|xml| !xml.contains("<failure")) {
            self.replace(message);
        }
    }
}
