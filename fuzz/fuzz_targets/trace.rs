//! The trace parser: an error is printable; what parses is written back the same and has every view.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| corogate_fuzz::trace(input));
