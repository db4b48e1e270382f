//! What `corogate check FILE.seq` says of files that are well formed.

use std::fs;

use crate::{Desk, example, judge};

/// A bound executor whose one task is parked on `w1`.
const PARKED: &str = "register; bind e1; wait-open; spawn to park w1; run-ready";

#[test]
fn four_examples_hold_and_the_fifth_does_once_it_is_mended() {
    for name in ["notifies-vs-cancel", "sleep-handshake", "pin-vs-close", "stale-handle"] {
        assert_eq!(Desk::with(example(name)).search("")["verdict"], "holds", "{name}");
    }
    let wrong = example("request-before-post");
    assert_eq!(Desk::with(&wrong).search("")["property"], "every-thread-ends");
    let mended = wrong.replace("  request e1\n  post w1", "  post w1\n  request e1");
    assert_eq!(Desk::with(mended).search("")["verdict"], "holds");
}

#[test]
fn the_manual_shows_the_example_as_it_ships() {
    let manual = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/scenario-files.md");
    assert!(fs::read_to_string(manual).unwrap().contains(&example("notifies-vs-cancel")));
}

#[test]
fn every_engine_runs_a_file_at_its_own_size() {
    let desk = Desk::with("register\nthread p times 2\nrequest e1\nthread owner\nseal e1");
    let results: serde_json::Value =
        serde_json::from_str(&desk.expect(0, "check it.seq --json").out).unwrap();
    let checks = results["checks"].as_array().unwrap();
    let verdicts: Vec<_> = checks.iter().map(|check| &check["verdict"]).collect();
    assert_eq!(verdicts, ["holds", "holds", "bounded", "sampled"]);
    assert!(checks.iter().all(|check| check["producers"] == 2));
    assert_eq!(desk.search("--producers 4")["producers"], 4);
}

#[test]
fn a_trace_has_the_fewest_producers_names_its_lines_and_needs_no_file() {
    let desk = Desk::with("register\nthread p times 5\nrequest e1 -> published");
    let check = desk.search("");
    assert_eq!(check["property"], "expected-result");
    let path = check["trace"].as_str().unwrap();
    let trace = corogate_trace::Trace::read(&desk.path(path)).unwrap();
    assert_eq!(trace.parameters.producers, Some(2));
    assert_eq!(trace.calls[0].label, "request e1 (line 3)");
    fs::remove_file(desk.path("it.seq")).unwrap();
    desk.expect(1, &format!("trace replay {path}"));
}

#[test]
fn outcomes_are_reached_by_different_calls_of_one_execution() {
    let race = "register; thread a; request e1; thread b; request e1";
    for (outcome, verdict) in [
        ("reach a: request e1 -> coalesced", "holds"),
        ("reach request e1 -> closed", "vacuous"),
        ("reach a: request e1 -> coalesced and b: request e1 -> coalesced", "vacuous"),
        ("reach request e1 -> published|coalesced and request e1 -> published", "holds"),
        ("never request e1 -> published and request e1 -> published", "holds"),
        ("never request e1 -> published and request e1 -> coalesced", "forbidden-outcome"),
        ("finally; observe e1 -> true", "holds"),
        ("finally; observe e1 -> false", "expected-result"),
    ] {
        assert_eq!(judge(&format!("{race}; {outcome}"), ""), verdict, "{outcome}");
    }
}

#[test]
fn an_owner_that_the_file_leaves_waiting_is_not_blamed_on_the_core() {
    for (threads, is_sleep) in [
        ("thread p; observe e1; thread owner; run", true),
        ("thread p; post w1; thread owner; run", true),
        ("register; thread p; notify w1 e2; thread owner; run", true),
        ("thread p; pin e1; thread owner; begin-teardown; run", false),
    ] {
        let text = format!("{PARKED}; {threads}");
        assert_eq!(judge(&text, ""), "every-thread-ends", "{threads}");
        let allowed = judge(&format!("may-stay-asleep; {text}"), "");
        assert_eq!(allowed, if is_sleep { "holds" } else { "every-thread-ends" }, "{threads}");
    }
}

