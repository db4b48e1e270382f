//! The `.seq` parser: an error is one short, printable line; what parses also prints and plays.
#![no_main]

use corogate_seq::lang::Script;
use corogate_seq::play::{CoreSide, Failure, play};

/// Larger tables only cost time to allocate.
const MAX_SLOTS: u32 = 4096;

libfuzzer_sys::fuzz_target!(|input: &[u8]| match Script::parse(input) {
    Ok(script) => check(&script),
    Err(error) => {
        let message = error.to_string();
        assert!(message.len() < 1000 && !message.contains(char::is_control), "{message:?}");
    }
});

fn check(script: &Script) {
    let printed = script.to_string();
    let again = Script::parse(printed.as_bytes()).expect("a printed script parses");
    assert_eq!(again.settings, script.settings);
    let content = |script: &Script| -> Vec<_> {
        script.lines.iter().map(|line| (line.call, line.expected.clone())).collect()
    };
    assert_eq!(content(&again), content(script));

    let sizes = script.fitted_settings();
    if sizes.executors + sizes.waits + sizes.tasks + sizes.awaits <= MAX_SLOTS
        && let Err(Failure::Mismatch(mismatch)) = play(script, &CoreSide::shipped)
    {
        assert!(!mismatch.is_divergence(), "{mismatch}");
    }
}
