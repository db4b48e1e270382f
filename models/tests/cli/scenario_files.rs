//! What `corogate check FILE.seq` says of files that are well formed.

use std::fs;

use serde_json::Value;

use crate::shell::{Ran, Shell, data};

/// A bound executor whose one task is parked on `w1`.
const PARKED: &str = "register; bind e1; wait-open; spawn to park w1; run-ready";

pub fn example(name: &str) -> String {
    fs::read_to_string(data(&format!("scenarios/{name}.seq"))).unwrap().replace('\r', "")
}

/// A folder with one file, `it.seq`.
pub fn with_file(content: impl AsRef<[u8]>) -> Shell {
    let shell = Shell::new();
    shell.write("it.seq", content);
    shell
}

/// The first result of an exhaustive check of `it.seq`.
#[track_caller]
fn search(shell: &Shell, options: &str) -> Value {
    let mut command = shell.command(&format!("check it.seq --engine stateright --json {options}"));
    let output = command.output().unwrap();
    let has_failed = !output.status.success();
    let first = Ran::of(output, has_failed.into()).checks().remove(0);
    assert_eq!(has_failed, first["verdict"] != "holds");
    first
}

/// The property that a file breaks, or else its verdict. A semicolon stands for a line end.
#[track_caller]
fn judge(text: &str, options: &str) -> String {
    let check = search(&with_file(text.replace(';', "\n")), options);
    check["property"].as_str().or(check["verdict"].as_str()).unwrap().to_owned()
}

#[test]
fn four_examples_hold_and_the_fifth_does_once_it_is_mended() {
    for name in ["notifies-vs-cancel", "sleep-handshake", "pin-vs-close", "stale-handle"] {
        assert_eq!(search(&with_file(example(name)), "")["verdict"], "holds", "{name}");
    }
    let wrong = example("request-before-post");
    assert_eq!(search(&with_file(&wrong), "")["property"], "every-thread-ends");
    let mended = wrong.replace("  request e1\n  post w1", "  post w1\n  request e1");
    assert_eq!(search(&with_file(mended), "")["verdict"], "holds");
}

#[test]
fn the_manual_shows_the_example_as_it_ships() {
    let manual = data("scenario-files.md");
    assert!(
        fs::read_to_string(manual)
            .unwrap()
            .replace('\r', "")
            .contains(&example("notifies-vs-cancel"))
    );
}

#[test]
fn every_engine_runs_a_file_at_its_own_size() {
    let shell = with_file("register\nthread p times 2\nrequest e1\nthread owner\nseal e1");
    let ran = shell.run("check it.seq --json", 0);
    assert_eq!(ran.column("verdict"), ["holds", "bounded", "sampled"]);
    assert_eq!(ran.column("producers"), ["2"]);
    assert_eq!(search(&shell, "--producers 4")["producers"], 4);
}

