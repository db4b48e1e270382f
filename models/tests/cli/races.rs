//! `corogate fuzz` on races and with planted faults, and the bodies of the two fuzz targets.

use std::collections::BTreeMap;
use std::fs;

use corogate_seq::fuzz::Campaign;
use corogate_trace::{Engine, Trace};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use crate::scenario_files::{example, with_file};
use crate::shell::{Shell, text};

/// Each with the most calls that its finding may have.
const BY_SEQUENCES: [(&str, usize); 14] = [
    ("arm-overwrites-request", 3),
    ("generation-unchecked", 12),
    ("generation-wraps", 12),
    ("seal-not-exact", 3),
    ("quiesce-ignores-pin", 5),
    ("cancel-overwrites-post", 3),
    ("stale-destroy-accepted", 9),
    ("woken-task-starves", 13),
    ("refusal-mutates", 5),
    ("stale-caller-breaks-bind", 3),
    ("stop-coalesces-away", 12),
    ("cancel-skips-ready-task", 20),
    ("abandon-drops-post", 12),
    ("old-wake-reaches-new-task", 24),
];

const BY_RACES: [&str; 11] = [
    "join-skips-doorbell-tail",
    "join-skips-unadmitted",
    "no-recheck-after-ack",
    "doorbell-not-retained",
    "request-before-post",
    "retry-destroys-again",
    "no-final-drain",
    "close-keeps-handle",
    "unbind-first",
    "double-doorbell",
    "late-hint-wedges-close",
];

const BY_NEITHER: [&str; 6] = [
    "coalesce-only-loads",
    "weak-idle-handshake",
    "unbounded-settle",
    "source-not-rechecked",
    "deadline-ignored",
    "kept-notifier-posts",
];

/// The property that each fault breaks.
fn faults() -> BTreeMap<String, String> {
    let listed = Shell::new().run("faults --json", 0).json();
    let faults = listed["faults"].as_array().unwrap().iter();
    faults.map(|fault| (text(&fault["name"]), text(&fault["property"]))).collect()
}

fn runner(cases: u32) -> TestRunner {
    let config = Config { cases, failure_persistence: None, ..Config::default() };
    TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha))
}

#[test]
fn the_lists_have_every_fault() {
    let mut listed: Vec<_> = faults().into_keys().collect();
    let by_sequences = BY_SEQUENCES.map(|(name, _)| name);
    listed.retain(|name| ![&by_sequences[..], &BY_RACES, &BY_NEITHER].concat().contains(&&**name));
    assert_eq!(listed, [""; 0]);
}

#[test]
fn a_sequence_shows_its_faults_and_no_call_of_it_can_go() {
    for (fault, most) in BY_SEQUENCES {
        let shell = Shell::new();
        shell.run(&format!("fuzz --fault {fault} --out ."), 1);
        let text = shell.read("fuzz-1.seq");
        assert!(text.starts_with(&format!("# Replay: corogate run --fault {fault} ")), "{text}");
        shell.run(&format!("run --fault {fault} fuzz-1.seq"), 1);
        shell.run("run fuzz-1.seq", 0);
        let calls = text.matches("->").count();
        assert!(calls <= most, "{text}");

        let bare: Vec<_> = text.lines().map(|line| line.split("->").next().unwrap()).collect();
        for gone in bare.len() - calls..bare.len() {
            let shorter = [&bare[..gone], &bare[gone + 1..]].concat().join("\n");
            let ran = with_file(&shorter)
                .command(&format!("run --fault {fault} it.seq"))
                .output()
                .unwrap();
            assert_ne!(ran.status.code(), Some(1), "{shorter}");
        }
        shell.run(&format!("shrink --fault {fault} fuzz-1.seq --out ."), 1);
        assert_eq!(shell.read("fuzz-1-shrunk.seq").matches("->").count(), calls);
    }
}

#[test]
fn a_race_shows_the_others_as_a_trace_that_replays() {
    let breaks = faults();
    for fault in BY_RACES {
        let shell = Shell::new();
        let ran = shell.run(&format!("fuzz --fault {fault} --out ."), 1);
        assert!(ran.out.contains("corogate trace replay ./race-1.json"), "{}", ran.out);
        let trace = Trace::read(shell.path("race-1.json")).unwrap();
        assert_eq!((trace.engine, &trace.property), (Engine::Fuzz, &breaks[fault]), "{fault}");
        assert!(shell.read("race-1.seq").lines().count() <= 16, "{}", ran.out);
        shell.run("trace replay race-1.json", 1);
        shell.run("trace replay race-1.json --no-fault", 0);
    }
}

