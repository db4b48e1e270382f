//! The checks of the `seq` and `trace` targets. The test that plays the seeds includes this file.

use corogate_seq::fuzz::assert_one_short_line;
use corogate_seq::lang::Script;
use corogate_seq::play::{CoreSide, Failure, play};
use corogate_trace::{TextOptions, Trace};

/// Parses `input` as a file, and prints and plays what parses.
///
/// # Panics
/// If an error is not one short line of plain text, the file prints as another, or the core
/// differs from the spec.
pub fn seq(input: &[u8]) {
    /// Larger tables only cost time to allocate.
    const MAX_SLOTS: u32 = 4096;

    let script = match Script::parse(input) {
        Ok(script) => script,
        Err(error) => return assert_one_short_line(&error),
    };
    let again = Script::parse(script.to_string().as_bytes()).expect("a printed script parses");
    let content = |script: &Script| -> Vec<_> {
        script.lines.iter().map(|line| (line.call, line.expected.clone())).collect()
    };
    assert_eq!(again.settings, script.settings);
    assert_eq!(content(&again), content(&script));

    let sizes = script.fitted_settings();
    if sizes.executors + sizes.waits + sizes.tasks + sizes.awaits <= MAX_SLOTS
        && let Err(Failure::Mismatch(mismatch)) = play(&script, &CoreSide::shipped)
    {
        assert!(!mismatch.is_divergence(), "{mismatch}");
    }
}

/// Parses `input` as a trace, and writes and shows what parses.
///
/// # Panics
/// If an error or a view is not printable, or the trace is read back as another.
pub fn trace(input: &[u8]) {
    read(input);
    // Nearly every mutation of a file breaks its checksum, so a bare trace is given a right one.
    if let Ok(trace) = serde_json::from_slice::<Trace>(input) {
        let read_back = read(trace.to_json().as_bytes());
        assert_eq!(read_back, trace.validate().is_ok().then_some(trace));
    }
}

fn read(file: &[u8]) -> Option<Trace> {
    let read = Trace::from_json(file, "fuzz.json");
    read.inspect(show).inspect_err(|error| assert_printable(&error.to_string())).ok()
}

fn show(trace: &Trace) {
    const VALID: &str = "a trace that parsed is valid";
    for all_steps in [false, true] {
        let options = TextOptions { all_steps, ..TextOptions::default() };
        assert_printable(&trace.to_text(&options).expect(VALID));
    }
    trace.to_html().expect(VALID);
    trace.to_itf().expect(VALID);
    trace.to_mermaid().expect(VALID);
}

fn assert_printable(text: &str) {
    assert!(!text.contains(|c: char| c.is_control() && c != '\n'), "{text:?}");
}
