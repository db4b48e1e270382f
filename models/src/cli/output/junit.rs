//! JUnit XML: one suite for each scenario, and one case for each check.

use super::text;
use crate::cli::console::printable;
use crate::cli::results::{Entry, Results};
use crate::suite::Verdict;

pub(super) fn document(results: &Results) -> String {
    let suites = results.checks.chunk_by(|a, b| a.scenario == b.scenario).map(suite);
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
         <testsuites name=\"corogate\" {}>\n{}</testsuites>\n",
        totals(&results.checks),
        suites.collect::<String>()
    )
}

fn suite(entries: &[Entry]) -> String {
    let (name, totals) = (escaped(&entries[0].scenario), totals(entries));
    let cases: String = entries.iter().map(case).collect();
    format!("  <testsuite name=\"{name}\" {totals}>\n{cases}  </testsuite>\n")
}

fn totals(entries: &[Entry]) -> String {
    let count = |tag| entries.iter().filter(|entry| element(entry) == Some(tag)).count();
    let seconds = entries.iter().fold(0.0, |sum, entry| sum + entry.seconds);
    let (tests, failures, errors) = (entries.len(), count("failure"), count("error"));
    format!(r#"tests="{tests}" failures="{failures}" errors="{errors}" time="{seconds:.3}""#)
}

/// An incomplete check is an error, because CI systems show a skipped one as green.
fn element(entry: &Entry) -> Option<&'static str> {
    match entry.verdict {
        Verdict::Holds | Verdict::Bounded | Verdict::Sampled => None,
        Verdict::Violated | Verdict::Vacuous => Some("failure"),
        Verdict::Incomplete => Some("error"),
    }
}

fn case(entry: &Entry) -> String {
    let body = match element(entry) {
        Some(tag) => {
            let message = text::finding(entry).unwrap_or_default();
            let details = escaped(&text::explanation(entry).unwrap_or(message.clone()));
            let (verdict, message) = (entry.verdict, escaped(&message));
            format!(r#"<{tag} type="{verdict}" message="{message}">{details}</{tag}>"#)
        }
        None => {
            let summary = format!("{}: {} searched; {}", entry.verdict, entry.states, entry.method);
            format!("<system-out>{}</system-out>", escaped(&summary))
        }
    };
    format!(
        "    <testcase classname=\"{}\" name=\"{}\" time=\"{:.3}\">\n      {body}\n    </testcase>\n",
        escaped(&entry.scenario),
        entry.label(),
        entry.seconds
    )
}

/// Text that is safe in XML and HTML, in an element and in an attribute.
pub(super) fn escaped(text: &str) -> String {
    let text = printable(text).replace('&', "&amp;");
    text.replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
