//! Help, listings and mistakes on the command line.

use crate::shell::{FAULTY, SMALL, Shell};

const COMMANDS: &str = "list,check,faults,orderings,trace,trace show,trace replay,trace export,\
                        report,explore,run,fuzz,shrink,completions";

#[test]
fn every_help_has_examples() {
    for command in COMMANDS.split(',').chain([""]) {
        Shell::new().run(&format!("{command} --help"), 0).says("Examples:");
    }
}

#[test]
fn text_fits_80_columns() {
    let helps = COMMANDS.split(',').map(|command| format!("{command} --help"));
    for line in helps.chain(["--help", "list", "faults", SMALL].map(String::from)) {
        for row in Shell::new().run(&line, 0).out.lines() {
            assert!(row.chars().count() <= 80, "{line}: {row}");
        }
    }
}

#[test]
fn list_names_properties_and_engines() {
    let listed = Shell::new().run("list post-vs-sleep --json", 0).json();
    let scenario = &listed["scenarios"][0];
    assert_eq!(scenario["engines"], serde_json::json!(["stateright", "loom", "shuttle", "actors"]));
    assert!(scenario["properties"].as_array().unwrap().contains(&"no-lost-wake".into()));
    Shell::new().run("list", 0).says("whole-life").says("late-join").says("close-is-exact");
}

#[test]
fn a_pattern_is_a_name_a_glob_or_a_part() {
    let names = |patterns: &str| {
        let listed = Shell::new().run(&format!("list {patterns} --json"), 0).json();
        listed["scenarios"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["name"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(names("post-vs-*"), ["post-vs-sleep", "post-vs-close"]);
    assert_eq!(names("PINNING"), ["producer-pinning"]);
    assert_eq!(names("capacity capa?ity pinning"), ["producer-pinning", "capacity"]);
}

#[test]
fn a_typo_gets_the_nearest_names() {
    let shell = Shell::new();
    shell.run("check capacity post-vs-slep", 2).complains("nearest: post-vs-sleep");
    shell.run("check --fault seal-not-exakt", 2).complains("nearest: seal-not-exact");
    shell.run("explore late-jion", 2).complains("nearest: late-join");
    shell.run("explore post", 2).complains("choose one of post-vs-sleep, post-vs-close");
    assert!(!shell.run("check \x1b[31m", 2).err.contains('\x1b'));
}

#[test]
fn a_silly_value_gets_its_limits() {
    for (line, limit) in [
        ("check --threads 0", "1..=256"),
        ("check --producers 0", "1..=64"),
        ("check --producers 10000", "1..=64"),
        ("check --producers -1", "1..=64"),
        ("check --max-time -1", "above 0"),
        ("check --max-time NaN", "above 0"),
        ("check --max-time 1e300", "up to 10000000"),
        ("check --max-memory 0", "1..=16777216"),
        ("check --shard 0/2", "1 <= I <= N"),
        ("check --shard 3/2", "1 <= I <= N"),
        ("check --memory tso", "rc11, sc"),
        ("check --engine spin", "stateright, loom, shuttle, actors"),
        ("check --engine actors --producers 17", "at most 16"),
        ("fuzz --runs 0", "1..="),
        ("explore late-join --port 70000", "0..=65535"),
    ] {
        assert_eq!(Shell::new().run(line, 2).complains(limit).out, "");
    }
}

#[test]
fn completions_know_options_and_names() {
    for shell in ["bash", "zsh", "fish"] {
        Shell::new()
            .run(&format!("completions {shell}"), 0)
            .says("max-memory")
            .says("unbind-first");
    }
}

#[test]
fn a_closed_pipe_keeps_the_exit_code() {
    for (line, code) in [("list", 0), ("completions bash", 0), ("fuzz --runs 10", 0), (FAULTY, 1)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let shell = Shell::new();
        let status =
            shell.command(line).stdout(writer.try_clone().unwrap()).stderr(writer).status();
        assert_eq!(status.unwrap().code(), Some(code), "{line}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error() {
    let full = std::fs::OpenOptions::new().write(true).open("/dev/full").unwrap();
    let output = Shell::new().command("list --json").stdout(full).output().unwrap();
    crate::shell::Ran::of(output, 2).complains("cannot write to standard output");
}
