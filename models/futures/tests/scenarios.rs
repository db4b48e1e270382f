//! The scenarios on the core as it is, and the verdicts that are not a pass.

use corogate_engine::budget::Budget;
use corogate_engine::verdict::Verdict;
use corogate_futures::{Scenario, find, scenarios};
use corogate_trace::Trace;

fn wake_vs_sleep() -> &'static Scenario {
    find("futures-wake-vs-sleep").expect("it is built in")
}

#[test]
fn every_scenario_holds_at_its_quick_size() {
    for scenario in scenarios() {
        let checked = scenario.check(scenario.sizes[0], &Budget::default());
        assert_eq!(checked.verdict, Verdict::Holds, "{}: {:?}", scenario.name, checked.reason);
    }
}

#[test]
fn a_search_that_is_cut_short_does_not_hold() {
    let checked = wake_vs_sleep().check(2, &Budget::default().with_max_work(10));
    assert_eq!(checked.verdict, Verdict::Incomplete);
    assert!(checked.reason.is_some_and(|reason| reason.contains("limit of 10")));
}

#[test]
fn a_scenario_that_misses_an_outcome_is_vacuous() {
    // One wake has no other to merge with.
    let checked = wake_vs_sleep().check(1, &Budget::default());
    assert_eq!(checked.verdict, Verdict::Vacuous);
    assert_eq!(checked.unreached, ["one poll serves several wakes"]);
}

#[test]
fn a_trace_without_a_fitting_size_or_script_is_refused() {
    for (size, script, cause) in [("0", "0x0", "size"), ("99", "0x0", "size"), ("2", "?", "script")]
    {
        let mut trace = Trace::default();
        trace.parameters.other.insert("size".into(), size.into());
        trace.parameters.other.insert("script".into(), script.into());
        assert!(wake_vs_sleep().replay(&trace).is_err_and(|error| error.contains(cause)));
    }
}
