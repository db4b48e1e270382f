//! The search against every schedule of random programs that lock, park, yield and branch.

use std::collections::{BTreeSet, HashSet};
use std::sync::atomic::Ordering::SeqCst;

use corogate_loom::model::{Builder, Verdict};
use corogate_loom::sync::Mutex;
use corogate_loom::sync::atomic::AtomicU64;
use corogate_loom::thread;
use fastrand::Rng;

use crate::{collect, results, seeds};

const ATOMICS: usize = 3;
const LOCKS: usize = 2;

#[derive(Clone, Copy, Debug)]
enum Op {
    Load(usize),
    Store(usize),
    Swap(usize),
    /// It expects what the thread saw there last.
    Exchange(usize),
    /// It gives the thread that held the lock last.
    Lock(usize),
    Unlock(usize),
    Park,
    Unpark(usize),
    Yield,
    /// Skips the next operation if the thread's last result was zero, or else if it was not.
    SkipIf {
        is_zero: bool,
    },
}

type Program = Vec<Vec<Op>>;

/// The results of each thread.
type Outcome = Vec<Vec<u64>>;

fn random_program(seed: u64) -> Program {
    let mut rng = Rng::with_seed(seed);
    let threads = [2, 3, 3, 3, 4, 4][rng.usize(..6)];
    let mut program: Program =
        (0..threads).map(|_| random_ops(&mut rng, 10 / threads, 0)).collect();
    for sleeper in 0..threads {
        if rng.u8(..3) == 0 {
            insert(&mut rng, &mut program[sleeper], &[Op::Park]);
            for _ in 0..rng.u8(1..=2) {
                let waker = (sleeper + rng.usize(1..threads)) % threads;
                insert(&mut rng, &mut program[waker], &[Op::Unpark(sleeper)]);
            }
        }
    }
    for ops in program.iter_mut().take(2).filter(|_| seed.is_multiple_of(4)) {
        let (atomic, other) = (rng.usize(..ATOMICS), rng.usize(..ATOMICS));
        let between = [Op::Load(other), Op::Store(other), Op::Swap(other), Op::Yield];
        let (load, exchange) = (Op::Load(atomic), Op::Exchange(atomic));
        let retry = [load, between[rng.usize(..4)], exchange, [load, exchange][rng.usize(..2)]];
        insert(&mut rng, ops, &retry);
    }
    program
}

/// Locks are taken in ascending order, so that few programs deadlock.
fn random_ops(rng: &mut Rng, count: usize, lowest_lock: usize) -> Vec<Op> {
    let mut ops = Vec::new();
    for _ in 0..count {
        let atomic = rng.usize(..ATOMICS);
        let access = [Op::Load(atomic), Op::Store(atomic), Op::Swap(atomic), Op::Swap(atomic)];
        let access = access[rng.usize(..access.len())];
        match rng.u8(..10) {
            0..3 if lowest_lock < LOCKS => {
                let (lock, inside) = (rng.usize(lowest_lock..LOCKS), rng.usize(..2));
                ops.push(Op::Lock(lock));
                ops.extend(random_ops(rng, inside, lock + 1));
                ops.push(Op::Unlock(lock));
            }
            3 => ops.extend([Op::Yield, access]),
            4..7 => ops.extend([Op::SkipIf { is_zero: rng.bool() }, access]),
            _ => ops.push(access),
        }
    }
    ops
}

/// Inserts operations where none is skipped.
fn insert(rng: &mut Rng, ops: &mut Vec<Op>, new: &[Op]) {
    let at = rng.usize(..=ops.len());
    let follows_skip = at > 0 && matches!(ops[at - 1], Op::SkipIf { .. });
    let at = at - usize::from(follows_skip);
    ops.splice(at..at, new.iter().copied());
}

/// Each write has a value of its own, so that an outcome tells which one a read saw.
fn value(thread: usize, index: usize) -> u64 {
    (100 * (thread + 1) + index) as u64
}

fn skips(is_zero: bool, results: &[u64]) -> bool {
    results.last().is_some_and(|&last| (last == 0) == is_zero)
}

