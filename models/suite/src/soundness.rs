//! The search's reductions, on the real core.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use corogate_engine::counterexample::Subject;
use corogate_engine::memory::MemoryModel::{self, Rc11, Sc};
use corogate_engine::model::{Coverage, Ghost, Halt, Model};
use corogate_engine::result::SearchResult;
use corogate_engine::search::{Granularity, Options, Symmetry};

use crate::case::Case;
use crate::{faults, scenarios};

const STRONGEST: Options = Options { symmetry: Symmetry::Slots, ..Options::reduced(Sc) };

type Seen = BTreeSet<Vec<u64>>;

/// The reductions that need no promise, alone and together.
fn reductions(memory: MemoryModel) -> [Options; 4] {
    let symmetric = Options { symmetry: Symmetry::Threads, ..Options::unreduced(memory) };
    let fused = Options { granularity: Granularity::Fused, ..symmetric };
    [symmetric, Options { partial_order: true, ..symmetric }, fused, Options::reduced(memory)]
}

fn search(model: &Arc<Model>, options: Options) -> SearchResult {
    corogate_engine::search::search(model, options, 1, &Arc::default())
}

/// Searches with a check added by `watch`, which is given a way to note what it sees.
fn observe(
    case: &Case,
    options: Options,
    watch: impl FnOnce(&mut Model, Arc<Mutex<Seen>>),
) -> (Seen, Coverage) {
    let (mut model, seen) = (Arc::into_inner(case.model()).unwrap(), Arc::default());
    watch(&mut model, Arc::clone(&seen));
    model.obligations.clear();
    let result = search(&Arc::new(model), options);
    assert!(result.is_clean(), "{}: {:?}", case.scenario.name, result.counterexample);
    (std::mem::take(&mut seen.lock().unwrap()), result.coverage)
}

fn ends(case: &Case, options: Options) -> (Seen, Coverage) {
    observe(case, options, |model, seen| {
        model.at_end(move |ghost, _| {
            seen.lock().unwrap().insert(ghost.values().to_vec());
            Ok(())
        });
    })
}

#[test]
fn every_scenario_ends_alike_under_every_reduction() {
    for scenario in scenarios::all() {
        for (memory, most) in [(Sc, 2), (Rc11, 1)] {
            let producers = scenario.sizes.map_or(0, |sizes| sizes.unfused[0].min(most));
            let case = Case::new(&scenario, producers);
            // With no reduction, an endless thread has endless weak states, and a long one too many.
            let is_long = || search(&case.model(), Options::reduced(Rc11)).size > 1000;
            if memory == Rc11 && (!scenario.ends || is_long()) {
                continue;
            }
            let expected = ends(&case, Options::unreduced(memory));
            for options in reductions(memory) {
                assert_eq!(ends(&case, options), expected, "{}, {options:?}", scenario.name);
            }
        }
    }
}

/// Every valuation of the words that a search reaches, with the slots in no order.
fn states_up_to_slots(case: &Case, options: Options) -> Seen {
    let watch = |model: &mut Model, seen: Arc<Mutex<Seen>>| {
        let locations = model.locations.clone();
        model.at_every_state(move |ghost: &mut Ghost<'_>| {
            let mut valuation = Vec::new();
            for kind in ["gate", "admission", "doorbell", "mode", "wait", "marks"] {
                let values = locations.iter().zip(ghost.values()).filter(|(it, _)| it.kind == kind);
                let start = valuation.len();
                valuation.extend(values.map(|(_, value)| *value));
                valuation[start..].sort_unstable();
            }
            seen.lock().unwrap().insert(valuation);
            Ok(())
        });
    };
    observe(case, options, watch).0
}

#[test]
fn each_promise_of_slot_symmetry_is_kept() {
    let cases = scenarios::all().into_iter().map(|scenario| Case::new(&scenario, 2));
    let cases: Vec<_> = cases.filter(|case| case.model().slot_symmetry.is_some()).collect();
    assert!(!cases.is_empty());
    let plain = Options::unreduced(Sc);
    for case in cases {
        for granularity in [Granularity::Atomic, Granularity::Fused] {
            let states =
                |symmetry| states_up_to_slots(&case, Options { granularity, symmetry, ..plain });
            assert_eq!(states(Symmetry::Slots), states(Symmetry::Threads), "{granularity:?}");
        }
        let unfused = Options { granularity: Granularity::Atomic, ..STRONGEST };
        assert_eq!(ends(&case, unfused), ends(&case, plain));
        let weak = Options { memory: Rc11, ..STRONGEST };
        assert_eq!(ends(&case, weak), ends(&case, Options::reduced(Rc11)));
        let three = Case { producers: 3, ..case };
        assert_eq!(ends(&three, STRONGEST), ends(&three, Options::reduced(Sc)));
    }
}

#[test]
fn under_every_reduction_each_fault_breaks_its_own_property() {
    for fault in faults::ALL.iter() {
        let scenario = scenarios::find(fault.scenario).unwrap();
        let case = Case { fault: Some(fault), ..Case::new(&scenario, fault.producers) };
        let memory = if fault.needs_weak_memory { Rc11 } else { Sc };
        for options in reductions(memory).into_iter().chain([Options { memory, ..STRONGEST }]) {
            let mut model = Arc::into_inner(case.model()).unwrap();
            model.only_property = Some(fault.breaks);
            let halt = search(&Arc::new(model), options).counterexample.map(|found| found.halt);
            let is_own = matches!(&halt, Some(Halt::Violation(it)) if it.property == fault.breaks);
            assert!(is_own, "{fault:?}, {options:?}: {halt:?}");
        }
    }
}

#[test]
fn two_workers_visit_the_states_that_one_does() {
    let model = Case::new(&scenarios::find("post-vs-sleep").unwrap(), 3).model();
    let [one, two] = [1, 2].map(|workers| {
        corogate_engine::search::search(&model, STRONGEST, workers, &Arc::default())
    });
    assert_eq!((one.size, one.coverage), (two.size, two.coverage));
}
