//! `corogate trace`

use corogate_trace::Trace;

use crate::scenario_files::example;
use crate::shell::{FAULTY, Ran, Shell, text};

/// Saves a changed copy of a real trace, with a right checksum, as `changed.json`.
fn changed(change: impl FnOnce(&mut Trace)) -> Shell {
    let shell = Shell::new();
    let mut trace = Trace::read(shell.path(&shell.trace_of(FAULTY))).unwrap();
    change(&mut trace);
    trace.write(shell.path("changed.json")).unwrap();
    shell
}

#[test]
fn a_trace_of_each_engine_fails_with_its_fault_only() {
    for engine in ["stateright", "loom", "shuttle", "actors"] {
        let shell = Shell::new();
        let trace = shell.trace_of(&format!("check --fault request-before-post --engine {engine}"));
        shell.run(&format!("trace show {trace}"), 0).says(&format!("engine {engine}"));
        shell.run(&format!("trace replay {trace}"), 1).says("still fails: no-lost-wake");
        shell.run(&format!("trace replay {trace} --no-fault"), 0).says("no longer fails");
    }
}

#[test]
fn a_replay_says_when_its_scenario_file_has_changed() {
    let wrong = example("request-before-post");
    let mended = wrong.replace("  request e1\n  post w1", "  post w1\n  request e1");
    for file in ["it.seq", "races/it.seq"] {
        let shell = Shell::new();
        std::fs::create_dir(shell.path("races")).unwrap();
        shell.write(file, &wrong);
        // The path is given whole, and the trace must not name the machine's folders.
        let whole = shell.path(file).canonicalize().unwrap();
        let mut check = shell.command("check --engine stateright --memory sc --json");
        let trace = text(&Ran::of(check.arg(whole).output().unwrap(), 1).checks()[0]["trace"]);
        let replay = format!("trace replay {trace}");
        shell.write(file, wrong.replace('\n', "\r\n"));
        assert!(!shell.run(&replay, 1).says("It still fails").out.contains("changed"));

        for content in [&mended, "no longer a scenario"] {
            shell.write(file, content);
            let ran = shell.run(&replay, 1);
            ran.says("The saved copy still fails").says(&format!("{file} has changed"));
            assert_eq!(ran.last_line(), format!("  corogate check {file}"));
            assert_eq!(shell.run(&format!("{replay} --json"), 1).json()["changed_file"], file);
        }
    }
}

#[test]
fn moved_lines_do_not_break_a_replay() {
    let shell = changed(|trace| {
        trace.steps.iter_mut().flat_map(|step| &mut step.location).for_each(|at| at.line += 9);
    });
    shell.run("trace replay changed.json", 1);
}

#[test]
fn a_schedule_that_does_not_fit_names_the_step() {
    let mut step = 0;
    let shell = changed(|trace| {
        step = trace.steps.iter().rposition(|step| !step.operation.is_empty()).unwrap();
        trace.steps[step].site = "gate.gone".into();
    });
    shell.run("trace replay changed.json", 3).says(&format!("at step {}:", step + 1));
    assert_eq!(shell.run("trace replay changed.json --json", 3).json()["step"], step + 1);
}

#[test]
fn a_trace_of_something_unknown_is_bad_input() {
    let replay = |shell: Shell| shell.run("trace replay changed.json", 2);
    replay(changed(|trace| trace.scenario = "gone".into())).complains("no scenario \"gone\"");
    replay(changed(|trace| trace.fault = Some("gone".into()))).complains("unknown");
    replay(changed(|trace| trace.parameters.producers = Some(1 << 30))).complains("1 to 64");
}

#[test]
fn a_damaged_file_is_bad_input() {
    let shell = Shell::new();
    let json = shell.read(&shell.trace_of(FAULTY));
    for (content, complaint) in [
        (json[..json.len() / 2].to_owned(), "truncated"),
        (json.replace("no-lost-wake", "one-outcome"), "edited"),
        (json.replacen("\"version\": ", "\"version\": 99", 1), "version 99"),
        (" ".repeat(corogate_trace::MAX_FILE_BYTES + 1), "32 MiB"),
    ] {
        shell.write("bad.json", content);
        for command in ["show", "replay", "export --format html"] {
            shell
                .run(&format!("trace {command} bad.json"), 2)
                .complains("bad.json")
                .complains(complaint);
        }
    }
    shell.run("trace show missing.json", 2).complains("missing.json");
}

#[test]
fn show_opens_steps_and_export_writes_each_format() {
    let shell = Shell::new();
    let trace = shell.trace_of(FAULTY);
    let rows = |options| shell.run(&format!("trace show {trace} {options}"), 0).out.lines().count();
    assert!(rows("--steps") > rows(""));
    for (format, mark) in [("html", "<html"), ("itf", "\"#meta\""), ("mermaid", "sequenceDiagram")]
    {
        let export = format!("trace export {trace} --format {format}");
        assert_eq!(shell.run(&format!("{export} --out {format}"), 0).out, "");
        assert_eq!(shell.run(&export, 0).says(mark).out, shell.read(format));
    }
    shell
        .run(&format!("trace export {trace} --format itf --out ./{trace}"), 2)
        .complains("it is an input");
}
