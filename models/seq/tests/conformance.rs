//! Files with every result written in, on both word widths.

use std::fs;
use std::path::Path;

use corogate_seq::lang::{Script, WordBits};
use corogate_seq::play::{CoreSide, play};

/// Returns how many files the folder has.
fn play_all(folder: &str, word_bits: WordBits) -> usize {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|it| it == "seq")).collect();

    let mut failures = Vec::new();
    for path in &files {
        let mut script = Script::read(path).unwrap();
        assert!(script.lines.iter().all(|line| line.expected.is_some()));
        script.settings.word_bits = word_bits;
        if let Err(failure) = play(&script, &CoreSide::shipped) {
            failures.push(format!("{}:{failure}", path.display()));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    files.len()
}

#[test]
fn the_recordings_of_the_original_pass_on_32_bit_words() {
    assert_eq!(play_all("tests/recordings", WordBits::W32), 84);
}

#[test]
fn the_recordings_of_the_original_pass_on_64_bit_words() {
    assert_eq!(play_all("tests/recordings", WordBits::W64), 84);
}

#[test]
fn what_the_original_lacks_behaves_as_documented() {
    for word_bits in [WordBits::W32, WordBits::W64] {
        assert!(play_all("tests/sequences", word_bits) >= 7);
    }
}

#[test]
fn pins_are_refused_at_the_limit_and_a_request_still_rings() {
    for (word_bits, limit) in [(32, 512), (64, 262_144)] {
        let pins = "pin e1 -> ok\n".repeat(limit);
        let text = format!(
            "word-bits {word_bits}\nregister\n{pins}pin e1 -> refused\narm-idle e1\nrequest e1 -> idle-wake"
        );
        play(&Script::parse(text.as_bytes()).unwrap(), &CoreSide::shipped).unwrap();
    }
}

#[test]
fn the_default_task_table_has_a_million_slots() {
    let script =
        Script::parse(b"post-wake 900:1 -> stale\npost-wake 1000001:1 -> invalid").unwrap();
    play(&script, &CoreSide::shipped).unwrap();
}

#[test]
fn the_examples_in_the_manual_play() {
    let page = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/manual.md");
    let page = fs::read_to_string(page).unwrap();
    let examples: Vec<_> = page.split("```").filter_map(|it| it.strip_prefix("seq")).collect();
    assert!(!examples.is_empty());
    for example in examples {
        play(&Script::parse(example.as_bytes()).unwrap(), &CoreSide::shipped).unwrap();
    }
}
