//! The search under weak memory, against recorded answers and against enumeration of graphs.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::{Log, Word, broken, reductions, search};
use crate::bits::combine;
use crate::counterexample::{self, Exactness, Replayed, Subject};
use crate::litmus::{self, Answer, Op as Litmus, Program, Shape, Step};
use crate::memory::MemoryModel::Rc11;
use crate::model::{Model, NO_DATA_RACE, Role, Script, Settings, ensure};
use crate::op::{Effect, Op, acquires};
use crate::runtime::{WaitLoop, event, issue};
use crate::search::Options;

/// Distinct sites, so that a search can find that only some of them race.
const SITES: [&str; 8] = ["a", "b", "c", "d", "e", "f", "g", "h"];

#[derive(Clone)]
struct Test {
    program: Program,
    /// Read-modify-writes are written as update loops, where that means the same.
    uses_loops: bool,
    /// An outcome that breaks a property.
    forbidden: Option<Vec<u64>>,
    log: Log,
}

#[derive(Clone)]
struct Words {
    atomics: Vec<Word>,
    cells: Vec<Word>,
    uses_loops: bool,
}

impl Words {
    fn run(&self, op: Litmus, site: &'static str) -> u64 {
        let atomic = |index: usize| self.atomics[index];
        let either = |(Ok(old) | Err(old)): Result<u64, u64>| old;
        match op {
            Litmus::Add { atomic: at, value, order } if self.uses_loops => {
                either(atomic(at).update(site, (order, Relaxed), |old| Some(old + value)))
            }
            Litmus::Cas { atomic: at, expected, new, success, failure }
                if self.uses_loops && (acquires(success) || failure == Relaxed) =>
            {
                let change = |old| (old == expected).then_some(new);
                either(atomic(at).update(site, (success, failure), change))
            }
            Litmus::Load { atomic: at, order } => atomic(at).op(site, Effect::Load, order),
            Litmus::Store { atomic: at, value, order } => {
                atomic(at).op(site, Effect::Store(value), order)
            }
            Litmus::Swap { atomic: at, value, order } => {
                atomic(at).op(site, Effect::Swap(value), order)
            }
            Litmus::Add { atomic: at, value, order } => {
                atomic(at).op(site, Effect::Add(value), order)
            }
            Litmus::Cas { atomic: at, expected: current, new, success, failure } => {
                atomic(at).op(site, Effect::Exchange { current, new, failure }, success)
            }
            Litmus::Fence(order) => issue(Op::new(Effect::Fence, None, site, order)),
            Litmus::Await { atomic: at, value, order } => {
                WaitLoop::SPIN.until(|| atomic(at).op(site, Effect::Load, order) == value);
                0
            }
            Litmus::Read { cell } => self.cells[cell].plain(site, Effect::Load),
            Litmus::Write { cell, value } => self.cells[cell].plain(site, Effect::Store(value)),
        }
    }

    fn run_thread(&self, steps: &[Step]) -> Vec<u64> {
        let mut results = Vec::new();
        for (step, site) in steps.iter().zip(SITES.iter().cycle()) {
            let result = if step.runs_after(&results) { self.run(step.op, site) } else { 0 };
            results.extend(step.op.has_result().then_some(result));
        }
        results
    }
}

impl Test {
    fn new(program: Program) -> Self {
        Self { program, uses_loops: false, forbidden: None, log: Log::default() }
    }

    /// The first thread with the same steps.
    fn class_of(&self, steps: &[Step]) -> usize {
        self.program.threads.iter().position(|other| other == steps).unwrap()
    }

    /// An outcome as the model sees it: one hash of all results, in which equal threads are
    /// interchangeable, and then the final values.
    fn digest(&self, outcome: &[u64]) -> Vec<u64> {
        let (mut sum, mut left) = (0_u64, outcome);
        for steps in &self.program.threads {
            let results = left.split_off(..steps.iter().filter(|it| it.op.has_result()).count());
            let class = self.class_of(steps) as u64;
            sum = sum.wrapping_add(results.unwrap().iter().copied().fold(class + 1, combine));
        }
        [&[sum], left].concat()
    }

    /// Fails unless a search with these options gives `answer`. Returns whether a thread hangs.
    fn expect(&self, answer: &Answer, options: Options, name: &str) -> bool {
        let result = broken(search(&self.model(), options));
        let seen = self.log.take();
        let Answer::Outcomes(outcomes) = answer else {
            assert_eq!(result, Some(NO_DATA_RACE), "{name}, {options:?}");
            return false;
        };
        let expected: BTreeSet<_> = outcomes.iter().map(|it| ("end", self.digest(it))).collect();
        let ends: BTreeSet<_> = seen.iter().filter(|(kind, _)| *kind == "end").cloned().collect();
        assert_eq!((result, &ends), (None, &expected), "{name}, {options:?}: {:?}", self.program);
        seen.len() > ends.len()
    }
}

