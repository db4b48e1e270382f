//! A named location that belongs to one model.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Release};
use std::sync::{Mutex, MutexGuard, PoisonError};

use corogate_core::atomics::Field;
use corogate_engine::model::{self, LocationInfo, Model, Role};
use corogate_engine::op::{Effect, LocationId, Op, line};
use corogate_engine::runtime;

/// The engine's description of a location with these fields.
pub fn describe(name: &str, role: Role, bits: u32, fields: &[Field]) -> LocationInfo {
    let convert = |&Field { name, shift, bits }| model::Field { name, shift, bits };
    LocationInfo {
        fields: fields.iter().map(convert).collect(),
        ..LocationInfo::new(name, role, bits)
    }
}

/// Its name serves as the site of an operation that has no other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Location {
    pub id: LocationId,
    pub name: &'static str,
    model: u64,
}

impl Location {
    #[track_caller]
    pub fn new(name: &'static str, role: Role, bits: u32, fields: &[Field], initial: u64) -> Self {
        let Some(model) = runtime::current_model() else {
            panic!("{name} is created outside a check. Create it in the check's setup")
        };
        Self { id: runtime::create(describe(name, role, bits, fields), initial), name, model }
    }

    #[track_caller]
    pub fn perform(&self, effect: Effect, order: Ordering) -> u64 {
        self.perform_at(self.name, effect, order)
    }

    #[track_caller]
    pub fn perform_at(&self, site: &'static str, effect: Effect, order: Ordering) -> u64 {
        self.expect_own_model();
        match (&effect, order) {
            (Effect::Load, Release | AcqRel) => panic!("a load cannot release"),
            (Effect::Store(_), Acquire | AcqRel) => panic!("a store cannot acquire"),
            (Effect::Exchange { failure: Release | AcqRel, .. }, _) => {
                panic!("a failed compare-exchange cannot release")
            }
            _ => runtime::issue(Op::new(effect, Some(self.id), site, order)),
        }
    }

    #[track_caller]
    pub fn expect_own_model(&self) {
        let running = runtime::current_model();
        if running == Some(self.model) {
            return;
        }
        let (name, at) = (self.name, line(std::panic::Location::caller()));
        if running.is_some() {
            runtime::refuse(format!(
                "{name} is used at {at}, but another check or an earlier run created it. Create it \
                 in the setup each time, and keep it in no static"
            ));
        }
        let why = format!(
            "{name} is used at {at} by a thread that the check does not run, such as one from \
             `std::thread::spawn`. Declare each thread in the setup"
        );
        stray_uses().entry(self.model).or_insert_with(|| why.clone());
        panic!("{why}");
    }
}

fn stray_uses() -> MutexGuard<'static, BTreeMap<u64, String>> {
    static BY_MODEL: Mutex<BTreeMap<u64, String>> = Mutex::new(BTreeMap::new());
    BY_MODEL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Why no verdict on `model` can be trusted, if a thread outside it has used one of its locations.
pub fn stray_use(model: &Model) -> Option<String> {
    stray_uses().get(&model.id()).cloned()
}
