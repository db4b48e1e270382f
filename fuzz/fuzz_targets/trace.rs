//! The trace parser: an error is printable; what parses is written back the same and has every view.
#![no_main]

use corogate_trace::{TextOptions, Trace};

libfuzzer_sys::fuzz_target!(|input: &[u8]| match Trace::from_json(input, "fuzz.json") {
    Ok(trace) => check(&trace),
    Err(error) => assert_printable(&error.to_string()),
});

fn check(trace: &Trace) {
    let again = Trace::from_json(trace.to_json(), "again.json").expect("a written trace parses");
    assert_eq!(&again, trace);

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
