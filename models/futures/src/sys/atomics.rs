//! The words of the gate and the doorbell, and how a trace shows them.

use std::cell::Cell;
use std::panic::Location;
use std::sync::atomic::Ordering;
use std::sync::{Mutex, MutexGuard};

use corogate_engine::model::{Field, LocationInfo, Role};
use corogate_loom::model::host;
use corogate_trace::{StepKind, Trace, Value};

use crate::Native;
use crate::atomics::{self, Atomic, Site, WordName};

/// What a trace calls a retry loop that is one step.
const UPDATE: &str = "update";

/// Each kind of word, by the place in the core that makes it.
type Kinds = Vec<(&'static Location<'static>, LocationInfo)>;

static KINDS: Mutex<Kinds> = Mutex::new(Vec::new());

thread_local! {
    static GENERATION_BITS: Cell<Option<u32>> = const { Cell::new(None) };
    static GATES: Cell<usize> = const { Cell::new(0) };
}

/// Gives the tables of this execution so few generations that they wear out.
pub fn limit_generations(bits: u32) {
    GENERATION_BITS.set(Some(bits));
}

/// How many gates this execution has made.
pub fn gates_made() -> usize {
    GATES.get()
}

pub(super) fn reset() {
    GATES.set(0);
    GENERATION_BITS.set(None);
}

pub struct Atomics;

impl atomics::Atomics for Atomics {
    type Word = Word;

    #[track_caller]
    fn word(name: WordName<'_>) -> Word {
        remember(Location::caller(), name);
        if name.name == "gate" {
            GATES.set(GATES.get() + 1);
        }
        Word(host::Word::zero())
    }

    fn word_bits() -> u32 {
        u64::BITS
    }

    fn generation_bits() -> u32 {
        GENERATION_BITS.get().unwrap_or_else(<Native>::generation_bits)
    }
}

pub struct Word(host::Word);

impl Atomic for Word {
    fn load(&self, _: Site, order: Ordering) -> u64 {
        self.0.load(order)
    }

    fn store(&self, _: Site, value: u64, order: Ordering) {
        self.0.store(value, order);
    }

    fn swap(&self, _: Site, value: u64, order: Ordering) -> u64 {
        self.0.modify("swap", order, |_| value)
    }

    fn fetch_or(&self, _: Site, bits: u64, order: Ordering) -> u64 {
        self.0.modify("fetch_or", order, |old| old | bits)
    }

    fn fetch_and(&self, _: Site, bits: u64, order: Ordering) -> u64 {
        self.0.modify("fetch_and", order, |old| old & bits)
    }

    fn fetch_add(&self, _: Site, amount: u64, order: Ordering) -> u64 {
        self.0.modify("fetch_add", order, |old| old.wrapping_add(amount))
    }

    fn fetch_sub(&self, _: Site, amount: u64, order: Ordering) -> u64 {
        self.0.modify("fetch_sub", order, |old| old.wrapping_sub(amount))
    }

    fn compare_exchange(
        &self,
        _: Site,
        current: u64,
        new: u64,
        success: Ordering,
        failure: Ordering,
    ) -> Result<u64, u64> {
        let change = |old| (old == current).then_some(new);
        self.0.try_modify("compare_exchange", (success, failure), change)
    }

    /// An attempt that fails is a read whose value is thrown away. Leaving it out removes no
    /// behaviour, and most of the executions.
    fn update(
        &self,
        site: Site,
        write: Ordering,
        read: Ordering,
        change: impl Fn(u64) -> Option<u64>,
    ) -> Result<u64, u64> {
        // Elsewhere an attempt touches other words too.
        if site.starts_with("gate.") || site.starts_with("admission.") {
            return self.0.try_modify(UPDATE, (write, read), change);
        }
        atomics::update_loop(self, site, write, read, change)
    }
}

fn kinds() -> MutexGuard<'static, Kinds> {
    KINDS.lock().expect("nothing panics under this lock")
}

fn remember(made_at: &'static Location<'static>, name: WordName<'_>) {
    let mut kinds = kinds();
    if kinds.iter().all(|(known, _)| *known != made_at) {
        let field = |it: &atomics::Field| Field { name: it.name, shift: it.shift, bits: it.bits };
        let mut info = LocationInfo::new(name.name, Role::Atomic, u64::BITS);
        info.fields = name.fields.iter().map(field).collect();
        kinds.push((made_at, info));
    }
}

/// The core's name for the words that it makes at this place.
pub fn word_name(made_at: &Location<'_>) -> Option<String> {
    kinds().iter().find(|(known, _)| *known == made_at).map(|(_, info)| info.name())
}

/// Spells out the flags and fields in the values of the core's words, and shows an update that
/// declined to write as the load that it is.
pub fn decode_words(trace: &mut Trace) {
    for step in &mut trace.steps {
        if step.kind == StepKind::FailedCompareExchange && step.operation == UPDATE {
            (step.kind, step.operation) = (StepKind::Load, "load".to_owned());
        }
    }
    let kinds = kinds();
    for (index, word) in trace.words.iter_mut().enumerate() {
        // Words of one name are numbered, as in `gate#2`.
        let kind = word.name.split('#').next();
        let Some((_, info)) = kinds.iter().find(|(_, info)| kind == Some(&info.kind)) else {
            continue;
        };
        let decode = |value: &mut Value| value.text = info.decode(value.number);
        decode(&mut word.initial);
        for step in trace.steps.iter_mut().filter(|step| step.word == Some(index)) {
            step.before.iter_mut().chain(&mut step.after).for_each(decode);
        }
    }
}
