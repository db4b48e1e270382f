//! Small random programs that use every kind of step and of check.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use fastrand::Rng;

use super::{Log, Word};
use crate::model::{Model, Role, Script, Settings, ensure};
use crate::op::{Block, Effect, LocationId, Op, Watch};
use crate::runtime::{
    Builder, WaitLoop, block_on, choose, event, fail, issue, position, remember_only,
};

/// Distinct sites, so that a search can find that only some of them race.
const SITES: [&str; 8] = ["a", "b", "c", "d", "e", "f", "g", "h"];
/// How many attempts a loop that is unrolled makes.
const ROUNDS: usize = 3;
/// What an unrolled loop breaks when it has made them all.
pub(super) const GAVE_UP: &str = "gave-up";

/// How a program's wait loops are written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Spins {
    Folded,
    /// As plain loops, of which the runtime knows nothing.
    Unrolled,
}

#[derive(Clone, Copy)]
struct Instruction {
    kind: u8,
    site: &'static str,
    word: Word,
    other: Word,
    /// The thread's own, as the word that an update's closure stores to must be.
    link: Word,
    ghost: LocationId,
    constant: u64,
    spins: Spins,
}

impl Instruction {
    const KINDS: u8 = 16;

    fn spin(self, condition: impl Fn() -> bool) {
        match self.spins {
            Spins::Folded => WaitLoop::SPIN.until(condition),
            Spins::Unrolled if (0..ROUNDS).any(|_| condition()) => {}
            Spins::Unrolled => fail(GAVE_UP, ""),
        }
    }

    /// Returns the thread's new register.
    fn run(self, register: u64, log: &Log) -> u64 {
        let Self { kind, site, word, other, link, ghost, constant, .. } = self;
        let bump = |old| (old != constant).then_some(old + 1);
        match kind {
            0 => return word.load(site),
            1 => word.store(site, register + constant),
            2 => return word.op(site, Effect::Add(1), SeqCst),
            3 => {
                let exchange =
                    Effect::Exchange { current: register, new: constant, failure: SeqCst };
                return (word.op(site, exchange, SeqCst) == register).into();
            }
            4 => return word.update(site, (SeqCst, SeqCst), bump).unwrap_or(3),
            5 => {
                let start = position();
                let verdict = word.update(site, (SeqCst, SeqCst), bump).unwrap_or(0) / 2;
                remember_only(start, &verdict);
                return verdict;
            }
            6 => return register + u64::from(choose("a branch", 2)),
            7 => self.spin(|| word.load(site) != constant),
            8 if register != constant => return other.op(site, Effect::Swap(register), SeqCst),
            9 => {
                let log = log.clone();
                event(move |state| {
                    log.add("event", [state.get(ghost), state.get(other.0), register]);
                    state.set(ghost, register + 1);
                    Ok(())
                });
                return word.load(site);
            }
            10 => {
                let look = |old| (other.load(site) != constant).then_some(old + 1);
                return word.update(site, (SeqCst, SeqCst), look).is_ok().into();
            }
            11 => {
                block_on(
                    "a change",
                    Block { unchanged: vec![Watch::new(word.0, constant)], stuck: None },
                );
                return word.load(site);
            }
            12 => {
                let push = |old| {
                    link.store(site, old);
                    Some(constant)
                };
                return word.update(site, (SeqCst, SeqCst), push).unwrap_or(0);
            }
            13 => _ = issue(Op::new(Effect::Fence, None, site, SeqCst)),
            14 => self.spin(|| {
                let is_done = word.load(site) != constant;
                other.store(site, is_done.into());
                is_done
            }),
            15 if register > 1 && register == constant + 1 => fail("fails", ""),
            _ => {}
        }
        register
    }
}

/// Its checks write down what they see, in a way that no thread's index affects. A few fail.
pub(super) fn random(seed: u64, spins: Spins) -> (Arc<Model>, Log) {
    let (mut rng, log) = (Rng::with_seed(seed), Log::default());
    let model = Model::build(Settings::default(), |builder| {
        let words: Vec<Word> = (0..rng.u8(2..5)).map(|_| Word::new(Role::Atomic, 2)).collect();
        let (ghost, registers) = (builder.ghost("ghost"), builder.ghost("registers"));
        let link = Word::new(Role::Atomic, 2);
        // Enumeration takes each schedule by itself, so more threads must be shorter.
        let (threads, length) = if rng.bool() { (2, 4) } else { (3, 2) };
        let mut script = Script::new();
        for thread in 0..threads {
            if thread == 0 || rng.u8(..3) != 0 {
                let draw = |_| Instruction {
                    kind: rng.u8(..Instruction::KINDS),
                    site: SITES[rng.usize(..SITES.len())],
                    word: words[rng.usize(..words.len())],
                    other: words[rng.usize(..words.len())],
                    link,
                    ghost,
                    constant: rng.u64(..3),
                    spins,
                };
                let instructions: Vec<Instruction> = (0..length).map(draw).collect();
                script = script_of(instructions.chunks(rng.usize(1..=length)), registers, &log);
            }
            builder.thread("thread", script.start(0));
        }
        observe(builder, &mut rng, &words, &log);
        let ends = log.clone();
        builder.at_end(move |state, blocked| {
            let values = state.values()[..link.0.index()].to_vec();
            ends.add(if blocked.is_empty() { "end" } else { "hang" }, values);
            Ok(())
        });
    });
    (Arc::new(model), log)
}

fn script_of<'a>(
    steps: impl Iterator<Item = &'a [Instruction]>,
    registers: LocationId,
    log: &Log,
) -> Script<u64> {
    let script = steps.fold(Script::new(), |script, step| {
        let (step, log) = (step.to_vec(), log.clone());
        script.then(move |register: &mut u64| {
            *register = step.iter().fold(*register, |register, next| next.run(register, &log));
        })
    });
    script.then(move |&mut register| {
        event(move |state| {
            state.add(registers, 1 << (4 * register));
            Ok(())
        });
    })
}

fn observe(builder: &Builder, rng: &mut Rng, words: &[Word], log: &Log) {
    let (first, second) = (words[0].0, words[1].0);
    let (states, writes) = (log.clone(), log.clone());
    if rng.u8(..4) == 0 {
        builder.invariant(move |state| {
            states.add("state", [state.get(first), state.get(second)]);
            ensure(state.get(first) + state.get(second) < 4, "fails", "")
        });
    }
    if rng.u8(..4) == 0 {
        builder.watch([first], move |access, state| {
            if access.before != access.after {
                writes.add("write", [access.before, access.after, state.get(second)]);
            }
            Ok(())
        });
    }
}
