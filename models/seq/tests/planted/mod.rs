//! Faults for the fuzzer to find, planted on the shipped core through its atomics.

use std::marker::PhantomData;
use std::sync::atomic::AtomicU64;

use corogate_core::atomics::{Atomic, Atomics, Field, Ordering, Site, WordName};
use corogate_seq::lang::Settings;
use corogate_seq::play::CoreSide;

/// Rewrites the atomic operations that it has a method for.
pub trait Fault: Sized + 'static {
    fn update(word: &Word<Self>, _: Site, change: impl Fn(u64) -> Option<u64>) -> Result<u64, u64> {
        word.value.fetch_update(Ordering::SeqCst, Ordering::SeqCst, change)
    }

    fn compare_exchange(word: &Word<Self>, _: Site, old: u64, new: u64) -> Result<u64, u64> {
        word.exchange(old, new)
    }

    fn core(settings: &Settings) -> CoreSide {
        CoreSide::with_atomics::<Faulty<Self>>(settings)
    }
}

struct Faulty<F>(PhantomData<F>);

pub struct Word<F> {
    pub value: AtomicU64,
    fields: Vec<Field>,
    fault: PhantomData<fn() -> F>,
}

impl<F> Word<F> {
    pub fn exchange(&self, old: u64, new: u64) -> Result<u64, u64> {
        self.value.compare_exchange(old, new, Ordering::SeqCst, Ordering::SeqCst)
    }

    /// The lowest bit of a field.
    pub fn unit(&self, name: &str) -> u64 {
        1 << self
            .fields
            .iter()
            .find(|field| field.name == name)
            .expect("the word has the field")
            .shift
    }
}

impl<F: Fault> Atomics for Faulty<F> {
    type Word = Word<F>;

    fn word(name: WordName<'_>) -> Word<F> {
        Word { value: AtomicU64::new(0), fields: name.fields.to_vec(), fault: PhantomData }
    }

    fn word_bits() -> u32 {
        64
    }

    fn generation_bits() -> u32 {
        44
    }
}

macro_rules! unchanged {
    ($($name:ident -> $result:ty),*) => {$(
        fn $name(&self, _: Site, operand: u64, order: Ordering) -> $result {
            self.value.$name(operand, order)
        }
    )*};
}

impl<F: Fault> Atomic for Word<F> {
    unchanged!(store -> (), swap -> u64, fetch_or -> u64, fetch_and -> u64, fetch_add -> u64, fetch_sub -> u64);

    fn load(&self, _: Site, order: Ordering) -> u64 {
        self.value.load(order)
    }

    fn compare_exchange(
        &self,
        site: Site,
        old: u64,
        new: u64,
        _: Ordering,
        _: Ordering,
    ) -> Result<u64, u64> {
        F::compare_exchange(self, site, old, new)
    }

    fn update(
        &self,
        site: Site,
        _: Ordering,
        _: Ordering,
        change: impl Fn(u64) -> Option<u64>,
    ) -> Result<u64, u64> {
        F::update(self, site, change)
    }
}

/// A post with an old handle completes the wait that has its slot now.
pub struct GenerationUnchecked;

impl Fault for GenerationUnchecked {
    fn update(
        word: &Word<Self>,
        site: Site,
        change: impl Fn(u64) -> Option<u64>,
    ) -> Result<u64, u64> {
        let now = word.value.load(Ordering::SeqCst);
        let (unit, ages) =
            if site == "wait.claim" { (word.unit("gen"), now / word.unit("gen")) } else { (0, 1) };
        // Shows the claim each generation that the slot has had, until it takes one.
        let taken = (0..ages).find_map(|age| Some((age * unit, change(now - age * unit)?)));
        let (difference, new) = taken.ok_or(now)?;
        word.exchange(now, new + difference).map(|old| old - difference)
    }
}
