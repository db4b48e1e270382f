//! No output takes the place of something else, and no text acts on a log.

use std::fs;

use crate::scenario_files::with_file;
use crate::shell::{FAULTY, Ran, Shell};

const HOLDS: &str = "register\nthread a\nrequest e1";
const FAILS: &str = "register\nthread a\nrequest e1 -> closed";

#[test]
fn a_file_of_another_kind_is_never_replaced() {
    let shell = with_file(HOLDS);
    shell.write("a.seq", FAILS);
    shell.run("check --junit a.seq it.seq", 2).complains("is not a JUnit report");
    assert_eq!(shell.read("a.seq"), FAILS);

    let trace = shell.trace_of(FAULTY);
    let json = shell.read(&trace);
    shell.write("b.json", &json);
    for format in ["html", "itf", "mermaid"] {
        let export = format!("trace export {trace} --format {format} --out");
        shell.run(&format!("{export} b.json"), 2).complains("not replaced");
        for _ in 0..2 {
            shell.run(&format!("{export} {format}"), 0);
        }
    }
    assert_eq!(shell.read("b.json"), json);

    shell.write(&trace, "notes");
    assert_eq!(shell.read(&shell.trace_of(FAULTY)), json);
    assert_eq!(shell.read(&trace), "notes");
}

#[test]
fn a_read_only_file_is_never_replaced() {
    let shell = with_file(HOLDS);
    shell.write("junit.xml", "<testsuites/>");
    let path = shell.path("junit.xml");
    let mut permissions = fs::metadata(&path).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&path, permissions).unwrap();
    shell.run("check it.seq --junit junit.xml", 2).complains("read-only");
    assert!(corogate_trace::write_atomically(&path, "new").is_err());
    assert_eq!(shell.read("junit.xml"), "<testsuites/>");
}

#[test]
#[cfg(unix)]
fn a_log_behind_standard_output_is_appended_to() {
    let shell = with_file(HOLDS);
    let trace = shell.trace_of(FAULTY);
    for (line, words) in [
        ("check it.seq --engine stateright --junit /dev/stdout".to_owned(), "</testsuites>"),
        (format!("trace export {trace} --format mermaid --out /dev/fd/1"), "sequenceDiagram"),
    ] {
        shell.write("log", "earlier\n");
        let log = fs::OpenOptions::new().append(true).open(shell.path("log")).unwrap();
        Ran::of(shell.command(&line).stdout(log).output().unwrap(), 0);
        let log = shell.read("log");
        assert!(log.starts_with("earlier\n") && log.contains(words), "{log}");
    }
}

#[test]
fn a_dash_is_standard_output() {
    let shell = with_file(HOLDS);
    let ran = shell.run("check it.seq --engine stateright --junit -", 0);
    assert!(
        roxmltree::Document::parse(&ran.out).unwrap().root_element().has_tag_name("testsuites")
    );
    shell.run("check it.seq --junit - --json", 2);
    shell.run("check it.seq --out -", 2);
    assert_eq!(shell.files("."), ["it.seq"]);
}

#[test]
fn files_with_similar_names_keep_their_own_traces() {
    let shell = Shell::new();
    let names = ["my race.seq", "my_race.seq", "my+race.seq"];
    for name in names {
        shell.write(name, format!("word-bits 64\n{FAILS}"));
        Ran::of(shell.command("check --engine stateright").arg(name).output().unwrap(), 1);
    }
    let traces = shell.files("corogate-out");
    for name in names {
        assert!(traces.iter().any(|it| shell.read(&format!("corogate-out/{it}")).contains(name)));
    }
}

#[test]
fn a_finding_never_replaces_another() {
    for (first, second, names) in [
        ("generation-unchecked", "seal-not-exact", &["fuzz-1-2.seq", "fuzz-1.seq"][..]),
        (
            "unbind-first",
            "double-doorbell",
            &["race-1-2.json", "race-1-2.seq", "race-1.json", "race-1.seq"],
        ),
    ] {
        let shell = Shell::new();
        for fault in [first, second, first] {
            shell.run(&format!("fuzz --fault {fault} --out ."), 1);
        }
        assert_eq!(shell.files("."), names);
        assert!(shell.read(names[0]).contains(second));
    }
}

#[test]
#[cfg(unix)]
fn no_name_or_comment_becomes_a_workflow_command() {
    let shell = Shell::new();
    let comment = "::error::x ##[error]y ".repeat(9);
    for name in ["::error::a.seq", "##[error]b.seq"] {
        shell.write(name, format!("# {comment}\n{FAILS}"));
        let trace = shell.trace_of(&format!("check {name} --engine stateright"));
        for line in [
            format!("check {name} --engine stateright"),
            format!("check {name} --engine stateright --json"),
            format!("check {name} --engine stateright --junit -"),
            format!("check --engine {name}"),
            format!("list {name}"),
            format!("run {name}"),
            format!("shrink {name}"),
            format!("trace show {trace}"),
            format!("trace export {trace} --format itf"),
        ] {
            let output = shell.command(&line).output().unwrap();
            let log = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
            let is_command = |row: &str| row.trim_start().starts_with("::") || row.contains("##[");
            assert!(log.contains("error") && !log.lines().any(is_command), "{line}\n{log}");
        }
        let ran = shell.run(&format!("check {name} --engine stateright --json"), 1);
        assert_eq!(ran.column("scenario"), [name]);
    }
}

#[test]
fn traces_and_results_are_read_in_utf_16() {
    let shell = Shell::new();
    let ran = shell.run(&format!("{FAULTY} --json"), 1);
    let trace = crate::shell::text(&ran.checks()[0]["trace"]);
    for (name, text) in [("results", ran.out), ("trace", shell.read(&trace))] {
        let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        shell.write(name, text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    }
    shell.run("report results", 1).says("no-lost-wake");
    assert_eq!(
        shell.run("trace show trace", 0).out,
        shell.run(&format!("trace show {trace}"), 0).out
    );
}

#[test]
fn files_of_one_name_keep_their_own_traces_from_run_to_run() {
    let shell = Shell::new();
    let trace_of = |folder: &str, wrong: &str| {
        std::fs::create_dir_all(shell.path(folder)).unwrap();
        let file = format!("{folder}/it.seq");
        shell.write(&file, format!("register\nthread a\nrequest e1 -> {wrong}"));
        shell.trace_of(&format!("check {file} --engine shuttle"))
    };
    let (first, second) = (trace_of("a", "closed"), trace_of("b", "stale"));
    assert!(shell.read(&first).contains("-> closed"));
    assert!(shell.read(&second).contains("-> stale"));
    // Each still replaces its own, also after an edit.
    assert_eq!([trace_of("a", "coalesced"), trace_of("b", "coalesced")], [first, second]);
    assert_eq!(shell.files("corogate-out").len(), 2);
}
