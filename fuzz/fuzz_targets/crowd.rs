//! Hundreds of tasks, posts, wakes, pins and gates at once.
#![no_main]

use corogate_seq::fuzz::{Generator, assert_agrees};

libfuzzer_sys::fuzz_target!(|input: &[u8]| assert_agrees(Generator::Crowd, input));
