//! Plants a fault in the core that plays a plain sequence.
//!
//! A fault in the atomics is the very one that the models plant, here on a single thread. A fault
//! in a caller is told again in the calls of the language.

use std::cell::RefCell;
use std::rc::Rc;

use corogate_core::atomics::{Atomic, Atomics, Ordering, Site, WordName};
use corogate_engine::model::Model;
use corogate_engine::op::{LocationId, Op};
use corogate_engine::runtime;
use corogate_harness::{Layout, Modelled, Widths};
use corogate_seq::lang::{Settings, WordBits};
use corogate_seq::play::CoreSide;

use crate::faults::{Fault, Reach};

/// A fault looks only at the first slot's words, so only those are in its model. The others are
/// numbered from here, which lets a table be of any size.
const FIRST_UNLISTED: u32 = 64;

/// The core with `fault` in it, which must be one that a sequence can show.
pub fn core_with(fault: &'static Fault, settings: &Settings) -> CoreSide {
    match fault.reach {
        Reach::Sequences(Some(wrap)) => wrap(CoreSide::shipped(settings)),
        _ => in_atomics(fault, settings),
    }
}

/// The words of one core.
#[derive(Default)]
struct Words {
    values: RefCell<Vec<u64>>,
    bits: u32,
}

thread_local! {
    /// Those of the core that was made or called last. `Atomics` has no `self` to hold them.
    static WORDS: RefCell<Rc<Words>> = RefCell::default();
}

fn in_atomics(fault: &'static Fault, settings: &Settings) -> CoreSide {
    let word_bits = if settings.word_bits == WordBits::W32 { 32 } else { 64 };
    let values = RefCell::new(vec![0; FIRST_UNLISTED as usize]);
    let (words, mut core) = (Rc::new(Words { values, bits: word_bits }), None);
    WORDS.set(words.clone());
    let model = Model::build(Widths { word_bits, ..Widths::DEFAULT }.settings(), |builder| {
        core = Some(CoreSide::with_atomics::<Planted>(settings));
        fault.plant(builder, &Layout::of(builder));
    });
    core.expect("making the tables cannot fail").wrapped(move |core, call| {
        WORDS.set(words.clone());
        let words = words.clone();
        runtime::run_alone(&model, move |op| words.perform(op), || core.call(call))
    })
}

impl Words {
    fn perform(&self, op: &Op) -> u64 {
        let Some(word) = op.location else { return 0 };
        let value = &mut self.values.borrow_mut()[word.index()];
        let old = *value;
        *value = op.written(old).unwrap_or(old) & u64::MAX >> (u64::BITS - self.bits);
        if op.reads() { old } else { 0 }
    }
}

struct Planted;

struct PlantedWord(corogate_harness::Word);

impl Atomics for Planted {
    type Word = PlantedWord;

    fn word(name: WordName<'_>) -> PlantedWord {
        if name.slot <= 1 {
            return PlantedWord(Modelled::word(name));
        }
        WORDS.with_borrow(|words| {
            let mut values = words.values.borrow_mut();
            values.push(0);
            PlantedWord(corogate_harness::Word::at(LocationId(values.len() as u32 - 1)))
        })
    }

    fn word_bits() -> u32 {
        WORDS.with_borrow(|words| words.bits)
    }

    fn generation_bits() -> u32 {
        Widths::DEFAULT.generation_bits
    }
}

macro_rules! through_the_fault {
    ($($name:ident -> $result:ty),*) => {$(
        fn $name(&self, site: Site, operand: u64, order: Ordering) -> $result {
            self.0.$name(site, operand, order)
        }
    )*};
}

impl Atomic for PlantedWord {
    /// The player's own looks, during a call and after it, see the truth.
    fn load(&self, site: Site, order: Ordering) -> u64 {
        if site != "seq.watch" && runtime::current_model().is_some() {
            return self.0.load(site, order);
        }
        WORDS.with_borrow(|words| words.values.borrow()[self.0.id.index()])
    }

    through_the_fault!(store -> (), swap -> u64, fetch_or -> u64, fetch_and -> u64);
    through_the_fault!(fetch_add -> u64, fetch_sub -> u64);

    fn compare_exchange(
        &self,
        site: Site,
        current: u64,
        new: u64,
        success: Ordering,
        failure: Ordering,
    ) -> Result<u64, u64> {
        self.0.compare_exchange(site, current, new, success, failure)
    }

    fn update(
        &self,
        site: Site,
        write: Ordering,
        read: Ordering,
        change: impl Fn(u64) -> Option<u64>,
    ) -> Result<u64, u64> {
        self.0.update(site, write, read, change)
    }
}
