//! The parser of scenario files: an error is one short, printable line, and what parses runs
//! without breaking a property of the protocol.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| corogate_suite::fuzzing::scenario(input));