#[test]
fn a_fault_that_cannot_be_shown_is_turned_down() {
    for fault in BY_NEITHER {
        let error = Shell::new().run(&format!("fuzz --fault {fault}"), 2).err;
        assert!(error.contains("no fuzzing can show") && error.contains("corogate check"));
    }
    let error = with_file("register").run("run --fault unbind-first it.seq", 2).err;
    assert!(error.contains("a plain sequence does not show"), "{error}");
}

#[test]
fn a_seed_finds_the_same_race_on_any_number_of_threads() {
    let finding = |threads: usize| {
        let shell = Shell::new();
        shell.run(&format!("fuzz --fault no-final-drain --seed 9 --threads {threads} --out ."), 1);
        shell.read("race-9.json")
    };
    assert_eq!(finding(1), finding(5));
}

#[test]
fn races_run_beside_the_sequences() {
    let out = Shell::new().run("fuzz --runs 400", 0).out;
    assert!(out.contains("400 runs") && out.contains("20 races"), "{out}");
}

#[test]
fn shrink_takes_a_raw_input_and_a_scenario_file() {
    let shell = with_file(example("notifies-vs-cancel"));
    let found = shell.run("fuzz --fault unbind-first --out .", 1).out;
    let run = found.lines().find_map(|line| line.strip_prefix("run ")?.strip_suffix(" failed"));
    let run: u64 = run.unwrap().parse().unwrap();
    fs::write(shell.path("crash"), Campaign { seed: 1, ..Campaign::default() }.input(run - 1).1)
        .unwrap();
    shell.run("shrink crash", 0);
    shell.run("shrink crash --fault unbind-first --out .", 1);
    assert_eq!(shell.read("crash-shrunk.seq"), shell.read("race-1.seq"));

    shell.run("shrink it.seq", 0);
    shell.run("shrink it.seq --fault unbind-first --out .", 1);
    assert!(!shell.read("it-shrunk.seq").contains("sender"));
    shell.run("trace replay it-shrunk.json", 1);
}

#[test]
fn generated_races_break_nothing() {
    let holds = |input: Vec<u8>| {
        corogate_suite::fuzzing::interleave(&input);
        Ok(())
    };
    runner(1500).run(&vec(any::<u8>(), 0..300), holds).unwrap();
}

#[test]
fn any_mixture_of_the_examples_gets_a_clean_error_or_no_false_alarm() {
    let text =
        ["notifies-vs-cancel", "sleep-handshake", "pin-vs-close", "stale-handle"].map(example);
    let lines: Vec<_> = text.iter().flat_map(|text| text.lines()).collect();
    let edits = vec(any::<[prop::sample::Index; 2]>(), 0..4);
    let survives = |(base, edits): (usize, Vec<[prop::sample::Index; 2]>)| {
        let mut file: Vec<_> = text[base].lines().collect();
        edits.iter().for_each(|[at, line]| file.insert(at.index(file.len()), *line.get(&lines)));
        corogate_suite::fuzzing::scenario(file.join("\n").as_bytes());
        Ok(())
    };
    runner(1000).run(&(0..text.len(), edits), survives).unwrap();
}

#[test]
fn shrinking_keeps_the_cause_of_a_stall() {
    let shell = with_file(example("request-before-post"));
    shell.run("shrink it.seq --out .", 1).says("something is posted");
    assert!(shell.read("it-shrunk.seq").contains("post w1"));
}

#[test]
fn shrink_takes_no_text_for_a_raw_input_that_passes() {
    let shell = Shell::new();
    shell.write("notes.txt", "regster\n");
    shell.run("shrink notes.txt", 2).complains("did you mean `register`?");
    let trace = shell.trace_of("check --fault unbind-first --engine stateright");
    shell.run(&format!("shrink {trace}"), 2).complains("it is a trace");
}

#[test]
fn fuzzing_says_when_it_has_shown_nothing() {
    let shell = Shell::new();
    shell.run("fuzz --fault join-skips-unadmitted --runs 1", 0).says("NOT CAUGHT");
    for kind in ["sequences", "races"] {
        shell.run(&format!("fuzz --only {kind} --max-time 1e-9"), 3).says("before the first");
    }
}
