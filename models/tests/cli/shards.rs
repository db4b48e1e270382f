//! `check --shard` and `report`.

use crate::shell::{SMALL, Shell};

/// Saves each shard's JSON as `1`, `2` and so on.
fn save_shards(shell: &Shell, line: &str, count: usize) {
    for index in 1..=count {
        let output = shell.command(&format!("{line} --json --shard {index}/{count}")).output();
        shell.write(&index.to_string(), output.unwrap().stdout);
    }
}

#[test]
fn every_check_and_seed_of_the_deep_profile_is_in_one_shard() {
    // A limit that is exceeded from the start lists a plan without running it.
    let plan = |shard: &str| {
        let checks =
            Shell::new().run(&format!("check --profile deep --max-time 1e-9 --json {shard}"), 3);
        let fields = ["scenario", "engine", "producers", "word_bits", "memory", "method"];
        checks.checks().iter().map(|it| fields.map(|name| it[name].to_string())).collect::<Vec<_>>()
    };
    let shards: Vec<_> = (1..=7).map(|index| plan(&format!("--shard {index}/7"))).collect();
    let (mut whole, mut joined) = (plan(""), shards.concat());
    assert!(shards.iter().all(|shard| shard.len().abs_diff(whole.len() / 7) <= 1));
    assert_eq!(shards[2], plan("--shard 3/7"));
    whole.sort();
    whole.dedup();
    joined.sort();
    assert_eq!(joined, whole);
}

#[test]
fn merged_shards_equal_one_run() {
    let shell = Shell::new();
    // There are more shards than checks, so some are empty.
    save_shards(&shell, SMALL, 8);
    let merged = shell.run("report 8 7 6 5 4 3 2 1 --json", 0);
    let whole = shell.run(&format!("{SMALL} --json"), 0);
    for field in ["index", "engine", "memory", "verdict", "method"] {
        assert_eq!(merged.column(field), whole.column(field));
    }
}

#[test]
fn a_report_shows_a_violation_without_its_trace_file() {
    let shell = Shell::new();
    save_shards(&shell, "check --fault arm-overwrites-request", 2);
    std::fs::remove_dir_all(shell.path("corogate-out")).unwrap();
    shell.run("report 1 2", 1).says("Property no-lost-wake is violated");
}

#[test]
fn an_incomplete_shard_is_no_pass() {
    let shell = Shell::new();
    save_shards(&shell, SMALL, 2);
    shell.write("2", shell.run(&format!("{SMALL} --json --shard 2/2 --max-time 1e-9"), 3).out);
    shell.run("report 1 2", 3).says("INCOMPLETE");
}

#[test]
fn a_violation_wins_over_an_incomplete_check() {
    let (shell, line) = (Shell::new(), "check --fault arm-overwrites-request");
    save_shards(&shell, line, 2);
    shell.write("2", shell.run(&format!("{line} --json --shard 2/2 --max-time 1e-9"), 3).out);
    shell.run("report 1 2", 1).says("Cut short by").says("was caught");
}

#[test]
fn a_wrong_set_of_shards_has_no_verdict() {
    let shell = Shell::new();
    save_shards(&shell, SMALL, 3);
    shell.run("report 1 3", 2).complains("shard 2/3 is missing");
    shell.run("report 1 2 2 3", 2).complains("shard 2/3 is given twice");
    for (options, complaint) in
        [("--shard 3/3 --seed 2", "another plan"), ("--shard 3/4", "is shard 1/3")]
    {
        shell.write("other", shell.run(&format!("{SMALL} --json {options}"), 0).out);
        shell.run("report 1 2 other", 2).complains(complaint);
    }
    let mut emptied: serde_json::Value = serde_json::from_str(&shell.read("3")).unwrap();
    emptied["checks"] = serde_json::json!([]);
    for (content, complaint) in [
        (emptied.to_string(), "do not hold each"),
        (shell.read("3")[..50].to_owned(), "truncated"),
        (String::new(), "empty"),
        ("[1]".to_owned(), "not from `corogate check --json`"),
    ] {
        shell.write("bad", content);
        shell.run("report 1 2 bad", 2).complains(complaint);
    }
}

#[test]
fn a_report_never_overwrites_its_input() {
    let shell = Shell::new();
    save_shards(&shell, SMALL, 1);
    let saved = shell.read("1");
    shell.run("report 1 --junit ./1", 2).complains("it is an input");
    assert_eq!(shell.read("1"), saved);
}
