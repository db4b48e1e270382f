//! The `.seq` parser: an error is one short, printable line; what parses also prints and plays.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| corogate_fuzz::seq(input));
