//! The core's atomics trait, implemented by asking the engine.

use std::hash::Hash;
use std::sync::Arc;

use corogate_check::describe;
use corogate_core::atomics::{Atomic, Atomics, Field, Ordering, Site, WordName, update_loop};
use corogate_engine::model::{LocationInfo, Role, Settings, Violation};
use corogate_engine::op::{Effect, LocationId, Op};
use corogate_engine::runtime::{self, UpdateLoop};

use crate::property::{NO_LOST_WAKE, ONE_OUTCOME};

/// The widths that the core is told its words have.
#[derive(Clone, Copy, Debug)]
pub struct Widths {
    /// 32 or 64: the core has a form for each.
    pub word_bits: u32,
    /// Few bits let a check reach the last generation.
    pub generation_bits: u32,
}

impl Widths {
    pub const DEFAULT: Self = Self { word_bits: 64, generation_bits: 44 };

    /// The settings of a model with these widths.
    pub fn settings(self) -> Settings {
        let mut settings = Settings::default();
        settings.extension = Some(Arc::new(self));
        settings
    }

    /// Those of the model that is running.
    pub fn current() -> Self {
        runtime::extension().unwrap_or(Self::DEFAULT)
    }
}

/// Atomics whose every operation is a step of a model.
#[derive(Debug)]
pub struct Modelled;

/// A modelled word. It is only a name: its value belongs to the engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Word {
    pub id: LocationId,
    is_plain: bool,
}

impl Word {
    /// Adds a 32-bit word of a scenario's own to the model that is being set up.
    pub fn new(name: &str, fields: &[Field], initial: u64) -> Self {
        Self::at(runtime::create(describe(name, Role::Atomic, 32, fields), initial))
    }

    /// The atomic word at a location that exists.
    pub fn at(id: LocationId) -> Self {
        Self { id, is_plain: false }
    }

    #[track_caller]
    fn issue(&self, effect: Effect, site: Site, order: Ordering) -> u64 {
        runtime::issue(match self.is_plain {
            true => Op::plain(effect, self.id, site),
            false => Op::new(effect, Some(self.id), site, order),
        })
    }
}

/// What a producer hands over is atomic in the source only so that the core needs no `unsafe`. It is
/// checked as plain data, which the list of posted slots must order.
fn race_on(word: &str) -> Option<Violation> {
    let (property, what) = match word.split_once('.')? {
        ("wait", part) if part.starts_with("value") => (ONE_OUTCOME, "a wait's value"),
        ("wait" | "wake", "link") => (NO_LOST_WAKE, "a slot's link"),
        _ => return None,
    };
    Some(Violation { property, message: format!("nothing orders two accesses to {what}") })
}

impl Atomics for Modelled {
    type Word = Word;

    fn word(WordName { name, slot, fields }: WordName<'_>) -> Word {
        let role = race_on(name).map_or(Role::Atomic, Role::Protected);
        let is_plain = role != Role::Atomic;
        let index = (slot != 0).then_some(slot);
        let info = LocationInfo { index, ..describe(name, role, Self::word_bits(), fields) };
        Word { id: runtime::create(info, 0), is_plain }
    }

    fn word_bits() -> u32 {
        Widths::current().word_bits
    }

    fn generation_bits() -> u32 {
        Widths::current().generation_bits
    }
}

impl Atomic for Word {
    fn load(&self, site: Site, order: Ordering) -> u64 {
        assert!(!matches!(order, Ordering::Release | Ordering::AcqRel), "a load cannot release");
        self.issue(Effect::Load, site, order)
    }

    fn store(&self, site: Site, value: u64, order: Ordering) {
        assert!(!matches!(order, Ordering::Acquire | Ordering::AcqRel), "a store cannot acquire");
        self.issue(Effect::Store(value), site, order);
    }

    fn swap(&self, site: Site, value: u64, order: Ordering) -> u64 {
        self.issue(Effect::Swap(value), site, order)
    }

    fn fetch_or(&self, site: Site, bits: u64, order: Ordering) -> u64 {
        self.issue(Effect::Or(bits), site, order)
    }

    fn fetch_and(&self, site: Site, bits: u64, order: Ordering) -> u64 {
        self.issue(Effect::And(bits), site, order)
    }

    fn fetch_add(&self, site: Site, amount: u64, order: Ordering) -> u64 {
        self.issue(Effect::Add(amount), site, order)
    }

    fn fetch_sub(&self, site: Site, amount: u64, order: Ordering) -> u64 {
        self.issue(Effect::Sub(amount), site, order)
    }

    fn compare_exchange(
        &self,
        site: Site,
        current: u64,
        new: u64,
        success: Ordering,
        failure: Ordering,
    ) -> Result<u64, u64> {
        assert!(
            !matches!(failure, Ordering::Release | Ordering::AcqRel),
            "a failure cannot release"
        );
        let old = self.issue(Effect::Exchange { current, new, failure }, site, success);
        if old == current { Ok(old) } else { Err(old) }
    }

    fn update(
        &self,
        site: Site,
        write: Ordering,
        read: Ordering,
        change: impl Fn(u64) -> Option<u64>,
    ) -> Result<u64, u64> {
        let _update = UpdateLoop::begin(self.id);
        update_loop(self, site, write, read, change)
    }

    fn update_and_judge<Verdict: Hash>(
        &self,
        site: Site,
        (write, read): (Ordering, Ordering),
        change: impl Fn(u64) -> Option<u64>,
        judge: impl Fn(Result<u64, u64>) -> Verdict,
    ) -> Verdict {
        let start = runtime::position();
        let verdict = judge(self.update(site, write, read, change));
        runtime::remember_only(start, &verdict);
        verdict
    }
}
