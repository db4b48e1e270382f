//! The text view. Run with `UPDATE_EXPECTED=1` to accept new output, and read the diff.

use std::{env, fs};

use corogate_trace::{TextOptions, Trace};
use unicode_width::UnicodeWidthStr;

use crate::samples;

pub fn assert_expected(name: &str, actual: &str) {
    let path = format!("{}/tests/expected/{name}", env!("CARGO_MANIFEST_DIR"));
    if env::var_os("UPDATE_EXPECTED").is_some() {
        fs::write(&path, actual).unwrap();
    }
    let expected = fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
    assert!(actual == expected, "{name} has changed to:\n{actual}");
}

fn folded(trace: &Trace) -> String {
    trace.to_text(&TextOptions::default()).unwrap()
}

#[test]
fn samples_read_as_expected() {
    for (name, trace) in samples::all().iter().filter(|(name, _)| *name != "markup") {
        assert_expected(&format!("{name}.txt"), &folded(trace));
    }
}

#[test]
fn a_typical_fault_fits_one_screen() {
    for trace in [samples::lost_wake(), samples::overwrite(), samples::doorbell_tail()] {
        assert!(folded(&trace).lines().count() <= 35);
    }
}

#[test]
fn all_steps_shows_each_step_once_with_whole_values() {
    let options = TextOptions { all_steps: true, ..TextOptions::default() };
    let text = samples::lost_wake().to_text(&options).unwrap();
    let (_, table) = text.split_once("─\n").unwrap();
    let numbers = table.lines().filter_map(|line| line.split_whitespace().next()?.parse().ok());
    assert_eq!(numbers.collect::<Vec<usize>>(), Vec::from_iter(1..=22));
    assert!(text.contains("Live+Bound+Requested gen=1 → Live+Bound gen=1"));
}

#[test]
fn no_line_is_wider_than_asked() {
    let traces = samples::all().into_iter().map(|(_, trace)| trace);
    for trace in traces.chain([samples::crowd(60), samples::with_every_text(&"界".repeat(300))]) {
        for (width, all_steps) in [(40, false), (61, true), (80, false), (80, true), (200, false)] {
            let text =
                trace.to_text(&TextOptions { width, all_steps, ..TextOptions::default() }).unwrap();
            assert_eq!(text.lines().find(|line| line.width() > width), None);
        }
    }
}

#[test]
fn colour_adds_nothing_but_colour() {
    for (_, trace) in samples::all() {
        let mut text =
            trace.to_text(&TextOptions { color: true, ..TextOptions::default() }).unwrap();
        assert!(text.contains('\x1b'));
        for code in ["0", "1", "2", "1;31", "35"] {
            text = text.replace(&format!("\x1b[{code}m"), "");
        }
        assert_eq!(text, folded(&trace));
    }
}

#[test]
fn control_characters_are_spelled_out_in_every_view() {
    let trace = samples::with_every_text(samples::MARKUP);
    let views = [trace.to_html(), trace.to_itf(), trace.to_mermaid(), Ok(folded(&trace))];
    for view in views.map(Result::unwrap) {
        assert!(!view.contains(['\x1b', '\u{202e}']) && !view.contains("\\u001b"));
    }
    assert!(folded(&trace).contains(r"\u{1b}[31m\r\n\u{202e}世界"));
}

#[test]
fn the_summary_starts_with_the_property() {
    let summary = samples::lost_wake().summary().unwrap();
    assert!(summary[0].starts_with("Property no-lost-wake is violated: the owner is blocked"));
    assert!(summary[1].ends_with("In that window, producer 1 runs `notify w1 e1 → coalesced`."));
}

#[test]
fn the_telling_line_is_the_fault_or_else_the_step_to_fix() {
    let line = |trace: &Trace| trace.telling_location().map(ToString::to_string);
    assert_eq!(line(&samples::doorbell_tail()).unwrap(), "core/src/gate.rs:121");
    assert_eq!(line(&samples::lost_wake()).unwrap(), "core/src/wait.rs:42");
    let mut unplanted = samples::overwrite();
    unplanted.steps.iter_mut().for_each(|step| step.faulted = false);
    assert_eq!(line(&unplanted).unwrap(), "core/src/gate.rs:80");
    assert_eq!(line(&samples::messages()), None);
}
