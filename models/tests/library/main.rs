//! The public library, used as a user would use it.

#![expect(unused_must_use, reason = "the helpers below have judged each report that they return")]

mod atomics;
mod backends;
mod destructors;
mod loops;
mod platform;
mod reports;
mod unsearchable;
mod weak_memory;

use corogate::{Check, Engine, Report, Verdict};

const ENGINES: [Engine; 3] = [Engine::stateright(), Engine::loom(2), Engine::shuttle(1, 300)];

/// Runs a check that must end as `verdict`, with `text` in its report.
#[track_caller]
fn expect(check: &Check, verdict: Verdict, text: &str) -> Report {
    let report = check.run();
    assert_eq!(report.verdict(), verdict, "{report}");
    let words: Vec<String> = report.to_string().split_whitespace().map(String::from).collect();
    assert!(words.join(" ").contains(text), "no {text:?} in {report}");
    report
}

#[track_caller]
fn expect_violation(check: &Check, property: &str, text: &str) -> Report {
    let report = expect(check, Verdict::Violated, text);
    assert_eq!(report.trace().expect("a counterexample").property, property, "{report}");
    report
}
