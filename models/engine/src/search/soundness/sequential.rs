//! Each reduction against plain enumeration of schedules, which folds no loop and merges no state.

use std::sync::Arc;

use super::programs::{self, GAVE_UP, Spins};
use super::{broken, reductions, search};
use crate::memory::MemoryModel::Sc;
use crate::model::{Halt, Model};
use crate::runtime::{Execution, Move};
use crate::search::Options;

const MAX_SCHEDULES: usize = 1000;

#[derive(Default)]
struct Enumerated {
    is_whole: bool,
    has_given_up: bool,
    has_failed: bool,
}

/// Runs every schedule from its start.
fn enumerate(model: &Arc<Model>) -> Enumerated {
    let (mut untried, mut found) = (vec![Vec::<Move>::new()], Enumerated::default());
    for _ in 0..MAX_SCHEDULES {
        let Some(prefix) = untried.pop() else { return Enumerated { is_whole: true, ..found } };
        let mut execution = Execution::start(model, Sc);
        prefix.into_iter().for_each(|step| _ = execution.step(step));
        while !execution.is_over() {
            let moves = execution.enabled_moves();
            untried.extend(moves[1..].iter().map(|it| [&execution.moves[..], &[*it]].concat()));
            execution.step(moves[0]);
        }
        match &execution.halt {
            Some(Halt::Violation(it)) if it.property == GAVE_UP => found.has_given_up = true,
            Some(_) => found.has_failed = true,
            None => {}
        }
    }
    found
}

#[test]
fn the_search_sees_what_enumeration_sees() {
    let (mut exact, mut failing) = (0, 0);
    for seed in 0..200 {
        let (unrolled, log) = programs::random(seed, Spins::Unrolled);
        let (found, expected) = (enumerate(&unrolled), log.take());
        let (model, log) = programs::random(seed, Spins::Folded);
        let fails = broken(search(&model, Options::unreduced(Sc))).is_some();
        let is_exact = found.is_whole && !found.has_given_up;
        assert!(fails == found.has_failed || fails && !is_exact, "seed {seed}");
        let seen = log.take();
        assert!(
            fails || seen == expected || !is_exact && seen.is_superset(&expected),
            "seed {seed}"
        );
        exact += usize::from(is_exact);
        failing += usize::from(fails);
    }
    assert!(exact > 60 && failing > 3, "{exact} were compared exactly, and {failing} failed");
}

#[test]
fn every_reduction_sees_what_the_plain_search_sees() {
    let mut smaller = vec![0; reductions(Sc).len()];
    for seed in 0..600 {
        let (model, log) = programs::random(seed, Spins::Folded);
        let (plain, expected) = (search(&model, Options::unreduced(Sc)), log.take());
        for (options, smaller) in reductions(Sc).into_iter().zip(&mut smaller) {
            let (reduced, seen) = (search(&model, options), log.take());
            let fails = plain.counterexample.is_some();
            assert_eq!(reduced.counterexample.is_some(), fails, "seed {seed}, {options:?}");
            assert!(fails || seen == expected, "seed {seed}, {options:?}: {seen:?} {expected:?}");
            *smaller += usize::from(reduced.size < plain.size);
        }
    }
    assert!(smaller[1..].iter().all(|count| *count > 100), "some never reduce: {smaller:?}");
}
