//! The trace parser: an error is printable; what parses is written back the same and has every view.
#![no_main]

use corogate_trace::{TextOptions, Trace};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    read(input);
    // Nearly every mutation of a file breaks its checksum, so a bare trace is given a right one.
    if let Ok(trace) = serde_json::from_slice::<Trace>(input) {
        let read_back = read(trace.to_json().as_bytes());
        assert_eq!(read_back, trace.validate().is_ok().then_some(trace));
    }
});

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