#[test]
fn a_trace_has_the_fewest_producers_names_its_lines_and_needs_no_file() {
    let shell = with_file("register\nthread p times 5\nrequest e1 -> published");
    let check = search(&shell, "");
    assert_eq!(check["property"], "expected-result");
    let path = check["trace"].as_str().unwrap();
    let trace = corogate_trace::Trace::read(shell.path(path)).unwrap();
    assert_eq!(trace.parameters.producers, Some(2));
    assert_eq!(trace.calls[0].label, "request e1 (line 3)");
    fs::remove_file(shell.path("it.seq")).unwrap();
    shell.run(&format!("trace replay {path}"), 1);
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
fn linearizability_is_followed_through_sleeps_closes_and_wakes() {
    let start = "linearizable; register; bind e1; wait-open; spawn to suspend; waker t1; run-ready";
    let end = "poll; finally; observe e1; wait-outcome w1";
    let plain = "linearizable; register; bind e1; wait-open";
    for text in [
        format!("{plain}; thread p; notify w1 e1; thread owner; prepare-sleep; {end}"),
        format!("{start}; thread p; notify w1 e1; thread owner; waker t1; {end}"),
        format!("{start}; thread p; post-wake k1; notify w1 e1; thread owner; {end}"),
    ] {
        assert_eq!(judge(&text, ""), "holds", "{text}");
        assert_eq!(judge(&text, "--fault no-recheck-after-ack"), "linearizable", "{text}");
    }
    // Both requests hear published, after a whole close.
    let closed = "linearizable; register; register; bind e1; wait-open; thread p; post w1; \
                  thread q; request e2; thread owner; begin-teardown; request e2";
    assert_eq!(judge(closed, "--fault double-doorbell"), "linearizable");
}

#[test]
fn whole_lives_of_the_sound_core_are_linearizable() {
    let two = "spawn to suspend; spawn to suspend; waker t1; waker t2";
    for rest in [
        "wait-open; spawn to park w1; thread p times 2; notify w1 e1 7; thread owner; run".into(),
        "wait-open; wait-open; thread p; post w2; pin e1; post w1; request e1; unpin e1; \
         thread owner; begin-teardown; confirm-close; join; confirm-close"
            .into(),
        "spawn; waker t1; thread p; request e1; post-wake k1; post-wake k1; \
         thread owner; begin-close; confirm-close; run"
            .into(),
        format!(
            "{two}; thread p; post-wake k1; post-wake k2; notify-wake k1 e1; notify-wake k2 e1; \
                 request e1; thread owner; run"
        ),
    ] {
        assert_eq!(
            judge(&format!("linearizable; register; bind e1; {rest}"), ""),
            "holds",
            "{rest}"
        );
    }
}

#[test]
fn a_first_word_matches_whatever_follows_it() {
    let start = "register; bind e1; wait-open; thread a; notify w1 e1 7";
    for (rest, verdict) in [
        ("; never notify w1 e1 -> posted", "forbidden-outcome"),
        ("; reach notify w1 e1 -> posted", "holds"),
        (" -> posted", "holds"),
        (" -> posted idle-wake", "expected-result"),
        ("; never notify w1 e1 -> posted idle-wake", "holds"),
        ("; thread owner; spawn; run; never destroyed f1 -> terminal-close", "forbidden-outcome"),
        ("; thread owner; spawn; run; never next -> check-resume", "forbidden-outcome"),
    ] {
        assert_eq!(judge(&format!("{start}{rest}"), ""), verdict, "{rest}");
    }
}

#[test]
fn a_written_zero_is_zero_and_no_value_is_any() {
    let posts = "register; wait-open; thread a; post w1 7; post w1 0";
    assert_eq!(judge(&format!("{posts}; reach post w1 0 -> posted"), ""), "vacuous");
    assert_eq!(judge(&format!("{posts}; never post w1 0 -> posted"), ""), "holds");
    assert_eq!(judge(&format!("{posts}; reach post w1 -> posted"), ""), "holds");
    let panics = "register; bind e1; spawn to panic 3; thread owner; run";
    let outcome = "never resumed f1 panic -> check-destroy";
    assert_eq!(judge(&format!("{panics}; {outcome}"), ""), "forbidden-outcome");
}

#[test]
fn a_line_that_checks_nothing_makes_the_file_vacuous() {
    let asleep = format!("may-stay-asleep; {PARKED}; thread a; observe e1; thread owner; run");
    for (text, reason) in [
        (
            "register; wait-open; spawn to park w1; thread a; post w1 7; thread owner; run".into(),
            "run (line 7) without a refusal: the executor is unbound",
        ),
        (
            "register; poll; thread a; request e1".into(),
            "poll (line 2) without a refusal: poll refused",
        ),
        ("register; seal e1; thread a; pin e1".into(), "pin e1 (line 4) without a refusal"),
        ("register; request e1; thread owner; seal e1".into(), "a request is published"),
        (
            "register; bind e1; spawn to park 1:9; thread owner; run".into(),
            "the step park 1:9 (line 3) without a refusal",
        ),
        (format!("{}thread a; request e1", "register;".repeat(9)), "the capacity is 8"),
        (format!("{asleep}; finally; wait-outcome w1 -> cancelled"), "wait-outcome w1 (line 12)"),
        (format!("{asleep}; observe e1"), "observe e1 (line 11), as the owner stays asleep"),
        (format!("{asleep} -> refused"), "the result of run (line 10)"),
        // More lines than a model can have outcomes.
        (format!("register; thread owner; {}poll", "observe e1;".repeat(150)), "poll (line 153)"),
    ] {
        let check = search(&with_file(text.replace(';', "\n")), "");
        assert_eq!(check["verdict"], "vacuous", "{text}");
        assert!(check["reason"].as_str().unwrap().contains(reason), "{}", check["reason"]);
    }
}

#[test]
fn every_line_break_ends_a_comment() {
    for end in ['\u{2028}', '\u{2029}', '\u{85}', '\u{b}', '\u{c}'] {
        let text = format!("register; thread a; request e1 # so{end}never request e1 -> published");
        assert_eq!(judge(&text, ""), "forbidden-outcome", "{end:?}");
    }
}

#[test]
fn a_file_means_the_same_however_it_is_saved() {
    let text = example("notifies-vs-cancel");
    let utf16 = "\u{FEFF}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes);
    let states = |bytes: &[u8]| search(&with_file(bytes), "")["states"].as_u64().unwrap();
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

#[test]
fn producers_on_a_file_with_fixed_threads_gets_a_note() {
    let shell = with_file(example("stale-handle"));
    shell.run("check it.seq --engine stateright --producers 3", 0).says("does not apply");
}
