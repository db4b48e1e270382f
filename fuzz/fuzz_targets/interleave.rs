//! A scenario with threads and a schedule of its atomic steps: every property holds, and gate and
//! wait calls are linearizable against the spec.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| corogate_suite::fuzzing::interleave(input));
