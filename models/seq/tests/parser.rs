//! Files as people type them, and the errors for those that cannot be read.

use corogate_seq::lang::{Expected, Kind, MAX_FILE_BYTES, Reply, Script, Word};
use corogate_seq::play::{CoreSide, play};

const PLAIN: &str = "capacity waits 2\nregister -> e1\nwait-open -> w1\nnotify w1 e1 0xff -> posted published|coalesced\n";

/// What a file means, without where its words stand.
fn meaning(bytes: impl AsRef<[u8]>) -> String {
    Script::parse(bytes.as_ref()).unwrap().to_string()
}

fn error(bytes: impl AsRef<[u8]>) -> String {
    match Script::parse(bytes.as_ref()) {
        Ok(script) => play(&script, &CoreSide::shipped).unwrap_err().to_string(),
        Err(error) => error.to_string(),
    }
}

#[test]
fn ways_of_typing_and_saving_change_nothing() {
    let variants = [
        PLAIN.replace('\n', "\r\n"),
        PLAIN.replace('\n', "\r"),
        format!("\u{FEFF}{PLAIN}"),
        PLAIN.replace('\n', "\n\u{FEFF}"),
        PLAIN.replace(' ', "\t"),
        PLAIN.replace(' ', " \u{A0} "),
        PLAIN.to_uppercase(),
        PLAIN.replace('\n', "# 注释 تعليق 🦀 -> refused\n\n  \n"),
        PLAIN.trim_end().to_owned(),
        PLAIN.replace(" -> ", "->").replace('|', " | "),
    ];
    for variant in variants {
        assert_eq!(meaning(&variant), meaning(PLAIN), "{variant:?}");
    }
}

#[test]
fn utf_16_and_latin_1_comments_are_read() {
    for unit in [u16::to_le_bytes, u16::to_be_bytes] {
        let bytes: Vec<u8> = format!("\u{FEFF}{PLAIN}").encode_utf16().flat_map(unit).collect();
        assert_eq!(meaning(bytes), meaning(PLAIN));
    }
    assert_eq!(meaning([b"# caf\xE9\n", PLAIN.as_bytes()].concat()), meaning(PLAIN));
}

#[test]
fn a_typo_gets_its_place_and_the_nearest_word() {
    let cases = [
        ("register\r\n\r\n\tREQEUST e1", "3:2", "request"),
        ("ack e1", "1:1", "acknowledge"),
        ("capacty waits 1", "1:1", "capacity"),
        ("capacity wiats 1", "1:10", "waits"),
        ("register\nrequest e1 -> publshed", "2:15", "published"),
        ("post w1 -> closed|stael", "1:19", "stale"),
        ("checked f1 notdone", "1:12", "not-done"),
        ("resumed f1 yeild", "1:12", "yield"),
        ("register => e1", "1:10", "->"),
        ("\u{A0}request w2", "1:10", "e2"),
        ("request e0", "1:9", "e1"),
        ("spawn ta f1", "1:7", "at"),
    ];
    for (text, place, nearest) in cases {
        let message = error(text);
        assert!(message.starts_with(&format!("{place}: expected ")), "{message}");
        assert!(message.ends_with(&format!("did you mean `{nearest}`?")), "{message}");
    }
}

#[test]
fn a_word_that_is_like_none_gets_no_suggestion() {
    for text in ["// comment", "; note", "hello", "poll -> maybe"] {
        assert!(!error(text).contains("did you mean"), "{}", error(text));
    }
}

#[test]
fn each_result_of_the_conformance_files_is_among_those_of_its_call() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/recordings");
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    for path in paths.filter(|path| path.extension().is_some_and(|ending| ending == "seq")) {
        let script = Script::read(&path).unwrap();
        for (line, reply) in script.lines.iter().zip(play(&script, &CoreSide::shipped).unwrap()) {
            let impossible = Expected::from(reply).impossible_word(&line.call.results());
            assert!(reply == Reply::REFUSED || impossible.is_none(), "{line}");
        }
    }
}

#[test]
fn other_bad_input_names_its_cause() {
    let cases: [(&[u8], &str); 16] = [
        (b"", "the file is empty"),
        (b"# nothing\ncapacity waits 1\n", "the file is empty"),
        (b"\x7FELF\0\0", "this is a binary file"),
        (b"\x89PNG\r\n", "1:1: this is not UTF-8 text"),
        (b"request", "1:8: expected the executor's name"),
        (b"poll ->", "1:8: expected a result, but the line ends"),
        (b"poll -> ok|", "1:12: expected a result, but the line ends"),
        (b"request 1:4294967296", "1:9: expected the executor's name"),
        (b"post w1 -1", "1:9: expected a number from 0 to 18446744073709551615"),
        (b"capacity waits 1048576", "1:16: expected a number from 0 to 1048575"),
        (b"generation-bits 0", "1:17: expected a number from 1 to 44"),
        (b"poll\nword-bits 32", "2:1: a setting must come before the first call"),
        (b"request e1", "1:9: unknown name `e1`: no executor exists yet"),
        (b"register\nwait-open\nnotify w1  e2", "3:12: unknown name `e2`: the newest is `e1`"),
        (b"register\nnotify 1:1 e2", "2:12: unknown name `e2`"),
        (b"spawn\ndestroyed f1@1", "2:11: unknown action `f1@1`: f1 has had 0 so far"),
    ];
    for (bytes, start) in cases {
        assert!(error(bytes).starts_with(start), "{}", error(bytes));
    }
}

#[test]
fn a_message_is_short_and_has_no_control_characters() {
    let message = error(format!("\x1B[2J\u{202E}{}", "x".repeat(100_000)));
    assert!(message.len() < 200 && message.is_ascii() && !message.contains('\x1B'), "{message}");
}

#[test]
fn a_file_over_the_limit_is_refused() {
    assert_eq!(error(vec![0; MAX_FILE_BYTES + 1]), "the file is over the limit of 128 MiB");
}

#[test]
fn a_written_result_accepts_only_what_it_says() {
    let (t1, t2) = (Kind::Task.name(1), Kind::Task.name(2));
    let cases = [
        ("closed|stale", Reply::Word(Word::Stale), true),
        ("closed|stale", Reply::Word(Word::Invalid), false),
        ("posted", Reply::Notified(Word::Published), true),
        ("published", Reply::Notified(Word::Published), false),
        ("posted published", Reply::Word(Word::Posted), false),
        ("posted published|coalesced", Reply::Notified(Word::Coalesced), true),
        ("completed", Reply::Completed(7), true),
        ("completed 0", Reply::Completed(7), false),
        ("completed 6|7", Reply::Completed(7), true),
        ("panic-complete t1", Reply::Panicked(t1, 7), true),
        ("panic-complete t1", Reply::Panicked(t2, 7), false),
        ("panic-complete", Reply::Panicked(t1, 0), true),
    ];
    for (written, reply, accepted) in cases {
        let script = Script::parse(format!("poll -> {written}").as_bytes()).unwrap();
        assert_eq!(
            script.lines[0].expected.as_ref().unwrap().accepts(reply),
            accepted,
            "{written}: {reply}"
        );
    }
}

#[test]
fn a_line_copied_from_a_trace_means_the_same() {
    assert_eq!(meaning("register → e1\nseal e1→ok"), meaning("register -> e1\nseal e1 -> ok"));
}

#[test]
fn colour_codes_are_named_as_the_cause() {
    assert!(error("\u{1b}[32mregister").starts_with("1:1: this is a terminal's escape code"));
}
