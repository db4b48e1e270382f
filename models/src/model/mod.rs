//! A concurrent program under test, in a form that every engine can run.
//!
//! A model is shared words, threads and checks. Its threads are real code. Each atomic operation
//! they make is handed, as an [`Op`], to whichever engine is running them.
//!
//! Checks keep their books in *ghost* words, which no thread can read and which order nothing. A
//! thread updates them by an [`event`], which happens at once with its last operation.

mod atomics;
mod builder;
mod context;
mod execution;
mod footprint;
mod memory;
mod op;
mod panics;
mod script;
mod weak;

use std::sync::Arc;

pub(crate) use atomics::{Modelled, Word};
pub(crate) use builder::Builder;
pub(crate) use context::{
    Context, Event, FORGOTTEN, Interceptor, Note, Port, Settings, attach, attached, block_on, call,
    choose, earlier_ops, emit, event, fail, forget, halt, issue, note, note_planted, only_reads,
    perform, reach, repeat_until, spin_until, within_steps,
};
pub(crate) use execution::{Entry, Execution, MAX_SILENT_STEPS, Move, endless_silence};
pub(crate) use footprint::{Footprint, Tally};
pub(crate) use memory::{Access, Ghost, Memory, scramble};
pub(crate) use op::{Block, Effect, Op, Retry, WordId};
pub(crate) use panics::{Abandoned, catch};
pub(crate) use script::{Flow, Program, Script};

use corogate_core::atomics::Field;

/// The property that a thread breaks by panicking.
pub(crate) const NO_PANIC: &str = "no-panic";

/// A source file's name without the folders of this machine.
pub(crate) fn project_path(file: &str) -> String {
    corogate_trace::Location::new(file, 0).file
}

/// A broken property.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Violation {
    pub property: &'static str,
    /// What was found, in one sentence.
    pub message: String,
}

/// The result of a check.
pub(crate) type Checked = Result<(), Violation>;

/// Fails with `property` unless `condition` is true.
pub(crate) fn ensure(condition: bool, property: &'static str, message: impl ToString) -> Checked {
    if condition { Ok(()) } else { Err(Violation { property, message: message.to_string() }) }
}

/// Why an execution cannot go on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Halt {
    Violation(Violation),
    /// The code is of a kind that no search can vouch for. The text says why.
    Unsearchable(String),
}

impl From<Violation> for Halt {
    fn from(violation: Violation) -> Self {
        Self::Violation(violation)
    }
}

/// A shared or ghost word.
#[derive(Clone, Debug)]
pub(crate) struct WordInfo {
    /// Such as `gate`.
    pub kind: String,
    /// Its slot, or 0 if it is the only one of its kind.
    pub slot: u32,
    pub fields: Vec<Field>,
    /// The bits that the word has.
    pub mask: u64,
}

impl WordInfo {
    pub fn name(&self) -> String {
        match self.slot {
            0 => self.kind.clone(),
            slot => format!("{}[{slot}]", self.kind),
        }
    }

    /// Such as `IdleArmed+Requested gen=1`. Empty for a plain number.
    pub fn decode(&self, value: u64) -> String {
        // Slots count from 1, so a word that names one is empty at 0.
        if value == 0 && matches!(self.fields[..], [Field { name: "slot", .. }]) {
            return "empty".into();
        }
        let (flags, numbers): (Vec<&Field>, Vec<&Field>) =
            self.fields.iter().partition(|field| field.bits == 1);
        let set: Vec<_> = flags.iter().filter(|f| f.of(value) != 0).map(|f| f.name).collect();
        let mut parts = Vec::new();
        if !flags.is_empty() {
            parts.push(if set.is_empty() { "none".to_owned() } else { set.join("+") });
        }
        parts.extend(numbers.iter().map(|field| format!("{}={}", field.name, field.of(value))));
        let named = self
            .fields
            .iter()
            .fold(0, |bits, field| bits | field.of(u64::MAX).checked_shl(field.shift).unwrap_or(0));
        if !parts.is_empty() && value & !named != 0 {
            parts.push(format!("other={:#x}", value & !named));
        }
        parts.join(" ")
    }
}

/// Something that must not stay undone for ever, under weak fairness.
#[derive(Clone, Debug)]
pub(crate) struct Obligation {
    /// A ghost word that is 0 while nothing is owed, and changes whenever a debt is paid.
    pub owed: WordId,
    pub violation: Violation,
}

/// A promise that some threads differ only in the slots they use, and that the code treats slots
/// alike. Any execution can then be renamed so that they first change `word` in order.
#[derive(Clone, Debug)]
pub(crate) struct SlotSymmetry {
    pub threads: std::ops::Range<usize>,
    pub word: WordId,
}

