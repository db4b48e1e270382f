//! Plain data.

use corogate_engine::model::Role;
use corogate_engine::op::{Effect, Op};
use corogate_engine::runtime;

use crate::location::Location;

/// Plain data, which only the orderings of the atomics around it can protect.
///
/// Two accesses that nothing orders, one of them a write, break `no-data-race`. Like a modelled
/// atomic it is only a name, so each `move` closure can have a copy. Create it in a check's setup.
#[derive(Clone, Copy, Debug)]
pub struct Cell(Location);

impl Cell {
    /// Creates a cell that traces call `name`. Cells of one name are numbered from 0.
    #[track_caller]
    pub fn new(name: &'static str, value: u64) -> Self {
        Self(Location::new(name, Role::Cell, u64::BITS, &[], value))
    }

    /// Reads the value.
    #[track_caller]
    pub fn get(&self) -> u64 {
        self.access(Effect::Load)
    }

    /// Writes the value.
    #[track_caller]
    pub fn set(&self, value: u64) {
        self.access(Effect::Store(value));
    }

    #[track_caller]
    fn access(&self, effect: Effect) -> u64 {
        self.0.expect_own_model();
        runtime::issue(Op::plain(effect, self.0.id, self.0.name))
    }
}