#[test]
fn refused_calls_and_odd_programs_raise_no_alarm() {
    for text in [
        "register; thread p; request e1; thread owner; block -> refused; join -> refused; \
         run -> refused; retire e1 -> refused; wake -> refused; free-tables -> refused",
        "register; wait-open; thread p; post 1:1 5 -> posted; request 1:1 -> published; \
         post 0:0 -> invalid; request 8:1 -> stale; request 9:1 -> invalid",
        "register; register; arm-idle e2; thread p; request e2; thread owner; seal e1; quiesce e1",
        "capacity executors 1; register; thread p; request e1; \
         thread owner; seal e1; quiesce e1; retire e1; register; bind e2",
        "register; bind e1; spawn to await then panic 3; run-ready; thread p; request e1; \
         thread owner; destroyed f2@1 -> refused; run; reach confirm-terminal -> panic-complete t1 3",
        "register; bind e1; spawn to suspend; waker t1; thread p times 2; notify-wake k1 e1; \
         thread owner; run -> ok; reach prepare-sleep -> sleep",
    ] {
        assert_eq!(judge(text, ""), "holds", "{text}");
    }
}

#[test]
fn properties_are_checked_without_being_asked_for() {
    let notify = format!("{PARKED}; thread p; notify w1 e1; thread owner");
    let run = format!("{notify}; run");
    let ready = "register; bind e1; spawn to yield; spawn; thread p; request e1; thread owner";
    for (fault, text, property) in [
        ("no-recheck-after-ack", run.clone(), "no-lost-wake"),
        ("request-before-post", run.clone(), "no-lost-wake"),
        ("doorbell-not-retained", run.clone(), "no-lost-wake"),
        ("late-hint-wedges-close", run.clone(), "no-false-refusal"),
        ("unbind-first", run.clone(), "unbind-last"),
        ("close-keeps-handle", run, "handle-free-close"),
        ("cancel-overwrites-post", example("notifies-vs-cancel"), "one-outcome"),
        ("double-doorbell", example("sleep-handshake"), "one-doorbell"),
        ("quiesce-ignores-pin", example("pin-vs-close"), "pin-holds-close"),
        ("join-skips-unadmitted", example("pin-vs-close"), "no-touch-after-release"),
        ("generation-unchecked", example("stale-handle"), "stale-is-harmless"),
        (
            "seal-not-exact",
            "register; thread p; request e1; thread owner; seal e1".into(),
            "close-is-exact",
        ),
        ("retry-destroys-again", format!("{ready}; run"), "destroy-once"),
        ("woken-task-starves", format!("{ready}; run"), "posted-is-delivered"),
        ("refusal-mutates", format!("{ready}; next; resumed f1 yield"), "refusal-is-pure"),
    ] {
        assert_eq!(judge(&text, &format!("--fault {fault}")), property, "{fault}");
    }
}

#[test]
fn linearizability_fails_where_no_property_does() {
    for (fault, text) in [
        // Both hear published.
        ("double-doorbell", "register; thread p times 2; request e1"),
        // The request is published, and then it is gone.
        (
            "arm-overwrites-request",
            "register; thread p; request e1; thread owner; arm-idle e1; observe e1",
        ),
        // The poll has cleared the request, and yet has not seen the post before it.
        (
            "no-recheck-after-ack",
            "register; bind e1; wait-open; thread p; notify w1 e1; thread owner; poll; \
             finally; observe e1; wait-outcome w1",
        ),
    ] {
        let (planted, checked) = (format!("--fault {fault}"), format!("linearizable; {text}"));
        assert_eq!(judge(text, &planted), "holds", "{fault}");
        assert_eq!(judge(&checked, &planted), "linearizable", "{fault}");
        assert_eq!(judge(&checked, ""), "holds", "{fault}");
    }
}

#[test]
fn a_file_means_the_same_however_it_is_saved() {
    let text = example("notifies-vs-cancel");
    let utf16 = "\u{FEFF}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes);
    let states = |bytes: &[u8]| Desk::with(bytes).search("")["states"].as_u64().unwrap();
    let expected = states(text.as_bytes());
    for saved in [
        format!("\u{FEFF}{}", text.replace('\n', "\r\n")).into_bytes(),
        text.to_uppercase().replace(' ', "\t").trim_end().into(),
        text.replace(" -> ", "->").replace('\n', " # 注釈\r").into(),
        utf16.collect(),
    ] {
        assert_eq!(states(&saved), expected);
    }
}
