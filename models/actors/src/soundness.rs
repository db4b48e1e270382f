//! Tests of the search itself.

use std::collections::HashSet;
use std::sync::Arc;

use corogate_seq::play::CoreSide;
use stateright::Model;

use crate::model::{State, System, breach};
use crate::scenarios::Scenario;
use crate::search::{breadth_first, completed, survey};
use crate::set::Set;
use crate::{faults, scenarios, witness};

#[derive(Debug, Default, PartialEq)]
struct Findings {
    outcomes: Set,
    broken: Set,
    /// The sound states in which nothing more can happen.
    ends: HashSet<State>,
}

/// Plain enumeration, which keeps whole states and no fingerprints.
fn enumerate(start: State, successors: impl Fn(&State) -> Vec<State>) -> (Findings, usize) {
    let (mut findings, mut seen, mut stack) = (Findings::default(), HashSet::new(), vec![start]);
    while let Some(mut state) = stack.pop() {
        findings.outcomes.0 |= std::mem::take(&mut state.history.outcomes).0;
        if let Some(breach) = breach(&state) {
            findings.broken.insert(breach.0 as u32);
        } else if seen.insert(state.clone()) {
            let next = successors(&state);
            findings.ends.extend(next.is_empty().then_some(state));
            stack.extend(next);
        }
    }
    (findings, seen.len())
}

#[test]
fn prompt_delivery_and_fingerprints_lose_nothing() {
    let sound = scenarios().iter().map(|scenario| (scenario, None));
    let faulty = faults().iter().map(|it| (Scenario::named(it.scenario).unwrap(), Some(it)));
    for (scenario, fault) in sound.chain(faulty) {
        let producers = fault.map_or(scenario.producers.quick.min(2), |fault| fault.producers);
        let system = System::new(scenario, producers, fault.map(|fault| fault.name)).unwrap();
        let actors = &system.actors;
        let (all, _) = enumerate(actors.init_states().remove(0), |it| actors.next_states(it));
        let (reduced, states) = enumerate(system.start(), |state| {
            system.actions(state).iter().map(|action| system.step(state, action)).collect()
        });
        assert!(all == reduced, "{} with {fault:?}", scenario.name);
        if fault.is_none() {
            let survey = survey(&system, 2, &Arc::default(), &Arc::default());
            assert_eq!((survey.states, survey.outcomes), (states as u64, all.outcomes));
        }
    }
}

#[test]
fn every_step_of_one_producer_plays_on_the_core_and_can_reach_the_end() {
    for scenario in scenarios() {
        let system = System::new(scenario, 1, None).unwrap();
        let mut steps = 0;
        breadth_first(&system, &|| false, |_, _, _, path| {
            let path = completed(&system, path());
            assert!(system.run(&path).history.is_finished());
            let script = witness::script(&system, &path);
            assert_eq!(witness::difference(&script, &CoreSide::shipped), None, "{script}");
            steps += 1;
            false
        });
        assert!(steps > 20, "{}", scenario.name);
    }
}