fn run(program: &Program) -> Outcome {
    let atomics = [(); ATOMICS].map(|()| AtomicU64::new(0));
    let locks = [(); LOCKS].map(|()| Mutex::new(0));
    let handles = std::cell::OnceCell::<Vec<thread::Thread>>::new();
    let run_thread = |id: usize| {
        let (mut results, mut guards) = (Vec::new(), [const { None }; LOCKS]);
        let mut seen = [0; ATOMICS];
        let mut ops = program[id].iter().enumerate();
        while let Some((index, &op)) = ops.next() {
            let value = value(id, index);
            match op {
                Op::Load(at) => {
                    seen[at] = atomics[at].load(SeqCst);
                    results.push(seen[at]);
                }
                Op::Exchange(at) => {
                    let exchanged = atomics[at].compare_exchange(seen[at], value, SeqCst, SeqCst);
                    seen[at] = exchanged.unwrap_or_else(|found| found);
                    results.push(seen[at]);
                }
                Op::Store(at) => atomics[at].store(value, SeqCst),
                Op::Swap(at) => results.push(atomics[at].swap(value, SeqCst)),
                Op::Lock(at) => {
                    let guard = guards[at].insert(locks[at].lock().unwrap());
                    results.push(std::mem::replace(&mut **guard, value));
                }
                Op::Unlock(at) => guards[at] = None,
                Op::Park => thread::park(),
                Op::Unpark(other) => handles.get().unwrap()[other].unpark(),
                Op::Yield => thread::yield_now(),
                Op::SkipIf { is_zero } if skips(is_zero, &results) => _ = ops.next(),
                Op::SkipIf { .. } => {}
            }
        }
        results
    };
    thread::scope(|scope| {
        let spawn = |id| scope.spawn(move || run_thread(id));
        let threads: Vec<_> = (0..program.len()).map(spawn).collect();
        handles.get_or_init(|| threads.iter().map(|it| it.thread().clone()).collect());
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

/// A state of the plain interpreter.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct State {
    next: Vec<usize>,
    results: Outcome,
    atomics: [u64; ATOMICS],
    seen: Vec<[u64; ATOMICS]>,
    locks: [(bool, u64); LOCKS],
    tokens: Vec<bool>,
    /// The thread from which a switch is a preemption, if it can go on.
    running: Option<usize>,
    preemptions: usize,
}

impl State {
    /// `None` if the thread has ended or is blocked.
    fn step(&self, program: &Program, id: usize) -> Option<Self> {
        let op = *program[id].get(self.next[id])?;
        let (mut new, value) = (self.clone(), value(id, self.next[id]));
        new.next[id] += 1;
        new.running = Some(id);
        let results = &mut new.results[id];
        match op {
            Op::Load(at) | Op::Exchange(at) => {
                let found = self.atomics[at];
                if matches!(op, Op::Exchange(_)) && found == self.seen[id][at] {
                    new.atomics[at] = value;
                }
                new.seen[id][at] = found;
                results.push(found);
            }
            Op::Store(at) => new.atomics[at] = value,
            Op::Swap(at) => results.push(std::mem::replace(&mut new.atomics[at], value)),
            Op::Lock(at) if self.locks[at].0 => return None,
            Op::Lock(at) => results.push(std::mem::replace(&mut new.locks[at], (true, value)).1),
            Op::Unlock(at) => new.locks[at].0 = false,
            Op::Park if !self.tokens[id] => return None,
            Op::Park => new.tokens[id] = false,
            Op::Unpark(other) => new.tokens[other] = true,
            Op::Yield => new.running = None,
            Op::SkipIf { is_zero } => new.next[id] += usize::from(skips(is_zero, results)),
        }
        Some(new)
    }
}

/// The outcomes of all schedules within the bound, or `None` if one of them deadlocks.
fn interleave(program: &Program, bound: Option<usize>) -> Option<BTreeSet<Outcome>> {
    let threads = program.len();
    let (next, results) = (vec![0; threads], vec![Vec::new(); threads]);
    let (seen, tokens) = (vec![[0; ATOMICS]; threads], vec![false; threads]);
    let mut pending = vec![State { next, results, seen, tokens, ..State::default() }];
    let (mut seen, mut outcomes) = (HashSet::new(), BTreeSet::new());
    while let Some(state) = pending.pop() {
        let steps: Vec<_> = (0..threads).map(|id| state.step(program, id)).collect();
        if steps.iter().all(Option::is_none) {
            if state.next.iter().zip(program).any(|(&next, ops)| next < ops.len()) {
                return None;
            }
            outcomes.insert(state.results);
            continue;
        }
        let running = state.running.filter(|&id| bound.is_some() && steps[id].is_some());
        for (id, new) in steps.into_iter().enumerate() {
            let Some(mut new) = new else { continue };
            new.preemptions += usize::from(running.is_some_and(|running| running != id));
            if new.preemptions <= bound.unwrap_or(0) && seen.insert(new.clone()) {
                pending.push(new);
            }
        }
    }
    Some(outcomes)
}

fn search(program: &Program, bound: Option<usize>) -> (Verdict, BTreeSet<Outcome>) {
    let mut builder = Builder::exhaustive();
    builder.preemption_bound = bound;
    let program = program.clone();
    let (outcome, seen) = collect(&builder, move || run(&program));
    (outcome.verdict, seen)
}

fn is_deadlock(verdict: &Verdict) -> bool {
    matches!(verdict, Verdict::Violated(trace) if trace.property == "no-deadlock")
}

#[test]
fn a_search_has_the_outcomes_and_deadlocks_of_all_schedules() {
    for seed in seeds(60) {
        let program = random_program(seed);
        let (verdict, seen) = search(&program, None);
        match interleave(&program, None) {
            Some(all) => assert_eq!((verdict, seen), (Verdict::Holds, all), "{seed}: {program:?}"),
            None => assert!(is_deadlock(&verdict), "{seed}: {verdict:?}: {program:?}"),
        }
    }
}

#[test]
fn a_bounded_search_has_those_of_each_schedule_within_its_bound() {
    let mut bounded = 0;
    // The first two of the others need a postponed read for whose write no execution within the
    // bound asks. In the third, a free switch lies between a thread's unlock and its next lock.
    for seed in seeds(300).chain([13_622, 18_387, 28_996]) {
        let (program, bound) = (random_program(seed), Some([0, 1, 0, 1, 2][seed as usize % 5]));
        let (verdict, seen) = search(&program, bound);
        bounded += usize::from(verdict == Verdict::Bounded);
        if is_deadlock(&verdict) {
            assert_eq!(interleave(&program, None), None, "{seed}: {program:?}");
            continue;
        }
        let within = interleave(&program, bound);
        let missed = within.map(|within| within.difference(&seen).next().cloned());
        assert_eq!(missed, Some(None), "{seed}: {program:?}");
    }
    assert!(bounded > 100, "the bound left something out of only {bounded} programs");
}

/// The first thread, having waited once, can read only 2, which is older than the 1 that it refused.
/// The SC axiom then keeps the second from reading 2, and so from making the write to wait for.
#[test]
fn a_read_waits_on_where_seq_cst_hides_the_write_to_wait_for() {
    let seen = results(|| {
        let (x, y) = (AtomicU64::new(0), AtomicU64::new(0));
        let reads = thread::scope(|scope| {
            let first = scope.spawn(|| (y.store(1, SeqCst), x.load(SeqCst)).1);
            let second = scope.spawn(|| {
                x.store(1, SeqCst);
                if y.load(SeqCst) == 2 { x.swap(3, SeqCst) } else { 0 }
            });
            scope.spawn(|| (thread::yield_now(), x.store(2, SeqCst), y.store(2, SeqCst)));
            [first, second].map(|thread| thread.join().unwrap())
        });
        (reads, x.load(SeqCst), y.load(SeqCst))
    });
    assert!(seen.contains(&([3, 1], 3, 1)), "{seen:?}");
}
