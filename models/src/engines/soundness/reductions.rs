//! Each reduction against plain enumeration, which shares no code with the search of states.

use std::sync::Arc;

use super::{PLAIN, programs, reductions, search};
use crate::engines::stateright::{Granularity, Options};
use crate::model::{Execution, Model, Move};

/// Runs every schedule from its start, and returns whether there were few enough for that.
fn enumerate(model: &Arc<Model>) -> bool {
    const MAX_SCHEDULES: usize = 1500;
    let mut untried = vec![Vec::<Move>::new()];
    for _ in 0..MAX_SCHEDULES {
        let Some(prefix) = untried.pop() else { return true };
        let mut execution = Execution::start(model, model.initial.clone(), false);
        prefix.into_iter().for_each(|step| _ = execution.step(step));
        while !execution.is_over() {
            let mut moves = Vec::new();
            for thread in 0..model.threads.len() {
                if let Some(op) = execution.next_op(thread) {
                    execution.memory().picks(thread, op, |pick| moves.push(Move { thread, pick }));
                }
            }
            untried
                .extend(moves[1..].iter().map(|other| [&execution.moves[..], &[*other]].concat()));
            execution.step(moves[0]);
        }
        assert_eq!(execution.halt, None);
    }
    false
}

#[test]
fn the_search_sees_what_enumeration_sees() {
    let mut compared = 0;
    for seed in 0..150 {
        let (model, log) = programs::random(seed);
        let (is_whole, expected) = (enumerate(&model), log.take());
        for options in [Options { granularity: Granularity::Raw, ..PLAIN }, PLAIN] {
            assert!(search(&model, options).finding.is_none(), "seed {seed}");
            let seen = log.take();
            assert!(seen == expected || !is_whole && seen.is_superset(&expected), "seed {seed}");
        }
        compared += usize::from(is_whole);
    }
    assert!(compared > 100, "only {compared} programs were enumerated");
}

#[test]
fn every_reduction_sees_what_the_plain_search_sees() {
    let mut smaller = vec![0; reductions().count()];
    for seed in 0..600 {
        let (model, log) = programs::random(seed);
        let (plain, expected) = (search(&model, PLAIN), log.take());
        for (options, smaller) in reductions().zip(&mut smaller) {
            let reduced = search(&model, options);
            assert!(reduced.finding.is_none(), "seed {seed}, {options:?}");
            assert_eq!(log.take(), expected, "seed {seed}, {options:?}");
            *smaller += usize::from(reduced.size < plain.size);
        }
    }
    assert!(smaller[1..].iter().all(|count| *count > 100), "some never reduce: {smaller:?}");
}
