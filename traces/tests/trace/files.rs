//! Saving and loading.

use std::fs;
use std::path::PathBuf;

use corogate_trace::{Cause, Error, MAX_FILE_BYTES, Part, Trace, write_atomically};

use crate::samples;

fn refusal(json: impl AsRef<[u8]>) -> Error {
    Trace::from_json(json, "t.json").expect_err("the file is bad")
}

fn edited(from: &str, to: &str) -> (Error, Option<usize>) {
    let json = samples::lost_wake().to_json();
    let line = json.lines().position(|line| line.contains(from)).expect("the text is there");
    (refusal(json.replacen(from, to, 1)), Some(line + 1))
}

fn empty_folder(name: &str) -> PathBuf {
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("trace-files").join(name);
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    folder
}

#[test]
fn every_sample_survives_a_file() {
    let folder = empty_folder("round-trip");
    let path = folder.join("trace.json");
    for (name, trace) in samples::all() {
        trace.write(&path).unwrap();
        assert_eq!(Trace::read(&path).unwrap(), trace, "{name}");
    }
    assert_eq!(fs::read_dir(folder).unwrap().count(), 1);
}

#[test]
fn the_bytes_of_version_2_stay_the_same() {
    crate::text::assert_expected("stale-read.json", &samples::stale_read().to_json());
    crate::text::assert_expected("last-drop.json", &samples::programs::last_drop().to_json());
}

#[test]
fn large_numbers_are_strings() {
    assert!(samples::crowd(2).to_json().contains(r#""seed": "18446744073709551615""#));
}

#[test]
fn line_endings_a_bom_and_reformatting_are_no_edits() {
    let trace = samples::lost_wake();
    let json = trace.to_json();
    let sorted = serde_json::from_str::<serde_json::Value>(&json).unwrap();
    for variant in [format!("\u{feff}{}", json.replace('\n', "\r\n")), format!("{sorted:#}")] {
        assert_eq!(Trace::from_json(variant, "t.json").unwrap(), trace);
    }
}

#[test]
fn a_file_cut_anywhere_is_truncated() {
    let json = samples::with_every_text("é\n").to_json();
    for length in 1..json.trim_end().len() {
        let error = refusal(&json.as_bytes()[..length]);
        assert!(matches!(error.cause, Cause::Truncated), "at {length}: {error}");
    }
}

#[test]
fn other_files_are_no_traces() {
    for content in [&b""[..], b"\x89PNG\0", b"[1]", b"{}", br#"{"format": "ITF"}"#] {
        assert!(matches!(refusal(content).cause, Cause::NotATrace), "{content:?}");
    }
}

#[test]
fn a_newer_version_is_named_before_its_unknown_fields() {
    let (error, line) = edited(r#""version": 2"#, r#""version": 3, "novelty": []"#);
    assert!(matches!(error.cause, Cause::NewerVersion(3)));
    assert_eq!(error.line, line);
}

#[test]
fn a_harmless_looking_edit_breaks_the_checksum() {
    let (error, _) = edited("coalesced", "published");
    assert!(matches!(error.cause, Cause::Edited));
    assert!(error.to_string().starts_with("t.json:4: the trace was edited"));
}

#[test]
fn a_wrong_field_or_index_is_named_with_its_line() {
    let (error, line) = edited(r#""kind": "block""#, r#""kind": "blok\u001b""#);
    assert_eq!(error.line, line);
    assert!(error.to_string().contains(r"unknown variant `blok\u{1b}`"), "{error}");

    let (error, line) = edited(r#""kind": "block""#, r#""kind": "block", "word": 99"#);
    assert_eq!(error.line, line);
    assert!(matches!(error.cause, Cause::Invalid(invalid) if invalid.part == Part::Step(21)));
}

#[test]
fn deep_nesting_is_refused() {
    let (error, _) = edited(r#""steps": ["#, &format!(r#""steps": {}"#, "[".repeat(200_000)));
    assert!(matches!(error.cause, Cause::Malformed(_)), "{error}");
}

#[test]
fn oversized_and_missing_files_are_refused() {
    let path = empty_folder("oversized").join("trace.json");
    assert!(matches!(Trace::read(&path).unwrap_err().cause, Cause::Unreadable(_)));
    fs::File::create(&path).unwrap().set_len(MAX_FILE_BYTES as u64 + 1).unwrap();
    assert!(Trace::read(&path).unwrap_err().to_string().ends_with("over the limit of 32 MiB"));
}

#[test]
fn a_failed_write_leaves_the_old_file_alone() {
    let folder = empty_folder("failed-write");
    let path = folder.join("trace.json");
    write_atomically(&path, "old").unwrap();
    let invalid = Trace { loop_start: Some(0), ..Trace::default() };
    assert!(matches!(invalid.write(&path).unwrap_err().cause, Cause::Invalid(_)));
    let error = Trace::default().write(folder.join("absent/trace.json")).unwrap_err();
    assert!(matches!(error.cause, Cause::Unwritable(_)));
    assert_eq!(fs::read_to_string(path).unwrap(), "old");
    assert_eq!(fs::read_dir(folder).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn writing_replaces_the_file_behind_a_link_in_one_step() {
    let folder = empty_folder("link");
    let [file, link, earlier] = ["file", "link", "earlier"].map(|name| folder.join(name));
    fs::write(&file, "old").unwrap();
    fs::hard_link(&file, &earlier).unwrap();
    std::os::unix::fs::symlink(&file, &link).unwrap();
    write_atomically(&link, "new").unwrap();
    assert!(link.is_symlink());
    assert_eq!([file, earlier].map(|path| fs::read_to_string(path).unwrap()), ["new", "old"]);
}
