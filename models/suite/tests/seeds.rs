//! Plays the seeds of each libFuzzer target, without libFuzzer.

#[path = "../../../fuzz/src/lib.rs"]
mod targets;

use std::fs;
use std::path::Path;

use corogate_seq::fuzz::{Generator, assert_agrees};
use corogate_suite::fuzzing;

/// Gives `target` every file of a folder, whose path starts at the top of the repository.
fn play(folder: &str, target: impl Fn(&[u8])) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(folder);
    let files: Vec<_> = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!files.is_empty(), "{} has no seed", folder.display());
    for file in files {
        // Shown only if the test fails, and then the last line names the input.
        println!("{}", file.display());
        target(&fs::read(file).unwrap());
    }
}

#[test]
fn executor() {
    play("fuzz/seeds/executor", |input| assert_agrees(Generator::Executor, input));
}

#[test]
fn gate() {
    play("fuzz/seeds/gate", |input| assert_agrees(Generator::Gate, input));
}

#[test]
fn crowd() {
    play("fuzz/seeds/crowd", |input| assert_agrees(Generator::Crowd, input));
}

#[test]
fn interleave() {
    play("fuzz/seeds/interleave", fuzzing::interleave);
}

#[test]
fn ffi() {
    play("fuzz/seeds/ffi", |input| _ = corogate_ffi::misuse::run(input));
}

#[test]
fn seq() {
    play("fuzz/seeds/seq", targets::seq);
}

#[test]
fn scenario() {
    play("fuzz/seeds/scenario", fuzzing::scenario);
    play("traces/scenarios", fuzzing::scenario);
}

#[test]
fn trace() {
    play("fuzz/seeds/trace", targets::trace);
}
