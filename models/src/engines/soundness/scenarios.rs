//! The reductions on the real core.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::programs::{Log, Observation};
use super::{PLAIN, reductions, search};
use crate::engines::stateright::{Granularity, Options, Symmetry};
use crate::model::{Halt, Model, Sightings};
use crate::suite::Case;
use crate::{faults, scenarios};

const STRONGEST: Options =
    Options { granularity: Granularity::Fused, symmetry: Symmetry::Slots, reduce: true, ..PLAIN };

fn model_of(case: &Case) -> Model {
    Arc::into_inner(case.model()).expect("nobody else has it")
}

fn ends(case: &Case, options: Options) -> (BTreeSet<Observation>, Sightings) {
    let (mut model, log) = (model_of(case), Log::default());
    let ends = log.clone();
    model.at_end(move |ghost, _| {
        ends.add("end", ghost.values());
        Ok(())
    });
    model.obligations.clear();
    let searched = search(&Arc::new(model), options);
    assert!(searched.finding.is_none(), "{}: {:?}", case.scenario.name, searched.finding);
    (log.take(), searched.seen)
}

#[test]
fn every_scenario_ends_alike_under_every_reduction() {
    for scenario in scenarios::all() {
        let case = Case::new(&scenario, scenario.sizes.map_or(0, |sizes| sizes.unfused[0].min(2)));
        let expected = ends(&case, Options { audit: true, ..PLAIN });
        for options in reductions().filter(|options| options.symmetry == Symmetry::Threads) {
            assert_eq!(ends(&case, options), expected, "{}, {options:?}", scenario.name);
        }
    }
}

/// Every arrangement of the words' values that a search reaches, with the slots in no order.
fn states_up_to_slots(case: &Case, options: Options) -> BTreeSet<Observation> {
    let (mut model, log) = (model_of(case), Log::default());
    let (states, words) = (log.clone(), model.words.clone());
    let kinds = ["gate", "admission", "doorbell", "mode", "wait", "marks"];
    model.at_every_state(move |ghost| {
        let mut arrangement = Vec::new();
        for kind in kinds {
            let values = words.iter().zip(ghost.values()).filter(|(word, _)| word.kind == kind);
            let start = arrangement.len();
            arrangement.extend(values.map(|(_, value)| *value));
            arrangement[start..].sort_unstable();
        }
        states.add("state", arrangement);
        Ok(())
    });
    search(&Arc::new(model), options);
    log.take()
}

#[test]
fn each_promise_of_slot_symmetry_is_kept() {
    let cases = scenarios::all().into_iter().map(|scenario| Case::new(&scenario, 2));
    let cases: Vec<_> = cases.filter(|case| case.model().slot_symmetry.is_some()).collect();
    assert!(!cases.is_empty());
    for case in cases {
        for granularity in [Granularity::Folded, Granularity::Fused] {
            let states =
                |symmetry| states_up_to_slots(&case, Options { granularity, symmetry, ..PLAIN });
            assert_eq!(states(Symmetry::Slots), states(Symmetry::Threads), "{granularity:?}");
        }
        let unfused = Options { granularity: Granularity::Folded, ..STRONGEST };
        assert_eq!(ends(&case, unfused), ends(&case, PLAIN));
        let three = Case { producers: 3, ..case };
        let unpromised = Options { symmetry: Symmetry::Threads, ..STRONGEST };
        assert_eq!(ends(&three, STRONGEST), ends(&three, unpromised));
    }
}

#[test]
fn no_reduction_hides_a_fault() {
    for fault in faults::ALL.iter().filter(|fault| !fault.needs_weak_memory) {
        let scenario = scenarios::find(fault.scenario).unwrap();
        let model = Case { fault: Some(fault), ..Case::new(&scenario, fault.producers) }.model();
        for options in reductions().chain([STRONGEST]) {
            let halt = search(&model, options).finding.map(|finding| finding.halt);
            assert!(matches!(halt, Some(Halt::Violation(_))), "{fault:?}, {options:?}: {halt:?}");
        }
    }
}

#[test]
fn two_workers_visit_the_states_that_one_does() {
    let model = Case::new(&scenarios::find("post-vs-sleep").unwrap(), 3).model();
    let [one, two] = [1, 2].map(|workers| search(&model, Options { workers, ..STRONGEST }));
    assert_eq!((one.size, one.seen), (two.size, two.seen));
}
