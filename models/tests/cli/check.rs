//! `corogate check`: verdicts, selection and saved files.

use crate::shell::{FAULTY, SMALL, Shell};

#[test]
fn each_engine_gives_its_own_kind_of_pass() {
    let shell = Shell::new();
    let ran = shell.run(&format!("{SMALL} --json"), 0);
    assert_eq!(ran.column("engine"), ["stateright", "loom", "shuttle", "actors"]);
    assert_eq!(ran.column("verdict"), ["holds", "bounded", "sampled", "holds"]);
    for check in ran.checks() {
        assert_eq!(check["scenario"], "request-vs-terminal-close");
        assert_eq!(check["producers"], 1);
        assert!(check["states"].as_u64().unwrap() > 0 && check["seconds"].is_f64());
        assert!(check.get("property").unwrap().is_null() && check.get("trace").unwrap().is_null());
    }
    assert_eq!(shell.files("."), [""; 0], "a pass leaves nothing behind");
}

#[test]
fn holds_shows_size_granularity_and_memory_model() {
    let ran = Shell::new().run(&format!("{SMALL} --seed 77"), 0);
    let row = ran.out.lines().find(|line| line.contains("holds")).unwrap();
    assert!(row.contains(" states ") && row.ends_with("atomic steps, SC"), "{row}");
    ran.says("SC = sequential consistency").says("seed 77, SC").says("Nothing was found.");
}

#[test]
fn threads_change_neither_the_order_nor_the_trace() {
    let shell = Shell::new();
    let [one, four] = [1, 4].map(|threads| {
        let line = format!("check --fault request-before-post --threads {threads} --json");
        let ran = shell.run(&line, 1);
        ran.column("trace").into_iter().map(|path| (shell.read(&path), path)).collect::<Vec<_>>()
    });
    assert_eq!(one.len(), 5);
    assert_eq!(one, four);
}

#[test]
fn a_violation_is_printed_with_a_command_that_replays_it() {
    let shell = Shell::new();
    let ran = shell.run(&format!("{FAULTY} --out new/folder"), 1);
    ran.says("Property no-lost-wake is violated").says("transitions.rs:").says("was caught");
    let replay = ran.out.lines().find_map(|line| line.strip_prefix("  corogate ")).unwrap();
    shell.run(replay, 1).says("still fails");
    assert_eq!(shell.files("new/folder").len(), 1);
}

#[test]
fn fail_fast_stops_at_the_first_violation() {
    let ran =
        Shell::new().run("check --fault request-before-post --fail-fast --threads 1 --json", 1);
    assert_eq!(ran.column("verdict"), ["violated", "incomplete"]);
    assert_eq!(ran.json()["stopped_by"], "--fail-fast");
}

#[test]
fn a_missed_fault_is_no_quiet_pass() {
    let line = "check --fault weak-idle-handshake --engine stateright --memory sc";
    Shell::new().run(line, 0).says("NOT CAUGHT").says("Only weak memory");
    let ran = Shell::new().run(&format!("{line} --json"), 0);
    assert_eq!(ran.complains("NOT CAUGHT").json()["fault_caught"], false);
}

#[test]
fn a_fault_picks_its_engines_unless_told() {
    let shell = Shell::new();
    let weak = shell.run("check --fault weak-idle-handshake --json", 1);
    assert_eq!(weak.column("engine"), ["stateright", "loom"]);
    assert_eq!(
        shell.run("check --fault unbounded-settle --json", 1).column("engine"),
        ["stateright"]
    );
    let ran = shell.run("check post-vs-sleep --fault arm-overwrites-request --json", 1);
    assert_eq!(ran.column("scenario"), ["post-vs-sleep"]);
    assert!(ran.json()["notes"][0].as_str().unwrap().starts_with("actors skips"));
    shell.run("check --fault unbind-first --engine actors", 2).complains("cannot plant");
}

#[test]
fn an_engine_that_cannot_run_is_skipped_unless_named() {
    let shell = Shell::new();
    // One small shard keeps this quick: the note is about the whole plan.
    shell.run("check request-vs-seal --producers 8 --shard 9/9", 0).says("note: loom skips");
    shell
        .run("check request-vs-seal --producers 8 --engine loom", 2)
        .complains("at most 5 threads");
    shell.run("check capacity --engine loom,actors", 2).complains("actors runs none");
}

#[test]
fn an_unwritable_place_is_reported_before_the_search() {
    let shell = Shell::new();
    shell.write("file", "kept");
    for option in
        ["--out file", "--out file/in", "--junit file/in.xml", "--junit .", "--witnesses file"]
    {
        assert_eq!(shell.run(&format!("{SMALL} {option}"), 2).complains("cannot write").out, "");
    }
    assert_eq!(shell.read("file"), "kept");
}

#[test]
fn a_trace_that_cannot_be_saved_is_still_shown() {
    let shell = Shell::new();
    shell.write("corogate-out", "");
    shell.run(FAULTY, 1).complains("--out").says("Property no-lost-wake is violated");
}

#[test]
fn witnesses_play_on_the_real_core() {
    let shell = Shell::new();
    shell.run("check late-join --witnesses .", 0);
    let witnesses = shell.files(".");
    assert!(witnesses.len() > 1);
    shell.run(&format!("run {}", witnesses.join(" ")), 0);
}

#[test]
fn the_comparison_with_the_spec_never_says_holds() {
    let shell = Shell::new();
    let ran = shell.run("check --engine calls --json", 0);
    let all = ["call-orders", "call-walks", "crowds", "crowds-in-flight", "dispatcher-runs"];
    assert_eq!(ran.column("scenario"), all);
    assert_eq!(ran.column("verdict"), ["bounded", "sampled"]);
    shell.run("check call-walks --profile deep --max-time 0.2", 3).says("cut short");
    shell.run("check call-walks --fault unbind-first", 2).complains("plants no fault");
}

#[test]
fn the_futures_layer_runs_on_the_graph_search() {
    let shell = Shell::new();
    let ran = shell.run("check futures-ring-vs-close parker-timeout --json", 0);
    assert_eq!(ran.column("engine"), ["graph"]);
    assert_eq!(ran.column("memory"), ["rc11"]);
    assert_eq!(ran.column("verdict"), ["holds"]);
    shell.run("list futures-last-waker", 0).says("graph");
    shell.run("check futures-wake-vs-sleep --profile deep --max-time 0.2", 3).says("cut short");
    shell.run("check --engine graph --memory sc", 2).complains("--memory rc11");
    shell.run("check parker-timeout --fault unbind-first", 2).complains("plants no fault");
}
