//! The scenarios' own doorbell, and the checks around any doorbell.

use std::time::Duration;

use corogate_core::Backend;
use corogate_core::atomics::Ordering::{Acquire, Release};
use corogate_core::atomics::{Atomic, Field};
use corogate_core::backend::{Progress, SystemError};
use corogate_engine::op::{Block, Watch};
use corogate_engine::runtime::{block_on, note};

use crate::{Fixture, Gate, Word};

/// One word that keeps a ring, and orders no more than the backend contract asks.
pub(crate) struct Doorbell(Word);

impl Doorbell {
    pub fn new() -> Self {
        Self(Word::new("doorbell", &[Field::flag("Rung", 1)], 0))
    }
}

impl Backend for Doorbell {
    fn ring(&self) {
        self.0.swap("doorbell.ring", 1, Release);
    }

    fn wait(&self) -> Result<Progress, SystemError> {
        block_on("the doorbell", Block { unchanged: vec![Watch::new(self.0.id, 0)], stuck: None });
        self.0.swap("doorbell.reset", 0, Acquire);
        Ok(Progress::Now)
    }

    fn wait_for(&self, _: Duration) -> Result<Progress, SystemError> {
        self.0.swap("doorbell.reset", 0, Acquire);
        Ok(Progress::Now)
    }

    fn pause(&self) -> Progress {
        Progress::Now
    }
}

impl Fixture {
    /// What a producer does when it has heard idle-wake.
    pub(crate) fn ring(&self, gate: Gate) {
        self.gates.heard_idle_wake(gate);
        self.doorbell.expect_live();
        self.backend.ring();
    }

    pub(crate) fn free_doorbell(&self) {
        self.backend.release();
        note("frees the doorbell");
        self.doorbell.free();
    }
}
