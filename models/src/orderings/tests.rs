use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};

use corogate_core::atomics::Atomic;

use super::reasons::REASONS;
use super::source::scan;
use super::survey::Reach;
use super::*;
use crate::engines::Control;
use crate::harness::{Mark, Stage};
use crate::model::{Effect, Op, Script, Word, issue};
use crate::scenarios::{self, Scenario};
use crate::suite::{Case, Check, Method, Verdict};

fn files_below(folder: &Path, prefix: &str) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    let files = entries.flat_map(|entry| {
        let name = format!("{prefix}{}", entry.file_name().display());
        if entry.path().is_dir() { files_below(&entry.path(), &(name + "/")) } else { vec![name] }
    });
    files.filter(|name| name.ends_with(".rs")).collect()
}

#[test]
fn the_core_embeds_each_of_its_files() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../core/src");
    let on_disk = BTreeSet::from_iter(files_below(&folder, ""));
    let embedded = corogate_core::SOURCES.iter().map(|(name, _)| (*name).to_owned());
    assert_eq!(on_disk, embedded.collect(), "bring core/src/source_text.rs up to date");
}

#[test]
fn the_scenarios_make_exactly_the_operations_of_the_source() {
    let mut made = BTreeSet::new();
    for scenario in scenarios::all() {
        let producers = scenario.sizes.map_or(0, |sizes| sizes.unfused[0].min(2));
        // The narrow form makes every operation of the wide one, and a few more.
        let case = Case { word_bits: 32, endless: false, ..Case::new(&scenario, producers) };
        for op in Reach::of(&case).sites.into_values() {
            let at = corogate_trace::Location::from(op.location);
            let file = crate::counterexample::core_file(&at.file);
            made.extend(file.map(|file| format!("{} core/src/{file}:{}", op.site, at.line)));
        }
    }
    let listed = operations().unwrap().into_iter().map(|it| format!("{} {}", it.site, it.location));
    let listed = listed.collect();
    let [unreached, unlisted] = [&listed - &made, &made - &listed];
    assert!(unreached.is_empty() && unlisted.is_empty(), "{unreached:?}, {unlisted:?}");
}

#[test]
fn each_reason_is_for_a_weakening_that_exists() {
    for (name, _) in REASONS {
        assert_eq!(Weakening::find(name).unwrap().to_string(), *name);
    }
}

#[test]
fn a_survey_objects_to_a_missing_a_changed_and_a_doubled_operation() {
    let (survey, all) = (Survey::run(|| false), operations().unwrap());
    assert_eq!(survey.confirm(&all), Ok(()));
    let index = all.iter().position(|it| it.site == "posted.take").unwrap();
    let [mut missing, mut changed, mut doubled] = [all.clone(), all.clone(), all.clone()];
    missing.remove(index);
    changed[index].order = SeqCst;
    doubled.push(all[index].clone());
    for wrong in [missing, changed, doubled] {
        assert!(survey.confirm(&wrong).unwrap_err().contains("`posted.take`"));
    }
}

#[test]
fn the_scan_finds_calls_and_fences_and_each_step_down() {
    let text = r#"
        use Ordering::{Acquire, SeqCst};
        /// word.load("doc", Acquire)
        fn all(order: Ordering) {
            // word.load("comment", Acquire);
            let _ = (Ok(Stage::Release), "load(Acquire)", word.load(site, order));
            word.load("a", SeqCst);
            word.store("b", f(1, 2), Ordering::SeqCst);
            word
                .compare_exchange("c", 0, 1, SeqCst, SeqCst);
            word.update_and_judge("d", (AcqRel, Acquire), |x, y| link.store("e", x, Relaxed));
            core::sync::atomic::fence(core::sync::atomic::Ordering::Release);
        }"#;
    let found = scan("x.rs", text).unwrap();
    let describe = |op: &Operation| {
        let weakenings = op.orderings().flat_map(|it| op.weakenings(it));
        weakenings.fold(op.location.to_string(), |text, it| format!("{text} {it}"))
    };
    let expected = [
        "x.rs:7 a:Acquire",
        "x.rs:8 b:Release",
        "x.rs:10 c:AcqRel c:failure:Acquire",
        "x.rs:11 d:Acquire d:Release d:failure:Relaxed",
        "x.rs:11",
        "x.rs:12 fence:Relaxed",
    ];
    assert_eq!(found.iter().map(describe).collect::<Vec<_>>(), expected);
}

/// Passes a message. `receive` returns whether it saw the flag.
fn verdict(receive: fn(Word) -> bool, weakened: Option<(&str, Part, Ordering)>) -> Verdict {
    let build = move |stage: &Stage<'_>| {
        let (flag, data) = (Word::new("flag", 0, &[], 32, 0), Mark::new("data"));
        let sender = Script::new().then(move |()| {
            data.write();
            issue(Op::new(Effect::Fence, None, "send", Release));
            flag.store("raise", 1, Relaxed);
        });
        let receiver = Script::new().then(move |()| {
            if receive(flag) {
                data.expect_ordered("ordered", "the data is stale");
            }
        });
        stage.builder.thread("sender", sender.start(()));
        stage.builder.thread("receiver", receiver.start(()));
    };
    let scenario = Arc::new(Scenario::fixed("message", "", &[], build));
    let weakening = weakened.map(|(site, part, to)| Weakening { site: site.into(), part, to });
    let case = Case { weakening, ..Case::new(&scenario, 0) };
    let check = Check::new(case, Method::Loom { preemptions: None });
    check.run(1, &Arc::new(Control::default())).verdict
}

#[test]
fn a_weakening_changes_its_own_ordering_and_no_other() {
    let failing: fn(Word) -> bool = |it| it.compare_exchange("r", 7, 7, AcqRel, Acquire) == Err(1);
    let winning: fn(Word) -> bool = |it| it.compare_exchange("r", 1, 2, Acquire, Acquire).is_ok();
    let looking: fn(Word) -> bool = |it| it.update("r", Acquire, Acquire, |_| None) == Err(1);
    let parts = [(failing, Part::Failure), (winning, Part::Main), (looking, Part::Failure)];
    for (receive, needed) in parts {
        assert_eq!(verdict(receive, None), Verdict::Bounded);
        assert_eq!(verdict(receive, Some(("send", Part::Main, Relaxed))), Verdict::Violated);
        for part in [Part::Main, Part::Failure] {
            let expected = if part == needed { Verdict::Violated } else { Verdict::Bounded };
            assert_eq!(verdict(receive, Some(("r", part, Relaxed))), expected, "{part:?}");
        }
    }
}

#[test]
fn a_trial_that_is_cut_short_has_no_verdict() {
    let scenarios = vec!["ring-vs-reset".to_owned()];
    let trial = Trial { weakening: "wfi.check:Relaxed".into(), scenarios };
    let run = |control| trial.run(&Arc::new(control)).unwrap().verdict;
    assert_eq!(run(Control::default()), Verdict::Bounded);
    assert_eq!(run(Control::limited_to(3)), Verdict::Incomplete);
}
