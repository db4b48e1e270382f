//! Random wait loops have all the outcomes of the same loops with a limit on their rounds.

use std::cell::Cell;
use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};

use corogate_loom::model::{Builder, Verdict};
use corogate_loom::sync::Mutex;
use corogate_loom::sync::atomic::{AtomicBool, AtomicU8};
use corogate_loom::thread;
use fastrand::Rng;

use crate::{collect, seeds};

/// The rounds of a limited loop, and the most executions of one search.
const ROUNDS: usize = 4;
const MAX_EXECUTIONS: usize = 2000;

/// Each step gives a number.
#[derive(Clone, Copy, Debug)]
enum Step {
    Load(usize),
    Store(usize, u8),
    Exchange(usize, u8, u8),
    AddAndUndo(usize),
    /// These swap or read what a lock holds, which for word 0 is on the heap.
    Swap(usize, u8),
    Look(usize),
}

/// What a thread keeps of the numbers that its steps give.
#[derive(Clone, Copy, Debug)]
enum Keeps {
    Nothing,
    Last,
    /// These count up to three.
    Steps,
    Changes,
    Ones,
}

#[derive(Clone, Debug)]
struct Thread {
    /// If present, it repeats its steps until the last gives this, or the main thread has ended.
    until: Option<u8>,
    steps: Vec<Step>,
    keeps: Keeps,
    is_on_heap: bool,
}

#[derive(Clone, Debug)]
struct Program {
    /// Those of loads, of stores and of updates.
    orders: [Ordering; 3],
    /// The first is the main thread, which has no loop.
    threads: Vec<Thread>,
}

fn random_program(rng: &mut Rng) -> Program {
    let step = |rng: &mut Rng| match (rng.usize(..8), rng.usize(..3) / 2) {
        (0..3, word) => Step::Load(word),
        (3, word) => Step::Store(word, rng.u8(..3)),
        (4, word) => Step::Exchange(word, rng.u8(..2), rng.u8(..3)),
        (5, word) => Step::AddAndUndo(word),
        (6, word) => Step::Swap(word, rng.u8(..3)),
        (_, word) => Step::Look(word),
    };
    let keeps = [Keeps::Nothing, Keeps::Last, Keeps::Steps, Keeps::Changes, Keeps::Ones];
    let most_steps = [&[4, 2][..], &[4, 2], &[1, 1, 1], &[1, 2, 1]][rng.usize(..4)];
    let thread = |index| Thread {
        until: (index > 0).then(|| rng.u8(1..4)),
        steps: (0..rng.usize(1..=most_steps[index])).map(|_| step(rng)).collect(),
        keeps: keeps[rng.usize(..keeps.len())],
        is_on_heap: rng.bool(),
    };
    let threads = (0..most_steps.len()).map(thread).collect();
    let orders = [[Relaxed; 3], [Acquire, Release, AcqRel], [SeqCst; 3]][rng.usize(..3)];
    Program { orders, threads }
}

#[derive(Default)]
struct Shared {
    words: [AtomicU8; 2],
    locked: Mutex<(Box<u8>, u8)>,
    has_ended: AtomicBool,
}

impl Shared {
    fn with_locked(&self, word: usize, action: impl FnOnce(&mut u8) -> u8) -> u8 {
        let (boxed, inline) = &mut *self.locked.lock().unwrap();
        action(if word == 0 { boxed } else { inline })
    }
}

impl Program {
    fn take(&self, step: Step, shared: &Shared) -> u8 {
        let ([load, store, update], words) = (self.orders, &shared.words);
        match step {
            Step::Load(word) => words[word].load(load),
            Step::Store(word, value) => (words[word].store(value, store), 0).1,
            Step::Exchange(word, old, new) => {
                words[word].compare_exchange(old, new, update, load).unwrap_or_else(|found| found)
            }
            Step::AddAndUndo(word) => {
                (words[word].fetch_add(1, update), words[word].fetch_sub(1, update)).0
            }
            Step::Swap(word, value) => shared.with_locked(word, |it| std::mem::replace(it, value)),
            Step::Look(word) => shared.with_locked(word, |it| *it),
        }
    }

    /// What the thread has kept, unless it ran out of rounds.
    fn run_thread(
        &self,
        thread: &Thread,
        shared: &Shared,
        mut rounds: Option<usize>,
    ) -> Option<u8> {
        let (mut on_stack, mut on_heap) = ((0, 0), Box::new((0, 0)));
        let (kept, last) = if thread.is_on_heap { &mut *on_heap } else { &mut on_stack };
        loop {
            let mut value = 0;
            for &step in &thread.steps {
                value = self.take(step, shared);
                (*kept, *last) = match thread.keeps {
                    Keeps::Nothing => (0, 0),
                    Keeps::Last => (value, 0),
                    Keeps::Steps => (3.min(*kept + 1), 0),
                    Keeps::Changes => (3.min(*kept + u8::from(value != *last)), value),
                    Keeps::Ones => (3.min(*kept + u8::from(value == 1)), 0),
                };
            }
            if thread.until.is_none_or(|until| until == value || shared.has_ended.load(Relaxed)) {
                return Some(*kept);
            }
            if let Some(rounds) = &mut rounds {
                *rounds = rounds.checked_sub(1)?;
            }
            thread::yield_now();
        }
    }

    fn run(&self, rounds: Option<usize>) -> Option<Vec<u8>> {
        let shared = Shared::default();
        let kept = vec![Cell::new(None); self.threads.len()];
        let run =
            |index: usize| kept[index].set(self.run_thread(&self.threads[index], &shared, rounds));
        thread::scope(|scope| {
            (1..self.threads.len()).for_each(|index| _ = scope.spawn(move || run(index)));
            run(0);
            shared.has_ended.store(true, Relaxed);
        });
        kept.iter().map(Cell::get).collect()
    }
}

#[test]
fn a_search_that_holds_has_the_outcomes_of_any_number_of_rounds() {
    let mut builder = Builder::exhaustive();
    builder.max_permutations = Some(MAX_EXECUTIONS);
    // In that of seed 264, a round that writes and undoes reads other values than the one before.
    let seeds: Vec<_> = seeds(40).chain([264]).collect();
    let mut compared = 0;
    for &seed in &seeds {
        let program = random_program(&mut Rng::with_seed(seed));
        let search = |rounds| {
            let program = program.clone();
            collect(&builder, move || program.run(rounds))
        };
        let (outcome, found) = search(None);
        if matches!(outcome.verdict, Verdict::Incomplete(_)) {
            continue;
        }
        assert_eq!(outcome.verdict, Verdict::Holds, "seed {seed}: {program:?}");
        let (_, limited) = search(Some(ROUNDS));
        let lost: Vec<_> = limited.difference(&found).flatten().collect();
        assert!(lost.is_empty(), "seed {seed}: {lost:?} is lost in {program:?}");
        compared += 1;
    }
    assert!(compared > seeds.len() / 2);
}
