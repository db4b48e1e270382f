//! The search against herd7's answers, and against plain enumeration under the axioms.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;

use corogate_engine::litmus::{self, Answer, Op, Program, Shape, Step};
use corogate_loom::cell::Cell;
use corogate_loom::model::{Builder, Outcome, Verdict};
use corogate_loom::sync::atomic::{AtomicU64, fence};
use corogate_loom::{hint, thread};

use crate::{collect, seeds};

fn run_thread(steps: &[Step], atomics: &[AtomicU64], cells: &[Cell<u64>]) -> Vec<u64> {
    let mut results = Vec::new();
    for step in steps {
        if !step.runs_after(&results) {
            results.extend(step.op.has_result().then_some(0));
            continue;
        }
        match step.op {
            Op::Load { atomic, order } => results.push(atomics[atomic].load(order)),
            Op::Store { atomic, value, order } => atomics[atomic].store(value, order),
            Op::Swap { atomic, value, order } => results.push(atomics[atomic].swap(value, order)),
            Op::Add { atomic, value, order } => {
                results.push(atomics[atomic].fetch_add(value, order))
            }
            Op::Cas { atomic, expected, new, success, failure } => {
                let (Ok(old) | Err(old)) =
                    atomics[atomic].compare_exchange(expected, new, success, failure);
                results.push(old);
            }
            Op::Fence(order) => fence(order),
            Op::Await { atomic, value, order } => {
                while atomics[atomic].load(order) != value {
                    hint::spin_loop();
                }
            }
            Op::Read { cell } => results.push(cells[cell].get()),
            Op::Write { cell, value } => cells[cell].set(value),
        }
    }
    results
}

fn search(program: &Program, preemptions: Option<usize>) -> (Outcome, BTreeSet<litmus::Outcome>) {
    let program = program.clone();
    let mut builder = Builder::exhaustive();
    builder.preemption_bound = preemptions;
    collect(&builder, move || {
        let atomics: Vec<_> = (0..program.atomics).map(|_| AtomicU64::new(0)).collect();
        let cells: Vec<_> = (0..program.cells).map(|_| Cell::new(0)).collect();
        let mut outcome: Vec<u64> = thread::scope(|scope| {
            let threads = program.threads.iter();
            let threads: Vec<_> =
                threads.map(|steps| scope.spawn(|| run_thread(steps, &atomics, &cells))).collect();
            threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
        });
        outcome.extend(atomics.iter().map(|atomic| atomic.load(Relaxed)));
        outcome
    })
}

fn has_await(program: &Program) -> bool {
    program.threads.iter().flatten().any(|step| matches!(step.op, Op::Await { .. }))
}

/// Holds a search against an answer, and gives how many graphs it visited.
fn check(name: &str, program: &Program, answer: &Answer, can_hang: bool) -> Option<Outcome> {
    let (outcome, seen) = search(program, None);
    match (&outcome.verdict, answer) {
        (Verdict::Violated(trace), _) => {
            assert_eq!(trace.validate(), Ok(()), "{name}");
            let is_right = match trace.property.as_str() {
                "no-data-race" => *answer == Answer::Race,
                property => property == "terminates" && can_hang,
            };
            assert!(is_right, "{name}: {}: {program:?}", trace.message);
            None
        }
        (Verdict::Holds, Answer::Outcomes(outcomes)) if !can_hang => {
            assert_eq!(&seen, outcomes, "{name}: {program:?}");
            Some(outcome)
        }
        _ => panic!("{name}: {outcome:?}, but it can race or hang: {program:?}"),
    }
}

fn shape(seed: u64) -> Shape {
    let (threads, steps) = [(2, 9), (3, 8), (4, 8)][seed as usize % 3];
    Shape { threads, steps, awaits: true }
}

#[test]
fn each_recorded_program_has_its_answer_and_visits_each_graph_once() {
    let (mut graphs, mut runs) = (0, 0);
    for recorded in litmus::recorded() {
        if let Some(outcome) = check(&recorded.name, &recorded.program, &recorded.answer, false) {
            let expected = litmus::enumerate(&recorded.program).graphs;
            assert_eq!(outcome.executions, expected as u64, "{}", recorded.name);
            (graphs, runs) = (graphs + outcome.executions, runs + outcome.runs);
        }
    }
    assert!(runs < graphs + graphs / 10, "{runs} runs for {graphs} graphs");
}

#[test]
fn random_programs_agree_with_enumeration() {
    for seed in seeds(400) {
        let program = litmus::random(seed, shape(seed));
        let expected = litmus::enumerate(&program);
        let outcome = check(&seed.to_string(), &program, &expected.answer, expected.can_hang);
        // The rounds of a wait loop are events here, and not there.
        if let Some(outcome) = outcome.filter(|_| !has_await(&program)) {
            assert_eq!(outcome.executions, expected.graphs as u64, "{seed}: {program:?}");
        }
    }
}

#[test]
fn a_bounded_search_covers_every_schedule_within_its_bound() {
    let mut bounded = 0;
    for seed in seeds(300) {
        let mut program = litmus::random(seed, shape(seed));
        // Loads and stores can mostly run in any order, and so need few preemptions.
        for step in program.threads.iter_mut().flatten().filter(|_| seed % 4 != 0) {
            step.op = match step.op {
                Op::Store { atomic, value, order } => Op::Add { atomic, value, order },
                Op::Load { atomic, order } => Op::Swap { atomic, value: 0, order },
                op => op,
            };
        }
        let preemptions = Some(seed as usize / 3 % 3);
        let (outcome, seen) = search(&program, preemptions);
        if matches!(outcome.verdict, Verdict::Violated(_)) {
            continue;
        }
        bounded += usize::from(outcome.verdict == Verdict::Bounded);
        let within = litmus::enumerate_within(&program, preemptions);
        let Answer::Outcomes(outcomes) = within.answer else { panic!("{seed} has a race") };
        assert!(seen.is_superset(&outcomes) && !within.can_hang, "{seed}: {program:?}");
        // A load of a newer write of the same value may be left to that of an older one.
        let may_load =
            |step: &Step| matches!(step.op, Op::Load { .. } | Op::Await { .. } | Op::Cas { .. });
        if !program.threads.iter().flatten().any(may_load) {
            assert!(outcome.executions >= within.graphs as u64, "{seed}: {program:?}");
        }
    }
    assert!(bounded > 20, "the bound left something out of only {bounded} programs");
}

#[test]
fn a_bound_that_is_never_reached_loses_no_outcome_and_no_race() {
    let mut reduced = 0;
    for seed in seeds(1000) {
        let mut program = litmus::random(seed, shape(seed));
        // With only two values, many writes have the value of an older one.
        for step in program.threads.iter_mut().flatten() {
            if let Op::Store { value, .. } | Op::Swap { value, .. } | Op::Add { value, .. } =
                &mut step.op
            {
                *value %= 2;
            }
        }
        let [(all, expected), (some, seen)] = [None, Some(100)].map(|it| search(&program, it));
        if all.verdict == Verdict::Holds {
            assert_eq!((some.verdict, seen), (all.verdict, expected), "{seed}: {program:?}");
            reduced += usize::from(some.executions < all.executions);
        } else {
            assert!(matches!(some.verdict, Verdict::Violated(_)), "{seed}: {program:?}");
        }
    }
    assert!(reduced > 100, "only {reduced} programs had an execution that another stands for");
}
