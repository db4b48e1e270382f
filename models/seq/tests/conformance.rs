//! The results recorded from the original implementation, on both word widths.

use std::fs;
use std::path::Path;

use corogate_seq::lang::{Script, WordBits};
use corogate_seq::play::{CoreSide, play};

fn play_all(word_bits: WordBits) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../traces/conformance");
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|it| it == "seq")).collect();
    assert_eq!(files.len(), 84);

    let mut failures = Vec::new();
    for path in files {
        let mut script = Script::read(&path).unwrap();
        assert!(script.lines.iter().all(|line| line.expected.is_some()));
        script.settings.word_bits = word_bits;
        if let Err(failure) = play(&script, &CoreSide::shipped) {
            failures.push(format!("{}:{failure}", path.display()));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn every_file_passes_on_32_bit_words() {
    play_all(WordBits::W32);
}

#[test]
fn every_file_passes_on_64_bit_words() {
    play_all(WordBits::W64);
}
