//! Tests of the search itself.

use std::collections::HashSet;
use std::sync::Arc;

use corogate_seq::play::CoreSide;
use stateright::Model;
use stateright::actor::Id;

use crate::message::Who;
use crate::model::{Action, State, System, breach};
use crate::scenarios::Scenario;
use crate::search::{breadth_first, completed, survey};
use crate::set::Set;
use crate::symmetry::representative;
use crate::{faults, scenarios, witness};

#[derive(Debug, Default, PartialEq)]
struct Findings {
    outcomes: Set,
    broken: Set,
    /// The sound states in which nothing more can happen.
    ends: HashSet<State>,
}

/// Plain enumeration, which keeps whole states and no fingerprints.
fn enumerate(
    start: State,
    successors: impl Fn(&State) -> Vec<State>,
) -> (Findings, HashSet<State>) {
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
    (findings, seen)
}

fn successors(system: &System, state: &State) -> Vec<State> {
    system.actions(state).iter().map(|action| system.step(state, action)).collect()
}

/// The state after a path, and after each path that differs only in the numbers of the producers.
fn in_every_order(system: &System, path: &[Action]) -> HashSet<State> {
    let orders = [[1, 2, 3], [1, 3, 2], [2, 1, 3], [2, 3, 1], [3, 1, 2], [3, 2, 1]];
    let run = |order: [u32; 3]| {
        let rename = |id: Id| match id.into() {
            Who::Producer(number) => Who::Producer(order[number as usize - 1]).into(),
            _ => id,
        };
        let renamed = path.iter().map(|action| match *action {
            Action::Deliver { src, dst, msg } => {
                Action::Deliver { src: rename(src), dst: rename(dst), msg }
            }
            ref other => other.clone(),
        });
        let mut state = system.run(&renamed.collect::<Vec<_>>());
        state.history.outcomes = Set::default();
        state
    };
    orders.into_iter().map(run).collect()
}

/// The classes come from running renamed paths, so they owe nothing to `representative`.
#[test]
fn symmetry_visits_one_state_of_each_class() {
    for name in ["request-vs-terminal-close", "producer-pinning"] {
        let system = System::new(Scenario::named(name).unwrap(), 3, None).unwrap();
        let (plain, mut unclassed) = enumerate(system.start(), |state| successors(&system, state));
        let mut representatives = HashSet::new();
        let mut classify = |path: &[Action]| {
            let class = in_every_order(&system, path);
            let chosen: HashSet<_> = class.iter().map(representative).collect();
            assert!(chosen.len() == 1 && chosen.is_subset(&class), "{name}: {path:?}");
            representatives.extend(chosen);
            class
        };
        classify(&[]).iter().for_each(|state| assert!(unclassed.remove(state)));
        breadth_first(&system, &|| false, |_, _, next, path| {
            let mut next = next.clone();
            next.history.outcomes = Set::default();
            if unclassed.contains(&next) {
                classify(&path()).iter().for_each(|state| assert!(unclassed.remove(state)));
            }
            unclassed.is_empty()
        });
        let survey = survey(&system, 2, &Arc::default());
        assert!(unclassed.is_empty());
        assert_eq!(
            (survey.states, survey.outcomes),
            (representatives.len() as u64, plain.outcomes)
        );
    }
}

#[test]
fn symmetry_and_no_symmetry_agree_on_every_fault() {
    for scenario in scenarios().iter().filter(|it| it.plan(2).unwrap().is_symmetric()) {
        for fault in faults().iter().map(|fault| Some(fault.name)).chain([None]) {
            let system = System::new(scenario, 2, fault).unwrap();
            let (plain, states) = enumerate(system.start(), |state| successors(&system, state));
            let survey = survey(&system, 1, &Arc::default());
            match survey.failure.map(|path| breach(&system.run(&path)).unwrap().0) {
                Some(property) => assert!(plain.broken.contains(property as u32)),
                None => {
                    assert_eq!((plain.broken, plain.outcomes), (Set::default(), survey.outcomes));
                    let classes: HashSet<_> = states.iter().map(representative).collect();
                    assert_eq!(classes.len() as u64, survey.states);
                    assert!(classes.len() < states.len());
                }
            }
        }
    }
}

#[test]
fn prompt_delivery_and_fingerprints_lose_nothing() {
    let sound = scenarios().iter().map(|scenario| (scenario, None));
    let faulty = faults().iter().map(|it| (Scenario::named(it.scenario).unwrap(), Some(it)));
    for (scenario, fault) in sound.chain(faulty) {
        // Without prompt delivery, two producers make these scenarios too large for a test.
        let is_large = ["stale-destroy", "post-vs-sleep", "post-vs-close"].contains(&scenario.name);
        let producers = fault.map_or(if is_large { 1 } else { 2 }, |fault| fault.producers);
        let system = System::new(scenario, producers, fault.map(|fault| fault.name)).unwrap();
        let actors = &system.actors;
        let (all, _) = enumerate(actors.init_states().remove(0), |it| actors.next_states(it));
        let (reduced, states) = enumerate(system.start(), |state| successors(&system, state));
        assert!(all == reduced, "{} with {fault:?}", scenario.name);
        if fault.is_none() && !system.plan.is_symmetric() {
            let survey = survey(&system, 2, &Arc::default());
            assert_eq!((survey.states, survey.outcomes), (states.len() as u64, all.outcomes));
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
