//! Several executors' gates: reuse, capacity, stale and made-up handles, pins, last generations.
#![no_main]

use corogate_seq::fuzz::{Generator, assert_agrees};

libfuzzer_sys::fuzz_target!(|input: &[u8]| assert_agrees(Generator::Gate, input));