impl Subject for Test {
    fn model(&self) -> Arc<Model> {
        Arc::new(Model::build(Settings::default(), |builder| {
            let words = Words {
                atomics: (0..self.program.atomics).map(|_| Word::new(Role::Atomic, 64)).collect(),
                cells: (0..self.program.cells).map(|_| Word::new(Role::Cell, 64)).collect(),
                uses_loops: self.uses_loops,
            };
            let sum = builder.ghost("results");
            let script = |steps: &Vec<Step>| {
                let (words, steps, class) = (words.clone(), steps.clone(), self.class_of(steps));
                Script::new().then(move |()| {
                    let hash = words.run_thread(&steps).into_iter().fold(class as u64 + 1, combine);
                    event(move |ghost| {
                        ghost.add(sum, hash as i64);
                        Ok(())
                    });
                })
            };
            let scripts: Vec<Script<()>> = self.program.threads.iter().map(script).collect();
            for steps in &self.program.threads {
                builder.thread("thread", scripts[self.class_of(steps)].start(()));
            }
            let (log, forbidden) = (self.log.clone(), self.forbidden.clone());
            builder.at_end(move |ghost, blocked| {
                let locations = [sum].into_iter().chain(words.atomics.iter().map(|word| word.0));
                let outcome: Vec<u64> = locations.map(|location| ghost.get(location)).collect();
                log.add(if blocked.is_empty() { "end" } else { "hang" }, outcome.clone());
                ensure(Some(outcome) != forbidden, "allowed", "it is forbidden")
            });
        }))
    }

    fn label(&self, _: &mut corogate_trace::Trace) {}

    fn source(&self, _: &str) -> Option<String> {
        None
    }
}

#[test]
fn every_litmus_program_has_its_recorded_answer() {
    for litmus::Recorded { name, program, answer } in litmus::recorded() {
        for options in [Options::unreduced(Rc11), Options::reduced(Rc11)] {
            Test::new(program.clone()).expect(&answer, options, &name);
        }
    }
}

#[test]
fn every_reduction_gives_the_outcomes_of_all_graphs() {
    let seeds = std::env::var("SEEDS").map_or(300, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let mut program = litmus::random(seed, Shape { threads: 4, ..Shape::default() });
        let shortest = program.threads.iter().min_by_key(|steps| steps.len()).unwrap().clone();
        if seed % 3 == 0 && program.threads.len() < 4 && shortest.len() < 3 {
            program.threads.push(shortest);
        }
        let expected = litmus::enumerate(&program);
        // To the SeqCst axiom a compare-exchange is not quite another read-modify-write.
        let uses_loops = !format!("{program:?}").contains(&format!("{SeqCst:?}"));
        let test = Test { uses_loops, ..Test::new(program) };
        for options in reductions(Rc11) {
            let hangs = test.expect(&expected.answer, options, &format!("seed {seed}"));
            assert!(hangs == expected.can_hang || expected.answer == Answer::Race, "seed {seed}");
        }
    }
}

#[test]
fn each_outcome_has_a_trace_that_keeps_the_axioms_and_replays() {
    for litmus::Recorded { name, program, answer } in litmus::recorded().into_iter().step_by(8) {
        let test = Test::new(program);
        let forbidden: Vec<Option<Vec<u64>>> = match &answer {
            Answer::Race => vec![None],
            Answer::Outcomes(all) => all.iter().take(6).map(|it| Some(test.digest(it))).collect(),
        };
        for forbidden in forbidden {
            let test = Test { forbidden, ..test.clone() };
            let model = test.model();
            let found = search(&model, Options::reduced(Rc11)).counterexample.unwrap();
            // A budget that has run out leaves the search's own schedule as it is.
            let spent = Arc::new(crate::budget::Budget::default());
            spent.stop("the test");
            for budget in [spent, Arc::default()] {
                let trace = counterexample::trace(&test, &model, found.clone(), &budget).unwrap();
                assert_eq!(trace.data_race.is_some(), answer == Answer::Race, "{name}");
                let replayed = counterexample::replay(&trace, &model, Exactness::Exact);
                assert!(matches!(replayed, Ok(Replayed::StillFails(_))), "{name}: {replayed:?}");
            }
        }
    }
}
