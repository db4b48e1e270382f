//! Tests of the search itself. A reduction must see all that plain enumeration sees.

mod programs;
mod sequential;
mod traps;
mod weak;

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::{self, Relaxed};
use std::sync::{Arc, Mutex};

use super::{Granularity, Options, Symmetry};
use crate::memory::MemoryModel;
use crate::model::{Halt, LocationInfo, Model, Role};
use crate::op::{Effect, LocationId, Op};
use crate::result::SearchResult;
use crate::runtime::{UpdateLoop, create, issue};

/// Every reduction that needs no promise, alone and together. The first is none.
fn reductions(memory: MemoryModel) -> Vec<Options> {
    let mut all = Vec::new();
    for granularity in [Granularity::Atomic, Granularity::Fused] {
        for symmetry in [Symmetry::None, Symmetry::Threads] {
            for partial_order in [false, true] {
                all.push(Options { memory, granularity, symmetry, partial_order });
            }
        }
    }
    all
}

fn search(model: &Arc<Model>, options: Options) -> SearchResult {
    super::search(model, options, 1, &Arc::default())
}

/// The property that a search found broken.
fn broken(result: SearchResult) -> Option<&'static str> {
    result.counterexample.map(|found| match found.halt {
        Halt::Violation(violation) => violation.property,
        Halt::Unsearchable(reason) => panic!("{reason}"),
    })
}

/// What checks have seen: each a kind of thing, and its values.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<Observations>>);

type Observations = BTreeSet<(&'static str, Vec<u64>)>;

impl Log {
    fn add(&self, kind: &'static str, values: impl Into<Vec<u64>>) {
        self.0.lock().unwrap().insert((kind, values.into()));
    }

    fn take(&self) -> Observations {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

#[derive(Clone, Copy)]
struct Word(LocationId);

impl Word {
    fn new(role: Role, bits: u32) -> Self {
        Self(create(LocationInfo::new("word", role, bits), 0))
    }

    fn op(self, site: &'static str, effect: Effect, order: Ordering) -> u64 {
        issue(Op::new(effect, Some(self.0), site, order))
    }

    fn plain(self, site: &'static str, effect: Effect) -> u64 {
        issue(Op::plain(effect, self.0, site))
    }

    fn load(self, site: &'static str) -> u64 {
        self.op(site, Effect::Load, Relaxed)
    }

    fn store(self, site: &'static str, value: u64) {
        self.op(site, Effect::Store(value), Relaxed);
    }

    fn update(
        self,
        site: &'static str,
        (write, read): (Ordering, Ordering),
        change: impl Fn(u64) -> Option<u64>,
    ) -> Result<u64, u64> {
        let _update = UpdateLoop::begin(self.0);
        let mut current = self.op(site, Effect::Load, read);
        loop {
            let new = change(current).ok_or(current)?;
            match self.op(site, Effect::Exchange { current, new, failure: read }, write) {
                found if found == current => return Ok(found),
                found => current = found,
            }
        }
    }
}