type Watcher = Arc<dyn Fn(&Access, &mut Ghost<'_>) -> Checked + Send + Sync>;
type Invariant = Box<dyn Fn(&mut Ghost<'_>) -> Checked + Send + Sync>;
type EndCheck = Box<dyn Fn(&mut Ghost<'_>, &[Blocked<'_>]) -> Checked + Send + Sync>;

/// A thread that will never run again, and the operation it is stuck at.
pub(crate) type Blocked<'a> = (usize, &'a Op);

pub(crate) struct Thread {
    pub name: String,
    pub program: Box<dyn Program>,
}

/// See the [module](self).
pub(crate) struct Model {
    pub settings: Arc<Settings>,
    pub words: Vec<WordInfo>,
    /// The words after the setup.
    pub initial: Memory,
    pub threads: Vec<Thread>,
    pub obligations: Vec<Obligation>,
    pub slot_symmetry: Option<SlotSymmetry>,
    /// Why the setup itself failed, if it did.
    pub stillborn: Option<Halt>,
    /// By word.
    watchers: Vec<Vec<Watcher>>,
    invariants: Vec<Invariant>,
    end_checks: Vec<EndCheck>,
}

/// What a search saw on its way, apart from violations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Sightings(pub u64);

impl Sightings {
    /// The most outcomes that a model can ask for.
    pub const MAX_OUTCOMES: usize = 63;
    /// Some thread skipped behaviour, so the search cannot say "holds".
    pub const PRUNED: Self = Self(1 << Self::MAX_OUTCOMES);

    pub fn outcome(index: usize) -> Self {
        Self(1 << index)
    }

    pub fn add(&mut self, other: Self) {
        self.0 |= other.0;
    }

    pub fn includes(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}

/// The semantics of a step, which all engines share.
impl Model {
    fn ghost<'a>(&'a self, memory: &'a mut Memory, tally: &'a mut Tally) -> Ghost<'a> {
        Ghost::new(memory, &self.settings.outcomes, tally)
    }

    /// Performs `op` and returns its result, with what the watchers of its word said.
    ///
    /// `pick` is the alternative of a choice, or the value that a load is to see.
    #[inline]
    pub fn apply(
        &self,
        memory: &mut Memory,
        tally: &mut Tally,
        (thread, op): (usize, &Op),
        pick: Option<u64>,
    ) -> (u64, Checked) {
        let Some(word) = op.word else { return (memory.apply_wordless(thread, op, pick), Ok(())) };
        let before = memory.get(word);
        let result = memory.apply(thread, op, (word, self.words[word.index()].mask), pick);
        let access = Access { thread, before, after: memory.get(word) };
        tally.touch(word, access.before != access.after);
        let mut ghost = self.ghost(memory, tally);
        let watchers = &self.watchers[word.index()];
        (result, watchers.iter().try_for_each(|watcher| watcher(&access, &mut ghost)))
    }

    #[inline]
    pub fn absorb(
        &self,
        memory: &mut Memory,
        tally: &mut Tally,
        event: &Event,
    ) -> Result<(), Halt> {
        match event {
            Event::Ghost(update) => update(&mut self.ghost(memory, tally))?,
            Event::Seen(sighting) => tally.seen.add(*sighting),
            Event::Halt(halt) => return Err(halt.clone()),
            Event::Enter(_) | Event::Leave(_) | Event::Note(..) => {}
        }
        Ok(())
    }

    /// Run after each step and its events.
    #[inline]
    pub fn check_state(&self, memory: &mut Memory, tally: &mut Tally) -> Checked {
        self.invariants.iter().try_for_each(|check| check(&mut self.ghost(memory, tally)))
    }

    /// Run when no thread can take a step.
    pub fn check_end(
        &self,
        memory: &mut Memory,
        tally: &mut Tally,
        blocked: &[Blocked<'_>],
    ) -> Checked {
        for (thread, op) in blocked {
            if let Effect::Block(block) = &op.effect
                && let Some(property) = block.stuck
            {
                let name = &self.threads[*thread].name;
                ensure(false, property, format!("{name} stays blocked on {} for ever", op.site))?;
            }
        }
        self.end_checks.iter().try_for_each(|check| check(&mut self.ghost(memory, tally), blocked))
    }

    /// The outcomes that had to be reached, and are not among `seen`.
    pub fn unreached(&self, seen: Sightings) -> Vec<String> {
        let outcomes = self.settings.outcomes.iter().enumerate();
        let missing = outcomes.filter(|(index, _)| !seen.includes(Sightings::outcome(*index)));
        missing.map(|(_, name)| name.clone()).collect()
    }

    /// Adds a check of every state.
    pub fn at_every_state(
        &mut self,
        check: impl Fn(&mut Ghost<'_>) -> Checked + Send + Sync + 'static,
    ) {
        self.invariants.push(Box::new(check));
    }

    /// Adds a check of every state in which no thread can take a step.
    pub fn at_end(
        &mut self,
        check: impl Fn(&mut Ghost<'_>, &[Blocked<'_>]) -> Checked + Send + Sync + 'static,
    ) {
        self.end_checks.push(Box::new(check));
    }
}
