//! ITF, Mermaid and HTML. `check-viewer.sh` also opens the last two in a browser.

use std::collections::BTreeMap;

use itf::de::{As, Integer, Same};
use serde::Deserialize;

use crate::samples;
use crate::text::assert_expected;

#[derive(Debug, Deserialize)]
struct State {
    thread: String,
    call: String,
    action: String,
    #[serde(with = "As::<BTreeMap<Same, Integer>>")]
    words: BTreeMap<String, u64>,
    decoded: BTreeMap<String, String>,
}

fn read_back(trace: &corogate_trace::Trace) -> itf::Trace<State> {
    itf::trace_from_str(&trace.to_itf().unwrap()).unwrap()
}

#[test]
fn an_independent_reader_gets_every_state_and_word() {
    for (name, trace) in samples::all() {
        let read = read_back(&trace);
        assert_eq!(read.states.len(), trace.steps.len() + 1, "{name}");
        let valueless = match name {
            "last-drop" => 1,
            "deadlock" => 3,
            _ => 0,
        };
        let words = trace.words.len() - valueless;
        assert!(read.states.iter().all(|state| state.value.words.len() == words), "{name}");
    }
}

#[test]
fn apalache_gets_a_type_for_each_variable_and_only_plain_strings() {
    let read = read_back(&samples::with_every_text("END_OF_LIST"));
    let types = read.vars.iter().map(|name| &read.meta.var_types[name]);
    assert_eq!(Vec::from_iter(types), ["Str", "Str", "Str", "Str -> Int", "Str -> Str"]);
    assert_eq!(read.meta.var_types.len(), read.vars.len());
    assert_eq!(read.states[1].value.thread, "END_OF_LIST ");
}

#[test]
fn a_store_that_lands_early_leaves_memory_as_it_was() {
    let states = read_back(&samples::programs::early_store()).states;
    assert_eq!(states[5].value.decoded["x"], "1");
    assert!(states[5].value.action.starts_with("store x: 0 → 2 [lands early"));
}

#[test]
fn a_state_holds_the_memory_after_its_step() {
    let mut trace = samples::lost_wake();
    trace.steps[8].after = Some(u64::MAX.into());
    let states = read_back(&trace).states;
    assert_eq!(states[9].value.words["wait.value[1]"], u64::MAX);
    let (before, after) = (&states[11].value, &states[12].value);
    assert_eq!([&before.decoded["wait.posted"], &after.decoded["wait.posted"]], ["empty", "w1"]);
    assert_eq!(
        [&after.thread, &after.call, &after.action],
        ["producer 1", "notify w1 e1", "CAS wait.posted: empty → w1"]
    );
}

#[test]
fn the_itf_loop_returns_to_the_state_after_the_first_repeated_step() {
    let read = read_back(&samples::starvation());
    assert_eq!(read.loop_index, Some(4));
    assert_eq!(
        [&read.states[3].value.thread, &read.states[4].value.thread],
        ["owner", "producer 1"]
    );
}

#[test]
fn diagrams_read_as_expected() {
    assert_expected("last-drop.mmd", &samples::programs::last_drop().to_mermaid().unwrap());
    assert_expected("starvation.mmd", &samples::starvation().to_mermaid().unwrap());
    assert_expected("messages.mmd", &samples::messages().to_mermaid().unwrap());
}

#[test]
fn a_page_names_no_address_and_no_element_of_the_trace() {
    let page = samples::with_every_text(samples::MARKUP).to_html().unwrap();
    assert_eq!(page.matches("</script>").count(), 2);
    for forbidden in ["://", "<img", "<!--"] {
        assert!(!page.contains(forbidden), "{forbidden}");
    }
}
