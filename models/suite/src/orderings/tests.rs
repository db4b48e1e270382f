use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};

use corogate_core::atomics::Atomic;
use corogate_engine::budget::Budget;
use corogate_engine::memory::MemoryModel;
use corogate_engine::model::Script;
use corogate_engine::op::{Effect, Op};
use corogate_engine::runtime::{issue, touch};
use corogate_engine::search::Options;
use corogate_engine::verdict::{Method, Verdict};
use corogate_harness::{ScenarioBuilder, Word};

use super::reasons::REASONS;
use super::survey::SiteCoverage;
use super::*;
use crate::case::Case;
use crate::check::Check;
use crate::scenarios;
use crate::scenarios::Scenario;
use crate::weakening::{Part, Weakening, operations};

#[test]
fn the_scenarios_make_exactly_the_operations_of_the_source() {
    let mut made = BTreeSet::new();
    for scenario in scenarios::all() {
        let producers = scenario.sizes.map_or(0, |sizes| sizes.unfused[0].min(2));
        // The narrow form makes every operation of the wide one, and a few more.
        let case = Case { word_bits: 32, ..Case::new(&scenario, producers) };
        for op in SiteCoverage::of(&case).sites.into_values() {
            let at = corogate_trace::Location::from(op.source);
            let file = crate::sources::core_file(&at.file);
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

/// Passes a message. `receive` returns whether it saw the flag.
fn verdict(receive: fn(Word) -> bool, weakened: Option<(&str, Part, Ordering)>) -> Verdict {
    let build = move |setup: &ScenarioBuilder<'_>| {
        let (flag, data) =
            (Word::new("flag", &[], 0), setup.builder.protected("data", "ordered", ""));
        let sender = Script::new().then(move |()| {
            touch(data, true);
            issue(Op::new(Effect::Fence, None, "send", Release));
            flag.store("raise", 1, Relaxed);
        });
        let receiver = Script::new().then(move |()| {
            if receive(flag) {
                touch(data, false);
            }
        });
        setup.builder.thread("sender", sender.start(()));
        setup.builder.thread("receiver", receiver.start(()));
    };
    let scenario = Arc::new(Scenario::fixed("message", "", &[], build));
    let weakening = weakened.map(|(site, part, to)| Weakening { site: site.into(), part, to });
    let case = Case { weakening, ..Case::new(&scenario, 0) };
    let check = Check::new(case, Method::Exhaustive(Options::reduced(MemoryModel::Rc11)));
    check.run(1, &Arc::new(Budget::default())).verdict
}

#[test]
fn a_weakening_changes_its_own_ordering_and_no_other() {
    let failing: fn(Word) -> bool = |it| it.compare_exchange("r", 7, 7, AcqRel, Acquire) == Err(1);
    let winning: fn(Word) -> bool = |it| it.compare_exchange("r", 1, 2, Acquire, Acquire).is_ok();
    let looking: fn(Word) -> bool = |it| it.update("r", Acquire, Acquire, |_| None) == Err(1);
    let parts = [(failing, Part::Failure), (winning, Part::Main), (looking, Part::Failure)];
    for (receive, needed) in parts {
        assert_eq!(verdict(receive, None), Verdict::Holds);
        assert_eq!(verdict(receive, Some(("send", Part::Main, Relaxed))), Verdict::Violated);
        for part in [Part::Main, Part::Failure] {
            let expected = if part == needed { Verdict::Violated } else { Verdict::Holds };
            assert_eq!(verdict(receive, Some(("r", part, Relaxed))), expected, "{part:?}");
        }
    }
}

#[test]
fn a_trial_that_is_cut_short_has_no_verdict() {
    let scenarios = vec!["ring-vs-reset".to_owned()];
    let trial = Trial { weakening: "wfi.check:Relaxed".into(), scenarios };
    let run = |budget| trial.run(&Arc::new(budget)).unwrap().verdict;
    assert_eq!(run(Budget::default()), Verdict::Holds);
    let spent = Budget::default();
    spent.stop("the test");
    assert_eq!(run(spent), Verdict::Incomplete);
}
