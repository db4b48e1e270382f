//! Every call of the `.seq` language, in turn and out of turn.
#![no_main]

use corogate_seq::fuzz::{Generator, assert_agrees};

libfuzzer_sys::fuzz_target!(|input: &[u8]| assert_agrees(Generator::Executor, input));
