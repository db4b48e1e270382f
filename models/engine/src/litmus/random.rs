//! Seeded random programs.

use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};

use fastrand::Rng;

use super::{Op, Program, Step};

/// How large a random program may be, and what it may use.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// The most threads. It has at least two.
    pub threads: usize,
    /// The most steps, of all threads together.
    pub steps: usize,
    /// Whether it may have wait loops.
    pub awaits: bool,
}

impl Default for Shape {
    /// Small enough to enumerate in milliseconds.
    fn default() -> Self {
        Self { threads: 3, steps: 8, awaits: true }
    }
}

/// The program of this seed.
pub fn random(seed: u64, shape: Shape) -> Program {
    let mut rng = Rng::with_seed(seed);
    let mut generator = Generator {
        atomics: [1, 2, 2, 2, 3][rng.usize(..5)],
        cells: usize::from(rng.u8(..4) == 0),
        // Most of what SeqCst forbids needs it on nearly every step.
        seq_cst_percent: [0, 25, 85][rng.usize(..3)],
        awaits: shape.awaits && rng.u8(..3) == 0,
        rng,
    };
    let mut threads: Vec<Vec<Step>> = vec![Vec::new(); generator.rng.usize(2..=shape.threads)];
    let count = threads.len();
    for index in 0..generator.rng.usize(shape.steps.div_ceil(2)..=shape.steps) {
        let thread = &mut threads[index % count];
        let has_result = thread.iter().any(|step| step.op.has_result());
        thread.push(generator.step(has_result));
    }
    Program { atomics: generator.atomics, cells: generator.cells, threads }
}

struct Generator {
    rng: Rng,
    atomics: usize,
    cells: usize,
    seq_cst_percent: u8,
    awaits: bool,
}

impl Generator {
    fn step(&mut self, follows_a_result: bool) -> Step {
        let op = self.op();
        // Plain data that no condition guards nearly always races.
        let percent = if matches!(op, Op::Read { .. } | Op::Write { .. }) { 90 } else { 15 };
        let is_conditional = follows_a_result && self.rng.u8(..100) < percent;
        Step { op, only_if: is_conditional.then(|| self.rng.u64(0..=2)) }
    }

    fn op(&mut self) -> Op {
        const LOAD: &[Ordering] = &[Relaxed, Acquire];
        const STORE: &[Ordering] = &[Relaxed, Release];
        const UPDATE: &[Ordering] = &[Relaxed, Acquire, Release, AcqRel];
        const FENCE: &[Ordering] = &[Acquire, Release, AcqRel, SeqCst];
        let atomic = self.rng.usize(..self.atomics);
        // Few values, so that different writes often have the same one.
        let value = self.rng.u64(1..=2);
        match self.rng.u8(..20) {
            0..2 if self.cells > 0 => Op::Read { cell: 0 },
            2..4 if self.cells > 0 => Op::Write { cell: 0, value },
            4..7 if self.awaits => Op::Await { atomic, value, order: self.order(LOAD) },
            0..2 | 4..8 => Op::Load { atomic, order: self.order(LOAD) },
            2..4 | 8..13 => Op::Store { atomic, value, order: self.order(STORE) },
            13 => Op::Swap { atomic, value, order: self.order(UPDATE) },
            14..16 => Op::Add { atomic, value, order: self.order(UPDATE) },
            16..18 => Op::Cas {
                atomic,
                expected: self.rng.u64(0..=2),
                new: value,
                success: self.order(UPDATE),
                failure: self.order(LOAD),
            },
            _ => Op::Fence(self.order(FENCE)),
        }
    }

    fn order(&mut self, choices: &[Ordering]) -> Ordering {
        if self.rng.u8(..100) < self.seq_cst_percent {
            return SeqCst;
        }
        choices[self.rng.usize(..choices.len())]
    }
}
