//! `corogate fuzz` on races and with planted faults, and the bodies of the two fuzz targets.

use std::fs;

use corogate_seq::fuzz::Campaign;
use corogate_trace::{Engine, Trace};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use crate::{Desk, example};

/// Each with the most calls that its finding may have.
const BY_SEQUENCES: [(&str, usize); 10] = [
    ("arm-overwrites-request", 3),
    ("generation-unchecked", 12),
    ("generation-wraps", 12),
    ("seal-not-exact", 3),
    ("quiesce-ignores-pin", 5),
    ("cancel-overwrites-post", 3),
    ("stale-destroy-accepted", 9),
    ("woken-task-starves", 8),
    ("refusal-mutates", 5),
    ("stale-caller-breaks-bind", 3),
];

/// Each with the property that its finding breaks.
const BY_RACES: [(&str, &str); 11] = [
    ("join-skips-doorbell-tail", "no-touch-after-release"),
    ("join-skips-unadmitted", "no-touch-after-release"),
    ("no-recheck-after-ack", "no-lost-wake"),
    ("doorbell-not-retained", "no-lost-wake"),
    ("request-before-post", "no-lost-wake"),
    ("retry-destroys-again", "destroy-once"),
    ("no-final-drain", "one-outcome"),
    ("close-keeps-handle", "handle-free-close"),
    ("unbind-first", "unbind-last"),
    ("double-doorbell", "one-doorbell"),
    ("late-hint-wedges-close", "no-false-refusal"),
];

const BY_NEITHER: [&str; 3] = ["coalesce-only-loads", "weak-idle-handshake", "unbounded-settle"];

fn runner(cases: u32) -> TestRunner {
    let config = Config { cases, failure_persistence: None, ..Config::default() };
    TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha))
}

#[test]
fn the_lists_have_every_fault() {
    let listing = Desk::new().expect(0, "faults --json").out;
    let names = BY_SEQUENCES.map(|row| row.0).into_iter().chain(BY_RACES.map(|row| row.0));
    let names: Vec<_> = names.chain(BY_NEITHER).collect();
    assert_eq!(listing.matches("\"breaks\"").count(), names.len());
    assert!(names.iter().all(|name| listing.contains(name)));
}

#[test]
fn a_sequence_shows_its_faults_and_no_call_of_it_can_go() {
    for (fault, most) in BY_SEQUENCES {
        let desk = Desk::new();
        desk.expect(1, &format!("fuzz --fault {fault} --out ."));
        let text = desk.read("fuzz-1.seq");
        assert!(text.starts_with(&format!("# Replay: corogate run --fault {fault} ")), "{text}");
        desk.expect(1, &format!("run --fault {fault} fuzz-1.seq"));
        desk.expect(0, "run fuzz-1.seq");
        let calls = text.matches("->").count();
        assert!(calls <= most, "{text}");

        let bare: Vec<_> = text.lines().map(|line| line.split("->").next().unwrap()).collect();
        for gone in bare.len() - calls..bare.len() {
            let shorter = [&bare[..gone], &bare[gone + 1..]].concat().join("\n");
            let ran = Desk::with(&shorter).run(&format!("run --fault {fault} it.seq"));
            assert_ne!(ran.code, 1, "{shorter}");
        }
        desk.expect(1, &format!("shrink --fault {fault} fuzz-1.seq --out ."));
        assert_eq!(desk.read("fuzz-1-shrunk.seq").matches("->").count(), calls);
    }
}

#[test]
fn a_race_shows_the_others_as_a_trace_that_replays() {
    for (fault, property) in BY_RACES {
        let desk = Desk::new();
        let ran = desk.expect(1, &format!("fuzz --fault {fault} --out ."));
        assert!(ran.out.contains("corogate trace replay ./race-1.json"), "{}", ran.out);
        let trace = Trace::read(&desk.path("race-1.json")).unwrap();
        assert_eq!((trace.engine, trace.property.as_str()), (Engine::Fuzz, property), "{fault}");
        assert!(desk.read("race-1.seq").lines().count() <= 16, "{}", ran.out);
        desk.expect(1, "trace replay race-1.json");
        desk.expect(0, "trace replay race-1.json --no-fault");
    }
}

#[test]
fn a_fault_that_cannot_be_shown_is_turned_down() {
    for fault in BY_NEITHER {
        let error = Desk::new().expect(2, &format!("fuzz --fault {fault}")).err;
        assert!(error.contains("no fuzzing can show") && error.contains("corogate check"));
    }
    let error = Desk::with("register").expect(2, "run --fault unbind-first it.seq").err;
    assert!(error.contains("a plain sequence does not show"), "{error}");
}

#[test]
fn a_seed_finds_the_same_race_on_any_number_of_threads() {
    let finding = |threads: usize| {
        let desk = Desk::new();
        desk.expect(
            1,
            &format!("fuzz --fault no-final-drain --seed 9 --threads {threads} --out ."),
        );
        desk.read("race-9.json")
    };
    assert_eq!(finding(1), finding(5));
}

#[test]
fn races_run_beside_the_sequences() {
    let out = Desk::new().expect(0, "fuzz --runs 400").out;
    assert!(out.contains("400 runs") && out.contains("20 races"), "{out}");
}

#[test]
fn shrink_takes_a_raw_input_and_a_scenario_file() {
    let desk = Desk::with(example("notifies-vs-cancel"));
    let found = desk.expect(1, "fuzz --fault unbind-first --out .").out;
    let run = found.lines().find_map(|line| line.strip_prefix("run ")?.strip_suffix(" failed"));
    let run: u64 = run.unwrap().parse().unwrap();
    fs::write(desk.path("crash"), Campaign { seed: 1, ..Campaign::default() }.input(run - 1).1)
        .unwrap();
    desk.expect(0, "shrink crash");
    desk.expect(1, "shrink crash --fault unbind-first --out .");
    assert_eq!(desk.read("crash-shrunk.seq"), desk.read("race-1.seq"));

    desk.expect(0, "shrink it.seq");
    desk.expect(1, "shrink it.seq --fault unbind-first --out .");
    assert!(!desk.read("it-shrunk.seq").contains("sender"));
    desk.expect(1, "trace replay it-shrunk.json");
}

#[test]
fn generated_races_break_nothing() {
    let holds = |input: Vec<u8>| {
        corogate::fuzzing::interleave(&input);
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
        corogate::fuzzing::scenario(file.join("\n").as_bytes());
        Ok(())
    };
    runner(1000).run(&(0..text.len(), edits), survives).unwrap();
}
