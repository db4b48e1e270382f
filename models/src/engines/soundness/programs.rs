//! Small random programs that use every kind of step and of check.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};

use corogate_core::atomics::Atomic;

use crate::model::{
    Builder, Ghost, Model, Script, Settings, Word, WordId, choose, event, scramble, spin_until,
};

/// A kind of thing seen, and its values.
pub(super) type Observation = (&'static str, Vec<u64>);

#[derive(Clone, Default)]
pub(super) struct Log(Arc<Mutex<BTreeSet<Observation>>>);

impl Log {
    pub fn add(&self, kind: &'static str, values: impl Into<Vec<u64>>) {
        self.0.lock().unwrap().insert((kind, values.into()));
    }

    pub fn take(&self) -> BTreeSet<Observation> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: u64) -> u64 {
        self.0 += 1;
        scramble(self.0) % bound
    }
}

/// Distinct sites, so that a search can find that only some of them race.
const SITES: [&str; 8] = ["a", "b", "c", "d", "e", "f", "g", "h"];

#[derive(Clone, Copy)]
struct Instruction {
    kind: u64,
    site: &'static str,
    word: Word,
    other: Word,
    ghost: WordId,
    constant: u64,
}

impl Instruction {
    const KINDS: u64 = 11;

    /// Returns the thread's new register.
    fn run(self, register: u64, log: &Log) -> u64 {
        let Self { kind, site, word, other, ghost, constant } = self;
        let bump = |old| (old != constant).then_some(old + 1);
        match kind {
            0 => return word.load(site, SeqCst),
            1 => word.store(site, register + constant, SeqCst),
            2 => return word.fetch_add(site, 1, SeqCst),
            3 => {
                return word
                    .compare_exchange(site, register, constant, SeqCst, SeqCst)
                    .is_ok()
                    .into();
            }
            4 => return word.update(site, SeqCst, SeqCst, bump).unwrap_or(3),
            5 => {
                return word
                    .update_and_judge(site, (SeqCst, SeqCst), bump, |old| old.unwrap_or(0) / 2);
            }
            6 => return register + u64::from(choose("a branch", 2)),
            7 => spin_until("a value", None, || word.load(site, SeqCst) != constant),
            8 if register != constant => return other.swap(site, register, SeqCst),
            9 => {
                let log = log.clone();
                event(move |books| {
                    log.add("event", [books.get(ghost), books.get(other.0), register]);
                    books.set(ghost, register + 1);
                    Ok(())
                });
                return word.load(site, SeqCst);
            }
            10 => {
                let look = |old| (other.load(site, SeqCst) != constant).then_some(old + 1);
                return word.update(site, SeqCst, SeqCst, look).is_ok().into();
            }
            _ => {}
        }
        register
    }
}

/// Its checks never fail. They write down what they see, in a way that no thread's index affects.
pub(super) fn random(seed: u64) -> (Arc<Model>, Log) {
    let (mut dice, log) = (Dice(seed << 20), Log::default());
    let model = Model::build(Settings::default(), |builder| {
        let words: Vec<Word> =
            (0..2 + dice.below(3)).map(|_| Word::new("word", 0, &[], 2, 0)).collect();
        let (ghost, registers) = (builder.ghost("ghost"), builder.ghost("registers"));
        // Enumeration takes each schedule by itself, so more threads must be shorter.
        let (threads, length) = if dice.below(2) == 0 { (2, 4) } else { (3, 2) };
        let mut script = Script::new();
        for thread in 0..threads {
            if thread == 0 || dice.below(3) != 0 {
                script = thread_of(&mut dice, length, (&words, ghost, registers), &log);
            }
            builder.thread("thread", script.start(0));
        }
        observe(builder, &mut dice, &words, &log);
    });
    (Arc::new(model), log)
}

fn thread_of(
    dice: &mut Dice,
    length: usize,
    (words, ghost, registers): (&[Word], WordId, WordId),
    log: &Log,
) -> Script<u64> {
    let mut draw = |_| {
        let [word, other] = [0; 2].map(|_| words[dice.below(words.len() as u64) as usize]);
        let (kind, site) = (dice.below(Instruction::KINDS), SITES[dice.below(8) as usize]);
        Instruction { kind, site, word, other, ghost, constant: dice.below(3) }
    };
    let instructions: Vec<Instruction> = (0..length).map(&mut draw).collect();
    let steps = instructions.chunks(1 + dice.below(length as u64) as usize);
    let script = steps.fold(Script::new(), |script, step| {
        let (step, log) = (step.to_vec(), log.clone());
        script.then(move |register: &mut u64| {
            *register = step.iter().fold(*register, |register, next| next.run(register, &log));
        })
    });
    script.then(move |&mut register| {
        event(move |books| {
            books.add(registers, 1 << (4 * register));
            Ok(())
        });
    })
}

fn observe(builder: &Builder, dice: &mut Dice, words: &[Word], log: &Log) {
    let (first, second) = (words[0].0, words[1].0);
    let (states, writes, ends) = (log.clone(), log.clone(), log.clone());
    if dice.below(4) == 0 {
        builder.invariant(move |books| {
            states.add("state", [books.get(first), books.get(second)]);
            Ok(())
        });
    }
    if dice.below(4) == 0 {
        builder.watch([first], move |access, books| {
            if access.before != access.after {
                writes.add("write", [access.before, access.after, books.get(second)]);
            }
            Ok(())
        });
    }
    builder.at_end(move |books: &mut Ghost<'_>, blocked| {
        ends.add("end", [books.values(), &[blocked.len() as u64]].concat());
        Ok(())
    });
}
